// The two trees that are drawn. Both make a frame's children only when they are asked for, since most frames of a
// large profile are too narrow to see.
import { SIDE, Sheet } from "./figures.js";
/** @import { Figures } from "./figures.js" */
/** @import { Model, Sums } from "./model.js" */
/** @import { Matches } from "./search.js" */

/**
 * @typedef {object} Frame
 * @property {number} label
 * @property {Figures} total
 * @property {Figures | null} self
 * @property {boolean} isInverted
 * @property {() => Frame[]} children
 * @property {(matches: Matches) => boolean} holds whether it matches, or any frame that a zoom on it could show
 */

/** @param {() => Frame[]} make */
function once(make) {
  /** @type {Frame[] | undefined} */
  let made;
  return () => (made ??= make());
}

/**
 * From the root to the leaves, with siblings in the order of their names.
 * @param {Sums} sums
 * @returns {Frame}
 */
export function callTree(sums, node = 0) {
  const { label, end } = sums.model;
  const children = once(() => {
    const frames = [];
    for (let child = node + 1; child < end[node]; child = end[child]) {
      if (!sums.total.isEmpty(child)) frames.push(callTree(sums, child));
    }
    return frames;
  });
  return {
    label: label[node], total: sums.total.row(node), self: sums.self.row(node), isInverted: false, children,
    holds: (matches) => matches.inCallees[node] > 0,
  };
}

/**
 * From the leaves to the root, heaviest first.
 * @param {Sums} sums
 * @param {number} side
 * @returns {Frame}
 */
export function invertedTree(sums, side) {
  const { label, parent, labels, sides } = sums.model;
  const places = new Int32Array(labels.length); // all 0 between calls of group()

  /** @param {number} id @param {Figures} total @param {Int32Array} cursors as for group() @returns {Frame} */
  function frameOf(id, total, cursors) {
    const holds = (/** @type {Matches} */ matches) => {
      for (let at = 0; at < cursors.length; at += 2) {
        if (matches.inCallers[cursors[at + 1]] && weights.weight(cursors[at], side) > 0) return true;
      }
      return matches.byLabel[id];
    };
    return { label: id, total, self: null, isInverted: true, children: once(() => group(cursors)), holds };
  }

  /**
   * Groups stacks by the function that each has reached, with a counting sort.
   * @param {Int32Array} cursors for each stack, its row of `weights` and the node reached; 0 once past its root
   * @returns {Frame[]}
   */
  function group(cursors) {
    /** @type {number[]} */
    const present = [];
    for (let at = 1; at < cursors.length; at += 2) {
      if (cursors[at] && places[label[cursors[at]]]++ === 0) present.push(label[cursors[at]]);
    }
    let size = 0;
    for (const id of present) [places[id], size] = [size, size + 2 * places[id]];
    const next = new Int32Array(size);
    for (let at = 0; at < cursors.length; at += 2) {
      const node = cursors[at + 1];
      if (!node) continue;
      next[places[label[node]]++] = cursors[at];
      next[places[label[node]]++] = parent[node];
    }
    const totals = new Sheet(present.length, sides);
    let start = 0;
    const frames = present.map((id, index) => {
      const own = next.subarray(start, (start = places[id]));
      places[id] = 0;
      for (let at = 0; at < own.length; at += 2) totals.add(index, weights, own[at]);
      return frameOf(id, totals.row(index), own);
    });
    return frames.sort((a, b) => b.total[side * SIDE] - a.total[side * SIDE]);
  }

  /** @type {number[]} */
  const leaves = [];
  for (let node = 1; node < label.length; node++) if (!sums.self.isEmpty(node)) leaves.push(node);
  const weights = new Sheet(leaves.length, sides), cursors = new Int32Array(2 * leaves.length);
  leaves.forEach((node, row) => {
    weights.add(row, sums.self, node);
    cursors[2 * row] = row;
    cursors[2 * row + 1] = node;
  });
  return frameOf(0, sums.whole, cursors);
}

/**
 * The frames from the root along a path, as far as they have samples.
 * @param {Model} model
 * @param {Frame} root
 * @param {string[]} path the keys of their labels
 * @param {number} side
 */
export function trailOf(model, root, path, side) {
  const trail = [root];
  for (const key of path) {
    const isNext = (/** @type {Frame} */ frame) => frame.total[side * SIDE] > 0 && model.keyOf(frame.label) === key;
    const next = trail[trail.length - 1].children().find(isNext);
    if (!next) break;
    trail.push(next);
  }
  return trail;
}
