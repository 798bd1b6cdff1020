// The figures of a range of time.
import { firstFrom } from "./data.js";

/**
 * @import { Row, Selection, View } from "./view.js"
 * @typedef {object} Tally
 * @property {number} key
 * @property {number} count
 * @property {number} total The time in which it was open, in each track. Nested and overlapping ones count once.
 * @property {number} longest
 * @property {Selection} example The longest, or of equals the first.
 */

/**
 * The slices of a track that reach into the range, by their starts.
 * @param {Row[]} rows
 * @param {[number, number]} range
 * @param {(row: Row, index: number) => void} visit
 */
function forEachByStart(rows, [from, to], visit) {
  /** @type {Selection[]} */
  const slices = [];
  for (const row of rows) {
    const { start, end } = row.lane;
    for (let index = firstFrom(end, from); start[index] <= to; index++) {
      const onlyTouches = start[index] < end[index] && (end[index] === from || start[index] === to);
      if (onlyTouches) continue;
      if (rows.length === 1) visit(row, index);
      else slices.push({ row, index });
    }
  }
  slices.sort((a, b) => a.row.lane.start[a.index] - b.row.lane.start[b.index]);
  for (const { row, index } of slices) visit(row, index);
}

/**
 * Adds up the parts of slices that lie in the range.
 * @param {View} view
 * @param {[number, number]} range
 * @param {string[]} kinds
 * @param {(row: Row, index: number) => number} keyOf
 */
export function tally(view, range, kinds, keyOf) {
  /** @type {Map<number, Tally>} */
  const tallies = new Map();
  /** @type {Map<import("./data.js").Track, Row[]>} */
  const rowsByTrack = new Map();
  for (const row of view.allRows)
    if (kinds.includes(row.track.kind)) rowsByTrack.set(row.track, [...(rowsByTrack.get(row.track) ?? []), row]);
  for (const rows of rowsByTrack.values()) {
    /** @type {Map<number, number>} */
    const countedUntil = new Map();
    forEachByStart(rows, range, (row, index) => {
      const key = keyOf(row, index);
      const start = Math.max(row.lane.start[index], range[0]), end = Math.min(row.lane.end[index], range[1]);
      const sum = tallies.get(key) ?? { key, count: 0, total: 0, longest: end - start, example: { row, index } };
      const fresh = Math.max(start, countedUntil.get(key) ?? start);
      tallies.set(key, sum);
      sum.count++;
      sum.total += Math.max(0, end - fresh);
      countedUntil.set(key, Math.max(end, fresh));
      if (end - start > sum.longest) Object.assign(sum, { longest: end - start, example: { row, index } });
    });
  }
  return [...tallies.values()];
}

/**
 * For how much of the range nothing is known of a CPU.
 * @param {import("./data.js").Trace} trace
 * @param {number} cpu
 * @param {[number, number]} range
 */
export function unknownTime(trace, cpu, [from, to]) {
  return [...trace.gaps, ...trace.unknown].filter((gap) => gap.cpu === cpu)
    .reduce((sum, { start, end }) => sum + Math.max(0, Math.min(end, to) - Math.max(start, from)), 0);
}
