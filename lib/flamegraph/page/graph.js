// Draws a tree as a flame graph, and lets the pointer or the keys choose a frame. Only the rows in view are drawn.
import { byId, freshContext, isShortcut, themed } from "./dom.js";
import { Layout, MARK_WIDTH, boxesTo } from "./layout.js";
import { shortened } from "./names.js";
import { MATCH_COLOUR } from "./search.js";
/** @import { Box } from "./layout.js" */
/** @import { Matches } from "./search.js" */
/** @import { Frame } from "./trees.js" */

const ROW = 18, TEXT_INSET = 3, FEWEST_CHARACTERS = 3, NARROWEST_WITH_GAP = 3;
/** How many rows stay in view beyond a frame that is scrolled to. */
const CONTEXT_ROWS = 3;
const CALLERS_ALPHA = 0.55, FRAME_TEXT = "#1c2128";

/**
 * @typedef {object} Scene
 * @property {Frame[]} trail from the root to the zoomed frame
 * @property {boolean} upwards
 * @property {number} side whose weights give the widths
 * @property {Matches | null} matches
 * @property {(frame: Frame) => string} name
 * @property {(frame: Frame) => string} colour
 */

/** @param {Scene | null} scene */
function zoomedLabels(scene) {
  return `${scene?.trail.map(({ label }) => label)}`;
}

export class Graph {
  /**
   * @param {(frame: Frame | null, x: number, y: number) => void} onPoint with a place in the window
   * @param {(path: Frame[]) => void} onZoom without the root
   */
  constructor(onPoint, onZoom) {
    this.onPoint = onPoint;
    this.onZoom = onZoom;
    this.scroller = byId("graph");
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("flames"));
    /** @type {Scene | null} */
    this.scene = null;
    /** @type {Layout | null} */
    this.layout = null;
    this.height = 0;
    /** Under the pointer. @type {Box | undefined} */
    this.pointed = undefined;
    /** Where the keys act. @type {Box | undefined} */
    this.chosen = undefined;
    /** Whether the keys were used last, and not the pointer. */
    this.isKeyed = false;

    new ResizeObserver(() => this.layOut(false)).observe(this.scroller);
    this.scroller.addEventListener("scroll", () => this.draw());
    this.scroller.addEventListener("keydown", (event) => this.press(event));
    for (const type of ["focus", "blur"]) {
      this.scroller.addEventListener(type, () => this.setKeyed(this.scroller.matches(":focus-visible")));
    }
    this.canvas.addEventListener("click", (event) => {
      this.chosen = this.boxAt(event) ?? this.chosen;
      this.setKeyed(false);
      this.zoom(this.boxAt(event));
    });
    this.canvas.addEventListener("mousemove", (event) => this.point(this.boxAt(event), event));
    this.canvas.addEventListener("mouseleave", (event) => this.isKeyed || this.point(undefined, event));
  }

  get rows() {
    return this.layout?.rows ?? [];
  }

  /** @param {Scene | null} scene null while the graph is hidden */
  show(scene) {
    const before = this.scene, turned = scene?.upwards !== before?.upwards;
    this.scene = scene;
    if (turned) this.chosen = undefined;
    this.onPoint(null, 0, 0);
    this.layOut(turned || zoomedLabels(scene) !== zoomedLabels(before));
    if (turned || scene?.matches?.query !== before?.matches?.query) this.choose(this.layout?.bestMatch());
  }

  /** Hands the keys to the graph, on the best match if there is one. */
  focus() {
    this.scroller.focus();
    this.choose(this.layout?.bestMatch());
  }

  /** @param {Box | null | undefined} box */
  zoom(box) {
    if (box) this.onZoom(boxesTo(box).slice(1).map(({ frame }) => frame));
  }

  /** @param {boolean} isKeyed */
  setKeyed(isKeyed) {
    this.isKeyed = isKeyed;
    this.pointed = undefined;
    this.onPoint(null, 0, 0);
    this.draw();
  }

  /** @param {Box | undefined} box @param {MouseEvent} event */
  point(box, event) {
    const isSame = box === this.pointed && !this.isKeyed;
    this.isKeyed = false;
    this.pointed = box;
    this.canvas.style.cursor = box ? "pointer" : "";
    this.onPoint(box?.frame ?? null, event.clientX, event.clientY);
    if (!isSame) this.draw();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { layout, chosen, scene } = this;
    if (!layout || !chosen || !scene || isShortcut(event)) return;
    /** @type {Record<string, () => void>} */
    const actions = {
      [scene.upwards ? "ArrowUp" : "ArrowDown"]: () => this.choose(layout.widestChild(chosen)),
      [scene.upwards ? "ArrowDown" : "ArrowUp"]: () => this.choose(chosen.caller),
      ArrowLeft: () => this.choose(layout.beside(chosen, -1)),
      ArrowRight: () => this.choose(layout.beside(chosen, 1)),
      Home: () => this.choose(layout.rows[0][0]),
      Enter: () => this.zoom(chosen),
      Backspace: () => this.zoom(layout.zoomed.caller),
    };
    if (!actions[event.key]) return;
    event.preventDefault();
    this.setKeyed(true);
    actions[event.key]();
    this.choose(this.chosen);
  }

  /** Scrolls no further than it takes to show the box. @param {Box | null | undefined} box */
  choose(box) {
    if (!box || !this.scene) return;
    this.chosen = box;
    const inView = this.scroller.clientHeight, top = this.topOf(box.depth);
    const margin = Math.min(CONTEXT_ROWS * ROW, (inView - ROW) / 2);
    this.scroller.scrollTop += Math.min(0, top - margin) + Math.max(0, top + ROW + margin - inView);
    this.draw();
  }

  /** @param {boolean} scrollToZoomed */
  layOut(scrollToZoomed) {
    const { scene, scroller } = this;
    if (!scene) return;
    const fromBottom = this.height - scroller.scrollTop - this.canvas.clientHeight;
    const layout = new Layout(scene.trail, scene.side, this.canvas.clientWidth, scene.matches);
    this.layout = layout;
    this.pointed = undefined;
    this.chosen = (this.chosen && layout.counterpart(this.chosen)) ?? layout.zoomed;

    this.height = Math.max(layout.rows.length * ROW, scroller.clientHeight);
    byId("extent").style.height = `${this.height}px`;
    this.canvas.style.height = `${scroller.clientHeight}px`;
    const fromRoot = scrollToZoomed ? Math.max(0, layout.zoomDepth - CONTEXT_ROWS) * ROW : null;
    scroller.scrollTop = scene.upwards
      ? this.height - scroller.clientHeight - (fromRoot ?? fromBottom)
      : (fromRoot ?? scroller.scrollTop);
    this.draw();
  }

  /** Where a row is on the canvas. @param {number} depth */
  topOf(depth) {
    return (this.scene?.upwards ? this.height - (depth + 1) * ROW : depth * ROW) - this.scroller.scrollTop;
  }

  /** @param {MouseEvent} event */
  boxAt(event) {
    const y = event.offsetY + this.scroller.scrollTop;
    return this.layout?.boxAt(Math.floor((this.scene?.upwards ? this.height - y : y) / ROW), event.offsetX);
  }

  draw() {
    const { scene, layout } = this;
    if (!scene || !layout) return;
    const context = freshContext(this.canvas), height = this.canvas.clientHeight;
    context.font = `11.5px ${themed("mono")}`;
    const characterWidth = context.measureText("m").width, sliverColour = themed("sliver");
    layout.rows.forEach((row, depth) => {
      const top = this.topOf(depth);
      if (top <= -ROW || top >= height) return;
      context.globalAlpha = depth < layout.zoomDepth ? CALLERS_ALPHA : 1;
      context.fillStyle = sliverColour;
      for (const [left, right] of layout.slivers[depth] ?? []) context.fillRect(left, top, right - left, ROW - 1);
      for (const box of row) {
        const width = box.width > NARROWEST_WITH_GAP ? box.width - 1 : box.width;
        context.fillStyle = layout.matched.has(box) ? MATCH_COLOUR : scene.colour(box.frame);
        context.fillRect(box.left, top, width, ROW - 1);
        const textWidth = width - 2 * TEXT_INSET, room = Math.floor(textWidth / characterWidth);
        if (room < FEWEST_CHARACTERS) continue;
        context.fillStyle = FRAME_TEXT;
        context.fillText(shortened(scene.name(box.frame), room), box.left + TEXT_INSET, top + ROW / 2, textWidth);
      }
      context.fillStyle = MATCH_COLOUR;
      for (const box of row) {
        if (box.width >= MARK_WIDTH || !layout.matched.has(box)) continue;
        context.fillRect(layout.markLeft(box), top, MARK_WIDTH, ROW - 1);
      }
    });
    context.globalAlpha = 1;
    this.outline(context);
  }

  /** The frame under the pointer, or the chosen one with its tooltip. @param {CanvasRenderingContext2D} context */
  outline(context) {
    const box = this.isKeyed ? this.chosen : this.pointed;
    if (!box) return;
    const top = this.topOf(box.depth), line = this.isKeyed ? 2 : 1;
    context.strokeStyle = themed("text");
    context.lineWidth = line;
    context.strokeRect(box.left + line / 2, top + line / 2, Math.max(1, box.width - 1 - line), ROW - 1 - line);
    if (!this.isKeyed) return;
    const origin = this.canvas.getBoundingClientRect(), isInView = top > -ROW && top < origin.height;
    // Beside the frame, it would hide those that the next key goes to.
    const farEdge = top < origin.height / 2 ? origin.bottom : origin.top;
    this.onPoint(isInView ? box.frame : null, origin.left + box.left, farEdge);
  }
}
