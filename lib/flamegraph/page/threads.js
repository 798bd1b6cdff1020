// The choices of threads. Each has a key, "GROUPING:NAME", which means the same for every event.
import { element } from "./dom.js";
import { percent, quantity } from "./figures.js";
/** @import { Model, PageData, SampledEvent, Thread } from "./model.js" */

/** @typedef {{id: string, title: string, nameOf: (thread: Thread) => string}} Grouping */

/** Between two builds only names mean anything. @param {PageData} data @returns {Grouping[]} */
function groupingsOf({ sources, differential }) {
  const where = (/** @type {Thread} */ thread) => (sources.length > 1 ? ` in ${sources[thread.source].name}` : "");
  /** @type {Grouping[]} */
  const groupings = [
    { id: "name", title: "Names", nameOf: (thread) => thread.comm },
    { id: "process", title: "Processes", nameOf: (thread) => `process ${thread.pid}${where(thread)}` },
    { id: "thread", title: "Threads", nameOf: (thread) => `${thread.comm} ${thread.tid}${where(thread)}` },
  ];
  return differential ? groupings.slice(0, 1) : groupings;
}

/** @param {PageData} data @param {string} key empty for all threads @returns {(thread: Thread) => boolean} */
export function threadFilter(data, key) {
  if (!key) return () => true;
  const grouping = groupingsOf(data).find(({ id }) => key.startsWith(`${id}:`));
  return (thread) => grouping !== undefined && `${grouping.id}:${grouping.nameOf(thread)}` === key;
}

/**
 * Offers each thread, and each process and name that several share. The chosen one is offered even where it has no
 * samples of the event, so that the menu never disagrees with the graph.
 * @param {Model} model
 * @param {SampledEvent} event
 * @param {string} chosen
 */
export function threadOptions({ data, seriesWeight }, event, chosen) {
  const series = [...data.series.keys()].filter((index) => data.series[index][0] === event.id);
  const whole = series.reduce((sum, index) => sum + seriesWeight[index], 0);
  /** @type {HTMLElement[]} */
  const options = [new Option("All threads", "")];
  for (const { id, title, nameOf } of groupingsOf(data)) {
    /** @type {Map<string, number>} */
    const weights = new Map();
    for (const index of series) {
      const name = nameOf(data.threads[data.series[index][1]]);
      weights.set(name, (weights.get(name) ?? 0) + seriesWeight[index]);
    }
    const repeatsThreads = id !== "thread" && !data.differential && weights.size === series.length;
    const chosenName = chosen.startsWith(`${id}:`) ? chosen.slice(`${id}:`.length) : null;
    if (chosenName === null && (weights.size < 2 || repeatsThreads)) continue;
    if (chosenName !== null && !weights.has(chosenName)) weights.set(chosenName, 0);
    const group = element("optgroup", { label: title });
    for (const [name, weight] of [...weights].sort((a, b) => b[1] - a[1])) {
      const time = event.hasWaits ? `, ${quantity(weight, event.nanos)}` : "";
      group.append(new Option(`${name} (${percent(weight / (whole || 1))}${time})`, `${id}:${name}`));
    }
    options.push(group);
  }
  return options;
}
