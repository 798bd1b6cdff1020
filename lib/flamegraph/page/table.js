// The function table, and beside it the callers and callees of the chosen function.
import { Columns, isDescending, sortedBy, styled } from "./columns.js";
import { byId, element } from "./dom.js";
import { shortened } from "./names.js";
import { fitNames, keepingFocus, walkable } from "./rows.js";
/** @import { Column } from "./columns.js" */
/** @import { Sheet } from "./figures.js" */
/** @import { Model, Sums } from "./model.js" */
/** @import { Matches } from "./search.js" */
/** @import { State } from "./state.js" */

const ROWS_AT_ONCE = 200, MORE_ROWS_FACTOR = 4;
/** Two lines of the narrowest pane. */
const HEADING_CHARACTERS = 80;

/** What stands for a column in the state. @param {Column} column */
function columnId({ title }) {
  return title.replace("Δ", "change").replaceAll(" ", "-").toLowerCase();
}

/** @template {HTMLElement} Made @param {Made} made @param {string} key see keepingFocus() */
function focusable(made, key) {
  made.dataset.focus = key;
  return made;
}

export class FunctionTable {
  /**
   * @param {Model} model
   * @param {(change: Partial<State>) => void} onChange
   * @param {(name: string) => void} onFind
   */
  constructor(model, onChange, onFind) {
    this.model = model;
    this.onChange = onChange;
    this.onFind = onFind;
    this.limit = ROWS_AT_ONCE;
    this.chosen = -1;
    for (const pane of [byId("list"), byId("relatives")]) new ResizeObserver(() => fitNames(pane)).observe(pane);
  }

  /** @param {Sums} sums @param {Matches | null} matches @param {State} state */
  show(sums, matches, state) {
    const { self, total } = sums.byFunction(), columns = new Columns(sums).ofFunctions(self, total);
    const sorting = columns.find((column) => columnId(column) === state.sort) ?? columns[1];
    const present = this.functionsIn(total);
    const listed = sortedBy(present.filter((label) => matches?.byLabel[label] ?? true), sorting, state.reversed);
    const named = state.chosen ? present.find((label) => this.model.keyOf(label) === state.chosen) : undefined;
    this.chosen = named ?? listed[0] ?? -1;
    // The order would make no sense without its column.
    sorting.isSpare = false;
    this.drawList(columns.map((column) => this.heading(column, column === sorting, state.reversed)), columns, listed);
    this.fill(byId("relatives"), this.chosen < 0 ? [] : this.relatives(sums));
  }

  focus() {
    /** @type {HTMLElement | null} */ (byId("list").querySelector("tr[tabindex='0']"))?.focus();
  }

  /** @param {Sheet} sheet */
  functionsIn(sheet) {
    return [...this.model.labels.keys()].filter((label) => !sheet.isEmpty(label) && this.model.isFunction(label));
  }

  /** @param {HTMLElement} pane @param {HTMLElement[]} children */
  fill(pane, children) {
    keepingFocus(pane, () => pane.replaceChildren(...children));
    fitNames(pane);
  }

  /** @param {Column} column @param {boolean} sorts @param {boolean} reversed */
  heading(column, sorts, reversed) {
    const onclick = () => this.onChange({ sort: columnId(column), reversed: sorts && !reversed });
    const made = element("th", { onclick }, focusable(element("button", {}, column.title), columnId(column)));
    if (sorts) made.setAttribute("aria-sort", isDescending(column, reversed) ? "descending" : "ascending");
    return styled(made, column);
  }

  /** @param {HTMLElement[]} headings @param {Column[]} columns @param {number[]} labels */
  drawList(headings, columns, labels) {
    const head = element("thead", {}, element("tr", {}, ...headings));
    const body = this.rows(columns, labels.slice(0, this.limit));
    const more = element("button", { hidden: labels.length <= this.limit }, `Show more of ${labels.length}`);
    more.onclick = () => {
      const firstNew = this.limit;
      this.limit *= MORE_ROWS_FACTOR;
      this.onChange({});
      byId("list").querySelector("tbody")?.rows[firstNew].focus();
    };
    this.fill(byId("list"), [element("table", {}, head, body), more]);
  }

  /** @param {Sums} sums */
  relatives(sums) {
    const { name, module, kind } = this.model.labels[this.chosen], heading = shortened(name, HEADING_CHARACTERS);
    const { callers, callees } = sums.relatives(this.chosen);
    const section = (/** @type {string} */ title, /** @type {Sheet} */ sheet) => {
      const columns = new Columns(sums).ofRelatives(sheet), labels = sortedBy(this.functionsIn(sheet), columns[1]);
      const unlisted = labels.length - ROWS_AT_ONCE;
      const note = !labels.length ? "None" : unlisted > 0 ? `${unlisted} more` : "";
      return [element("h3", {}, title),
        element("table", { id: title.toLowerCase() }, this.rows(columns, labels.slice(0, ROWS_AT_ONCE))),
        element("div", { className: "faint" }, note)];
    };
    const origin = element("span", { className: "faint origin" }, [module, kind].filter(Boolean).join(" · "));
    const find = focusable(element("button", { onclick: () => this.onFind(name) }, "Find in flame graph"), "find");
    // A whole name can fill the pane, so it comes last.
    const whole = heading === name ? [] : [element("h3", {}, "Full name"), element("div", { id: "full-name" }, name)];
    return [element("h2", {}, heading), element("p", {}, origin, find),
      ...section("Callers", callers), ...section("Callees", callees), ...whole];
  }

  /** @param {Column[]} columns @param {number[]} labels */
  rows(columns, labels) {
    const body = element("tbody");
    for (const label of labels) {
      const key = this.model.keyOf(label), onclick = () => this.onChange({ chosen: key });
      const row = focusable(element("tr", { className: label === this.chosen ? "chosen" : "", onclick }), key);
      row.append(...columns.map((column) => styled(column.cell(label), column)));
      body.append(row);
    }
    return walkable(body);
  }
}
