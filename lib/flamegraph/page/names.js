// Making long C++ and Rust names fit.

/**
 * Cuts a name to `room` characters. Template arguments go first and then the scopes, since the last part says most.
 * @param {string} name
 * @param {number} room
 */
export function shortened(name, room) {
  if (name.length <= room) return name;
  const cut = (/** @type {string} */ text) => (text.length <= room ? text : `${text.slice(0, room - 1)}…`);
  if (!name.includes("::") || name.startsWith("<") || /operator[<>-]/.test(name)) return cut(name);
  // Short arguments at the end are cheap, and may be all that tells two functions apart.
  const ending = /<[^<>:]{1,6}>$/.exec(name)?.[0] ?? "";
  let plain = name.slice(0, name.length - ending.length);
  for (let last = ""; plain !== last;) plain = (last = plain).replace(/<[^<>]*>/g, "\0");
  plain += ending;
  const outline = plain.replaceAll("\0", "<…>");
  if (outline.length <= room) return outline;
  const scopes = plain.replaceAll("\0", "").split("::");
  while (scopes.length > 1 && scopes.join("::").length > room) scopes.shift();
  return cut(scopes.join("::"));
}
