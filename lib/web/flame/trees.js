// The two trees that are drawn. Both make a frame's children only when they are asked for, since most frames of a
// large profile are too narrow to see.
import { Sheet } from "./figures.js";
/** @import { Figures } from "./figures.js" */
/** @import { Sums } from "./model.js" */

/**
 * @typedef {object} Frame
 * @property {number} label
 * @property {Figures} total
 * @property {Figures | null} self
 * @property {() => Frame[]} children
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
  return { label: label[node], total: sums.total.row(node), self: sums.self.row(node), children };
}

/**
 * From the leaves to the root, heaviest first.
 * @param {Sums} sums
 * @param {number} side
 * @returns {Frame}
 */
export function invertedTree(sums, side) {
  const { label, parent, sides } = sums.model;

  /**
   * Groups stacks by the function that each has reached.
   * @param {number[]} cursors pairs of a stack's leaf and the node reached
   * @returns {Frame[]}
   */
  function group(cursors) {
    /** @type {Map<number, {sum: Sheet, next: number[]}>} */
    const groups = new Map();
    for (let at = 0; at < cursors.length; at += 2) {
      const leaf = cursors[at], node = cursors[at + 1];
      let found = groups.get(label[node]);
      if (!found) groups.set(label[node], (found = { sum: new Sheet(1, sides), next: [] }));
      found.sum.add(0, sums.self, leaf);
      if (parent[node]) found.next.push(leaf, parent[node]);
    }
    return [...groups]
      .sort(([, a], [, b]) => b.sum.weight(0, side) - a.sum.weight(0, side))
      .map(([id, { sum, next }]) => ({ label: id, total: sum.row(0), self: null, children: once(() => group(next)) }));
  }

  /** @type {number[]} */
  const leaves = [];
  for (let node = 1; node < label.length; node++) if (!sums.self.isEmpty(node)) leaves.push(node, node);
  return { label: 0, total: sums.whole, self: null, children: once(() => group(leaves)) };
}
