// Paints the canvas. The work for a row depends on its width in pixels, not on how many slices it has.
import { firstFrom } from "./data.js";
import { formatCount, formatDuration, formatMoment } from "./units.js";
import { GROUP_HEIGHT, LABELS_WIDTH, RULER_HEIGHT } from "./view.js";

/** @typedef {import("./view.js").Row} Row */

/** @type {Map<string, [string, string]>} For the light theme and for the dark. */
const STATE_COLOURS = new Map([
  ["Running", ["#5dbb75", "#2f8f4e"]],
  ["Runnable", ["#8db4f5", "#3b6bc4"]],
  ["Runnable (preempted)", ["#b3a4f0", "#6c58c2"]],
  ["Uninterruptible sleep", ["#f7ab63", "#b9651b"]],
  ["Stopped", ["#c2c8d2", "#5a6373"]],
]);
const MOST_ARROWS = 150;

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
  colourFor(name) {
    const hue = Math.round(name * 137.508) % 360, ofState = STATE_COLOURS.get(this.view.trace.names[name]);
    return ofState?.[Number(this.dark)] ?? `hsl(${hue} ${this.dark ? "42% 40%" : "62% 74%"})`;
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
      if (row.track.kind === "counter") this.counter(row);
      else this.slices(row);
    }
    this.gaps();
    this.box("bar", 0, 0, LABELS_WIDTH, view.height);
    for (const row of rows) if (row.leads) this.box("grid", 0, view.y(row.top) - 2, view.width, 1);
    for (const group of view.groups)
      if (view.isOnScreen(group)) this.box("band", 0, view.y(group.top), view.width, GROUP_HEIGHT - 1);
    context.save();
    context.beginPath();
    context.rect(LABELS_WIDTH, 0, view.width, view.height);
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
    const pixels = (view.width - LABELS_WIDTH) / Math.max(view.trace.duration, view.span);
    this.box("accent", LABELS_WIDTH + Math.max(view.start, 0) * pixels, 0, Math.max(view.span * pixels, 3), 3);
  }

  /**
   * Of the slices that start in one pixel, the one to show: a match, else the longest of the first few.
   * @param {Row} row
   * @param {number} first
   * @param {number} pixelEnd
   */
  representative(row, first, pixelEnd) {
    const { start, end, name } = row.lane, matches = this.view.matches;
    let best = first, bestWeight = -1;
    for (let i = first; i < first + (matches ? 32 : 4) && start[i] < pixelEnd; i++) {
      if (matches?.(row, i)) return i;
      const weight = name[i] === this.sleeping ? -1 : Math.min(end[i], pixelEnd) - start[i];
      if (weight > bestWeight) [best, bestWeight] = [i, weight];
    }
    return best;
  }

  /** @param {Row} row */
  slices(row) {
    const { context, view } = this, { start, end, name } = row.lane;
    const top = view.y(row.top), instants = row.track.kind === "instants", states = row.track.kind === "state";
    const least = instants ? 3 : 1, text = this.themed("text"), faded = this.themed("band");
    let runColour = "", runLeft = 0, runRight = 0;
    const flush = () => {
      if (!runColour) return;
      context.fillStyle = runColour;
      context.fillRect(runLeft, top + (instants ? 2 : 0), runRight - runLeft, row.height - (instants ? 5 : 1));
      runColour = "";
    };
    for (let i = firstFrom(end, view.start), cursor = LABELS_WIDTH; i < start.length && cursor < view.width; ) {
      const left = Math.max(cursor, Math.floor(view.x(start[i])));
      if (left >= view.width) break;
      if (states && name[i] === this.sleeping) {
        i++;
        continue;
      }
      const edge = Math.min(view.width, Math.floor(view.x(end[i])));
      const shown = edge > left + 1 ? i : this.representative(row, i, view.time(left + least));
      const lit = view.matches?.(row, shown) ?? true;
      const colour = lit ? (this.colours[name[shown]] ??= this.colourFor(name[shown])) : faded;
      cursor = Math.max(left + least, edge);
      const wide = cursor - left > 4;
      if (colour !== runColour || left !== runRight || wide) flush();
      if (!runColour) [runColour, runLeft] = [colour, left];
      runRight = wide ? cursor - 1 : cursor;
      if (cursor - left > 28) {
        flush();
        context.fillStyle = lit ? text : this.themed("faint");
        this.label(view.trace.names[name[i]], left, cursor - left, top + row.height / 2);
      }
      i = firstFrom(end, view.time(cursor + (edge > left + 1 ? 0 : 0.001)), i + 1);
    }
    flush();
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

  /** @param {Row} row */
  counter(row) {
    const { context, view } = this, { start, end } = row.lane, { values, low, high } = row.track;
    const bottom = view.y(row.top) + row.height - 2, scale = (row.height - 5) / (high - low || 1);
    context.fillStyle = this.themed(view.matches?.(row, 0) === false ? "band" : "counter");
    for (let i = firstFrom(end, view.start), cursor = LABELS_WIDTH; i < start.length && cursor < view.width; ) {
      const left = Math.max(cursor, Math.floor(view.x(start[i])));
      cursor = Math.max(left + 1, Math.min(view.width, Math.floor(view.x(end[i]))));
      const next = firstFrom(end, view.time(cursor), i + 1);
      // The highest value in the pixel, or of a spread of them where there are very many.
      let value = values[i];
      for (let j = i; j < next; j += 1 + 2 * ((next - i) >> 6)) value = Math.max(value, values[j]);
      const height = Math.round((value - low) * scale) + 1;
      context.fillRect(left, bottom - height, cursor - left, height);
      i = next;
    }
    context.fillStyle = this.themed("text");
    const peak = `max ${formatCount(high)}`;
    context.fillText(peak, view.width - context.measureText(peak).width - 4, view.y(row.top) + 7);
  }

  gaps() {
    const { context, view } = this;
    for (const gap of view.trace.gaps) {
      const row = view.cpuRows.get(gap.cpu), left = Math.max(view.x(gap.start), LABELS_WIDTH);
      const right = Math.min(view.x(gap.end), view.width);
      if (!row || row.group.closed || right < left) continue;
      context.globalAlpha = 0.25;
      this.box("alarm", left, view.y(row.top), right - left, row.height - 1);
      context.globalAlpha = 1;
      this.box("alarm", right - 2, view.y(row.top), 2, row.height - 1);
      const text = `${gap.lost ? formatCount(gap.lost) : "some"} events lost`;
      if (right - left > 60) this.label(text, left, right - left, view.y(row.top) + row.height / 2);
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
    const { context, view } = this, { runTime, waker, wakerCpu, wakee, runCpu } = view.trace.wakeups;
    const betweenThreads = (/** @type {number} */ i) =>
      this.arrow(view.threadRows.get(waker[i]), view.threadRows.get(wakee[i]), i);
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
    context.fillText(length, Math.max(left, LABELS_WIDTH) + 4, RULER_HEIGHT + 10);
  }
}

/**
 * The index of the wakeup that led to a run on a CPU, or that a wait for one began with; else -1.
 * @param {import("./view.js").View} view
 * @param {import("./view.js").Selection} selection
 */
export function wakeupOf(view, { row: { track, lane }, index }) {
  if (track.kind !== "cpu" && track.kind !== "state") return -1;
  const { runTime, wakee } = view.trace.wakeups;
  const tid = track.kind === "cpu" ? lane.link[index] : track.id;
  const waits = track.kind === "state" && view.trace.names[lane.name[index]] === "Runnable";
  const time = waits ? lane.end[index] : lane.start[index];
  for (let i = firstFrom(runTime, time); runTime[i] === time; i++) if (wakee[i] === tid) return i;
  return -1;
}
