// Joins the keyboard and the pointer to the view, and repaints when it changes.
import { element, readTrace } from "./data.js";
import { Painter } from "./draw.js";
import { make, showHelp, showRange, showSlice, sliceTitle } from "./panel.js";
import { countMatches, makeMatcher, nextMatch } from "./search.js";
import { formatCount, formatDuration } from "./units.js";
import { GROUP_HEIGHT, LABELS_WIDTH, RULER_HEIGHT, View } from "./view.js";

class Viewer {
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
    this.frameIsDue = false;
    this.lastFrame = 0;
    this.labelsShown = "";
  }

  start() {
    const { trace } = this.view;
    element("title").textContent = document.title;
    element("facts").textContent = `${formatCount(trace.events)} events in ${formatDuration(trace.duration)}`;
    element("warnings").textContent = trace.warnings.join("\n");
    element("warnings").hidden = !trace.warnings.length;
    const prefersDark = matchMedia("(prefers-color-scheme: dark)");
    this.setTheme(prefersDark.matches);
    prefersDark.onchange = () => this.setTheme(prefersDark.matches);
    element("theme").onclick = () => this.setTheme(!this.painter.dark);
    element("fit").onclick = () => this.press("0");
    this.scroller.onscroll = () => this.repaint();
    new ResizeObserver(() => this.repaint()).observe(this.scroller);
    this.listenToKeys();
    this.listenToPointer();
    this.listenToSearch();
    this.select(null);
    this.scroller.focus();
    this.paint();
  }

  /** @param {boolean} dark */
  setTheme(dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    this.painter.setTheme(dark);
    this.repaint();
  }

  repaint() {
    if (this.frameIsDue) return;
    this.frameIsDue = true;
    requestAnimationFrame((now) => {
      this.frameIsDue = false;
      for (const key of this.heldKeys) this.move(key, Math.min(now - this.lastFrame, 50));
      this.lastFrame = now;
      this.paint();
      if (this.heldKeys.size) this.repaint();
    });
  }

  paint() {
    const { view, scroller } = this;
    [view.width, view.height, view.scroll] = [scroller.clientWidth, scroller.clientHeight, scroller.scrollTop];
    element("spacer").style.height = `${Math.max(0, view.contentHeight + RULER_HEIGHT - view.height)}px`;
    element("window").textContent = `${formatDuration(view.span)} from ${formatDuration(Math.max(view.start, 0))}`;
    this.painter.paint();
    const labels = [view.scroll, view.height, view.contentHeight].join();
    if (labels !== this.labelsShown) this.showLabels();
    this.labelsShown = labels;
  }

  showLabels() {
    const { view } = this;
    /** @type {(text: string, className: string, top: number, height: number) => HTMLElement} */
    const label = (text, className, top, height) => {
      const node = Object.assign(make("div", [text], className), { title: text });
      Object.assign(node.style, { top: `${top - view.scroll}px`, height: `${height}px`, lineHeight: `${height}px` });
      return node;
    };
    const groups = view.groups.filter((group) => view.isOnScreen(group)).map((group) => {
      const node = label(group.title, group.closed ? "group closed" : "group", group.top, GROUP_HEIGHT);
      node.onclick = () => {
        group.closed = !group.closed;
        view.layOut();
        this.repaint();
      };
      return node;
    });
    const rows = view.visibleRows().filter((row) => row.label);
    element("labels").replaceChildren(
      ...groups, ...rows.map((row) => label(row.label, row.leads ? "" : "minor", row.top, row.height)));
  }

  /** @param {import("./view.js").Selection | null} selection */
  select(selection) {
    [this.view.selection, this.view.range] = [selection, null];
    if (selection) showSlice(this.view, selection);
    else showHelp();
    this.repaint();
  }

  /**
   * Brings a slice to the middle of the screen, at a size that can be seen.
   * @param {import("./view.js").Selection} selection
   */
  reveal({ row, index }, fill = false) {
    const { view } = this, start = row.lane.start[index], length = row.lane.end[index] - start;
    const visible = length === 0 || (length > view.span / 200 && length < view.span);
    const span = fill ? length * 1.5 || view.span / 8 : visible ? view.span : length * 20;
    view.show(start + (length - span) / 2, span);
    row.group.closed = false;
    view.layOut();
    this.paint();
    if (row.top < view.scroll || view.y(row.top) + row.height > view.height)
      this.scroller.scrollTop = row.top - view.height / 2;
    this.repaint();
  }

  /**
   * @param {string} key One of W, A, S and D.
   * @param {number} millis For how long it has been held.
   */
  move(key, millis) {
    const { view } = this;
    if (key === "a" || key === "d") view.pan((key === "a" ? -1.2 : 1.2) * millis);
    else view.zoom(Math.exp((key === "w" ? -millis : millis) / 300), this.pointerX ?? (LABELS_WIDTH + view.width) / 2);
  }

  /**
   * @param {string} key
   * @returns {boolean} Whether the key is one of ours.
   */
  press(key) {
    const { view } = this;
    if (["w", "a", "s", "d"].includes(key)) {
      if (!this.heldKeys.has(key)) this.move(key, 60);
      this.heldKeys.add(key);
      this.lastFrame = performance.now();
    } else if (key === "0") view.fit();
    else if (key === "/") this.searchBox.select();
    else if (key === "escape") this.select(null);
    else if (key === "f" && view.range) view.show(view.range[0], view.range[1] - view.range[0]);
    else if (key === "f" && view.selection) this.reveal(view.selection, true);
    else return false;
    this.repaint();
    return true;
  }

  listenToKeys() {
    addEventListener("keydown", (event) => {
      if (event.target === this.searchBox || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
      if (this.press(event.key.toLowerCase())) event.preventDefault();
    });
    addEventListener("keyup", (event) => this.heldKeys.delete(event.key.toLowerCase()));
    addEventListener("blur", () => this.heldKeys.clear());
  }

  listenToSearch() {
    const { view, searchBox } = this;
    searchBox.oninput = () => {
      view.matches = makeMatcher(view, searchBox.value);
      const count = countMatches(view);
      element("matches").textContent = view.matches ? `${formatCount(count)} match${count === 1 ? "" : "es"}` : "";
      this.repaint();
    };
    searchBox.onkeydown = (event) => {
      if (event.key === "Escape") this.scroller.focus();
      const match = event.key === "Enter" ? nextMatch(view, event.shiftKey ? -1 : 1) : null;
      if (!match) return;
      this.select(match);
      this.reveal(match);
    };
  }

  /** @param {PointerEvent} event */
  hover({ offsetX: x, offsetY: y }) {
    const { view } = this, tip = element("tip"), slice = view.sliceAt(x, y);
    this.pointerX = Math.max(x, LABELS_WIDTH);
    this.canvas.style.cursor = y < RULER_HEIGHT ? "col-resize" : slice ? "pointer" : "grab";
    tip.hidden = !slice;
    if (!slice) return;
    const length = slice.row.lane.end[slice.index] - slice.row.lane.start[slice.index];
    tip.textContent = sliceTitle(view, slice) + (length ? ` · ${formatDuration(length)}` : "");
    tip.style.left = `${Math.min(x + 12, view.width - tip.offsetWidth)}px`;
    tip.style.top = `${Math.min(y + 16, view.height - tip.offsetHeight)}px`;
  }

  /** @param {PointerEvent} down */
  drag(down) {
    const { view, canvas, scroller } = this, { offsetX: x, offsetY: y } = down;
    const marks = down.shiftKey || y < RULER_HEIGHT, start = view.start, scroll = scroller.scrollTop;
    const inTrace = (/** @type {number} */ at) => Math.max(0, Math.min(view.time(at), view.trace.duration));
    const anchor = inTrace(x);
    let moved = false;
    canvas.setPointerCapture(down.pointerId);
    element("tip").hidden = true;
    canvas.onpointermove = (event) => {
      const dx = event.clientX - down.clientX, dy = event.clientY - down.clientY;
      moved ||= Math.hypot(dx, dy) > 3;
      if (moved && marks) {
        view.selection = null;
        view.range = [Math.min(anchor, inTrace(x + dx)), Math.max(anchor, inTrace(x + dx))];
      } else if (moved) {
        view.show(start - dx * view.nanosPerPixel(), view.span);
        scroller.scrollTop = scroll - dy;
      }
      this.repaint();
    };
    canvas.onpointerup = canvas.onpointercancel = () => {
      canvas.onpointermove = (event) => this.hover(event);
      canvas.onpointerup = canvas.onpointercancel = null;
      if (!moved) this.select(view.sliceAt(x, y));
      else if (marks && view.range && view.range[1] > view.range[0]) showRange(view, view.range);
    };
  }

  listenToPointer() {
    const { view, canvas } = this;
    canvas.onpointermove = (event) => this.hover(event);
    canvas.onpointerdown = (event) => event.button === 0 && this.drag(event);
    canvas.onpointerleave = () => (element("tip").hidden = true);
    canvas.ondblclick = () => this.press("f");
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      if (event.shiftKey) this.scroller.scrollTop += (event.deltaY || event.deltaX) * unit;
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) view.pan(event.deltaX * unit);
      else view.zoom(Math.exp((event.deltaY * unit) / 400), Math.max(event.offsetX, LABELS_WIDTH));
      element("tip").hidden = true;
      this.repaint();
    }, { passive: false });
  }
}

new Viewer().start();
document.body.dataset.ready = "true";
