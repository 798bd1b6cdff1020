// A page's state, kept in the fragment of its URL, so that reload, Back and a shared link work.

/** @typedef {Record<string, string>} PageState A key that is absent or empty has its default. */

/** @returns {PageState} */
export function stateInUrl() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/**
 * @param {PageState} state
 * @param {boolean} isStep Whether Back should undo it. Typing and panning are no steps.
 */
export function putStateInUrl(state, isStep) {
  const fragment = `${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
  if (fragment === location.hash.slice(1)) return;
  history[isStep ? "pushState" : "replaceState"](null, "", `#${fragment}`);
}

/**
 * Calls `show` now, and whenever the user goes Back or Forward or edits the URL.
 * @param {(state: PageState) => void} show
 */
export function followUrl(show) {
  addEventListener("popstate", () => show(stateInUrl()));
  show(stateInUrl());
}
