// Paints the canvas: the ruler, the rows, and what lies over them.
import { firstFrom } from "./data.js";
import { paintCounter, paintMatches, paintSlices } from "./draw_lanes.js";
import { formatCount, formatDuration, formatMoment } from "./units.js";
import { GROUP_HEIGHT, RULER_HEIGHT, wakeupOf } from "./view.js";

/** @typedef {import("./view.js").Row} Row */

/** @type {Map<string, [string, string]>} For the light theme and for the dark. */
const STATE_COLOURS = new Map([
  ["Running", ["#5dbb75", "#2f8f4e"]],
  ["Runnable", ["#8db4f5", "#3b6bc4"]],
  ["Runnable (preempted)", ["#b3a4f0", "#6c58c2"]],
  ["Uninterruptible sleep", ["#f7ab63", "#b9651b"]],
  ["Stopped", ["#c2c8d2", "#5a6373"]],
]);
const MOST_ARROWS = 150, HATCH_STEP = 7, LABELLED_GAP = 60;

export class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {import("./view.js").View} view
   */
  constructor(canvas, view) {
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
    this.view = view;
    this.dark = false;
    this.style = getComputedStyle(document.documentElement);
    /** @type {string[]} By name. */
    this.colours = [];
    this.sleeping = view.trace.names.indexOf("Sleeping");
  }

  /** @param {boolean} dark */
  setTheme(dark) {
    this.dark = dark;
    this.colours = [];
  }

  /** @param {string} name */
  themed(name) {
    return this.style.getPropertyValue(`--${name}`);
  }

  /**
   * Steps of the golden angle keep the hues of names that appear together far apart.
   * @param {number} name
   */
  colourOf(name) {
    return (this.colours[name] ??= STATE_COLOURS.get(this.view.trace.names[name])?.[Number(this.dark)]
      ?? `hsl(${Math.round(name * 137.508) % 360} ${this.dark ? "42% 40%" : "62% 74%"})`);
  }

  /**
   * @param {Row} row
   * @param {number} index
   */
  sleeps({ track, lane }, index) {
    return track.kind === "state" && lane.name[index] === this.sleeping;
  }

  paint() {
    const { context, view } = this;
    const scale = devicePixelRatio, width = Math.round(view.width * scale), height = Math.round(view.height * scale);
    if (context.canvas.width !== width || context.canvas.height !== height)
      Object.assign(context.canvas, { width, height });
    context.setTransform(scale, 0, 0, scale, 0, 0);
    context.font = "11px system-ui, sans-serif";
    context.textBaseline = "middle";
    this.box("page", 0, 0, view.width, view.height);
    const ticks = this.ticks();
    for (const { x } of ticks) this.box("grid", x, 0, 1, view.height);
    const rows = view.visibleRows();
    for (const row of rows) {
      const lit = view.found?.lights(row, view) ?? true;
      (row.track.kind === "counter" ? paintCounter : paintSlices)(this, row, lit);
      if (!lit) paintMatches(this, row, view.found?.slices.get(row) ?? []);
    }
    this.unknown();
    this.gaps();
    this.box("bar", 0, 0, view.left, view.height);
    for (const row of rows) if (row.leads) this.box("grid", 0, view.y(row.top) - 2, view.width, 1);
    for (const group of view.groups)
      if (view.isOnScreen(group)) this.box("band", 0, view.y(group.top), view.width, GROUP_HEIGHT - 1);
    context.save();
    context.beginPath();
    context.rect(view.left, 0, view.width, view.height);
    context.clip();
    this.arrows();
    this.selection();
    context.restore();
    this.ruler(ticks);
  }

  /**
   * @param {string} colour
   * @param {[number, number, number, number]} place
   */
  box(colour, ...place) {
    this.context.fillStyle = this.themed(colour);
    this.context.fillRect(...place);
  }

  ticks() {
    const { view } = this;
    const wanted = Math.max(1, 110 * view.nanosPerPixel()), power = 10 ** Math.floor(Math.log10(wanted));
    const step = power * ([1, 2, 5].find((multiple) => multiple * power >= wanted) ?? 10), end = view.start + view.span;
    const ticks = [];
    for (let time = Math.max(0, Math.ceil(view.start / step)) * step; time < end; time += step)
      ticks.push({ x: Math.round(view.x(time)), label: formatMoment(time, step, end) });
    return ticks;
  }

  /** @param {{x: number, label: string}[]} ticks */
  ruler(ticks) {
    const { context, view } = this;
    this.box("bar", 0, 0, view.width, RULER_HEIGHT);
    this.box("line", 0, RULER_HEIGHT - 1, view.width, 1);
    for (const { x, label } of ticks) {
      this.box("line", x, 8, 1, RULER_HEIGHT - 8);
      context.fillStyle = this.themed("faint");
      context.fillText(label, x + 4, 15);
    }
    // Where the window is in the whole trace.
    const pixels = (view.width - view.left) / Math.max(view.trace.duration, view.span);
    this.box("accent", view.left + Math.max(view.start, 0) * pixels, 0, Math.max(view.span * pixels, 3), 3);
  }

  /**
   * @param {string} text
   * @param {number} left
   * @param {number} width
   * @param {number} middle
   */
  label(text, left, width, middle) {
    const fits = Math.floor((width - 6) / 6.4);
    this.context.fillText(text.length > fits ? `${text.slice(0, fits - 1)}…` : text, left + 3, middle, width - 6);
  }

  // Hatched, so that it is not taken for idle time.
  unknown() {
    const { context, view } = this;
    for (const { cpu, start, end } of view.trace.unknown) {
      const row = view.cpuRows.get(cpu);
      const left = Math.max(view.x(start), view.left), right = Math.min(view.x(end), view.width);
      if (!row || row.group.closed || right - left < 1) continue;
      const top = view.y(row.top), height = row.height - 1;
      context.save();
      context.beginPath();
      context.rect(left, top, right - left, height);
      context.clip();
      context.beginPath();
      for (let x = left - height; x < right; x += HATCH_STEP) {
        context.moveTo(x, top + height);
        context.lineTo(x + height, top);
      }
      Object.assign(context, { strokeStyle: this.themed("line"), lineWidth: 1.5, fillStyle: this.themed("faint") });
      context.stroke();
      if (right - left > LABELLED_GAP) this.label("unknown", left, right - left, top + row.height / 2);
      context.restore();
    }
  }

  gaps() {
    const { context, view } = this;
    for (const gap of view.trace.gaps) {
      const row = view.cpuRows.get(gap.cpu), left = Math.max(view.x(gap.start), view.left);
      const right = Math.min(view.x(gap.end), view.width);
      if (!row || row.group.closed || right < left) continue;
      context.globalAlpha = 0.25;
      this.box("alarm", left, view.y(row.top), right - left, row.height - 1);
      context.globalAlpha = 1;
      this.box("alarm", right - 2, view.y(row.top), 2, row.height - 1);
      const text = `${gap.lost ? formatCount(gap.lost) : "some"} events lost`;
      if (right - left > LABELLED_GAP) this.label(text, left, right - left, view.y(row.top) + row.height / 2);
    }
  }

  /**
   * @param {Row | undefined} from
   * @param {Row | undefined} to
   * @param {number} index
   */
  arrow(from, to, index) {
    if (!from || !to || from.group.closed || to.group.closed) return;
    const { context, view } = this, { time, runTime } = view.trace.wakeups;
    const x0 = Math.max(view.x(time[index]), -view.width), y0 = view.y(from.top) + from.height / 2;
    const x1 = Math.min(view.x(runTime[index]), 2 * view.width), y1 = view.y(to.top) + to.height / 2;
    context.beginPath();
    context.moveTo(x0, y0);
    context.bezierCurveTo(x0 + 12, y0, x1 - 22, y1, x1 - 5, y1);
    context.stroke();
    context.beginPath();
    context.arc(x0, y0, 2, 0, 2 * Math.PI);
    context.moveTo(x1, y1);
    context.lineTo(x1 - 6, y1 - 3);
    context.lineTo(x1 - 6, y1 + 3);
    context.fill();
  }

  // Every wakeup on the screen where there are few, and always the selected slice's own.
  arrows() {
    const { context, view } = this, { runTime, waker, wakerCpu, wakee, runCpu, cause } = view.trace.wakeups;
    const betweenThreads = (/** @type {number} */ i) =>
      cause[i] === 0 && this.arrow(view.threadRows.get(waker[i]), view.threadRows.get(wakee[i]), i);
    const first = firstFrom(runTime, view.start), last = firstFrom(runTime, view.start + view.span, first);
    context.strokeStyle = context.fillStyle = this.themed("faint");
    context.lineWidth = 1;
    for (let i = first; i < last && last - first <= MOST_ARROWS; i++) {
      const ends = [waker[i], wakee[i]].map((tid) => view.threadRows.get(tid));
      if (ends.every((row) => row && view.isOnScreen(row))) betweenThreads(i);
    }
    const own = view.selection ? wakeupOf(view, view.selection) : -1;
    if (own < 0) return;
    context.strokeStyle = context.fillStyle = this.themed("text");
    context.lineWidth = 1.5;
    this.arrow(view.cpuRows.get(wakerCpu[own]), view.cpuRows.get(runCpu[own]), own);
    betweenThreads(own);
  }

  selection() {
    const { context, view } = this;
    const clamped = (/** @type {number} */ time) => Math.max(0, Math.min(view.x(time), view.width + 9));
    if (view.selection && !view.selection.row.group.closed) {
      const { row, index } = view.selection, left = clamped(row.lane.start[index]);
      context.strokeStyle = this.themed("text");
      context.lineWidth = 2;
      context.strokeRect(left, view.y(row.top), Math.max(clamped(row.lane.end[index]) - left, 3), row.height - 1);
    }
    if (!view.range) return;
    const [left, right] = view.range.map(clamped);
    context.globalAlpha = 0.12;
    this.box("accent", left, 0, right - left, view.height);
    context.globalAlpha = 1;
    for (const x of [left, right]) this.box("accent", x, 0, 1, view.height);
    const length = formatDuration(view.range[1] - view.range[0]);
    context.fillText(length, Math.max(left, view.left) + 4, RULER_HEIGHT + 10);
  }
}
