// All that the user has chosen, and how a URL spells it. The page is drawn from this alone, controls and all.
// A URL names things rather than numbering them, so it still holds once the page is made anew from another recording.
import { threadFilter } from "./threads.js";
/** @import { PageState } from "../../html/location.js" */
/** @import { PageData, SampledEvent } from "./model.js" */

export const VIEWS = ["flame", "inverted", "functions"];
const NANOS_PER_SECOND = 1e9;

/**
 * @typedef {object} State
 * @property {string} view
 * @property {SampledEvent} event
 * @property {string} thread see threads.js; empty for all
 * @property {[number, number] | null} range in slices
 * @property {string} search
 * @property {string[]} zoom the keys of the labels from the root to the zoomed frame
 * @property {string[]} invertedZoom the same for the inverted view, whose paths run the other way
 * @property {number} side whose weights give the widths
 * @property {"cost" | "share"} measure what the colours of a differential page compare
 * @property {boolean} interpreter whether its frames are shown
 * @property {string} sort a column's id; empty for the first figure
 * @property {boolean} reversed whether the column is sorted against its usual order
 * @property {string} chosen the key of the label whose callers are listed; empty for the first row's
 */

/** Its name, unless an earlier event has that too. @param {PageData} data @param {SampledEvent} event */
function eventKey(data, event) {
  return data.events.find(({ name }) => name === event.name) === event ? event.name : `${event.name} ${event.id}`;
}

/** @param {PageData} data @param {PageState} url @returns {[number, number] | null} */
function rangeInUrl({ slices, sliceNanos }, url) {
  if (!sliceNanos || !(url.from || url.to)) return null;
  const sliceOf = (/** @type {string} */ seconds) => Math.round((Number(seconds) * NANOS_PER_SECOND) / sliceNanos);
  const from = url.from ? Math.max(0, sliceOf(url.from)) : 0;
  const to = url.to ? Math.min(slices, sliceOf(url.to)) : slices;
  return from < to ? [from, to] : null;
}

/** What the page does not have gets its default. @param {PageData} data @param {PageState} url @returns {State} */
export function stateFromUrl(data, url) {
  const first = data.events.find(({ id }) => id === data.firstEvent) ?? data.events[0];
  return {
    view: VIEWS.includes(url.view) ? url.view : VIEWS[0],
    event: data.events.find((event) => eventKey(data, event) === url.event) ?? first,
    thread: url.thread && data.threads.some(threadFilter(data, url.thread)) ? url.thread : "",
    range: rangeInUrl(data, url),
    search: url.search ?? "",
    zoom: url.zoom ? url.zoom.split(".") : [],
    invertedZoom: url["inverted-zoom"] ? url["inverted-zoom"].split(".") : [],
    side: data.differential && url.side !== "old" ? 1 : 0,
    measure: url.measure === "share" ? "share" : "cost",
    interpreter: url.interpreter === "shown",
    sort: url.sort ?? "",
    reversed: url.order === "reversed",
    chosen: url.function ?? "",
  };
}

/** @param {PageData} data @param {State} state @returns {PageState} */
export function urlOfState(data, state) {
  const [from, to] = state.range?.map((slice) => `${(slice * data.sliceNanos) / NANOS_PER_SECOND}`) ?? ["", ""];
  return {
    view: state.view === VIEWS[0] ? "" : state.view,
    event: state.event.id === data.firstEvent ? "" : eventKey(data, state.event),
    thread: state.thread,
    from,
    to,
    search: state.search,
    side: data.differential && state.side === 0 ? "old" : "",
    measure: state.measure === "share" ? "share" : "",
    interpreter: state.interpreter ? "shown" : "",
    sort: state.sort,
    order: state.reversed ? "reversed" : "",
    function: state.chosen,
    zoom: state.zoom.join("."),
    "inverted-zoom": state.invertedZoom.join("."),
  };
}
