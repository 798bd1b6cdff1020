// Sums of samples: adding them, comparing them and putting them in words.
// A side's figures are its weight, its samples and the sum of its samples' squared weights. A differential page has
// the old side and then the new one, and other pages have one side. The statistics are those of `sonde diff`.

export const WEIGHT = 0, SAMPLES = 1, SQUARES = 2, SIDE = 3;

/** @typedef {Float64Array} Figures */
/** @typedef {{amount: number, relative: number, real: boolean}} Change `real` is beyond sampling noise. */

/** A row of figures for each of many things, in one array. */
export class Sheet {
  /** @param {number} rows @param {number} sides */
  constructor(rows, sides) {
    this.sides = sides;
    this.width = sides * SIDE;
    this.values = new Float64Array(rows * this.width);
  }

  /** @param {number} index */
  row(index) {
    return this.values.subarray(index * this.width, (index + 1) * this.width);
  }

  /** @param {number} index @param {number} side */
  weight(index, side) {
    return this.values[index * this.width + side * SIDE];
  }

  /** @param {number} index */
  isEmpty(index) {
    return this.weight(index, 0) === 0 && this.weight(index, this.sides - 1) === 0;
  }

  /** @param {number} index @param {Sheet} other @param {number} otherIndex */
  add(index, other, otherIndex) {
    const { width, values } = this;
    for (let column = 0; column < width; column++) {
      values[index * width + column] += other.values[otherIndex * width + column];
    }
  }
}

/** @param {Figures} part @param {Figures} whole @param {number} side */
export function shareOf(part, whole, side) {
  return whole[side * SIDE] ? part[side * SIDE] / whole[side * SIDE] : 0;
}

/** @param {Figures} part @param {number} deviations @returns {Change} */
export function costChange(part, deviations) {
  const amount = part[SIDE] - part[WEIGHT];
  const noise = deviations * Math.sqrt(part[SQUARES] + part[SIDE + SQUARES]);
  return { amount, relative: amount / part[WEIGHT], real: Math.abs(amount) > noise };
}

/** @param {Figures} part @param {Figures} whole @param {number} deviations @returns {Change} */
export function shareChange(part, whole, deviations) {
  let variance = 0;
  for (const side of [0, 1]) {
    const share = shareOf(part, whole, side), squares = part[side * SIDE + SQUARES];
    const rest = Math.max(0, whole[side * SIDE + SQUARES] - squares);
    variance += (squares * (1 - share) ** 2 + rest * share ** 2) / (whole[side * SIDE] || 1) ** 2;
  }
  const amount = shareOf(part, whole, 1) - shareOf(part, whole, 0);
  const noise = Math.max(deviations * Math.sqrt(variance), 1e-9);
  return { amount, relative: amount / shareOf(part, whole, 0), real: Math.abs(amount) > noise };
}

/** @param {number} share */
export function percent(share) {
  return `${(100 * share).toFixed(2)}%`;
}

/** @param {number} value */
export function grouped(value) {
  return value.toLocaleString("en-US");
}

/** "1.25 s" or "3.40 G". @param {number} weight @param {boolean} nanos */
export function quantity(weight, nanos) {
  let step = 0;
  for (; step < 3 && Math.abs(weight) >= 999.5; step++) weight /= 1000;
  const decimals = step === 0 || Math.abs(weight) >= 99.95 ? 0 : Math.abs(weight) >= 9.995 ? 1 : 2;
  return weight.toFixed(decimals) + (nanos ? [" ns", " µs", " ms", " s"] : ["", " k", " M", " G"])[step];
}

/** "1.25 s, 5,000 samples". @param {Figures} figures @param {number} side @param {boolean} nanos */
export function amountText(figures, side, nanos) {
  const samples = figures[side * SIDE + SAMPLES];
  const count = samples ? `, ${grouped(samples)} ${samples === 1 ? "sample" : "samples"}` : "";
  return quantity(figures[side * SIDE], nanos) + count;
}

/** @param {Change} change @param {string} text */
export function signed(change, text) {
  return (change.amount > 0 ? "+" : "") + text;
}

/** @param {Change} change */
export function relativeText(change) {
  if (change.amount === 0) return "0%";
  if (change.relative === Infinity) return "new";
  return change.relative === -1 ? "gone" : signed(change, `${(100 * change.relative).toFixed(1)}%`);
}

/** The CSS class of a change. @param {Change} change */
export function verdict(change) {
  return !change.real ? "faint" : change.amount > 0 ? "worse" : "better";
}
