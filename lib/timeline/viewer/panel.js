// The panel under the timeline: help, a slice's details, or a range's summary.
import { element, make } from "./data.js";
import { tally, unknownTime } from "./summary.js";
import { formatCount, formatDuration, formatMoment, formatShare, formatStretch } from "./units.js";
import { formatTask, formatTimestamp } from "./units.js";
import { ownerName, wakeupOf } from "./view.js";

/**
 * @import { Selection, View } from "./view.js"
 * @typedef {[string, number | string]} Cell Its text, and what it is sorted by.
 * @typedef {{cells: Cell[], example?: Selection}} SummaryRow
 */

// In the order of Wakeup::Cause, after a thread.
const INTERRUPT_NAMES = ["an interrupt", "a soft interrupt", "an interrupt, or another CPU,"];
const IDLE_STATE = "idle state", LEAST_PANEL = 40, PANEL_STEP = 40;

/** @param {(string | Node)[]} parts */
function fillPanel(parts, isTall = false) {
  const panel = element("panel");
  panel.replaceChildren(...parts);
  panel.classList.toggle("tall", isTall);
  panel.scrollTop = 0;
}

/** @param {string[][]} rows */
function pairsTable(rows) {
  return make("table", rows.map((cells) => make("tr", cells.map((cell) => make("td", [cell])))), "pairs");
}

/**
 * A table that sorts by the column whose heading is pressed.
 * @param {string[]} headings
 * @param {SummaryRow[]} rows
 * @param {number} firstOrder The column that it starts with.
 * @param {(example: Selection) => void} goTo
 */
function figuresTable(headings, rows, firstOrder, goTo) {
  const lines = rows.map(({ cells, example }) => {
    const line = make("tr", cells.map(([text]) => make("td", [text])));
    line.tabIndex = 0;
    line.onclick = () => example && goTo(example);
    line.onkeydown = (event) => {
      if (event.key === "Enter") line.click();
      const next = { ArrowDown: line.nextElementSibling, ArrowUp: line.previousElementSibling }[event.key];
      /** @type {HTMLElement | null | undefined} */ (next)?.focus();
    };
    return { line, cells };
  });
  const body = make("tbody", []), heads = headings.map((text) => make("th", [make("button", [text])]));
  const sortBy = (/** @type {number} */ column) => {
    const previous = heads[column].getAttribute("aria-sort");
    const ascends = previous ? previous !== "ascending" : column === 0;
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[column].setAttribute("aria-sort", ascends ? "ascending" : "descending");
    lines.sort(({ cells: a }, { cells: b }) =>
      (Number(a[column][1] > b[column][1]) - Number(a[column][1] < b[column][1])) * (ascends ? 1 : -1));
    for (const { line } of lines) body.append(line);
  };
  heads.forEach((head, column) => (head.onclick = () => sortBy(column)));
  sortBy(firstOrder);
  return make("table", [make("thead", [make("tr", heads)]), body], "figures");
}

export function showHelp() {
  fillPanel([
    make("h2", ["Click a slice for its details, or select a range for a summary"]),
    pairsTable([["W, S, or the wheel", "zoom"], ["A, D, or drag", "pan"], ["Shift + wheel, or drag", "scroll"],
      ["Shift + drag, or drag the ruler", "select a range"], ["M", "select the slice's range, or all that is shown"],
      ["Shift + ←, →", "move the range's end"]]),
    pairsTable([["↑, ↓", "choose a row"], ["←, →", "choose a slice in it, or fold a process"],
      ["/", "search; Enter and Shift + Enter step through the matches"], ["F", "zoom to the selection"],
      ["0", "show the whole trace"], ["Esc", "clear the selection and the search"]]),
  ]);
}

/**
 * @param {View} view
 * @param {Selection} selection
 */
export function sliceTitle(view, { row: { track, lane }, index }) {
  if (track.kind !== "counter") return view.trace.names[lane.name[index]];
  const isAwake = track.owner === "cpu" && track.name === IDLE_STATE && track.values[index] < 0;
  return isAwake ? "awake" : `${track.name}: ${formatCount(track.values[index])}`;
}

/**
 * @param {View} view
 * @param {Selection} selection
 */
function wakeupFacts(view, selection) {
  const { trace } = view, i = wakeupOf(view, selection), { waker, wakerCpu, time, runTime, cause } = trace.wakeups;
  if (i < 0) return [];
  const who = cause[i] === 0 ? formatTask(trace, waker[i]) : INTERRUPT_NAMES[cause[i] - 1];
  return [["Woken by", `${who} on CPU ${wakerCpu[i]}`], ["Waited for a CPU", formatDuration(runTime[i] - time[i])]];
}

/**
 * From the leaf.
 * @param {import("./data.js").Stacks} stacks
 * @param {number} leaf
 */
function stackOf({ labels, parent, label }, leaf) {
  const frames = [];
  for (let node = leaf; node > 0; node = parent[node]) frames.push(labels[label[node]]);
  return frames.map(({ module, name }) => [module, name]);
}

/**
 * @param {View} view
 * @param {Selection} selection
 */
export function showSlice(view, selection) {
  const { trace } = view, { row: { track, lane }, index } = selection;
  const start = lane.start[index], link = lane.link[index], title = sliceTitle(view, selection);
  const isSample = track.kind === "samples", hasCpu = track.kind === "state" ? title === "Running" : (link | 0) >= 0;
  const when = [["Start", formatMoment(start, 1, start)], ["Timestamp", formatTimestamp(trace, start)]];
  if (track.kind !== "instants" && !isSample) when.push(["Duration", formatDuration(lane.end[index] - start)]);
  const what = [];
  const thread = track.kind === "cpu" ? view.threadRows.get(link)?.track : track;
  if (thread?.owner === "thread") what.push(["Thread", formatTask(trace, thread.id)]);
  if (thread?.pid) what.push(["Process", `${thread.process} ${thread.pid}`]);
  if (track.owner === "disk") what.push(["Disk", ownerName(trace, track)]);
  if (track.owner === "cpu") what.push(["CPU", String(track.id)]);
  else if (hasCpu && track.kind !== "counter") what.push(["CPU", String(link)]);
  if (lane.detail[index] && !isSample) what.push(["Details", trace.details()[lane.detail[index]]]);
  const stack = isSample && trace.stacks ? [pairsTable(stackOf(trace.stacks, lane.detail[index]))] : [];
  fillPanel([make("h2", [title]), pairsTable([...when, ...wakeupFacts(view, selection)]), pairsTable(what), ...stack]);
}

/**
 * @param {View} view
 * @param {[number, number]} range
 * @param {(example: Selection) => void} goTo
 * @param {HTMLElement | null} flameGraph
 */
export function showRange(view, range, goTo, flameGraph) {
  const { trace } = view, length = range[1] - range[0];
  /** @type {Record<"time" | "share" | "count", (value: number) => Cell>} */
  const { time, share, count } = {
    time: (nanos) => [formatDuration(nanos), nanos],
    share: (nanos) => [formatShare(nanos, length), nanos],
    count: (number) => [formatCount(number), number],
  };
  const named = (/** @type {string} */ name) => /** @type {Cell} */ ([name, name.toLowerCase()]);
  const byName = (/** @type {string[]} */ kinds) => tally(view, range, kinds, ({ lane }, i) => lane.name[i]);
  const busy = new Map(tally(view, range, ["cpu"], ({ track }) => track.id).map((sum) => [sum.key, sum]));
  const cpus = [...view.cpuRows.keys()], hasUnknown = cpus.some((cpu) => unknownTime(trace, cpu, range) > 0);
  /** @type {[string[], number, SummaryRow[]][]} */
  const summaries = [
    [["Thread", "CPU time", "Share", "Runs"], 1, tally(view, range, ["cpu"], ({ lane }, i) => lane.link[i]).map((sum) =>
      ({ ...sum, cells: [named(formatTask(trace, sum.key)), time(sum.total), share(sum.total), count(sum.count)] }))],
    [["CPU", "Busy", ...(hasUnknown ? ["Unknown"] : [])], 0, cpus.map((cpu) => ({
      example: busy.get(cpu)?.example,
      cells: [count(cpu), share(busy.get(cpu)?.total ?? 0),
        ...(hasUnknown ? [share(unknownTime(trace, cpu, range))] : [])],
    }))],
    [["Span", "Total", "Longest", "Count"], 1, byName(["spans", "calls"]).map((sum) =>
      ({ ...sum, cells: [named(trace.names[sum.key]), time(sum.total), time(sum.longest), count(sum.count)] }))],
    [["Event", "Count"], 1, byName(["instants"]).map((sum) =>
      ({ ...sum, cells: [named(trace.names[sum.key]), count(sum.count)] }))],
  ];
  const tables = summaries.filter(([, , rows]) => rows.length > 0)
    .map(([headings, order, rows]) => figuresTable(headings, rows, order, goTo));
  const lossy = trace.gaps.some((gap) => gap.start <= range[1] && gap.end >= range[0]);
  const title = make("h2", [formatStretch(range[0], length) + (lossy ? ", with lost events" : "")]);
  if (flameGraph) fillPanel([title, flameGraph, make("div", tables, "beside")], true);
  else fillPanel([title, ...tables]);
}

export function makePanelResizable() {
  const grip = element("grip"), panel = element("panel");
  const resize = (/** @type {number} */ height) => {
    const most = panel.offsetHeight + element("scroller").offsetHeight - LEAST_PANEL;
    panel.style.height = `${Math.max(LEAST_PANEL, Math.min(height, most))}px`;
  };
  grip.onpointerdown = (down) => {
    const height = panel.offsetHeight;
    grip.setPointerCapture(down.pointerId);
    grip.onpointermove = (event) => resize(height + down.clientY - event.clientY);
  };
  grip.onpointerup = grip.onpointercancel = () => (grip.onpointermove = null);
  grip.onkeydown = (event) => {
    const step = { ArrowUp: PANEL_STEP, ArrowDown: -PANEL_STEP }[event.key];
    if (step) resize(panel.offsetHeight + step);
  };
}
