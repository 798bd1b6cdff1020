// Finds processes and threads by name or id, slices by their name or details, and counters by their name.

/** @import { Group, Row, Selection, View } from "./view.js" */

export class Found {
  /**
   * @param {View} view
   * @param {string} query Case does not matter.
   */
  constructor(view, query) {
    const { trace } = view, wanted = query.toLowerCase(), id = /^\d+$/.test(query) ? Number(query) : -1;
    const contains = (/** @type {string} */ text = "") => text.toLowerCase().includes(wanted);
    const names = trace.names.map(contains), details = trace.details().map(contains);
    const isProcess = (/** @type {Group} */ { pid, tracks }) => pid > 0 && (pid === id || contains(tracks[0].process));
    /** @param {Row} row */
    const isRow = ({ track, leads }) => (track.kind === "counter" ? contains(track.name)
      : leads && track.owner === "thread" && (track.id === id || contains(track.task)));
    /** @type {Set<Row | Group>} From the top. */
    this.lines = new Set(view.groups.flatMap((group) =>
      /** @type {(Row | Group)[]} */ ([...[group].filter(isProcess), ...group.rows.filter(isRow)])));
    /** @type {Map<Row, number[]>} The indexes of the slices that match. */
    this.slices = new Map();
    this.count = this.lines.size;
    for (const row of view.allRows) {
      const { kind } = row.track, { name, link, detail } = row.lane, indexes = [];
      const hasDetails = kind !== "cpu" && kind !== "samples";
      for (let i = 0; kind !== "counter" && i < name.length; i++)
        if (names[name[i]] || (hasDetails ? details[detail[i]] : kind === "cpu" && link[i] === id)) indexes.push(i);
      this.slices.set(row, indexes);
      this.count += indexes.length;
    }
    this.position = -1;
    /** @type {(Row | Group | Selection)[] | undefined} */
    this.inOrder = undefined;
  }

  /**
   * Whether a row is shown in full, as its thread or its process was asked for.
   * @param {Row} row
   * @param {View} view
   */
  lights(row, view) {
    const thread = row.track.owner === "thread" ? view.threadRows.get(row.track.id) : undefined;
    return [row, row.group, thread].some((line) => line && this.lines.has(line));
  }

  /**
   * The next match or the one before: processes and threads, and then slices by time. It wraps around.
   * @param {1 | -1} direction
   */
  step(direction) {
    if (this.count === 0) return null;
    this.position = (Math.max(this.position, direction < 0 ? 0 : -1) + direction + this.count) % this.count;
    // Sorting may take a while, so it waits until a slice is wanted.
    if (this.position < this.lines.size) return [...this.lines][this.position];
    this.inOrder ??= [...this.slices].flatMap(([row, indexes]) => indexes.map((index) => ({ row, index })))
      .sort((a, b) => a.row.lane.start[a.index] - b.row.lane.start[b.index]);
    return this.inOrder[this.position - this.lines.size];
  }
}
