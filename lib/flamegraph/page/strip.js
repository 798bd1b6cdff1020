// The time strip: activity from start to end, on which a range is chosen by dragging.
import { byId, freshContext, themed } from "./dom.js";

const AXIS = 15;

export class Strip {
  /**
   * @param {number} slices
   * @param {number} sliceNanos
   * @param {(range: [number, number] | null) => void} onChoose
   */
  constructor(slices, sliceNanos, onChoose) {
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("strip"));
    this.canvas.hidden = slices < 2;
    this.sliceNanos = sliceNanos;
    /** @type {Float64Array} */
    this.weights = new Float64Array(slices);
    /** @type {[number, number] | null} */
    this.range = null;

    /** @type {PointerEvent | null} */
    let pressed = null;
    const sliceAt = (/** @type {PointerEvent} */ event) => {
      const { left, width } = this.canvas.getBoundingClientRect();
      return Math.min(slices - 1, Math.max(0, Math.floor(((event.clientX - left) / width) * slices)));
    };
    const follow = (/** @type {PointerEvent} */ event) => {
      if (!pressed) return;
      const ends = [sliceAt(pressed), sliceAt(event)];
      this.range = Math.abs(event.clientX - pressed.clientX) < 3 ? null : [Math.min(...ends), Math.max(...ends) + 1];
      this.draw();
    };
    this.canvas.addEventListener("pointerdown", (event) => {
      pressed = event;
      this.canvas.setPointerCapture(event.pointerId);
    });
    this.canvas.addEventListener("pointermove", follow);
    this.canvas.addEventListener("pointerup", (event) => {
      follow(event);
      pressed = null;
      onChoose(this.range);
    });
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  /** @param {Float64Array} weights @param {[number, number] | null} range */
  show(weights, range) {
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
