// The panel under the timeline: help, a slice's details, or a range's summary.
import { element, firstFrom } from "./data.js";
import { wakeupOf } from "./draw.js";
import { formatCount, formatDuration, formatMoment, formatTask, formatTimestamp } from "./units.js";
import { ownerName } from "./view.js";

/** @typedef {{count: number, total: number, longest: number}} Tally */

const MOST_SUMMARY_ROWS = 50;

/**
 * @param {string} tag
 * @param {(string | Node)[]} children
 */
export function make(tag, children, className = "") {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

/**
 * @param {string[][]} rows
 * @param {string[]} [headings] Makes it a table of figures.
 */
function table(rows, headings) {
  const line = (/** @type {string[]} */ cells, tag = "td") => make("tr", cells.map((cell) => make(tag, [cell])));
  const lines = rows.map((cells) => line(cells));
  return headings ? make("table", [line(headings, "th"), ...lines], "figures") : make("table", lines, "pairs");
}

export function showHelp() {
  element("panel").replaceChildren(
    make("h2", ["Click a slice for its details, or select a range for a summary"]),
    table([["W, S, or the wheel", "zoom"], ["A, D, or drag", "pan"], ["Shift + wheel, or drag", "scroll"],
      ["Shift + drag, or drag the ruler", "select a range"]]),
    table([["/", "search; Enter and Shift + Enter step through the matches"], ["F", "zoom to the selection"],
      ["0", "show the whole trace"], ["Esc", "clear the selection"]]),
  );
}

/**
 * @param {import("./view.js").View} view
 * @param {import("./view.js").Selection} selection
 */
export function sliceTitle(view, { row: { track, lane }, index }) {
  if (track.kind === "counter") return `${track.name}: ${formatCount(track.values[index])}`;
  return view.trace.names[lane.name[index]];
}

/**
 * @param {import("./view.js").View} view
 * @param {import("./view.js").Selection} selection
 */
export function showSlice(view, selection) {
  const { trace } = view, { row: { track, lane }, index } = selection;
  const start = lane.start[index], link = lane.link[index], title = sliceTitle(view, selection);
  const when = [["Start", formatMoment(start, 1, start)], ["Timestamp", formatTimestamp(trace, start)]];
  if (track.kind !== "instants") when.push(["Duration", formatDuration(lane.end[index] - start)]);
  const what = [];
  const thread = track.kind === "cpu" ? view.threadRows.get(link)?.track : track;
  if (thread?.owner === "thread") what.push(["Thread", formatTask(trace, thread.id)]);
  if (thread?.pid) what.push(["Process", `${thread.process} ${thread.pid}`]);
  if (track.owner === "disk") what.push(["Disk", ownerName(trace, track)]);
  if (track.owner === "cpu") what.push(["CPU", String(track.id)]);
  else if (track.kind === "state" ? title === "Running" : track.kind !== "counter") what.push(["CPU", String(link)]);
  const wakeup = wakeupOf(view, selection), { waker, wakerCpu, time, runTime } = trace.wakeups;
  if (wakeup >= 0) {
    const who = waker[wakeup] ? formatTask(trace, waker[wakeup]) : "an interrupt, or another CPU,";
    when.push(["Woken by", `${who} on CPU ${wakerCpu[wakeup]}`]);
    when.push(["Waited for a CPU", formatDuration(runTime[wakeup] - time[wakeup])]);
  }
  if (lane.detail[index]) what.push(["Details", trace.details()[lane.detail[index]]]);
  element("panel").replaceChildren(make("h2", [title]), table(when), table(what));
}

/**
 * Adds up the parts of slices that lie in the range.
 * @param {import("./view.js").View} view
 * @param {[number, number]} range
 * @param {string[]} kinds
 * @param {(row: import("./view.js").Row, index: number) => number} keyOf
 * @returns {[number, Tally][]} With the largest first.
 */
function tally(view, [from, to], kinds, keyOf) {
  /** @type {Map<number, Tally>} */
  const tallies = new Map();
  for (const row of view.allRows.filter(({ track }) => kinds.includes(track.kind))) {
    const { start, end } = row.lane;
    for (let i = firstFrom(end, from); start[i] <= to; i++) {
      const key = keyOf(row, i), part = Math.min(end[i], to) - Math.max(start[i], from);
      let sum = tallies.get(key);
      if (!sum) tallies.set(key, (sum = { count: 0, total: 0, longest: 0 }));
      sum.count++;
      sum.total += part;
      sum.longest = Math.max(sum.longest, part);
    }
  }
  return [...tallies].sort(([, a], [, b]) => b.total - a.total || b.count - a.count);
}

/**
 * @param {import("./view.js").View} view
 * @param {[number, number]} range
 */
export function showRange(view, range) {
  const { trace } = view, length = range[1] - range[0];
  const share = (/** @type {Tally} */ { total }) => `${((100 * total) / length).toFixed(1)}%`;
  const byName = (/** @type {string[]} */ kinds) => tally(view, range, kinds, ({ lane }, i) => lane.name[i]);
  /** @type {[string[], string[][]][]} */
  const summaries = [
    [["Thread", "CPU time", "Share", "Runs"], tally(view, range, ["cpu"], ({ lane }, i) => lane.link[i])
      .map(([tid, sum]) => [formatTask(trace, tid), formatDuration(sum.total), share(sum), formatCount(sum.count)])],
    [["CPU", "Busy"], tally(view, range, ["cpu"], ({ track }) => track.id)
      .sort(([a], [b]) => a - b).map(([cpu, sum]) => [String(cpu), share(sum)])],
    [["Span", "Total", "Longest", "Count"], byName(["spans", "calls"]).map(([name, sum]) =>
      [trace.names[name], formatDuration(sum.total), formatDuration(sum.longest), formatCount(sum.count)])],
    [["Event", "Count"], byName(["instants"]).map(([name, sum]) => [trace.names[name], formatCount(sum.count)])],
  ];
  const tables = summaries.filter(([, rows]) => rows.length).map(([headings, rows]) => {
    const more = rows.length > MOST_SUMMARY_ROWS ? [[`and ${formatCount(rows.length - MOST_SUMMARY_ROWS)} more`]] : [];
    return table([...rows.slice(0, MOST_SUMMARY_ROWS), ...more], headings);
  });
  const lossy = trace.gaps.some((gap) => gap.start <= range[1] && gap.end >= range[0]);
  const title = `${formatDuration(length)} from ${formatDuration(range[0])}${lossy ? ", with lost events" : ""}`;
  element("panel").replaceChildren(make("h2", [title]), ...tables);
}
