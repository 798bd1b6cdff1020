// Finds slices by their name or details, and counters by their name.
import { firstFrom } from "./data.js";

/**
 * @typedef {import("./view.js").View} View
 * @typedef {import("./view.js").Selection} Selection
 */

/**
 * @param {View} view
 * @param {string} query Case does not matter. A number also finds the thread of that id.
 * @returns {View["matches"]}
 */
export function makeMatcher(view, query) {
  if (!query) return null;
  const wanted = query.toLowerCase(), tid = /^\d+$/.test(query) ? Number(query) : -1;
  const contains = (/** @type {string} */ text) => text.toLowerCase().includes(wanted);
  const names = view.trace.names.map(contains), details = view.trace.details().map(contains);
  const counters = new Set(view.trace.tracks.filter((track) => track.kind === "counter" && contains(track.name)));
  return ({ track, lane }, i) => {
    if (track.kind === "counter") return counters.has(track);
    return names[lane.name[i]] || (track.kind === "cpu" ? lane.link[i] === tid : details[lane.detail[i]]);
  };
}

/** @param {View} view */
export function countMatches({ allRows, matches }) {
  let count = 0;
  for (const row of allRows) for (let i = 0; i < row.lane.start.length; i++) if (matches?.(row, i)) count++;
  return count;
}

/**
 * The next match in time after the selection, or the one before it. It wraps around.
 * @param {View} view
 * @param {1 | -1} direction
 * @returns {Selection | null}
 */
export function nextMatch({ allRows, matches, selection }, direction) {
  /** @param {Selection | null} from */
  const search = (from) => {
    const rows = direction > 0 ? allRows : [...allRows].reverse();
    const fromTime = from ? from.row.lane.start[from.index] : -direction * Infinity;
    let best = null, bestTime = direction * Infinity, passed = false;
    for (const row of rows) {
      // Slices of the same time are taken row by row. Times are whole numbers.
      const { start } = row.lane, bound = fromTime + (passed ? -0.5 : 0.5) * direction;
      let i = row === from?.row ? from.index + direction : firstFrom(start, bound) - Number(direction < 0);
      passed ||= row === from?.row;
      while (i in start && (start[i] - bestTime) * direction < 0 && !matches?.(row, i)) i += direction;
      if (i in start && (start[i] - bestTime) * direction < 0) [best, bestTime] = [{ row, index: i }, start[i]];
    }
    return best;
  };
  return search(selection) ?? search(null);
}
