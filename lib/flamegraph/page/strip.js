// The time strip: activity from start to end, on which a range is chosen by dragging or with the keys.
import { byId, freshContext, themed } from "./dom.js";

const AXIS = 15, SHORTEST_DRAG = 3, CURSOR_WIDTH = 2;
/** How many presses of an arrow cross the strip. */
const KEY_STRIDES = 50;

export class Strip {
  /**
   * @param {number} slices
   * @param {number} sliceNanos
   * @param {(range: [number, number] | null, isNew: boolean) => void} onChoose `isNew` unless it adjusts the last
   */
  constructor(slices, sliceNanos, onChoose) {
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("strip"));
    this.canvas.hidden = slices < 2;
    this.sliceNanos = sliceNanos;
    /** @type {Float64Array} */
    this.weights = new Float64Array(slices);
    /** @type {[number, number] | null} */
    this.range = null;

    /** The edges between slices where a choice by keyboard started, and where it has got to. */
    this.anchor = 0;
    this.cursor = 0;
    this.onChoose = onChoose;
    this.listenToPointer();
    this.listenToKeys();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  listenToPointer() {
    const slices = this.weights.length;
    /** @type {PointerEvent | null} */
    let pressed = null;
    const sliceAt = (/** @type {PointerEvent} */ event) => {
      const { left, width } = this.canvas.getBoundingClientRect();
      return Math.min(slices - 1, Math.max(0, Math.floor(((event.clientX - left) / width) * slices)));
    };
    const follow = (/** @type {PointerEvent} */ event) => {
      if (!pressed) return;
      const ends = [sliceAt(pressed), sliceAt(event)];
      const isClick = Math.abs(event.clientX - pressed.clientX) < SHORTEST_DRAG;
      this.show(this.weights, isClick ? null : [Math.min(...ends), Math.max(...ends) + 1]);
    };
    this.canvas.addEventListener("pointerdown", (event) => {
      pressed = event;
      this.canvas.setPointerCapture(event.pointerId);
    });
    this.canvas.addEventListener("pointermove", follow);
    this.canvas.addEventListener("pointerup", (event) => {
      if (!pressed) return;
      follow(event);
      pressed = null;
      this.onChoose(this.range, true);
    });
  }

  /** As in text, arrows move a cursor and select with Shift. A range counts once the key is let go, like a drag. */
  listenToKeys() {
    const slices = this.weights.length;
    let isPending = false, isNew = true;
    const settle = () => {
      if (!isPending) return;
      isPending = false;
      this.onChoose(this.range, isNew);
      isNew = false;
    };
    this.canvas.addEventListener("keydown", (event) => {
      const stride = event.ctrlKey ? 1 : Math.max(1, Math.round(slices / KEY_STRIDES));
      const place = { ArrowLeft: this.cursor - stride, ArrowRight: this.cursor + stride, Home: 0, End: slices };
      if (!(event.key in place) || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.cursor = Math.min(slices, Math.max(0, place[/** @type {keyof place} */ (event.key)]));
      if (event.shiftKey) {
        const from = Math.min(this.anchor, this.cursor), to = Math.max(this.anchor, this.cursor);
        isNew ||= this.range === null;
        isPending = true;
        this.range = from < to ? [from, to] : null;
      } else {
        isNew = true;
        this.anchor = this.cursor;
      }
      this.draw();
    });
    this.canvas.addEventListener("keyup", settle);
    this.canvas.addEventListener("focus", () => this.draw());
    this.canvas.addEventListener("blur", () => {
      settle();
      isNew = true;
      this.draw();
    });
  }

  /** @param {Float64Array} weights @param {[number, number] | null} range */
  show(weights, range) {
    // Shift and an arrow go on from a range that was chosen in another way.
    if (`${range}` !== `${this.range}`) [this.anchor, this.cursor] = range ?? [this.cursor, this.cursor];
    this.weights = weights;
    this.range = range;
    this.draw();
  }

  /** Where a slice starts, with all the digits that slices differ in. @param {number} slice */
  timeOf(slice) {
    const millis = this.weights.length * this.sliceNanos < 1e9;
    const value = (slice * this.sliceNanos) / (millis ? 1e6 : 1e9);
    return `${Number(value.toFixed(9))} ${millis ? "ms" : "s"}`;
  }

  draw() {
    if (this.canvas.hidden) return;
    const context = freshContext(this.canvas);
    const width = this.canvas.clientWidth, height = this.canvas.clientHeight - AXIS;
    const slices = this.weights.length, step = width / slices, most = Math.max(...this.weights) || 1;
    const [from, to] = this.range ?? [0, slices];
    const edge = (/** @type {number} */ slice) => Math.round(slice * step);
    const inside = themed("accent"), outside = themed("line");
    context.fillStyle = themed("panel");
    context.fillRect(0, 0, width, height);
    this.weights.forEach((weight, slice) => {
      const bar = weight && Math.max(1, (weight / most) * (height - 4));
      const chosen = slice >= from && slice < to;
      context.globalAlpha = chosen ? 0.45 : 1;
      context.fillStyle = chosen ? inside : outside;
      context.fillRect(edge(slice), height - bar, edge(slice + 1) - edge(slice), bar);
    });
    context.globalAlpha = 1;
    context.strokeStyle = inside;
    if (this.range) context.strokeRect(edge(from) + 0.5, 0.5, edge(to) - edge(from) - 1, height - 1);
    if (this.canvas.matches(":focus-visible")) {
      context.fillStyle = themed("text");
      context.fillRect(Math.min(edge(this.cursor), width - CURSOR_WIDTH), 0, CURSOR_WIDTH, height);
    }

    context.fillStyle = themed("faint");
    context.font = "10px system-ui, sans-serif";
    const least = (80 / step) * this.sliceNanos, power = 10 ** Math.floor(Math.log10(least));
    const tick = (([1, 2, 5].find((times) => times * power >= least) ?? 10) * power) / this.sliceNanos;
    for (let slice = 0; slice * step < width - 40; slice += tick) {
      context.fillRect(edge(slice), height, 1, AXIS - 3);
      context.fillText(this.timeOf(slice), edge(slice) + 4, height + 9);
    }
  }
}
