// What a search matches, and where in the tree the matches lie.
/** @import { Sums } from "./model.js" */

export const MATCH_COLOUR = "#f26fd0";

/** A search for that name and no other. @param {string} name */
export function exactQuery(name) {
  return `/^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$/`;
}

/**
 * Text matches anywhere and in either case.
 * @param {string} query
 * @returns {((name: string) => boolean) | null} null for a bad regular expression
 */
function matcherFor(query) {
  const pattern = /^\/(.+)\/(i?)$/.exec(query), text = query.toLowerCase();
  if (!pattern) return (name) => name.toLowerCase().includes(text);
  try {
    const expression = new RegExp(pattern[1], pattern[2]);
    return (name) => expression.test(name);
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
}

export class Matches {
  /** Null for an empty query or a bad one. @param {Sums} sums @param {string} query @param {number} side */
  static of(sums, query, side) {
    const matcher = query ? matcherFor(query) : null;
    return matcher && new Matches(sums, query, side, matcher);
  }

  /** @param {Sums} sums @param {string} query @param {number} side @param {(name: string) => boolean} matcher */
  constructor(sums, query, side, matcher) {
    const { model } = sums, { parent, label } = model;
    this.query = query;
    /** A thread is often named after a function, and would match with all of its samples. */
    this.byLabel = model.labels.map(({ name }, id) => model.isFunction(id) && matcher(name));
    this.figures = sums.matching(this.byLabel);
    /** By node: whether it matches, or one of its callers does. */
    this.inCallers = new Uint8Array(label.length);
    /** By node: whether it matches, or anything that it calls, in the samples that give the widths. */
    this.inCallees = new Uint8Array(label.length);
    for (let node = 1; node < label.length; node++) {
      if (this.byLabel[label[node]] || this.inCallers[parent[node]]) this.inCallers[node] = 1;
    }
    for (let node = label.length - 1; node > 0; node--) {
      if (this.byLabel[label[node]] && sums.total.weight(node, side) > 0) this.inCallees[node] = 1;
      this.inCallees[parent[node]] |= this.inCallees[node];
    }
  }
}
