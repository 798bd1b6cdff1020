// The columns of the function table and of the callers and callees: what each shows, and what it sorts by.
import { element, swatch } from "./dom.js";
import { costChange, percent, quantity, relativeText, shareChange, shareOf, signed, verdict } from "./figures.js";
/** @import { Change, Sheet } from "./figures.js" */
/** @import { Sums } from "./model.js" */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {"name" | "module" | "number"} kind its CSS class
 * @property {boolean} [isSigned] which takes more room
 * @property {boolean} [isSpare] whether it makes way for the names in a narrow window
 * @property {(label: number) => number | string} key
 * @property {(label: number) => HTMLElement} cell
 */

/** @param {Column} column @returns {Column} */
function spare(column) {
  return { ...column, isSpare: true };
}

/** Gives a heading or a cell its column's classes. @param {HTMLElement} cell @param {Column} column */
export function styled(cell, column) {
  cell.classList.add(column.kind);
  cell.classList.toggle("signed", Boolean(column.isSigned));
  cell.classList.toggle("spare", Boolean(column.isSpare));
  return cell;
}

/** Figures go from the largest and names from A. @param {number[]} labels @param {Column} column */
export function sortedBy(labels, column, reversed = false) {
  const sign = isDescending(column, reversed) ? -1 : 1;
  return labels
    .map((label) => ({ label, key: column.key(label) }))
    .sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0))
    .map(({ label }) => label);
}

/** @param {Column} column @param {boolean} reversed */
export function isDescending(column, reversed) {
  return (column.kind === "number") !== reversed;
}

/** Makes the columns for one choice of samples. The name comes first, and then the figure to sort by. */
export class Columns {
  /** @param {Sums} sums */
  constructor(sums) {
    this.sums = sums;
  }

  /** @param {Sheet} self @param {Sheet} total */
  ofFunctions(self, total) {
    if (this.sums.model.data.differential) {
      return [this.name(), this.costChange("Self Δ", self), spare(this.shareChange("Points", self)),
        spare(this.cost("Old self", self)), spare(this.cost("New self", self, 1)), this.costChange("Total Δ", total),
        this.module()];
    }
    // A share of the time of many threads says little without the time itself.
    const cost = (/** @type {string} */ title, /** @type {Sheet} */ sheet) =>
      (this.sums.event.hasWaits ? this.cost(`${title} time`, sheet) : spare(this.cost(`${title} cost`, sheet)));
    return [this.name(), this.share("Self", self), cost("Self", self), this.share("Total", total), cost("Total", total),
      this.module()];
  }

  /** @param {Sheet} sheet */
  ofRelatives(sheet) {
    return this.sums.model.data.differential
      ? [this.name(), this.costChange("", sheet), this.cost("", sheet, 1)]
      : [this.name(), this.share("", sheet), this.cost("", sheet)];
  }

  /** Its cells are empty until fitNames() knows their width. @returns {Column} */
  name() {
    const { labels } = this.sums.model;
    const cell = (/** @type {number} */ label) => {
      const { name, kind, colour } = labels[label];
      const text = element("span", { className: "fitted" });
      text.dataset.name = name;
      return element("td", { title: `${name} (${kind})` }, swatch(colour), text);
    };
    return { title: "Function", kind: "name", key: (label) => labels[label].name, cell };
  }

  /** @returns {Column} */
  module() {
    const key = (/** @type {number} */ label) => this.sums.model.labels[label].module;
    const cell = (/** @type {number} */ label) => element("td", { title: key(label) }, key(label));
    return { title: "Object", kind: "module", isSpare: true, key, cell };
  }

  /** @param {string} title @param {Sheet} sheet @returns {Column} */
  share(title, sheet) {
    const key = (/** @type {number} */ label) => shareOf(sheet.row(label), this.sums.whole, 0);
    const cell = (/** @type {number} */ label) => {
      const made = element("td", { className: "bar" }, percent(key(label)));
      made.style.setProperty("--share", percent(key(label)));
      return made;
    };
    return { title, kind: "number", key, cell };
  }

  /** @param {string} title @param {Sheet} sheet @returns {Column} */
  cost(title, sheet, side = 0) {
    const key = (/** @type {number} */ label) => sheet.weight(label, side);
    const { nanos } = this.sums.event;
    return { title, kind: "number", key, cell: (label) => element("td", {}, quantity(key(label), nanos)) };
  }

  /**
   * It sorts by size, so that a large fall is not below all that stayed the same.
   * @param {string} title
   * @param {(label: number) => Change} changeOf
   * @param {(change: Change) => string} describe
   * @returns {Column}
   */
  change(title, changeOf, describe) {
    const cell = (/** @type {number} */ label) => {
      const change = changeOf(label);
      const note = `${relativeText(change)}, ${change.real ? "exceeds" : "within"} sampling noise`;
      return element("td", { className: verdict(change), title: note }, signed(change, describe(change)));
    };
    return { title, kind: "number", isSigned: true, key: (label) => Math.abs(changeOf(label).amount), cell };
  }

  /** @param {string} title @param {Sheet} sheet */
  costChange(title, sheet) {
    const { deviations, nanos } = this.sums.event;
    return this.change(title, (label) => costChange(sheet.row(label), deviations), (c) => quantity(c.amount, nanos));
  }

  /** @param {string} title @param {Sheet} sheet */
  shareChange(title, sheet) {
    const { deviations } = this.sums.event;
    const changeOf = (/** @type {number} */ label) => shareChange(sheet.row(label), this.sums.whole, deviations);
    return this.change(title, changeOf, (change) => (100 * change.amount).toFixed(2));
  }
}
