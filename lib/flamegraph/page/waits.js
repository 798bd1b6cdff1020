// Whose Self a wait is. Every wait ends in the scheduler, so its innermost frame would say nothing.
/** @import { Model } from "./model.js" */

/** The kind of "[sleeping]" and "[waiting for a CPU]". */
export const WAITING = "waiting";
/** As in lib/profile/waits.cpp, so that the page agrees with a report. */
const SCHEDULER = /schedule|cond_resched|sched_switch|finish_task_switch/;

/**
 * The node of the function that waited: the innermost outside the kernel or, in a kernel thread, outside the scheduler.
 * @param {Model} model
 * @param {number} leaf
 */
export function waiterOf({ parent, label, labels }, leaf) {
  let outsideScheduler = 0;
  // An inlined call is the kernel's or not as its enclosing function is, and that comes later.
  let inlined = 0;
  for (let node = leaf; node > 0; node = parent[node]) {
    const { kind, name } = labels[label[node]];
    if (kind === "thread") break;
    if (kind === WAITING) continue;
    if (kind === "inlined") {
      inlined ||= node;
      continue;
    }
    if (kind !== "kernel") return inlined || node;
    if (!outsideScheduler && !SCHEDULER.test(name)) outsideScheduler = inlined || node;
    inlined = 0;
  }
  return outsideScheduler || leaf;
}
