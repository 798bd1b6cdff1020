// The figures of the frame that is pointed at or chosen.
import { byId, element, swatch } from "./dom.js";
import { amountText, percent, quantity, relativeText, shareOf, signed, verdict } from "./figures.js";
import { shortened } from "./names.js";
/** @import { Changes, Judgement } from "./changes.js" */
/** @import { Figures } from "./figures.js" */
/** @import { Frame } from "./trees.js" */

/** A few lines, even in a narrow window. */
const TOOLTIP_CHARACTERS = 160;
const FROM_POINTER = 16, FROM_EDGE = 8;

/** @param {string} title @param {string[]} cells */
function tooltipLine(title, cells, className = "") {
  const figures = cells.map((cell) => element("td", { className }, cell));
  return element("tr", {}, element("td", { className: "faint" }, title), ...figures);
}

/** @param {string} title @param {string} text @param {Judgement} judgement */
function changeLine(title, text, { own, spread, places }) {
  const noise = spread
    ? `exceeds sampling noise over ${places} places (${relativeText(spread)})`
    : `${own.real ? "exceeds" : "within"} sampling noise`;
  return tooltipLine(title, [signed(own, text), noise], verdict(spread ?? own));
}

/** @param {Frame} frame @param {Changes} changes */
function tooltipLines(frame, changes) {
  const { whole, model, event } = changes.sums;
  const figures = (/** @type {string} */ title, /** @type {Figures} */ part, side = 0) =>
    tooltipLine(title, [percent(shareOf(part, whole, side)), amountText(part, side, event.nanos)]);
  if (!model.data.differential) {
    return [figures("Total", frame.total), ...(frame.self ? [figures("Self", frame.self)] : [])];
  }
  const cost = changes.judge(frame, "cost"), share = changes.judge(frame, "share");
  return [
    figures("Old", frame.total),
    figures("New", frame.total, 1),
    changeLine("Cost", `${quantity(cost.own.amount, event.nanos)} (${relativeText(cost.own)})`, cost),
    changeLine("Share", `${(100 * share.own.amount).toFixed(2)} points`, share),
  ];
}

/**
 * Shows it beside a place in the window, and always within the window.
 * @param {Frame | null} frame
 * @param {Changes} changes
 * @param {number} x
 * @param {number} y
 */
export function showTooltip(frame, changes, x, y) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !frame;
  if (!frame) return;
  const { name, module, kind, colour } = changes.sums.model.labels[frame.label];
  const origin = element("div", { className: "faint origin", hidden: !frame.label }, swatch(colour),
    [module, kind].filter(Boolean).join(" · "));
  const lines = element("table", {}, ...tooltipLines(frame, changes));
  tooltip.replaceChildren(element("b", {}, shortened(name, TOOLTIP_CHARACTERS)), origin, lines);
  // Near the right edge it would be measured squeezed.
  tooltip.style.left = "0";
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const fitsBelow = y + FROM_POINTER + height < innerHeight;
  tooltip.style.left = `${Math.max(0, Math.min(x + FROM_POINTER, innerWidth - width - FROM_EDGE))}px`;
  tooltip.style.top = `${Math.max(0, fitsBelow ? y + FROM_POINTER : y - height - FROM_POINTER)}px`;
}
