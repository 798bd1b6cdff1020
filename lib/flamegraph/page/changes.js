// Judges and colours the frames of a differential page.
// A function that is called from many places may change by less than the noise in each, and by far more in all. So the
// frames of a function that are within noise one by one are judged once more, together. Those that exceed it alone are
// left out of that sum, or a change under one caller would colour the function under all the others.
import { Sheet, costChange, shareChange } from "./figures.js";
/** @import { Change, Figures } from "./figures.js" */
/** @import { Sums } from "./model.js" */
/** @import { Frame } from "./trees.js" */

export const UNCHANGED_COLOUR = "#dfe2e7";
const RISE_HUE = 4, FALL_HUE = 213, PALEST = 90, DEEPEST = 64;
/** The relative change that gets the deepest colour. */
const FULL_CHANGE = 0.5;

/** @typedef {"cost" | "share"} Measure */
/** @typedef {{own: Change, spread: Change | null, places: number}} Judgement `spread` is of that many frames. */

/** Red for dearer and blue for cheaper, deeper for a larger change. @param {Change} change */
export function changeColour(change) {
  if (!change.real) return UNCHANGED_COLOUR;
  const strength = Math.min(1, Math.sqrt(Math.abs(change.relative) / FULL_CHANGE));
  return `hsl(${change.amount > 0 ? RISE_HUE : FALL_HUE} 88% ${Math.round(PALEST - (PALEST - DEEPEST) * strength)}%)`;
}

export class Changes {
  /** @param {Sums} sums */
  constructor(sums) {
    this.sums = sums;
    /** @type {Partial<Record<Measure, {figures: Sheet, places: Int32Array}>>} */
    this.pools = {};
  }

  /** @param {Figures} part @param {Measure} measure */
  change(part, measure, deviations = this.sums.event.deviations) {
    return measure === "cost" ? costChange(part, deviations) : shareChange(part, this.sums.whole, deviations);
  }

  /** By label, the frames that are within noise. A sample counts once in each. @param {Measure} measure */
  pool(measure) {
    const { total, model } = this.sums, { label, end, labels } = model;
    const figures = new Sheet(labels.length, model.sides), places = new Int32Array(labels.length);
    const countedUntil = new Int32Array(labels.length);
    for (let node = 1; node < label.length; node++) {
      const id = label[node];
      if (node < countedUntil[id] || total.isEmpty(node) || this.change(total.row(node), measure).real) continue;
      countedUntil[id] = end[node];
      figures.add(id, total, node);
      places[id]++;
    }
    return { figures, places };
  }

  /** @param {Frame} frame @param {Measure} measure @returns {Judgement} */
  judge(frame, measure) {
    const deviations = frame.label ? this.sums.event.deviations : this.sums.event.totalDeviations;
    const own = this.change(frame.total, measure, deviations);
    // The inverted tree has merged each function's places already.
    if (own.real || frame.isInverted) return { own, spread: null, places: 1 };
    this.pools[measure] ??= this.pool(measure);
    const { figures, places } = this.pools[measure];
    const spread = this.change(figures.row(frame.label), measure);
    const takesPart = spread.real && Math.sign(own.amount) === Math.sign(spread.amount);
    return { own, spread: takesPart ? spread : null, places: places[frame.label] };
  }

  /** @param {Frame} frame @param {Measure} measure */
  colour(frame, measure) {
    const { own, spread } = this.judge(frame, measure);
    return changeColour(spread ?? own);
  }
}
