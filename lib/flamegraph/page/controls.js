// The row of controls, and the keys that work anywhere. They ask for changes to the state, and hold none of their own.
import { byId, isShortcut } from "./dom.js";
import { VIEWS } from "./state.js";
import { threadOptions } from "./threads.js";
/** @import { Model } from "./model.js" */
/** @import { State } from "./state.js" */

/** The kind of a runtime's own frames. */
export const INTERPRETER = "interpreter";

/**
 * @typedef {object} Actions
 * @property {(change: Partial<State>, isStep?: boolean) => void} change
 * @property {() => void} resetZoom
 * @property {() => void} stepBack
 * @property {() => void} focusView
 */

/** @param {string} id */
function control(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

export class Controls {
  /** @param {Model} model @param {Actions} actions */
  constructor(model, actions) {
    const { data } = model;
    this.model = model;
    /** @type {State | null} */
    this.shown = null;
    byId("event").append(...data.events.map(({ name }, index) => new Option(name, `${index}`)));
    byId("event").hidden = data.events.length < 2;
    for (const id of ["side", "measure"]) byId(id).hidden = !data.differential;
    this.hasInterpreter = model.labels.some(({ kind }) => kind === INTERPRETER);
    byId("interpreter-choice").hidden = !this.hasInterpreter;
    this.listen(actions);
    document.addEventListener("keydown", (event) => this.press(event, actions));
  }

  /** @param {Actions} actions */
  listen(actions) {
    const { change } = actions;
    for (const view of VIEWS) byId(`tab-${view}`).onclick = () => change({ view });
    byId("event").onchange = () => change({ event: this.model.data.events[Number(control("event").value)] });
    byId("thread").onchange = () => change({ thread: control("thread").value });
    byId("side").onchange = () => change({ side: Number(control("side").value) });
    byId("measure").onchange = () => change({ measure: control("measure").value === "share" ? "share" : "cost" });
    // A path through one tree is none through the other.
    byId("interpreter").onchange = () =>
      change({ interpreter: control("interpreter").checked, zoom: [], invertedZoom: [] });
    byId("reset").onclick = () => {
      actions.resetZoom();
      actions.focusView();
    };
    // Back undoes a whole search, not each of its letters.
    byId("search").oninput = () => {
      const search = control("search").value;
      change({ search }, !search || !this.shown?.search);
    };
  }

  /** @param {KeyboardEvent} event @param {Actions} actions */
  press(event, actions) {
    const isTyping = event.target === byId("search"), view = VIEWS[Number(event.key) - 1];
    if ((event.key === "/" && !isTyping) || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
      control("search").focus();
      control("search").select();
    } else if (event.key === "Escape") {
      actions.stepBack();
      if (isTyping) byId("search").blur();
    } else if (event.key === "Enter" && isTyping) {
      actions.focusView();
    } else if (view && !isTyping && !isShortcut(event)) {
      actions.change({ view });
      actions.focusView();
    } else {
      return;
    }
    event.preventDefault();
  }

  /** @param {State} state @param {boolean} isZoomed */
  show(state, isZoomed) {
    for (const view of VIEWS) byId(`tab-${view}`).ariaPressed = `${view === state.view}`;
    if (state.event !== this.shown?.event || state.thread !== this.shown.thread) {
      const options = threadOptions(this.model, state.event, state.thread);
      byId("thread").replaceChildren(...options);
      byId("thread").hidden = options.length < 2;
    }
    control("event").value = `${this.model.data.events.indexOf(state.event)}`;
    control("thread").value = state.thread;
    control("side").value = `${state.side}`;
    control("measure").value = state.measure;
    control("interpreter").checked = state.interpreter;
    // Setting it would end a composition in an input method.
    if (control("search").value !== state.search) control("search").value = state.search;
    byId("reset").hidden = !isZoomed;
    this.shown = state;
  }
}
