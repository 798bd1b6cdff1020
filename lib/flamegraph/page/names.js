// Making long names fit, such as those of C++ and Rust. The last part of a name says most, so it is the last to go.

const OPENERS = "<([{", CLOSERS = ">)]}";
/** Brackets that belong to an operator's name, or to an arrow, pair with nothing. */
const UNPAIRED = /\boperator ?(?:<=>|<<=?|>>=?|[<>]=?|->\*?|\(\)|\[\])|->/y;
/** Its package is a path. Other names with a slash, as in "run /app/main.js:7", say most at their start. */
const GO_NAME = /^[\w.-]+\/[^\s:]*\.[^\s:]*$/;
/** Short arguments are cheap, and may be all that tells two functions apart. */
const SHORT_BRACKETS = 8;

/**
 * A name's components, each with the separator after it.
 * @param {string} name
 * @param {string} separator
 * @returns {{outline: string, bare: string}[]} with long arguments as an ellipsis, and without them
 */
function componentsOf(name, separator) {
  let last = { outline: "", bare: "" };
  const components = [last];
  const add = (/** @type {string} */ outline, bare = outline) => {
    last.outline += outline;
    last.bare += bare;
  };
  let depth = 0, opened = 0;
  for (let at = 0; at < name.length;) {
    UNPAIRED.lastIndex = at;
    const token = name.startsWith(separator, at) ? separator : (UNPAIRED.exec(name)?.[0] ?? name[at]);
    at += token.length;
    if (OPENERS.includes(token)) {
      if (depth === 0) opened = at - 1;
      depth++;
    } else if (depth > 0 && CLOSERS.includes(token)) {
      depth--;
      if (depth > 0) continue;
      const group = name.slice(opened, at);
      if (group.length <= SHORT_BRACKETS) add(group);
      // Brackets that start a component are its name, as in "{lambda(int)#1}" and "<T as Trait>".
      else if (!last.bare) add(group.replace(/(?<=.)[<(].*(?=.)/, "…"));
      else add(`${group[0]}…${token}`, "");
    } else if (depth === 0) {
      add(token);
      if (token !== separator || at === name.length) continue;
      last = { outline: "", bare: "" };
      components.push(last);
    }
  }
  if (depth > 0) add(name.slice(opened));
  return components;
}

/**
 * Cuts a name to `room` characters: first its arguments, then its scopes from the left, and only then its end.
 * @param {string} name
 * @param {number} room
 */
export function shortened(name, room) {
  if (name.length <= room) return name;
  const components = componentsOf(name, GO_NAME.test(name) ? "/" : "::");
  const outline = components.map((component) => component.outline).join("");
  if (outline.length <= room) return outline;
  const kept = components.map((component) => component.bare);
  while (kept.length > 1 && kept.join("").length > room) kept.shift();
  const text = kept.join("");
  return text.length <= room ? text : `${text.slice(0, room - 1)}…`;
}
