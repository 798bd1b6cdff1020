// What the pointer and the wheel do on the canvas.
import { element } from "./data.js";
import { sliceTitle } from "./panel.js";
import { formatDuration } from "./units.js";
import { RULER_HEIGHT } from "./view.js";

/** @import { Viewer } from "./main.js" */

/**
 * @param {Viewer} viewer
 * @param {PointerEvent} event
 */
function hover(viewer, { offsetX: x, offsetY: y }) {
  const { view } = viewer, tip = element("tip"), slice = view.sliceAt(x, y);
  viewer.pointerX = Math.max(x, view.left);
  viewer.canvas.style.cursor = y < RULER_HEIGHT ? "col-resize" : slice ? "pointer" : "grab";
  tip.hidden = !slice;
  if (!slice) return;
  const length = slice.row.lane.end[slice.index] - slice.row.lane.start[slice.index];
  tip.textContent = sliceTitle(view, slice) + (length ? ` · ${formatDuration(length)}` : "");
  tip.style.left = `${Math.min(x + 12, view.width - tip.offsetWidth)}px`;
  tip.style.top = `${Math.min(y + 16, view.height - tip.offsetHeight)}px`;
}

/**
 * @param {Viewer} viewer
 * @param {PointerEvent} down
 */
function drag(viewer, down) {
  const { view, canvas, scroller } = viewer, { offsetX: x, offsetY: y } = down;
  const marks = down.shiftKey || y < RULER_HEIGHT, start = view.start, scroll = scroller.scrollTop;
  const inTrace = (/** @type {number} */ at) => view.withinTrace(view.time(at));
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
    viewer.repaint();
  };
  canvas.onpointerup = canvas.onpointercancel = () => {
    canvas.onpointermove = (event) => hover(viewer, event);
    canvas.onpointerup = canvas.onpointercancel = null;
    if (!moved) viewer.step(() => viewer.select(view.sliceAt(x, y)));
    else if (marks) viewer.step(() => viewer.selectRange(view.range ?? [0, 0]));
  };
}

/** @param {Viewer} viewer */
export function listenToPointer(viewer) {
  const { view, canvas } = viewer;
  canvas.onpointermove = (event) => hover(viewer, event);
  canvas.onpointerdown = (event) => event.button === 0 && drag(viewer, event);
  canvas.onpointerleave = () => (element("tip").hidden = true);
  canvas.ondblclick = () => viewer.step(() => viewer.zoomToSelection());
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (event.shiftKey) viewer.scroller.scrollTop += (event.deltaY || event.deltaX) * unit;
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) view.pan(event.deltaX * unit);
    else view.zoom(Math.exp((event.deltaY * unit) / 400), Math.max(event.offsetX, view.left));
    element("tip").hidden = true;
    viewer.repaint();
  }, { passive: false });
}
