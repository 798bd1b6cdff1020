// What the keyboard does.
import { element, firstFrom } from "./data.js";

/** @import { Viewer } from "./main.js" */

const FIRST_PRESS_MILLIS = 60, RANGE_STEPS = 50;

/**
 * @param {Viewer} viewer
 * @param {string} key One of W, A, S and D.
 * @param {number} millis For how long it has been held.
 */
export function moveView({ view, pointerX }, key, millis) {
  if (key === "a" || key === "d") view.pan((key === "a" ? -1.2 : 1.2) * millis);
  else view.zoom(Math.exp((key === "w" ? -millis : millis) / 300), pointerX ?? (view.left + view.width) / 2);
}

/**
 * @param {Viewer} viewer
 * @param {number} direction
 */
function moveCursor(viewer, direction) {
  const { view } = viewer, lines = view.lines(), at = view.cursor ? lines.indexOf(view.cursor) : -1;
  const line = lines[Math.max(0, Math.min(at + direction, lines.length - 1))];
  if (line) viewer.goToLine(line);
}

/**
 * In a row, to the next slice, or to one on the screen. On a group, folds or unfolds it.
 * @param {Viewer} viewer
 * @param {number} direction
 */
function moveAlong(viewer, direction) {
  const { view } = viewer, row = view.cursor;
  if (!row) return;
  if ("rows" in row) return viewer.fold(row, direction < 0);
  const { start, end } = row.lane;
  const onScreen = direction > 0 ? firstFrom(end, view.start) : firstFrom(start, view.start + view.span) - 1;
  const index = view.selection?.row === row ? view.selection.index + direction : onScreen;
  if (!(index in start)) return;
  viewer.select({ row, index });
  const isOffScreen = end[index] < view.start || start[index] > view.start + view.span;
  if (isOffScreen) view.show(start[index] - view.span / 2, view.span);
}

/**
 * @param {Viewer} viewer
 * @param {number} direction
 */
function moveRangeEnd(viewer, direction) {
  const { view } = viewer, selected = view.selection?.row.lane.start[view.selection.index];
  const [from, to] = view.range ?? Array(2).fill(view.withinTrace(selected ?? view.start));
  viewer.selectRange([from, view.withinTrace(to + Math.max(1, view.span / RANGE_STEPS) * direction)]);
}

/** @param {Viewer} viewer */
function markRange(viewer) {
  const { view } = viewer, { row, index = 0 } = view.selection ?? {};
  if (row) viewer.selectRange([row.lane.start[index], row.lane.end[index]]);
  else viewer.selectRange([view.withinTrace(view.start), view.withinTrace(view.start + view.span)]);
}

/** @param {Viewer} viewer */
function clearSearch(viewer) {
  viewer.searchBox.value = "";
  viewer.search();
  viewer.scroller.focus();
}

/**
 * The keys that act on the rows. Elsewhere, they belong to the control that has the focus.
 * @param {Viewer} viewer
 * @param {KeyboardEvent} event
 * @returns {(() => void) | undefined}
 */
function rowAction(viewer, { key, shiftKey }) {
  const { cursor } = viewer.view, sideways = shiftKey ? moveRangeEnd : moveAlong;
  if ((key === "Enter" || key === " ") && cursor && "rows" in cursor) return () => viewer.fold(cursor, !cursor.closed);
  return {
    ArrowUp: () => moveCursor(viewer, -1),
    ArrowDown: () => moveCursor(viewer, 1),
    ArrowLeft: () => sideways(viewer, -1),
    ArrowRight: () => sideways(viewer, 1),
  }[key];
}

/**
 * @param {Viewer} viewer
 * @param {string} key
 * @returns {(() => void) | undefined}
 */
function pageAction(viewer, key) {
  if (["w", "a", "s", "d"].includes(key))
    return () => {
      if (!viewer.heldKeys.has(key)) moveView(viewer, key, FIRST_PRESS_MILLIS);
      viewer.heldKeys.add(key);
      viewer.lastFrame = performance.now();
    };
  const clear = () => {
    clearSearch(viewer);
    viewer.select(null);
  };
  return {
    0: () => viewer.step(() => viewer.view.fit()),
    "/": () => viewer.searchBox.select(),
    f: () => viewer.step(() => viewer.zoomToSelection()),
    m: () => viewer.step(() => markRange(viewer)),
    escape: () => viewer.step(clear),
  }[key];
}

/** @param {Viewer} viewer */
export function listenToKeys(viewer) {
  const { searchBox, scroller } = viewer;
  addEventListener("keydown", (event) => {
    const isTyping = event.target === searchBox || event.target instanceof HTMLSelectElement;
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const isOnRows = event.target === scroller || event.target === document.body;
    const action = (isOnRows && rowAction(viewer, event))
      || (!event.repeat && pageAction(viewer, event.key.toLowerCase()));
    if (!action) return;
    event.preventDefault();
    action();
    viewer.repaint();
  });
  addEventListener("keyup", (event) => viewer.heldKeys.delete(event.key.toLowerCase()));
  addEventListener("blur", () => viewer.heldKeys.clear());
  element("fit").onclick = () => viewer.step(() => viewer.view.fit());
  searchBox.oninput = () => {
    viewer.search();
    if (viewer.view.found?.lines.size) viewer.goToMatch(1);
  };
  searchBox.onkeydown = (event) => {
    if (event.key === "Escape") viewer.step(() => clearSearch(viewer));
    if (event.key === "Enter") viewer.goToMatch(event.shiftKey ? -1 : 1);
  };
}
