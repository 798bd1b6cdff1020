// Which rows there are, and which part of them is on the screen.
import { firstFrom } from "./data.js";
import { formatTask } from "./units.js";

/**
 * @typedef {import("./data.js").Track} Track
 * @typedef {{title: string, pid: number, tracks: Track[], rows: Row[], closed: boolean, top: number}} Group
 * @typedef {object} Row One lane of a track.
 * @property {Group} group
 * @property {Track} track
 * @property {import("./data.js").Lane} lane
 * @property {string} label
 * @property {boolean} leads Whether it is the first row of its CPU, thread or disk.
 * @property {number} height
 * @property {number} top
 * @typedef {{row: Row, index: number}} Selection
 */

export const RULER_HEIGHT = 26, GROUP_HEIGHT = 22;
const ROW_HEIGHTS = { cpu: 26, state: 18, spans: 18, calls: 16, instants: 14, counter: 28, samples: 14 };
const NARROW_SCREEN = 700, NARROW_LABELS = 130, WIDE_LABELS = 220;

/**
 * @param {import("./data.js").Trace} trace
 * @param {Track} track
 */
export function ownerName(trace, track) {
  if (track.owner === "cpu") return `CPU ${track.id}`;
  if (track.owner === "disk") return `device ${track.id >>> 20},${track.id & 0xfffff}`;
  return track.owner === "thread" ? formatTask(trace, track.id) : "";
}

/** @param {Track} track */
function groupTitle(track) {
  if (track.owner === "thread" || track.owner === "process")
    return track.pid ? `${track.process || "Process"} (${track.pid})` : "Threads";
  return { cpu: "CPUs", disk: "Disks", system: "Counters" }[track.owner];
}

/**
 * How much each thread did: its time on a CPU, or where the trace has no switches, in spans and samples.
 * @param {Track[]} tracks
 */
function threadWeights(tracks) {
  /** @type {Map<number, number>} */
  const weights = new Map();
  const scheduled = tracks.some((track) => track.kind === "state");
  for (const { kind, id, owner, lanes } of tracks) {
    if (scheduled ? kind !== "cpu" : owner !== "thread") continue;
    lanes[0].link.forEach((link, i) => {
      const tid = scheduled ? link : id;
      weights.set(tid, (weights.get(tid) ?? 0) + Math.max(1, lanes[0].end[i] - lanes[0].start[i]));
    });
  }
  return weights;
}

/**
 * The machine's groups, then the processes with the busiest first.
 * @param {import("./data.js").Trace} trace
 */
function makeGroups(trace) {
  const weights = threadWeights(trace.tracks);
  const weight = (/** @type {Track} */ track) => (track.owner === "thread" ? weights.get(track.id) ?? 0 : 1e30);
  /** @type {Map<string, Group>} */
  const groups = new Map();
  for (const track of [...trace.tracks].sort((a, b) => weight(b) - weight(a))) {
    const title = groupTitle(track);
    const group = groups.get(title) ?? { title, pid: track.pid ?? 0, tracks: [], rows: [], closed: false, top: 0 };
    groups.set(title, group);
    const previous = group.tracks.at(-1);
    const owner = ownerName(trace, track);
    const leads = !owner || previous?.owner !== track.owner || previous.id !== track.id;
    const name = track.kind === "samples" ? `${track.name} samples` : track.name;
    const role = name || { spans: "spans", calls: "kernel calls", instants: "events" }[String(track.kind)];
    const label = (leads ? `${owner} ${name}`.trim() : role) ?? "";
    group.tracks.push(track);
    track.lanes.forEach((lane, depth) => {
      const height = ROW_HEIGHTS[track.kind];
      group.rows.push({ group, track, lane, label: depth ? "" : label, leads: leads && !depth, height, top: 0 });
    });
  }
  return [...groups.values()];
}

export class View {
  /** @param {import("./data.js").Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.groups = makeGroups(trace);
    this.allRows = this.groups.flatMap((group) => group.rows);
    this.cpuRows = this.rowsById((track) => track.kind === "cpu");
    this.threadRows = new Map(this.allRows.filter((row) => row.leads && row.track.owner === "thread")
      .map((row) => [row.track.id, row]));
    this.start = 0;
    this.span = 1;
    this.width = 1;
    this.height = 1;
    this.scroll = 0;
    this.contentHeight = 0;
    /** @type {Selection | null} */
    this.selection = null;
    /** @type {[number, number] | null} */
    this.range = null;
    /** @type {Row | Group | null} Where the keyboard is. */
    this.cursor = null;
    /** @type {import("./search.js").Found | null} */
    this.found = null;
    this.layOut();
    this.fit();
  }

  /** @param {(track: Track) => boolean} wanted */
  rowsById(wanted) {
    return new Map(this.allRows.filter((row) => wanted(row.track)).map((row) => [row.track.id, row]));
  }

  layOut() {
    let top = 0;
    for (const group of this.groups) {
      group.top = top;
      top += GROUP_HEIGHT;
      for (const row of group.rows) {
        if (row.leads && !group.closed) top += 2;
        row.top = group.closed ? group.top : top;
        if (!group.closed) top += row.height;
      }
    }
    this.contentHeight = top;
  }

  /** Where the labels end and the time starts. */
  get left() {
    return this.width < NARROW_SCREEN ? NARROW_LABELS : WIDE_LABELS;
  }

  /** The groups and the rows that are not folded away, from the top. */
  lines() {
    return this.groups.flatMap((group) =>
      /** @type {(Row | Group)[]} */ ([group, ...(group.closed ? [] : group.rows)]));
  }

  /** @param {number} top */
  y(top) {
    return top - this.scroll + RULER_HEIGHT;
  }

  /** @param {number} time */
  x(time) {
    return this.left + ((time - this.start) / this.span) * (this.width - this.left);
  }

  /** @param {number} x */
  time(x) {
    return this.start + (x - this.left) * this.nanosPerPixel();
  }

  /** @param {number} time */
  withinTrace(time) {
    return Math.max(0, Math.min(Math.round(time), this.trace.duration));
  }

  nanosPerPixel() {
    return this.span / Math.max(1, this.width - this.left);
  }

  /** @param {{top: number}} item */
  isOnScreen({ top }) {
    return top > this.scroll - 40 && this.y(top) < this.height;
  }

  visibleRows() {
    return this.allRows.filter((row) => !row.group.closed && this.isOnScreen(row));
  }

  fit() {
    this.show(-Infinity, Infinity);
  }

  /**
   * @param {number} start
   * @param {number} span
   */
  show(start, span) {
    const whole = Math.max(this.trace.duration, 100), margin = whole / 200;
    this.span = Math.min(Math.max(span, 20), whole + 2 * margin);
    this.start = Math.max(-margin, Math.min(start, whole + margin - this.span));
  }

  /**
   * Keeps the time at `x` where it is.
   * @param {number} factor
   * @param {number} x
   */
  zoom(factor, x) {
    const anchor = this.time(x), span = Math.max(this.span * factor, 20);
    this.show(anchor - ((anchor - this.start) * span) / this.span, span);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.start + pixels * this.nanosPerPixel(), this.span);
  }

  /**
   * The slice at a point, or the nearest within a few pixels.
   * @param {number} x
   * @param {number} y
   * @returns {Selection | null}
   */
  sliceAt(x, y) {
    const row = this.visibleRows().find(({ top, height }) => y >= this.y(top) && y < this.y(top) + height);
    if (!row || y < RULER_HEIGHT) return null;
    const time = this.time(x), { start, end } = row.lane;
    const after = firstFrom(end, time);
    const distance = (/** @type {number} */ i) => (i in start ? Math.max(start[i] - time, time - end[i], 0) : Infinity);
    const index = distance(after - 1) < distance(after) ? after - 1 : after;
    return distance(index) <= 4 * this.nanosPerPixel() ? { row, index } : null;
  }
}

/**
 * The index of the wakeup that led to a run on a CPU, or that a wait for one began with; else -1.
 * @param {View} view
 * @param {Selection} selection
 */
export function wakeupOf(view, { row: { track, lane }, index }) {
  if (track.kind !== "cpu" && track.kind !== "state") return -1;
  const { runTime, wakee } = view.trace.wakeups;
  const tid = track.kind === "cpu" ? lane.link[index] : track.id;
  const waits = track.kind === "state" && view.trace.names[lane.name[index]] === "Runnable";
  const time = waits ? lane.end[index] : lane.start[index];
  for (let i = firstFrom(runTime, time); runTime[i] === time; i++) if (wakee[i] === tid) return i;
  return -1;
}
