// Paints one row. The work depends on its width in pixels, not on how many slices it has.
import { firstFrom } from "./data.js";
import { formatCount } from "./units.js";

/**
 * @import { Painter } from "./draw.js"
 * @import { Row } from "./view.js"
 */

const LEAST_BAR = 2, MARK_WIDTH = 3, WIDE_SLICE = 4, LABELLED_SLICE = 28, CANDIDATES = 4;

/** @type {WeakMap<Row, Float64Array>} For each slice, the busy time before it. */
const busyTimes = new WeakMap();

/**
 * The time in a row's slices up to `time`, but for sleep. `index` is that of the first slice that ends then or later.
 * @param {Painter} painter
 * @param {Row} row
 * @param {number} index
 * @param {number} time
 */
function busyUntil(painter, row, index, time) {
  const { start, end } = row.lane;
  let before = busyTimes.get(row);
  if (!before) {
    busyTimes.set(row, (before = new Float64Array(start.length + 1)));
    for (let i = 0; i < start.length; i++) before[i + 1] = before[i] + (painter.sleeps(row, i) ? 0 : end[i] - start[i]);
  }
  return before[index] + (start[index] < time && !painter.sleeps(row, index) ? time - start[index] : 0);
}

/**
 * Of the first few slices in a pixel, the longest.
 * @param {Painter} painter
 * @param {Row} row
 * @param {number} first
 * @param {[number, number]} pixel
 */
function representative(painter, row, first, [from, to]) {
  const { start, end } = row.lane;
  let best = first, bestLength = -1;
  for (let i = first; i < first + CANDIDATES && start[i] < to; i++) {
    const length = painter.sleeps(row, i) ? -1 : Math.min(end[i], to) - Math.max(start[i], from);
    if (length > bestLength) [best, bestLength] = [i, length];
  }
  return best;
}

/**
 * @param {Painter} painter
 * @param {Row} row
 * @param {number} index
 * @param {number} left
 * @param {number} width
 */
function labelSlice(painter, row, index, left, width) {
  const { view } = painter, middle = view.y(row.top) + row.height / 2;
  if (width > LABELLED_SLICE) painter.label(view.trace.names[row.lane.name[index]], left, width, middle);
}

/**
 * A pixel that no slice fills gets a bar as high as it is busy.
 * @param {Painter} painter
 * @param {Row} row
 * @param {boolean} lit Whether it has its own colours.
 */
export function paintSlices(painter, row, lit) {
  const { context, view } = painter, { start, end, name } = row.lane;
  const top = view.y(row.top), height = row.height - 1, marks = ["instants", "samples"].includes(row.track.kind);
  const faded = painter.themed("band"), text = painter.themed(lit ? "text" : "faint");
  let current = "";
  const use = (/** @type {string} */ colour) => {
    if (colour !== current) context.fillStyle = current = colour;
  };
  const colourOf = (/** @type {number} */ i) => (lit ? painter.colourOf(name[i]) : faded);
  for (let i = firstFrom(end, view.start), cursor = view.left; i < start.length; ) {
    const left = Math.max(cursor, Math.floor(view.x(start[i])));
    if (left >= view.width) break;
    const edge = Math.min(view.width, Math.floor(view.x(end[i])));
    if (painter.sleeps(row, i)) {
      i++;
    } else if (marks) {
      use(colourOf(i));
      context.fillRect(left, top + 2, MARK_WIDTH, height - 4);
      cursor = left + MARK_WIDTH;
      i = firstFrom(end, view.time(cursor), i + 1);
    } else if (edge > left + 1) {
      use(colourOf(i));
      context.fillRect(left, top, edge - left - Number(edge - left > WIDE_SLICE), height);
      if (edge - left > LABELLED_SLICE) use(text);
      labelSlice(painter, row, i, left, edge - left);
      cursor = edge;
      i++;
    } else {
      const from = view.time(left), to = view.time(left + 1), next = firstFrom(end, to, i);
      const busy = busyUntil(painter, row, next, to) - busyUntil(painter, row, i, from);
      const bar = Math.max(LEAST_BAR, Math.round((height * busy) / (to - from)));
      use(colourOf(representative(painter, row, i, [from, to])));
      context.fillRect(left, top + height - bar, 1, bar);
      cursor = left + 1;
      i = next;
    }
  }
}

/**
 * Every match, at full height however short it is.
 * @param {Painter} painter
 * @param {Row} row
 * @param {number[]} indexes
 */
export function paintMatches(painter, row, indexes) {
  const { context, view } = painter, { start, end, name } = row.lane, top = view.y(row.top);
  const firstEndingFrom = (/** @type {number} */ time, low = 0) => firstFrom(indexes, firstFrom(end, time), low);
  for (let at = firstEndingFrom(view.start), cursor = view.left; at < indexes.length; ) {
    const i = indexes[at], left = Math.max(cursor, Math.floor(view.x(start[i])));
    if (left >= view.width) break;
    cursor = Math.max(left + 1, Math.min(view.width, Math.floor(view.x(end[i]))));
    const isWide = cursor - left > WIDE_SLICE;
    context.fillStyle = isWide ? painter.colourOf(name[i]) : painter.themed("match");
    context.fillRect(left, top, isWide ? cursor - left - 1 : Math.max(cursor - left, LEAST_BAR), row.height - 1);
    context.fillStyle = painter.themed("text");
    labelSlice(painter, row, i, left, cursor - left);
    at = firstEndingFrom(view.time(cursor), at + 1);
  }
}

/**
 * @param {Painter} painter
 * @param {Row} row
 * @param {boolean} lit
 */
export function paintCounter(painter, row, lit) {
  const { context, view } = painter, { start, end } = row.lane, { values, low, high } = row.track;
  const bottom = view.y(row.top) + row.height - 2, scale = (row.height - 5) / (high - low || 1);
  context.fillStyle = painter.themed(lit ? "counter" : "band");
  for (let i = firstFrom(end, view.start), cursor = view.left; i < start.length && cursor < view.width; ) {
    const left = Math.max(cursor, Math.floor(view.x(start[i])));
    cursor = Math.max(left + 1, Math.min(view.width, Math.floor(view.x(end[i]))));
    const next = firstFrom(end, view.time(cursor), i + 1);
    // The highest value in the pixel, or of a spread of them where there are very many.
    let value = values[i];
    for (let j = i; j < next; j += 1 + 2 * ((next - i) >> 6)) value = Math.max(value, values[j]);
    const height = Math.round((value - low) * scale) + 1;
    context.fillRect(left, bottom - height, cursor - left, height);
    i = next;
  }
  context.fillStyle = painter.themed("text");
  const peak = `max ${formatCount(high)}`;
  context.fillText(peak, view.width - context.measureText(peak).width - 4, view.y(row.top) + 7);
}
