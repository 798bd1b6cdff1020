// What the URL says of the page. Times are in nanoseconds, and rows and groups go by their numbers.

/** @import { PageState } from "../../html/location.js" */
/** @import { Viewer } from "./main.js" */

/** @param {string} [text] */
function numbersIn(text = "") {
  const numbers = text.split("_").filter(Boolean).map(Number);
  return numbers.every(Number.isFinite) ? numbers : [];
}

/**
 * @param {Viewer} viewer
 * @returns {PageState}
 */
export function stateOf({ view, searchBox, flameChoice }) {
  const { selection, range } = view, isWhole = view.start < 0 && view.start + view.span > view.trace.duration;
  const times = (/** @type {number[]} */ nanos) => nanos.map(Math.round).join("_");
  return {
    view: isWhole ? "" : times([view.start, view.span]),
    top: view.scroll > 0 ? `${Math.round(view.scroll)}` : "",
    folded: view.groups.flatMap((group, number) => (group.closed ? [number] : [])).join("_"),
    search: searchBox.value,
    range: range ? times(range) : "",
    slice: selection ? `${view.allRows.indexOf(selection.row)}_${selection.index}` : "",
    ...flameChoice,
  };
}

/**
 * What makes no sense for this trace is passed over.
 * @param {Viewer} viewer
 * @param {PageState} state
 */
export function restore(viewer, state) {
  const { view } = viewer;
  const [start, span] = numbersIn(state.view), [from, to] = numbersIn(state.range), folded = numbersIn(state.folded);
  const [rowNumber, index] = numbersIn(state.slice), row = view.allRows[rowNumber];
  if (span > 0) view.show(start, span);
  else view.fit();
  view.groups.forEach((group, number) => (group.closed = folded.includes(number)));
  view.layOut();
  viewer.searchBox.value = state.search ?? "";
  viewer.search();
  Object.assign(viewer.flameChoice, { event: state.event ?? "", thread: state.thread ?? "", frame: state.frame ?? "" });
  if (to > from) viewer.selectRange([from, to]);
  else viewer.select(row && index in row.lane.start ? { row, index } : null);
  viewer.paint();
  viewer.scroller.scrollTop = numbersIn(state.top)[0] ?? 0;
}
