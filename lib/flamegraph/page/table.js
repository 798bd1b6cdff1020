// The function table, and beside it the callers and callees of the chosen function.
import { byId, element, swatch } from "./dom.js";
import { costChange, percent, quantity, relativeText, shareChange, shareOf, signed, verdict } from "./figures.js";
import { shortened } from "./names.js";
/** @import { Change, Sheet } from "./figures.js" */
/** @import { SampledEvent, Sums } from "./model.js" */

const ROWS_AT_ONCE = 200;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(label: number) => number | string} key
 * @property {(label: number) => HTMLElement} cell
 */

/** Makes the columns for one choice of samples. */
class Columns {
  /** @param {Sums} sums @param {SampledEvent} event */
  constructor(sums, event) {
    this.sums = sums;
    this.event = event;
  }

  /** @returns {Column} */
  name() {
    const { labels } = this.sums.model;
    const cell = (/** @type {number} */ label) => {
      const { name, kind, colour } = labels[label];
      return element("td", { className: "name", title: `${name} (${kind})` }, swatch(colour), shortened(name, 64));
    };
    return { title: "Function", key: (label) => labels[label].name, cell };
  }

  /** @returns {Column} */
  module() {
    const key = (/** @type {number} */ label) => this.sums.model.labels[label].module;
    return { title: "Object", key, cell: (label) => element("td", { className: "module" }, key(label)) };
  }

  /** @param {string} title @param {Sheet} sheet @returns {Column} */
  share(title, sheet) {
    const key = (/** @type {number} */ label) => shareOf(sheet.row(label), this.sums.whole, 0);
    const cell = (/** @type {number} */ label) => {
      const made = element("td", { className: "number bar" }, percent(key(label)));
      made.style.setProperty("--share", percent(key(label)));
      return made;
    };
    return { title, key, cell };
  }

  /** @param {string} title @param {Sheet} sheet @returns {Column} */
  cost(title, sheet, side = 0) {
    const key = (/** @type {number} */ label) => sheet.weight(label, side);
    const { nanos } = this.event;
    return { title, key, cell: (label) => element("td", { className: "number" }, quantity(key(label), nanos)) };
  }

  /**
   * @param {string} title
   * @param {(label: number) => Change} changeOf
   * @param {(change: Change) => string} describe
   * @returns {Column}
   */
  change(title, changeOf, describe) {
    const cell = (/** @type {number} */ label) => {
      const change = changeOf(label);
      const note = `${relativeText(change)}, ${change.real ? "exceeds" : "within"} sampling noise`;
      return element("td", { className: `number ${verdict(change)}`, title: note }, signed(change, describe(change)));
    };
    return { title, key: (label) => changeOf(label).amount, cell };
  }

  /** @param {string} title @param {Sheet} sheet */
  costChange(title, sheet) {
    const { deviations, nanos } = this.event;
    return this.change(title, (label) => costChange(sheet.row(label), deviations), (c) => quantity(c.amount, nanos));
  }

  /** @param {string} title @param {Sheet} sheet */
  shareChange(title, sheet) {
    const { deviations } = this.event;
    const changeOf = (/** @type {number} */ label) => shareChange(sheet.row(label), this.sums.whole, deviations);
    return this.change(title, changeOf, (change) => (100 * change.amount).toFixed(2));
  }
}

export class FunctionTable {
  /** @param {(name: string) => void} onFind */
  constructor(onFind) {
    this.onFind = onFind;
    this.sortColumn = 0;
    this.descending = true;
    this.limit = ROWS_AT_ONCE;
    this.chosen = -1;
    this.redraw = () => {};
  }

  /** @param {Sums} sums @param {SampledEvent} event @param {boolean[] | null} matches */
  show(sums, event, matches) {
    const { model } = sums, { self, total } = sums.byFunction(), make = new Columns(sums, event);
    const figures = model.data.differential
      ? [make.costChange("Self Δ", self), make.shareChange("Points", self), make.cost("Old self", self),
        make.cost("New self", self, 1), make.costChange("Total Δ", total)]
      : [make.share("Self", self), make.cost("Self cost", self), make.share("Total", total),
        make.cost("Total cost", total)];
    const columns = [...figures, make.name(), make.module()];
    const present = (/** @type {Sheet} */ sheet) => [...model.labels.keys()].filter((label) => !sheet.isEmpty(label));
    const listed = present(total).filter((label) => model.isFunction(label) && (matches?.[label] ?? true));

    this.redraw = () => {
      const sorted = sortedBy(listed, columns[this.sortColumn], this.descending);
      if (this.chosen < 0 || total.isEmpty(this.chosen)) this.chosen = sorted[0] ?? -1;
      this.drawList(columns, figures.length, sorted);
      byId("relatives").replaceChildren();
      if (this.chosen < 0) return;
      const { name, module, kind } = model.labels[this.chosen];
      const { callers, callees } = sums.relatives(this.chosen);
      const section = (/** @type {string} */ title, /** @type {Sheet} */ sheet) => {
        const shown = model.data.differential
          ? [make.costChange("", sheet), make.cost("", sheet, 1), make.name()]
          : [make.share("", sheet), make.cost("", sheet), make.name()];
        const labels = sortedBy(present(sheet).filter((label) => model.isFunction(label)), shown[1], true);
        const rows = labels.slice(0, ROWS_AT_ONCE).map((label) => this.row(shown, label));
        const note = !rows.length ? "None" : labels.length > rows.length ? `${labels.length - rows.length} more` : "";
        return [element("h3", {}, title), element("table", { id: title.toLowerCase() }, ...rows),
          element("div", { className: "faint" }, note)];
      };
      byId("relatives").append(
        element("h2", {}, name), element("p", { className: "faint" }, [module, kind].filter(Boolean).join(" · ")),
        element("button", { onclick: () => this.onFind(name) }, "Find in flame graph"),
        ...section("Callers", callers), ...section("Callees", callees));
    };
    this.redraw();
  }

  /** @param {Column[]} columns @param {number} numeric how many come before the names @param {number[]} labels */
  drawList(columns, numeric, labels) {
    const headings = columns.map(({ title }, index) => element("th", {
      className: index < numeric ? "number" : index > numeric ? "module" : "",
      ariaSort: index !== this.sortColumn ? null : this.descending ? "descending" : "ascending",
      onclick: () => {
        this.descending = index === this.sortColumn ? !this.descending : index < numeric;
        this.sortColumn = index;
        this.redraw();
      },
    }, title));
    const rows = labels.slice(0, this.limit).map((label) => this.row(columns, label));
    const more = element("button", { hidden: labels.length <= this.limit }, `Show more of ${labels.length}`);
    more.onclick = () => {
      this.limit *= 4;
      this.redraw();
    };
    const head = element("thead", {}, element("tr", {}, ...headings));
    byId("list").replaceChildren(element("table", {}, head, element("tbody", {}, ...rows)), more);
  }

  /** @param {Column[]} columns @param {number} label */
  row(columns, label) {
    const choose = () => {
      this.chosen = label;
      this.redraw();
    };
    return element("tr", {
      tabIndex: 0,
      className: label === this.chosen ? "chosen" : "",
      onclick: choose,
      onkeydown: (event) => void (event.key === "Enter" && choose()),
    }, ...columns.map((column) => column.cell(label)));
  }
}

/** @param {number[]} labels @param {Column} column @param {boolean} descending */
function sortedBy(labels, column, descending) {
  const sign = descending ? -1 : 1;
  return labels
    .map((label) => ({ label, key: column.key(label) }))
    .sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0))
    .map(({ label }) => label);
}
