// Draws a tree as a flame graph, and handles zooming and pointing. Only the rows in view are drawn.
import { byId, freshContext, themed } from "./dom.js";
import { SIDE } from "./figures.js";
import { shortened } from "./names.js";
/** @import { Frame } from "./trees.js" */

const ROW = 18, NARROWEST = 0.4;

/**
 * @typedef {{frame: Frame, left: number, width: number, caller: Box | null}} Box
 *
 * @typedef {object} Scene
 * @property {Frame} root
 * @property {boolean} upwards
 * @property {number} side whose weights give the widths
 * @property {(frame: Frame) => string} name
 * @property {(frame: Frame) => string} colour
 */

export class Graph {
  /**
   * @param {(frame: Frame | null, event: MouseEvent) => void} onPoint
   * @param {(zoomed: boolean) => void} onZoom
   */
  constructor(onPoint, onZoom) {
    this.onZoom = onZoom;
    this.scroller = byId("graph");
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("flames"));
    /** @type {Scene | null} */
    this.scene = null;
    /** The labels from the root to the zoomed frame, which outlast a change of thread or range. @type {number[]} */
    this.path = [];
    /** @type {Box[][]} */
    this.rows = [];
    /** By depth: runs of frames too narrow to draw, which must not pass for self time. @type {number[][][]} */
    this.slivers = [];
    this.zoomDepth = 0;
    this.height = 0;
    /** @type {Box | undefined} */
    this.pointed = undefined;

    this.scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.layOut(false)).observe(this.scroller);
    this.canvas.addEventListener("click", (event) => {
      const box = this.boxAt(event);
      if (box) this.zoom(box);
      onPoint(null, event);
    });
    for (const type of /** @type {const} */ (["mousemove", "mouseleave"])) {
      this.canvas.addEventListener(type, (event) => {
        const box = type === "mousemove" ? this.boxAt(event) : undefined;
        this.canvas.style.cursor = box ? "pointer" : "";
        onPoint(box?.frame ?? null, event);
        if (box === this.pointed) return;
        this.pointed = box;
        this.draw();
      });
    }
  }

  /** @param {Scene} scene */
  show(scene) {
    const turned = scene.upwards !== this.scene?.upwards;
    if (turned) this.path = [];
    this.scene = scene;
    this.layOut(turned);
  }

  /** @param {Box | null} box */
  zoom(box) {
    this.path = [];
    for (; box?.caller; box = box.caller) this.path.push(box.frame.label);
    this.path.reverse();
    this.layOut(true);
  }

  /** @param {boolean} scrollToZoomed */
  layOut(scrollToZoomed) {
    const { scene, scroller } = this;
    if (!scene || !scroller.clientHeight) return;
    const weightOf = (/** @type {Frame} */ frame) => frame.total[scene.side * SIDE];
    const width = this.canvas.clientWidth;
    /** @type {Box} */
    let zoomed = { frame: scene.root, left: 0, width, caller: null };
    this.rows = [[zoomed]];
    for (const label of this.path) {
      const frame = zoomed.frame.children().find((child) => child.label === label && weightOf(child) > 0);
      if (!frame) break;
      this.rows.push([(zoomed = { frame, left: 0, width, caller: zoomed })]);
    }
    this.zoomDepth = this.rows.length - 1;
    const scale = width / weightOf(zoomed.frame);
    this.slivers = [];
    for (let row = [zoomed]; row.length;) {
      const callers = row;
      /** @type {number[][]} */
      const slivers = (this.slivers[this.rows.length] = []);
      row = [];
      for (const caller of callers) {
        let left = caller.left;
        for (const frame of caller.frame.children()) {
          const box = { frame, left, width: weightOf(frame) * scale, caller };
          const last = slivers.at(-1);
          left += box.width;
          if (box.width >= NARROWEST) row.push(box);
          else if (last && box.left - last[1] < 0.01) last[1] = left;
          else slivers.push([box.left, left]);
        }
      }
      this.rows.push(row);
    }

    const fromBottom = this.height - scroller.scrollTop - this.canvas.clientHeight;
    this.height = Math.max(this.rows.length * ROW, scroller.clientHeight);
    byId("extent").style.height = `${this.height}px`;
    this.canvas.style.height = `${scroller.clientHeight}px`;
    const fromRoot = scrollToZoomed ? Math.max(0, this.zoomDepth - 3) * ROW : null;
    scroller.scrollTop = scene.upwards
      ? this.height - scroller.clientHeight - (fromRoot ?? fromBottom)
      : (fromRoot ?? scroller.scrollTop);
    this.onZoom(this.zoomDepth > 0);
    this.draw();
  }

  /** Where a row is on the canvas. @param {number} depth */
  topOf(depth) {
    return (this.scene?.upwards ? this.height - (depth + 1) * ROW : depth * ROW) - this.scroller.scrollTop;
  }

  /** @param {MouseEvent} event */
  boxAt(event) {
    const y = event.offsetY + this.scroller.scrollTop;
    const row = this.rows[Math.floor((this.scene?.upwards ? this.height - y : y) / ROW)];
    return row?.find((box) => event.offsetX >= box.left && event.offsetX < box.left + box.width);
  }

  draw() {
    const { scene } = this;
    if (!scene) return;
    const context = freshContext(this.canvas), height = this.canvas.clientHeight;
    context.font = `11.5px ${themed("mono")}`;
    context.strokeStyle = themed("text");
    const characterWidth = context.measureText("m").width, sliverColour = themed("sliver");
    this.rows.forEach((row, depth) => {
      const top = this.topOf(depth);
      if (top <= -ROW || top >= height) return;
      context.globalAlpha = depth < this.zoomDepth ? 0.55 : 1;
      context.fillStyle = sliverColour;
      for (const [left, right] of this.slivers[depth] ?? []) context.fillRect(left, top, right - left, ROW - 1);
      for (const box of row) {
        const width = box.width > 3 ? box.width - 1 : box.width;
        context.fillStyle = scene.colour(box.frame);
        context.fillRect(box.left, top, width, ROW - 1);
        if (box === this.pointed) context.strokeRect(box.left + 0.5, top + 0.5, width - 1, ROW - 2);
        const room = Math.floor((width - 6) / characterWidth);
        if (room < 3) continue;
        context.fillStyle = "#1c2128";
        context.fillText(shortened(scene.name(box.frame), room), box.left + 3, top + ROW / 2, width - 5);
      }
    });
  }
}
