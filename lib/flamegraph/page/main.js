// The page. Whatever the user does changes the state, which goes into the URL, and from which all else is drawn.
import { followUrl, putStateInUrl } from "../../html/location.js";
import { showFacts, showLegend, showMatched, showNotices, showSelection } from "./captions.js";
import { Changes } from "./changes.js";
import { Controls, INTERPRETER } from "./controls.js";
import { byId } from "./dom.js";
import { SIDE } from "./figures.js";
import { Graph } from "./graph.js";
import { Model, Sums } from "./model.js";
import { Matches, exactQuery } from "./search.js";
import { stateFromUrl, urlOfState } from "./state.js";
import { Strip } from "./strip.js";
import { FunctionTable } from "./table.js";
import { threadFilter } from "./threads.js";
import { showTooltip } from "./tooltip.js";
import { callTree, invertedTree, trailOf } from "./trees.js";
/** @import { PageData } from "./model.js" */
/** @import { State } from "./state.js" */
/** @import { Frame } from "./trees.js" */

class Page {
  /** @param {Model} model */
  constructor(model) {
    const { data } = model;
    this.model = model;
    this.state = stateFromUrl(data, {});
    /** @type {Map<string, {inputs: unknown[], value: unknown}>} */
    this.derived = new Map();
    this.controls = new Controls(model, {
      change: (change, isStep) => this.change(change, isStep),
      resetZoom: () => this.zoom([]),
      stepBack: () => this.stepBack(),
      focusView: () => this.focusView(),
    });
    this.strip = new Strip(data.slices, data.sliceNanos, (range, isNew) => this.change({ range }, isNew));
    this.graph = new Graph((frame, x, y) => showTooltip(frame, this.changes, x, y), (path) => this.zoom(path));
    this.table = new FunctionTable(model, (change) => this.change(change, false), (name) => this.find(name));
    showFacts(data);
    showNotices(data);
    showLegend(model);
    followUrl((url) => {
      this.state = stateFromUrl(data, url);
      this.draw();
    });
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
  }

  /**
   * What `make` gave last time, unless the inputs have changed.
   * @template Value
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {() => Value} make
   */
  derive(name, inputs, make) {
    const last = this.derived.get(name);
    const isCurrent = last?.inputs.every((input, index) => input === inputs[index]);
    if (!isCurrent) this.derived.set(name, { inputs, value: make() });
    return /** @type {Value} */ (this.derived.get(name)?.value);
  }

  get sums() {
    const { interpreter, event, thread, range } = this.state;
    return this.derive("sums", [interpreter, event, thread, `${range}`], () => {
      this.model.hide(this.controls.hasInterpreter && !interpreter ? INTERPRETER : null);
      return new Sums(this.model, { event, admits: threadFilter(this.model.data, thread), range });
    });
  }

  get changes() {
    return this.derive("changes", [this.sums], () => new Changes(this.sums));
  }

  get matches() {
    const { search, side } = this.state;
    return this.derive("matches", [this.sums, search, side], () => Matches.of(this.sums, search, side));
  }

  /** From the root to the zoomed frame, and empty for the table. @returns {Frame[]} */
  get trail() {
    const { sums } = this, { view, side, zoom, invertedZoom } = this.state;
    if (view === "functions") return [];
    const isInverted = view === "inverted";
    const grow = () => (isInverted ? invertedTree(sums, side) : callTree(sums));
    const root = this.derive("root", [sums, view, side], grow);
    return trailOf(this.model, root, isInverted ? invertedZoom : zoom, side);
  }

  /** @param {Partial<State>} change @param {boolean} isStep whether Back undoes it */
  change(change, isStep = true) {
    this.state = { ...this.state, ...change };
    this.draw();
    putStateInUrl(urlOfState(this.model.data, this.state), isStep);
  }

  /** @param {Frame[]} frames */
  zoom(frames) {
    const path = frames.map(({ label }) => this.model.keyOf(label));
    this.change(this.state.view === "inverted" ? { invertedZoom: path } : { zoom: path });
  }

  /** Undoes the search, else the zoom, else the range. */
  stepBack() {
    if (this.state.search) this.change({ search: "" });
    else if (this.trail.length > 1) this.zoom([]);
    else this.change({ range: null });
  }

  /** Shows a function in the flame graph. The zoom stays only if it has the function in it. @param {string} name */
  find(name) {
    this.state = { ...this.state, view: "flame", search: exactQuery(name) };
    const { matches, trail } = this;
    const isInZoom = matches && (trail.at(-1)?.holds(matches) || trail.some(({ label }) => matches.byLabel[label]));
    this.change(isInZoom ? {} : { zoom: [] });
    this.focusView();
  }

  focusView() {
    if (this.state.view === "functions") this.table.focus();
    else this.graph.focus();
  }

  /** The view comes last, since all else decides how much room it has. */
  draw() {
    const { state, sums, matches, trail, changes } = this, { labels, data } = this.model;
    const isTable = state.view === "functions";
    this.controls.show(state, trail.length > 1);
    showSelection(sums, state.range?.map((slice) => this.strip.timeOf(slice)));
    showMatched(sums, state.search, matches);
    this.strip.show(sums.overTime, state.range);
    byId("empty").hidden = isTable ? !sums.total.isEmpty(0) : sums.whole[state.side * SIDE] > 0;
    byId("graph").hidden = isTable;
    byId("functions").hidden = !isTable;
    if (isTable) {
      this.graph.show(null);
      this.table.show(sums, matches, state);
      return;
    }
    this.graph.show({
      trail,
      matches,
      upwards: state.view === "flame",
      side: state.side,
      name: (frame) => labels[frame.label].name,
      colour: (frame) => (data.differential ? changes.colour(frame, state.measure) : labels[frame.label].colour),
    });
  }
}

const pageData = /** @type {PageData} */ (JSON.parse(byId("data").textContent ?? ""));
// Kept where the console and tests can reach it.
Object.assign(window, { sonde: new Page(new Model(pageData, byId("samples").textContent ?? "")) });
