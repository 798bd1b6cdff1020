// Where the frames of a tree go, in rows from the root, and which is next to which.
import { SIDE } from "./figures.js";
/** @import { Matches } from "./search.js" */
/** @import { Frame } from "./trees.js" */

/** In pixels: the narrowest frame that is drawn, the least width of a match, and the gap that is only rounding. */
export const NARROWEST = 0.4, MARK_WIDTH = 3, ROUNDING = 0.01;

/** @typedef {{frame: Frame, depth: number, left: number, width: number, caller: Box | null}} Box */

/** The boxes from the root to this one. @param {Box} box */
export function boxesTo(box) {
  const boxes = [box];
  for (let caller = box.caller; caller; caller = caller.caller) boxes.push(caller);
  return boxes.reverse();
}

/** The first of the widest. @param {Box[]} boxes @returns {Box | undefined} */
function widest(boxes) {
  return boxes.reduce((best, box) => (box.width > best.width ? box : best), boxes[0]);
}

export class Layout {
  /**
   * @param {Frame[]} trail from the root to the zoomed frame
   * @param {number} side whose weights give the widths
   * @param {number} width
   * @param {Matches | null} matches
   */
  constructor(trail, side, width, matches) {
    /** By depth, from left to right. A frame too narrow to draw is here only if it holds a match. @type {Box[][]} */
    this.rows = [];
    /** By depth: runs of frames too narrow to draw, which must not pass for self time. @type {number[][][]} */
    this.slivers = [];
    /** The boxes that match, and those that stand for matches too narrow to draw. @type {Set<Box>} */
    this.matched = new Set();
    this.zoomDepth = trail.length - 1;
    trail.forEach((frame, depth) => {
      const box = { frame, depth, left: 0, width, caller: this.rows[depth - 1]?.[0] ?? null };
      this.rows.push([box]);
      if (matches?.byLabel[frame.label]) this.matched.add(box);
    });
    const scale = width / (trail[this.zoomDepth].total[side * SIDE] || 1);
    while (this.rows[this.rows.length - 1].length) this.addRow((frame) => frame.total[side * SIDE] * scale, matches);
  }

  /** @param {(frame: Frame) => number} widthOf @param {Matches | null} matches */
  addRow(widthOf, matches) {
    const depth = this.rows.length;
    /** @type {Box[]} */
    const row = [];
    /** @type {number[][]} */
    const slivers = [];
    for (const caller of this.rows[depth - 1]) {
      if (caller.width < NARROWEST) continue;
      let left = caller.left;
      for (const frame of caller.frame.children()) {
        const box = { frame, depth, left, width: widthOf(frame), caller };
        if (box.width === 0) continue;
        left += box.width;
        const isSliver = box.width < NARROWEST;
        const isMatch = matches !== null && (isSliver ? frame.holds(matches) : matches.byLabel[frame.label]);
        if (isMatch) this.matched.add(box);
        if (isMatch || !isSliver) row.push(box);
        if (!isSliver) continue;
        const last = slivers.at(-1);
        if (last && box.left - last[1] < ROUNDING) last[1] = left;
        else slivers.push([box.left, left]);
      }
    }
    this.rows.push(row);
    this.slivers[depth] = slivers;
  }

  get zoomed() {
    return this.rows[this.zoomDepth][0];
  }

  /** The widest match within the zoom, or else the nearest of its callers that matches. */
  bestMatch() {
    const matched = [...this.matched];
    return widest(matched.filter(({ depth }) => depth >= this.zoomDepth)) ?? matched.at(-1);
  }

  /** The box with the same path as one of an earlier layout. @param {Box} earlier */
  counterpart(earlier) {
    /** @type {Box | undefined} */
    let found = this.rows[0][0];
    for (const { frame, depth } of boxesTo(earlier).slice(1)) {
      found = this.rows[depth].find((box) => box.caller === found && box.frame.label === frame.label);
      if (!found) break;
    }
    return found;
  }

  /** @param {Box} caller */
  widestChild(caller) {
    return widest(this.rows[caller.depth + 1].filter((box) => box.caller === caller));
  }

  /** @param {Box} box @param {number} step -1 or 1 @returns {Box | undefined} */
  beside(box, step) {
    const row = this.rows[box.depth];
    return row[row.indexOf(box) + step];
  }

  /** A match is drawn over its neighbours, so it is found first. @param {number} depth @param {number} x */
  boxAt(depth, x) {
    const row = this.rows[depth] ?? [];
    const isMarkAt = (/** @type {Box} */ box) =>
      box.width < MARK_WIDTH && this.matched.has(box) && x >= this.markLeft(box) && x < this.markLeft(box) + MARK_WIDTH;
    return row.find(isMarkAt) ?? row.find((box) => x >= box.left && x < box.left + box.width);
  }

  /** Where a narrow box is drawn once it has been widened: on whole pixels, and within the graph. @param {Box} box */
  markLeft(box) {
    return Math.min(Math.floor(box.left), this.zoomed.width - MARK_WIDTH);
  }
}
