// The page: its controls, and what each of them redraws.
import { byId, element, swatch } from "./dom.js";
import { SAMPLES, SIDE, costChange, grouped, percent, quantity } from "./figures.js";
import { relativeText, shareChange, shareOf, signed, verdict } from "./figures.js";
import { Graph } from "./graph.js";
import { Model, Sums } from "./model.js";
import { Strip } from "./strip.js";
import { FunctionTable } from "./table.js";
import { callTree, invertedTree } from "./trees.js";
/** @import { Change, Figures } from "./figures.js" */
/** @import { PageData, Thread } from "./model.js" */
/** @import { Frame } from "./trees.js" */

const VIEWS = ["flame", "inverted", "functions"];
const INTERPRETER = "interpreter";
const MATCH_COLOUR = "#f26fd0", UNCHANGED_COLOUR = "#dfe2e7";

/** @param {string} id */
function control(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** Red for dearer and blue for cheaper, deeper for a larger change. @param {Change} change */
function changeColour(change) {
  if (!change.real) return UNCHANGED_COLOUR;
  const strength = Math.min(1, Math.sqrt(Math.abs(change.relative) / 0.5));
  return `hsl(${change.amount > 0 ? 4 : 213} 88% ${Math.round(90 - 26 * strength)}%)`;
}

/** Text matches anywhere and in either case. Throws for a bad regular expression. @param {string} query */
function matcherFor(query) {
  const pattern = /^\/(.+)\/(i?)$/.exec(query);
  if (!pattern) return (/** @type {string} */ name) => name.toLowerCase().includes(query.toLowerCase());
  const expression = new RegExp(pattern[1], pattern[2]);
  return (/** @type {string} */ name) => expression.test(name);
}

class Page {
  /** @param {Model} model */
  constructor(model) {
    const { data } = model;
    this.model = model;
    this.view = VIEWS[0];
    /** @type {[number, number] | null} */
    this.range = null;
    /** By label; null without a search. @type {boolean[] | null} */
    this.matches = null;
    /** What each option of the thread menu lets through. @type {((thread: Thread) => boolean)[]} */
    this.threadChoices = [];
    this.graph = new Graph((frame, event) => this.point(frame, event), (zoomed) => (byId("reset").hidden = !zoomed));
    this.strip = new Strip(data.slices, data.sliceNanos, (range) => this.chooseRange(range));
    this.table = new FunctionTable((name) => {
      control("search").value = `/^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$/`;
      this.search();
      this.showView("flame");
    });

    for (const { id, name } of data.events) byId("event").append(new Option(name, `${id}`));
    control("event").value = `${data.firstEvent}`;
    byId("event").hidden = data.events.length < 2;
    byId("side").hidden = byId("measure").hidden = !data.differential;
    const hasInterpreter = model.labels.some(({ kind }) => kind === INTERPRETER);
    byId("interpreter-choice").hidden = !hasInterpreter;
    if (hasInterpreter) model.hide(INTERPRETER);
    this.listThreads();
    this.showFacts();
    this.showNotices();
    this.showLegend();
    this.listen();
    this.sums = this.sum();
    this.showSums();
  }

  get event() {
    const { events } = this.model.data;
    return events.find(({ id }) => `${id}` === control("event").value) ?? events[0];
  }

  /** Whose weights give the widths. */
  get side() {
    return this.model.data.differential ? Number(control("side").value) : 0;
  }

  listen() {
    for (const view of VIEWS) byId(`tab-${view}`).onclick = () => this.showView(view);
    byId("event").onchange = () => {
      this.listThreads();
      this.chooseRange(this.range);
    };
    byId("thread").onchange = byId("side").onchange = () => this.chooseRange(this.range);
    byId("interpreter").onchange = () => {
      this.graph.zoom(null);
      this.model.hide(control("interpreter").checked ? null : INTERPRETER);
      this.chooseRange(this.range);
    };
    byId("measure").onchange = () => this.graph.draw();
    byId("reset").onclick = () => this.graph.zoom(null);
    byId("search").oninput = () => this.search();
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.showSums();
    document.addEventListener("keydown", (event) => {
      const typing = event.target === byId("search");
      if ((event.key === "/" && !typing) || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
        event.preventDefault();
        byId("search").focus();
      } else if (event.key === "Escape") {
        this.stepBack();
      } else if (!typing && !event.ctrlKey && !event.metaKey && !event.altKey && VIEWS[Number(event.key) - 1]) {
        this.showView(VIEWS[Number(event.key) - 1]);
      }
    });
  }

  /** Undoes the search, else the zoom, else the range. */
  stepBack() {
    if (control("search").value) {
      control("search").value = "";
      byId("search").blur();
      this.search();
    } else if (this.graph.zoomDepth) {
      this.graph.zoom(null);
    } else {
      this.chooseRange(null);
    }
  }

  showFacts() {
    const { sources, differential } = this.model.data;
    const facts = differential ? [] : sources.length > 1 ? [`${sources.length} files merged`]
      : [sources[0].name, sources[0].host, sources[0].duration ? quantity(sources[0].duration, true) : ""];
    byId("facts").textContent = facts.filter(Boolean).join(" · ");
  }

  showNotices() {
    const { notices } = this.model.data, box = byId("notices");
    const warnings = notices.filter(({ warning }) => warning);
    box.hidden = !notices.length;
    box.classList.toggle("warning", warnings.length > 0);
    box.children[0].textContent = (warnings.length ? warnings : notices).map(({ message }) => message).join(" · ");
    box.children[1].append(...notices.map(({ message, hint }) =>
      element("li", {}, message, element("div", { className: "faint" }, hint))));
  }

  showLegend() {
    const { data, labels } = this.model;
    const real = (/** @type {number} */ amount) => changeColour({ amount, relative: 0.3, real: true });
    const keys = data.differential
      ? [{ name: "more", colour: real(1) }, { name: "less", colour: real(-1) },
        { name: "within sampling noise", colour: UNCHANGED_COLOUR }]
      : data.kinds.filter(({ name }) => name !== "thread" && labels.some(({ kind }) => kind === name));
    keys.push({ name: "too narrow to draw", colour: "var(--sliver)" });
    byId("legend").append(...keys.map(({ name, colour }) => element("span", {}, swatch(colour), name)));
  }

  /** Offers each thread, and each process and name that several share. Between two builds only names mean anything. */
  listThreads() {
    const { data, seriesWeight } = this.model;
    const where = (/** @type {Thread} */ t) => (data.sources.length > 1 ? ` in ${data.sources[t.source].name}` : "");
    /** @type {[string, (thread: Thread) => string][]} */
    const groupings = [
      ["Names", (thread) => thread.comm],
      ["Processes", (thread) => `process ${thread.pid}${where(thread)}`],
      ["Threads", (thread) => `${thread.comm} ${thread.tid}${where(thread)}`],
    ];
    this.threadChoices = [() => true];
    byId("thread").replaceChildren(new Option("All threads", "0"));
    const eventId = this.event.id;
    for (const [label, nameOf] of data.differential ? groupings.slice(0, 1) : groupings) {
      /** @type {Map<string, number>} */
      const weights = new Map();
      let whole = 0, threads = 0;
      data.series.forEach(([event, thread], series) => {
        if (event !== eventId) return;
        const name = nameOf(data.threads[thread]);
        weights.set(name, (weights.get(name) ?? 0) + seriesWeight[series]);
        whole += seriesWeight[series];
        threads++;
      });
      if (weights.size < 2 || (label !== "Threads" && !data.differential && weights.size === threads)) continue;
      const group = byId("thread").appendChild(element("optgroup", { label }));
      for (const [name, weight] of [...weights].sort((a, b) => b[1] - a[1])) {
        group.append(new Option(`${name} (${percent(weight / whole)})`, `${this.threadChoices.length}`));
        this.threadChoices.push((thread) => nameOf(thread) === name);
      }
    }
    byId("thread").hidden = this.threadChoices.length < 2;
  }

  sum() {
    const admits = this.threadChoices[Number(control("thread").value)];
    return new Sums(this.model, { event: this.event.id, admits, range: this.range });
  }

  /** @param {[number, number] | null} range */
  chooseRange(range) {
    this.range = range;
    this.sums = this.sum();
    this.showSums();
  }

  /** "1.25 s, 5,000 samples". @param {Figures} figures @param {number} side */
  amount(figures, side) {
    const samples = figures[side * SIDE + SAMPLES];
    return quantity(figures[side * SIDE], this.event.nanos) + (samples ? `, ${grouped(samples)} samples` : "");
  }

  showSums() {
    const { whole } = this.sums, { data } = this.model, selection = byId("selection");
    selection.textContent = `${this.event.name}: ${this.amount(whole, 0)}`;
    if (this.range) selection.append(` from ${this.range.map((slice) => this.strip.timeOf(slice)).join(" to ")}`);
    if (data.differential) {
      const change = costChange(whole, data.totalDeviations);
      const text = relativeText(change) + (change.real ? "" : ", within sampling noise");
      selection.append(` → ${this.amount(whole, 1)} `, element("span", { className: verdict(change) }, `(${text})`));
    }
    this.strip.show(this.sums.overTime, this.range);
    this.showMatched();
    this.showView(this.view);
  }

  /** @param {string} view */
  showView(view) {
    this.view = view;
    for (const name of VIEWS) byId(`tab-${name}`).ariaPressed = `${name === view}`;
    byId("graph").hidden = view === "functions";
    byId("functions").hidden = view !== "functions";
    byId("tooltip").hidden = byId("reset").hidden = true;
    if (view === "functions") return this.table.show(this.sums, this.event, this.matches);
    this.graph.show({
      root: view === "flame" ? callTree(this.sums) : invertedTree(this.sums, this.side),
      upwards: view === "flame",
      side: this.side,
      name: (frame) => this.model.labels[frame.label].name,
      colour: (frame) => this.colourOf(frame),
    });
  }

  /** @param {Frame} frame */
  colourOf(frame) {
    if (this.matches?.[frame.label]) return MATCH_COLOUR;
    if (!this.model.data.differential) return this.model.labels[frame.label].colour;
    const [cost, share] = this.changesOf(frame);
    return changeColour(control("measure").value === "cost" ? cost : share);
  }

  /** @param {Frame} frame */
  changesOf(frame) {
    const deviations = frame.label ? this.event.deviations : this.model.data.totalDeviations;
    return [costChange(frame.total, deviations), shareChange(frame.total, this.sums.whole, deviations)];
  }

  search() {
    const query = control("search").value;
    try {
      const matches = matcherFor(query);
      this.matches = query ? this.model.labels.map(({ name }, label) => label > 0 && matches(name)) : null;
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      byId("matched").textContent = "Not a valid regular expression";
      return;
    }
    this.showMatched();
    if (this.view === "functions") this.showView(this.view);
    else this.graph.draw();
  }

  showMatched() {
    byId("matched").replaceChildren();
    if (!this.matches) return;
    const matched = this.sums.matching(this.matches);
    const shares = [0, 1].slice(0, this.model.sides).map((side) => percent(shareOf(matched, this.sums.whole, side)));
    byId("matched").append(swatch(MATCH_COLOUR), `Matched ${shares.join(" → ")}`);
  }

  /** The lines of a frame's tooltip. @param {Frame} frame */
  details(frame) {
    const line = (/** @type {string} */ title, /** @type {string[]} */ cells, className = "") =>
      element("tr", {}, element("td", { className: "faint" }, title),
        ...cells.map((cell) => element("td", { className }, cell)));
    const figures = (/** @type {string} */ title, /** @type {Figures} */ part, side = 0) =>
      line(title, [percent(shareOf(part, this.sums.whole, side)), this.amount(part, side)]);
    if (!this.model.data.differential) {
      return [figures("Total", frame.total), ...(frame.self ? [figures("Self", frame.self)] : [])];
    }
    const [cost, share] = this.changesOf(frame);
    const noise = (/** @type {Change} */ change) => `${change.real ? "exceeds" : "within"} sampling noise`;
    const costText = `${signed(cost, quantity(cost.amount, this.event.nanos))} (${relativeText(cost)})`;
    return [figures("Old", frame.total), figures("New", frame.total, 1),
      line("Cost", [costText, noise(cost)], verdict(cost)),
      line("Share", [signed(share, `${(100 * share.amount).toFixed(2)} points`), noise(share)], verdict(share))];
  }

  /** @param {Frame | null} frame @param {MouseEvent} event */
  point(frame, event) {
    const tooltip = byId("tooltip");
    tooltip.hidden = !frame;
    if (!frame) return;
    const { name, module, kind, colour } = this.model.labels[frame.label];
    const origin = element("div", { className: "faint", hidden: !frame.label }, swatch(colour),
      [module, kind].filter(Boolean).join(" · "));
    tooltip.replaceChildren(element("b", {}, name), origin, element("table", {}, ...this.details(frame)));
    tooltip.style.left = "0";
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - width - 8))}px`;
    const fitsBelow = event.clientY + 18 + height < innerHeight;
    tooltip.style.top = `${fitsBelow ? event.clientY + 18 : event.clientY - height - 12}px`;
  }
}

const pageData = /** @type {PageData} */ (JSON.parse(byId("data").textContent ?? ""));
// Kept where the console and tests can reach it.
Object.assign(window, { sonde: new Page(new Model(pageData, byId("samples").textContent ?? "")) });
