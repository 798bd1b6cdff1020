// The page's data, unpacked (packed_samples.h has the layout), and the sums over a choice of its samples.
// Nodes are numbered depth first, so the subtree of node n is n up to end[n].
import { SAMPLES, SIDE, SQUARES, Sheet } from "./figures.js";
import { WAITING, waiterOf } from "./waits.js";

const FNV_BASIS = 2166136261, FNV_PRIME = 16777619, KEY_RADIX = 36;

/**
 * @typedef {{source: number, pid: number, tid: number, comm: string}} Thread
 * @typedef {{name: string, module: string, kind: string, colour: string}} Label
 * @typedef {{event: SampledEvent, admits: (thread: Thread) => boolean, range: [number, number] | null}} Choice
 *
 * @typedef {object} SampledEvent
 * @property {number} id
 * @property {string} name
 * @property {boolean} nanos
 * @property {boolean} hasWaits true of wall and off-CPU time
 * @property {boolean} onlyWaits true of off-CPU time
 * @property {number} deviations
 * @property {number} totalDeviations
 *
 * @typedef {object} PageData
 * @property {boolean} differential
 * @property {number} firstEvent
 * @property {number} nodes
 * @property {number} entries
 * @property {number} cells
 * @property {number} slices
 * @property {number} sliceNanos 0 where samples have no times
 * @property {[event: number, thread: number, usualPeriod: number][]} series
 * @property {SampledEvent[]} events
 * @property {{name: string, host: string, duration: number}[]} sources
 * @property {Thread[]} threads
 * @property {{name: string, colour: string}[]} kinds
 * @property {[name: string, module: string, kind: number, colour: string][]} labels
 * @property {{message: string, hint: string, warning: boolean}[]} notices
 */

/** @param {string} base64 */
function varintReader(base64) {
  const bytes = atob(base64);
  let at = 0;
  return () => {
    let byte = bytes.charCodeAt(at++), value = byte & 127;
    // Shifts would cut values to 32 bits.
    for (let scale = 128; byte > 127; scale *= 128) value += ((byte = bytes.charCodeAt(at++)) & 127) * scale;
    return value;
  };
}

export class Model {
  /** @param {PageData} data @param {string} packed */
  constructor(data, packed) {
    this.data = data;
    this.sides = data.differential ? 2 : 1;
    /** @type {Label[]} */
    this.labels = data.labels.map(([name, module, kind, colour]) => ({
      name, module, colour, kind: data.kinds[kind].name,
    }));
    this.parent = new Int32Array(data.nodes);
    this.label = new Int32Array(data.nodes);
    this.end = new Int32Array(data.nodes);
    this.entryNode = new Int32Array(data.entries);
    this.entrySeries = new Int32Array(data.entries);
    this.firstCell = new Int32Array(data.entries + 1);
    this.cellSlice = new Uint16Array(data.cells);
    this.cellSamples = new Uint32Array(data.cells);
    this.cellWeight = new Float64Array(data.cells);
    this.seriesWeight = new Float64Array(data.series.length);
    const next = varintReader(packed);
    this.readNodes(next);
    this.readEntries(next);
    /** The tree with every frame, as it was packed. */
    this.packed = { parent: this.parent, label: this.label, end: this.end, entryNode: this.entryNode };
    /** @type {string | null} */
    this.hiddenKind = null;
    /** By label, once asked for. @type {string[]} */
    this.keys = new Array(this.labels.length);
  }

  /** Leaves the frames of one kind out of the tree, or none. Sums must be made anew. @param {string | null} kind */
  hide(kind) {
    if (kind === this.hiddenKind) return;
    this.hiddenKind = kind;
    if (kind === null) return void Object.assign(this, this.packed);
    const { parent, label, entryNode } = this.packed, { labels } = this;
    /** @typedef {{label: number, children: Map<number, Merged>, node: number}} Merged */
    /** @type {Merged[]} */
    const merged = [{ label: 0, children: new Map(), node: 0 }];
    let count = 1;
    for (let node = 1; node < parent.length; node++) {
      const caller = merged[parent[node]];
      let own = labels[label[node]].kind === kind ? caller : caller.children.get(label[node]);
      if (!own) {
        own = { label: label[node], children: new Map(), node: 0 };
        caller.children.set(own.label, own);
        count++;
      }
      merged.push(own);
    }

    this.parent = new Int32Array(count);
    this.label = new Int32Array(count);
    const lastNameFirst = (/** @type {Merged} */ a, /** @type {Merged} */ b) =>
      (labels[a.label].name < labels[b.label].name ? 1 : -1);
    const waiting = [{ frame: merged[0], above: 0 }];
    for (let node = 0, next = waiting.pop(); next; node++, next = waiting.pop()) {
      next.frame.node = node;
      this.parent[node] = next.above;
      this.label[node] = next.frame.label;
      for (const frame of [...next.frame.children.values()].sort(lastNameFirst)) waiting.push({ frame, above: node });
    }
    this.findEnds();
    this.entryNode = entryNode.map((node) => merged[node].node);
  }

  /** @param {() => number} next */
  readNodes(next) {
    const { parent, label } = this;
    for (let node = 1; node < parent.length; node++) {
      let above = node - 1;
      const head = next();
      for (let climb = (head & 3) === 3 ? 3 + next() : head & 3; climb > 0; climb--) above = parent[above];
      parent[node] = above;
      label[node] = head >> 2;
    }
    this.findEnds();
  }

  findEnds() {
    const { parent } = this, end = new Int32Array(parent.length);
    this.end = end;
    for (let node = parent.length - 1; node >= 0; node--) {
      end[node] ||= node + 1;
      end[parent[node]] ||= end[node];
    }
  }

  /** @param {() => number} next */
  readEntries(next) {
    for (let entry = 0, node = 0, cell = 0; entry < this.data.entries; entry++) {
      this.entryNode[entry] = node += next();
      const series = (this.entrySeries[entry] = next());
      const usualPeriod = this.data.series[series][2];
      const last = (this.firstCell[entry + 1] = cell + next());
      for (let slice = 0; cell < last; cell++) {
        const head = next();
        this.cellSlice[cell] = slice += head >> 2;
        const samples = (this.cellSamples[cell] = head & 2 ? next() : 1);
        const zigzag = head & 1 ? next() : 0;
        this.cellWeight[cell] = samples * usualPeriod + (zigzag % 2 ? -(zigzag + 1) : zigzag) / 2;
        this.seriesWeight[series] += this.cellWeight[cell];
      }
    }
  }

  /** What stands for a label in a URL: a hash, since a path of names can be megabytes long. @param {number} label */
  keyOf(label) {
    if (this.keys[label]) return this.keys[label];
    const { name, module, kind } = this.labels[label], text = `${name}\0${module}\0${kind}`;
    let hash = FNV_BASIS;
    for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), FNV_PRIME);
    this.keys[label] = (hash >>> 0).toString(KEY_RADIX);
    return this.keys[label];
  }

  /** Whether a label is a function, rather than a thread or the root. @param {number} label */
  isFunction(label) {
    return this.labels[label].kind !== "thread";
  }
}

/** The chosen samples, summed by node and by slice of time. */
export class Sums {
  /** @param {Model} model @param {Choice} choice */
  constructor(model, choice) {
    const { data, firstCell, cellSlice, cellSamples, cellWeight } = model;
    this.model = model;
    this.event = choice.event;
    this.self = new Sheet(model.parent.length, model.sides);
    this.total = new Sheet(model.parent.length, model.sides);
    /** Of the chosen event and threads, whatever the range. */
    this.overTime = new Float64Array(data.slices);
    const columns = data.series.map(([event, thread]) => {
      if (event !== choice.event.id || !choice.admits(data.threads[thread])) return -1;
      return data.differential ? data.threads[thread].source * SIDE : 0;
    });
    const [from, to] = choice.range ?? [0, data.slices];
    for (let entry = 0; entry < data.entries; entry++) {
      const column = columns[model.entrySeries[entry]];
      if (column < 0) continue;
      let weight = 0, samples = 0;
      for (let cell = firstCell[entry]; cell < firstCell[entry + 1]; cell++) {
        this.overTime[cellSlice[cell]] += cellWeight[cell];
        if (cellSlice[cell] < from || cellSlice[cell] >= to) continue;
        weight += cellWeight[cell];
        samples += cellSamples[cell];
      }
      const at = model.entryNode[entry] * this.self.width + column;
      this.self.values[at] += weight;
      this.self.values[at + SAMPLES] += samples;
      if (samples) this.self.values[at + SQUARES] += (weight * weight) / samples;
    }
    this.total.values.set(this.self.values);
    for (let node = model.parent.length - 1; node > 0; node--) this.total.add(model.parent[node], this.total, node);
    this.whole = this.total.row(0);
    if (model.labels.some(({ kind }) => kind === WAITING) || this.event.onlyWaits) this.creditWaiters();
  }

  /** Moves the Self of each wait to the function that waited. Callers come first, so nothing moves twice. */
  creditWaiters() {
    const { model, self } = this;
    for (let node = 1; node < model.label.length; node++) {
      if (self.isEmpty(node)) continue;
      const waits = this.event.onlyWaits || model.labels[model.label[node]].kind === WAITING;
      const waiter = waits ? waiterOf(model, node) : node;
      if (waiter === node) continue;
      self.add(waiter, self, node);
      self.row(node).fill(0);
    }
  }

  /** By label. A sample counts once in a function's total, however often the function recurs in its stack. */
  byFunction() {
    const { label, end, labels, sides } = this.model;
    const self = new Sheet(labels.length, sides), total = new Sheet(labels.length, sides);
    const countedUntil = new Int32Array(labels.length);
    for (let node = 1; node < label.length; node++) {
      self.add(label[node], this.self, node);
      if (node < countedUntil[label[node]]) continue;
      countedUntil[label[node]] = end[node];
      total.add(label[node], this.total, node);
    }
    return { self, total };
  }

  /** By label: the samples in which it directly calls, or is called by, `chosen`. @param {number} chosen */
  relatives(chosen) {
    const { label, parent, end, labels, sides } = this.model;
    const callers = new Sheet(labels.length, sides), callees = new Sheet(labels.length, sides);
    const callerUntil = new Int32Array(labels.length), calleeUntil = new Int32Array(labels.length);
    for (let node = 1; node < label.length; node++) {
      const caller = label[parent[node]], callee = label[node];
      if (callee === chosen && node >= callerUntil[caller]) {
        callerUntil[caller] = end[node];
        callers.add(caller, this.total, node);
      }
      if (caller === chosen && node >= calleeUntil[callee]) {
        calleeUntil[callee] = end[node];
        callees.add(callee, this.total, node);
      }
    }
    return { callers, callees };
  }

  /** The samples that have a matching label anywhere in their stack. @param {boolean[]} matches */
  matching(matches) {
    const { label, end, sides } = this.model;
    const sum = new Sheet(1, sides);
    for (let node = 1; node < label.length; node = matches[label[node]] ? end[node] : node + 1) {
      if (matches[label[node]]) sum.add(0, this.total, node);
    }
    return sum.row(0);
  }
}
