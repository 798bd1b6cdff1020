// The words around the graph: what was recorded, what is missing, what the colours mean, and what is selected.
import { UNCHANGED_COLOUR, changeColour } from "./changes.js";
import { byId, element, swatch } from "./dom.js";
import { SIDE, amountText, costChange, percent, quantity, relativeText, shareOf, verdict } from "./figures.js";
import { MATCH_COLOUR } from "./search.js";
/** @import { Model, PageData, Sums } from "./model.js" */
/** @import { Matches } from "./search.js" */

/** The relative change whose colour stands for all in the legend. */
const TYPICAL_CHANGE = 0.3;

/** @param {PageData} data */
export function showFacts({ sources, differential }) {
  if (differential) return;
  const [{ name, host, duration }] = sources;
  const facts = sources.length > 1 ? [`${sources.length} files merged`]
    : [name, host, duration ? quantity(duration, true) : ""];
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
}

/** @param {PageData} data */
export function showNotices({ notices }) {
  const box = byId("notices"), warnings = notices.filter(({ warning }) => warning);
  box.hidden = !notices.length;
  box.classList.toggle("warning", warnings.length > 0);
  box.children[0].textContent = (warnings.length ? warnings : notices).map(({ message }) => message).join(" · ");
  box.children[1].append(...notices.map(({ message, hint }) =>
    element("li", {}, message, element("div", { className: "faint" }, hint))));
}

/** @param {Model} model */
export function showLegend({ data, labels }) {
  const real = (/** @type {number} */ amount) => changeColour({ amount, relative: TYPICAL_CHANGE, real: true });
  const keys = data.differential
    ? [{ name: "more", colour: real(1) }, { name: "less", colour: real(-1) },
      { name: "within sampling noise", colour: UNCHANGED_COLOUR }]
    : data.kinds.filter(({ name }) => name !== "thread" && labels.some(({ kind }) => kind === name));
  keys.push({ name: "too narrow to draw", colour: "var(--sliver)" });
  byId("legend").append(...keys.map(({ name, colour }) => element("span", {}, swatch(colour), name)));
}

/** @param {Sums} sums @param {string[] | undefined} times where the range starts and ends */
export function showSelection({ whole, event, model }, times) {
  const selection = byId("selection");
  selection.textContent = `${event.name}: ${amountText(whole, 0, event.nanos)}`;
  if (times) selection.append(` from ${times.join(" to ")}`);
  if (!model.data.differential) return;
  const change = costChange(whole, event.totalDeviations);
  const text = relativeText(change) + (change.real ? "" : ", within sampling noise");
  selection.append(` → ${amountText(whole, 1, event.nanos)} `);
  selection.append(element("span", { className: verdict(change) }, `(${text})`));
}

/** @param {Sums} sums @param {string} query @param {Matches | null} matches */
export function showMatched({ whole, event, model }, query, matches) {
  byId("matched").textContent = query && !matches ? "Not a valid regular expression" : "";
  if (!matches) return;
  const shares = Array.from({ length: model.sides }, (_, side) => {
    const time = event.hasWaits ? `, ${quantity(matches.figures[side * SIDE], event.nanos)}` : "";
    return percent(shareOf(matches.figures, whole, side)) + time;
  });
  byId("matched").append(swatch(MATCH_COLOUR), `Matched ${shares.join(" → ")}`);
}
