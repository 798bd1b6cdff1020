// Times, counts and tasks as people read them.

/** @param {number} nanos */
export function formatDuration(nanos) {
  const [size, unit] = nanos >= 1e9 ? [1e9, "s"] : nanos >= 1e6 ? [1e6, "ms"] : nanos >= 1e3 ? [1e3, "µs"] : [1, "ns"];
  return `${Number((nanos / size).toFixed(size === 1 ? 0 : 3))} ${unit}`;
}

/**
 * A place on the ruler, with the digits that tell it from the next, `step` later.
 * @param {number} nanos
 * @param {number} step
 * @param {number} largest The ruler's last time, which chooses the unit.
 */
export function formatMoment(nanos, step, largest) {
  const [size, unit] = largest >= 1e9 ? [1e9, "s"] : largest >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
  return `${(nanos / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)))} ${unit}`;
}

/**
 * "2 ms from 12.34567 s", with a start that is right to a thousandth of the length.
 * @param {number} start
 * @param {number} length
 */
export function formatStretch(start, length) {
  return `${formatDuration(length)} from ${formatMoment(start, Math.max(1, length / 1000), start + length)}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  return `${((100 * part) / whole).toFixed(1)}%`;
}

/**
 * The kernel's own timestamp, to find the event in the text.
 * @param {import("./data.js").Trace} trace
 * @param {number} nanos
 */
export function formatTimestamp(trace, nanos) {
  const digits = String(trace.origin + BigInt(Math.round(nanos))).padStart(10, "0");
  return `${digits.slice(0, -9)}.${digits.slice(-9)}`;
}

/** @param {number} count */
export function formatCount(count) {
  return count.toLocaleString("en-US", { maximumFractionDigits: 6 });
}

/**
 * @param {import("./data.js").Trace} trace
 * @param {number} tid
 */
export function formatTask(trace, tid) {
  return `${trace.tasks.get(tid) || "thread"} ${tid}`;
}
