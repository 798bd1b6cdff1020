// What the lists of functions share: moving between their rows by keyboard, and names that fit.
import { isShortcut } from "./dom.js";
import { shortened } from "./names.js";

const ROWS_IN_A_PAGE = 15, FEWEST_NAME_CHARACTERS = 8;

/**
 * Makes the rows one stop for Tab, within which the arrows move and Enter clicks.
 * @param {HTMLTableSectionElement} body
 */
export function walkable(body) {
  const rows = [...body.rows];
  let stop = rows.find((row) => row.classList.contains("chosen")) ?? rows[0];
  for (const row of rows) row.tabIndex = row === stop ? 0 : -1;
  body.addEventListener("focusin", (event) => {
    stop.tabIndex = -1;
    stop = /** @type {HTMLTableRowElement} */ (event.target);
    stop.tabIndex = 0;
  });
  body.addEventListener("keydown", (event) => {
    if (isShortcut(event)) return;
    /** @type {Record<string, number>} */
    const steps = {
      ArrowUp: -1, ArrowDown: 1, PageUp: -ROWS_IN_A_PAGE, PageDown: ROWS_IN_A_PAGE,
      Home: -rows.length, End: rows.length,
    };
    if (event.key === "Enter" || event.key === " ") stop.click();
    else if (!steps[event.key]) return;
    else rows[Math.min(rows.length - 1, Math.max(0, rows.indexOf(stop) + steps[event.key]))].focus();
    event.preventDefault();
  });
  return body;
}

/**
 * Runs `redraw`, and gives the focus to what takes the place of the element that had it: that with the same
 * data-focus, or else the first row.
 * @param {HTMLElement} pane
 * @param {() => void} redraw
 */
export function keepingFocus(pane, redraw) {
  const focused = /** @type {HTMLElement} */ (document.activeElement), hadFocus = pane.contains(focused);
  redraw();
  if (!hadFocus || focused.isConnected) return;
  const candidates = [.../** @type {NodeListOf<HTMLElement>} */ (pane.querySelectorAll("[data-focus]"))];
  const same = candidates.find(({ dataset }) => dataset.focus === focused.dataset.focus);
  (same ?? candidates.find(({ tagName }) => tagName === "TR") ?? candidates[0])?.focus();
}

/**
 * Fills in the names of a pane's rows, cut to their column. CSS would cut off their ends, which say most.
 * @param {HTMLElement} pane
 */
export function fitNames(pane) {
  const names = /** @type {NodeListOf<HTMLElement>} */ (pane.querySelectorAll(".fitted"));
  if (!names.length) return;
  const [first] = names, cell = /** @type {HTMLElement} */ (first.parentElement);
  first.textContent = "m";
  const character = first.getBoundingClientRect();
  const right = cell.getBoundingClientRect().right - parseFloat(getComputedStyle(cell).paddingRight);
  const room = Math.max(FEWEST_NAME_CHARACTERS, Math.floor((right - character.left) / character.width) || 0);
  for (const name of names) name.textContent = shortened(name.dataset.name ?? "", room);
}
