// Reads what page_data.cpp put in the page. Times are nanoseconds since the trace's origin.

/**
 * Slices in order, none overlapping. `link` is the thread on a CPU's track, and the CPU on any other.
 * A counter's lane has a slice for each value.
 * @typedef {{start: Float64Array, end: Float64Array, name: Uint32Array, detail: Uint32Array, link: Uint32Array}} Lane
 * @typedef {object} Track
 * @property {"cpu" | "disk" | "system" | "process" | "thread"} owner
 * @property {number} id
 * @property {"cpu" | "state" | "spans" | "calls" | "instants" | "counter" | "samples"} kind
 * @property {string} name
 * @property {string} [task]
 * @property {number} [pid]
 * @property {string} [process]
 * @property {Lane[]} lanes
 * @property {number[]} values Of a counter; of samples, their periods.
 * @property {number} low
 * @property {number} high
 * @typedef {object} Wakeups In the order of `runTime`.
 * @property {Float64Array} time
 * @property {Float64Array} runTime
 * @property {Uint32Array} waker
 * @property {Uint32Array} wakerCpu
 * @property {Uint32Array} wakee
 * @property {Uint32Array} runCpu
 * @property {Uint8Array} cause 0 where a thread woke it.
 * @typedef {{cpu: number, start: number, end: number, lost: number}} Gap
 * @typedef {object} Stacks A sample's `detail` is its node in this tree, whose root is 0.
 * @property {{name: string, module: string, colour: string}[]} labels
 * @property {Uint32Array} parent
 * @property {Uint32Array} label
 * @typedef {object} Trace
 * @property {bigint} origin
 * @property {number} duration
 * @property {number} events
 * @property {string[]} warnings
 * @property {string[]} names
 * @property {() => string[]} details Parsed at first use, because opening the page does not need them.
 * @property {Track[]} tracks
 * @property {Wakeups} wakeups
 * @property {Gap[]} gaps Where events were lost.
 * @property {Gap[]} unknown Where nothing else says who had a CPU.
 * @property {Stacks} [stacks]
 * @property {Map<number, string>} tasks
 */

/** @param {string} id */
export function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {(string | Node)[]} children
 */
export function make(tag, children, className = "") {
  const node = Object.assign(document.createElement(tag), { className });
  for (const child of children) node.append(child);
  return node;
}

/**
 * @param {string} base64
 * @returns {() => number} The next varint.
 */
function numberReader(base64) {
  const bytes = atob(base64);
  let position = 0;
  return () => {
    let byte = bytes.charCodeAt(position++);
    let value = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = bytes.charCodeAt(position++);
      value += (byte & 127) * scale;
    }
    return value;
  };
}

/**
 * @param {number} count
 * @returns {Lane}
 */
function emptyLane(count) {
  const times = () => new Float64Array(count), ids = () => new Uint32Array(count);
  return { start: times(), end: times(), name: ids(), detail: ids(), link: ids() };
}

/**
 * @param {number} count
 * @param {() => number} next
 */
function readLane(count, next) {
  const lane = emptyLane(count);
  for (let i = 0, time = 0; i < count; i++) {
    lane.start[i] = time += next();
    lane.end[i] = time += next();
    lane.name[i] = next();
    lane.detail[i] = next();
    lane.link[i] = next();
  }
  return lane;
}

/**
 * @param {Track} track
 * @param {number} duration
 * @param {() => number} next
 */
function readCounter(track, duration, next) {
  const lane = emptyLane(track.values.length);
  track.low = track.high = 0;
  for (let i = 0, time = 0; i < track.values.length; i++) {
    lane.start[i] = time += next();
    lane.end[i] = duration;
    if (i > 0) lane.end[i - 1] = time;
    track.low = Math.min(track.low, track.values[i]);
    track.high = Math.max(track.high, track.values[i]);
  }
  return lane;
}

/**
 * @param {number} count
 * @param {() => number} next
 * @returns {Wakeups}
 */
function readWakeups(count, next) {
  const { start: time, end: runTime, name: waker, detail: wakerCpu, link: wakee } = emptyLane(count);
  const runCpu = new Uint32Array(count), cause = new Uint8Array(count);
  for (let i = 0, now = 0; i < count; i++) {
    runTime[i] = now += next();
    time[i] = now - next();
    waker[i] = next();
    wakerCpu[i] = next();
    wakee[i] = next();
    runCpu[i] = next();
    cause[i] = next();
  }
  return { time, runTime, waker, wakerCpu, wakee, runCpu, cause };
}

/**
 * @param {{nodes: number, labels: Stacks["labels"]}} header
 * @param {() => number} next
 * @returns {Stacks}
 */
function readStacks({ nodes, labels }, next) {
  const parent = new Uint32Array(nodes), label = new Uint32Array(nodes);
  for (let i = 0; i < nodes; i++) {
    parent[i] = next();
    label[i] = next();
  }
  return { labels, parent, label };
}

/** @returns {Trace} */
export function readTrace() {
  const header = JSON.parse(element("timeline").textContent ?? "");
  const next = numberReader(element("numbers").textContent ?? "");
  const tasks = new Map([[0, "<idle>"]]);
  for (const track of header.tracks) {
    track.lanes = track.lanes.map((/** @type {number} */ count) => readLane(count, next));
    if (track.kind === "samples") track.values = Array.from(track.lanes[0].start, next);
    if (track.kind === "counter") track.lanes = [readCounter(track, header.duration, next)];
    if (track.owner === "thread") tasks.set(track.id, track.task);
  }
  /** @type {string[] | undefined} */
  let parsed;
  const details = () => (parsed ??= JSON.parse(element("details").textContent ?? ""));
  const wakeups = readWakeups(header.wakeups, next), stacks = header.stacks && readStacks(header.stacks, next);
  return { ...header, origin: BigInt(header.origin), wakeups, stacks, tasks, details };
}

/**
 * The first index from `low` on whose time is at least `time`, or the length.
 * @param {ArrayLike<number>} times
 * @param {number} time
 */
export function firstFrom(times, time, low = 0) {
  // What is wanted is usually near, so the search widens before it narrows.
  let step = 1;
  while (low + step < times.length && times[low + step] < time) {
    low += step;
    step *= 2;
  }
  for (let high = Math.min(low + step, times.length); low < high; ) {
    const middle = (low + high) >>> 1;
    if (times[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
