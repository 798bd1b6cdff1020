// The flame graph of the samples in a range, from its root down.
import { firstFrom, make } from "./data.js";
import { formatCount, formatShare, formatTask } from "./units.js";

/**
 * @import { Stacks } from "./data.js"
 * @import { View } from "./view.js"
 * @typedef {{event: string, thread: string, frame: string}} FlameChoice Each is empty for the default.
 * @typedef {{periods: Float64Array, counts: Float64Array}} Weights By node, with those of its callees.
 */

const FRAME_HEIGHT = 18, NARROWEST_FRAME = 0.002;

/**
 * @param {Stacks} stacks
 * @param {import("./data.js").Track[]} tracks
 * @param {[number, number]} range
 * @returns {Weights}
 */
function weigh({ parent }, tracks, [from, to]) {
  const periods = new Float64Array(parent.length), counts = new Float64Array(parent.length);
  for (const { lanes: [{ start, detail }], values } of tracks)
    for (let i = firstFrom(start, from); start[i] <= to; i++) {
      periods[detail[i]] += values[i] || 1;
      counts[detail[i]]++;
    }
  for (let node = parent.length - 1; node > 0; node--) {
    periods[parent[node]] += periods[node];
    counts[parent[node]] += counts[node];
  }
  return { periods, counts };
}

/**
 * The zoomed frame fills the width, under its callers.
 * @param {Stacks} stacks
 * @param {Weights} weights
 * @param {number} zoomed
 * @param {(node: number) => void} zoomTo
 */
function drawFrames({ labels, parent, label }, { periods, counts }, zoomed, zoomTo) {
  /** @type {Map<number, number[]>} */
  const callees = new Map();
  for (let node = 1; node < parent.length; node++)
    if (periods[node] > 0) callees.get(parent[node])?.push(node) ?? callees.set(parent[node], [node]);
  const box = Object.assign(make("div", []), { id: "frames" });
  let deepest = 0;
  /** @type {(node: number, depth: number, left: number, width: number) => void} */
  const add = (node, depth, left, width) => {
    const { name, module, colour } = labels[label[node]], frame = make("button", [name]);
    const figures = `${formatShare(periods[node], periods[0])}, ${formatCount(counts[node])} samples`;
    Object.assign(frame, { title: `${name}${module && ` in ${module}`}: ${figures}`, onclick: () => zoomTo(node) });
    Object.assign(frame.style, { top: `${depth * FRAME_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` });
    frame.style.background = colour;
    frame.dataset.node = `${node}`;
    box.append(frame);
    deepest = Math.max(deepest, depth);
  };
  const callers = [];
  for (let node = zoomed; node > 0; node = parent[node]) callers.unshift(parent[node]);
  callers.forEach((node, depth) => add(node, depth, 0, 1));
  for (const waiting = [{ node: zoomed, depth: callers.length, left: 0 }]; waiting.length > 0; ) {
    const [{ node, depth, left }] = waiting.splice(-1);
    add(node, depth, left, periods[node] / periods[zoomed]);
    let at = left;
    const wide = (callees.get(node) ?? []).filter((callee) => periods[callee] >= NARROWEST_FRAME * periods[zoomed]);
    const placed = wide.sort((a, b) => periods[b] - periods[a]).map((callee) => {
      const place = { node: callee, depth: depth + 1, left: at };
      at += periods[callee] / periods[zoomed];
      return place;
    });
    waiting.push(...placed.reverse());
  }
  box.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
  return box;
}

/**
 * @param {string} name
 * @param {[string, string][]} choices Values and texts.
 * @param {string} value
 * @param {(value: string) => void} choose
 */
function menu(name, choices, value, choose) {
  const select = /** @type {HTMLSelectElement} */ (make("select", choices.map(([id, text]) => new Option(text, id))));
  Object.assign(select, { id: `flame-${name}`, ariaLabel: name, value, onchange: () => choose(select.value) });
  return select;
}

/**
 * Null where the range has no samples.
 * @param {View} view
 * @param {[number, number]} range
 * @param {FlameChoice} choice It is changed as the user chooses.
 * @param {() => void} onChoice
 */
export function makeFlameGraph({ trace }, range, choice, onChoice) {
  const { stacks } = trace;
  const inRange = trace.tracks.filter(({ kind, lanes }) =>
    kind === "samples" && lanes[0].start[firstFrom(lanes[0].start, range[0])] <= range[1]);
  if (!stacks || inRange.length === 0) return null;
  const section = Object.assign(make("div", []), { id: "flame" });
  /** @type {(change: Partial<FlameChoice>, focus: string) => void} */
  const choose = (change, focus) => {
    Object.assign(choice, change);
    fill();
    /** @type {HTMLElement | null} */ (section.querySelector(focus))?.focus();
    onChoice();
  };
  const fill = () => {
    const events = [...new Set(inRange.map(({ name }) => name))];
    const event = events.includes(choice.event) ? choice.event : events[0];
    const ofEvent = inRange.filter(({ name }) => name === event);
    const ofThread = ofEvent.filter(({ id }) => `${id}` === choice.thread);
    const weights = weigh(stacks, ofThread.length > 0 ? ofThread : ofEvent, range);
    const zoomed = weights.periods[Number(choice.frame)] > 0 ? Number(choice.frame) : 0;
    /** @type {[string, string][]} */
    const threads = ofEvent.map(({ id }) => [`${id}`, formatTask(trace, id)]);
    const controls = make("div", [
      menu("event", events.map((name) => [name, name]), event, (value) => choose({ event: value }, "#flame-event")),
      menu("thread", [["", "All threads"], ...threads], ofThread.length > 0 ? choice.thread : "",
        (value) => choose({ thread: value }, "#flame-thread")),
      Object.assign(make("span", [`${formatCount(weights.counts[0])} samples`]), { id: "flame-figures" }),
    ]);
    controls.id = "flame-controls";
    const zoomTo = (/** @type {number} */ node) => choose({ frame: node ? `${node}` : "" }, `[data-node="${node}"]`);
    section.replaceChildren(controls, drawFrames(stacks, weights, zoomed, zoomTo));
  };
  fill();
  return section;
}
