// The page: what is selected and searched for, and repainting when that changes.
import { followUrl, putStateInUrl, stateInUrl } from "../../html/location.js";
import { element, make, readTrace } from "./data.js";
import { Painter } from "./draw.js";
import { makeFlameGraph } from "./flame.js";
import { listenToKeys, moveView } from "./keys.js";
import { makePanelResizable, showHelp, showRange, showSlice } from "./panel.js";
import { listenToPointer } from "./pointer.js";
import { Found } from "./search.js";
import { restore, stateOf } from "./state.js";
import { formatCount, formatDuration, formatStretch } from "./units.js";
import { GROUP_HEIGHT, RULER_HEIGHT, View } from "./view.js";

/** @import { Group, Row, Selection } from "./view.js" */

// Browsers refuse to change the URL at every frame.
const URL_PAUSE_MILLIS = 150;

export class Viewer {
  constructor() {
    this.view = new View(readTrace());
    this.canvas = /** @type {HTMLCanvasElement} */ (element("canvas"));
    this.searchBox = /** @type {HTMLInputElement} */ (element("search"));
    this.scroller = element("scroller");
    this.painter = new Painter(this.canvas, this.view);
    /** @type {Set<string>} */
    this.heldKeys = new Set();
    /** @type {number | null} */
    this.pointerX = null;
    /** @type {import("./flame.js").FlameChoice} */
    this.flameChoice = { event: "", thread: "", frame: "" };
    this.frameIsDue = false;
    this.lastFrame = 0;
    this.labelsShown = "";
    this.urlTimer = 0;
  }

  start() {
    const { trace } = this.view;
    const samples = trace.tracks.reduce((sum, { kind, values }) => sum + (kind === "samples" ? values.length : 0), 0);
    const counts = [`${formatCount(trace.events)} events`, `${formatCount(samples)} samples`]
      .filter((_, place) => (place === 0 ? trace.events > 0 || samples === 0 : samples > 0));
    element("title").textContent = document.title;
    element("facts").textContent = `${counts.join(" and ")} in ${formatDuration(trace.duration)}`;
    element("warnings").textContent = trace.warnings.join("\n");
    element("warnings").hidden = !trace.warnings.length;
    const prefersDark = matchMedia("(prefers-color-scheme: dark)");
    this.setTheme(prefersDark.matches);
    prefersDark.onchange = () => this.setTheme(prefersDark.matches);
    element("theme").onclick = () => this.setTheme(!this.painter.dark);
    this.scroller.onscroll = () => this.repaint();
    new ResizeObserver(() => this.repaint()).observe(this.scroller);
    listenToKeys(this);
    listenToPointer(this);
    makePanelResizable();
    this.scroller.focus();
    followUrl((state) => restore(this, state));
  }

  /** @param {boolean} dark */
  setTheme(dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    this.painter.setTheme(dark);
    this.repaint();
  }

  /**
   * Makes a change that Back undoes.
   * @param {() => void} change
   */
  step(change) {
    // A range that is being dragged is part of the change, and not of what came before.
    const { range, slice } = stateInUrl();
    putStateInUrl({ ...stateOf(this), range, slice }, false);
    change();
    this.paint();
    putStateInUrl(stateOf(this), true);
  }

  repaint() {
    if (this.frameIsDue) return;
    this.frameIsDue = true;
    requestAnimationFrame((now) => {
      this.frameIsDue = false;
      for (const key of this.heldKeys) moveView(this, key, Math.min(now - this.lastFrame, 50));
      this.lastFrame = now;
      this.paint();
      if (this.heldKeys.size) this.repaint();
    });
  }

  paint() {
    const { view, scroller } = this;
    [view.width, view.height] = [scroller.clientWidth, scroller.clientHeight];
    element("spacer").style.height = `${Math.max(0, view.contentHeight + RULER_HEIGHT - view.height)}px`;
    view.scroll = scroller.scrollTop;
    element("stage").style.setProperty("--labels", `${view.left}px`);
    element("window").textContent = formatStretch(Math.max(view.start, 0), view.span);
    this.painter.paint();
    const labels = [view.scroll, view.height, view.contentHeight, view.cursor?.top, this.searchBox.value].join();
    if (labels !== this.labelsShown) this.showLabels();
    this.labelsShown = labels;
    clearTimeout(this.urlTimer);
    this.urlTimer = setTimeout(() => this.canvas.onpointerup || putStateInUrl(stateOf(this), false), URL_PAUSE_MILLIS);
  }

  showLabels() {
    const { view } = this;
    /** @type {(line: Row | Group, text: string, className: string, height: number) => HTMLElement} */
    const label = (line, text, className, height) => {
      const node = Object.assign(make("div", [text], className), { title: text });
      node.classList.toggle("current", line === view.cursor);
      node.classList.toggle("found", view.found?.lines.has(line) ?? false);
      Object.assign(node.style, { height: `${height}px`, lineHeight: `${height}px` });
      node.style.top = `${line.top - view.scroll}px`;
      return node;
    };
    const groups = view.groups.filter((group) => view.isOnScreen(group)).map((group) => {
      const node = label(group, group.title, group.closed ? "group closed" : "group", GROUP_HEIGHT);
      node.onclick = () => this.fold(group, !group.closed);
      return node;
    });
    const rows = view.visibleRows().filter((row) => row.label || row === view.cursor);
    element("labels").replaceChildren(
      ...groups, ...rows.map((row) => label(row, row.label, row.leads ? "" : "minor", row.height)));
  }

  /**
   * @param {Group} group
   * @param {boolean} closed
   */
  fold(group, closed) {
    group.closed = closed;
    this.view.layOut();
    this.repaint();
  }

  /** @param {Selection | null} selection */
  select(selection) {
    Object.assign(this.view, { selection, range: null, cursor: selection?.row ?? null });
    if (selection) showSlice(this.view, selection);
    else showHelp();
    this.repaint();
  }

  /** @param {[number, number]} range */
  selectRange(range) {
    if (range[1] <= range[0]) return this.select(null);
    Object.assign(this.view, { selection: null, range });
    const goTo = (/** @type {Selection} */ slice) => this.step(() => {
      this.select(slice);
      this.reveal(slice);
      this.scroller.focus();
    });
    const flameGraph = makeFlameGraph(this.view, range, this.flameChoice, () => putStateInUrl(stateOf(this), true));
    showRange(this.view, range, goTo, flameGraph);
    this.repaint();
  }

  /** @param {Row | Group} line */
  goToLine(line) {
    const { view } = this, height = "rows" in line ? GROUP_HEIGHT : line.height;
    view.cursor = line;
    if (!("rows" in line)) this.fold(line.group, false);
    this.paint();
    if (line.top < view.scroll || view.y(line.top) + height > view.height)
      this.scroller.scrollTop = line.top - view.height / 3;
    this.repaint();
  }

  /**
   * Brings a slice to the middle of the screen, at a size that can be seen.
   * @param {Selection} selection
   */
  reveal({ row, index }, fill = false) {
    const { view } = this, start = row.lane.start[index], length = row.lane.end[index] - start;
    const visible = length === 0 || (length > view.span / 200 && length < view.span);
    const span = fill ? length * 1.5 || view.span / 8 : visible ? view.span : length * 20;
    view.show(start + (length - span) / 2, span);
    this.goToLine(row);
  }

  zoomToSelection() {
    const { view } = this;
    if (view.range) view.show(view.range[0], view.range[1] - view.range[0]);
    else if (view.selection) this.reveal(view.selection, true);
  }

  search() {
    const query = this.searchBox.value, found = query ? new Found(this.view, query) : null;
    this.view.found = found;
    element("matches").textContent = found ? `${formatCount(found.count)} match${found.count === 1 ? "" : "es"}` : "";
    this.repaint();
  }

  /** @param {1 | -1} direction */
  goToMatch(direction) {
    const { found } = this.view, match = found?.step(direction);
    if (!found || !match) return;
    element("matches").textContent = `${formatCount(found.position + 1)} of ${formatCount(found.count)}`;
    if (!("index" in match)) return this.goToLine(match);
    this.select(match);
    this.reveal(match);
  }
}

new Viewer().start();
document.body.dataset.ready = "true";
