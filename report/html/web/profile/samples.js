// Some of the samples: of a span or an instance, in the selection, round a function.
import { readAll } from "evtap/data.js";
import { growTree } from "evtap/profile/call_tree.js";
import { flame } from "evtap/profile/links.js";
import { Slots } from "evtap/profile/slots.js";
import { setting } from "evtap/state.js";

/** @import { StackFrame } from "evtap/profile/call_tree.js" */
/** @import { Flame } from "evtap/profile/links.js" */

/** @typedef {{frames: number[], samples: number, ns: number}} Stack the outermost frame first */
/** @typedef {StackFrame & {index: number, self: number, total: number, samples: number}} FunctionRow */

const HASKELL_MODULE = /^local code in (\S+)|^((?:[A-Z][\w']*\.)+)/;

/** @type {StackFrame[]} */
export const frames = flame.functions.map(([name, kind, object, file, line]) => {
  const [, local, prefix] = (!kind && HASKELL_MODULE.exec(name)) || [];
  return { name, kind, module: local ?? prefix?.slice(0, -1) ?? object, place: file && line ? `${file}:${line}` : file };
});
const ALL = frames.push({ name: "all", kind: "note", module: "", place: "" }) - 1;

export const slots = new Slots(flame, 2);

/**
 * @param {string} packed by stacks_pack()
 * @param {number} unitNs
 */
function unpackStacks(packed, unitNs) {
  /** @type {Stack[]} */
  const stacks = [];
  readAll(packed, (next) => {
    const shared = next();
    const path = stacks.at(-1)?.frames.slice(0, shared) ?? [];
    for (let more = next(); more > 0; more--) path.push(next());
    stacks.push({ frames: path, samples: next(), ns: next() * unitNs });
  });
  return stacks;
}

export const runStacks = unpackStacks(flame.stacks, flame.unitNs);

/** The mean CPU time that a sample stands for. */
export const sampleNs = runStacks.reduce((sum, { ns }) => sum + ns, 0) / runStacks.reduce((sum, { samples }) => sum + samples, 0);

/**
 * The frame that a setting names, or null.
 * @param {"in" | "function"} name
 */
export function chosenFrame(name) {
  const index = Number(setting(name, "-1"));
  return frames[index] && index !== ALL && (frames[index].kind === "span") === (name === "in") ? index : null;
}

/**
 * A stack's frames below the span; null if it is not in that span.
 * @param {number[]} path
 * @param {number | null} span
 */
export function below(path, span) {
  if (span === null) return path;
  return path.includes(span) ? path.slice(path.indexOf(span) + 1) : null;
}

/**
 * In a recursion, callers and callees are both those of the outermost call.
 * @param {number[]} path
 * @param {number | null} chosen a function
 * @param {boolean} upwards
 */
function orient(path, chosen, upwards) {
  if (chosen === null) return upwards ? [...path].reverse() : path;
  if (!upwards) return below(path, chosen);
  return path.includes(chosen) ? path.slice(0, path.indexOf(chosen)).reverse() : null;
}

/** @param {number[]} path */
function isOfRuntime(path) {
  const { kind, name } = frames[path.at(-1) ?? ALL];
  return kind === "gc" || (kind === "note" && name === "(GHC runtime)");
}

export const hasRuntime = runStacks.some((stack) => isOfRuntime(stack.frames));

/** Its tree has the stacks of the whole run, so a node keeps its number when the selection moves. */
export class Profile {
  /**
   * @param {object} of
   * @param {number | null} of.span
   * @param {Flame["instances"][number] | null} [of.instance]
   * @param {number | null} [of.chosen] the function at its root
   * @param {boolean} [of.upwards] callers are below
   * @param {boolean} [of.hidesRuntime]
   */
  constructor({ span, instance = null, chosen = null, upwards = false, hidesRuntime = false }) {
    this.span = span;
    this.instance = instance;
    this.chosen = chosen;
    this.upwards = upwards;
    this.stacks = this.instance ? unpackStacks(this.instance.stacks, 1) : runStacks;
    this.paths = this.stacks.map(({ frames: path }) =>
      (hidesRuntime && isOfRuntime(path) ? null : below(path, this.span) ?? (this.instance ? path : null)));
    const { tree, ends } = growTree(frames, this.chosen ?? this.span ?? ALL,
      this.paths.map((path) => path && orient(path, this.chosen, this.upwards)));
    this.tree = tree;
    this.ends = ends;
  }

  /** Adds up the samples in the selection, or those of the instance. */
  measure() {
    const [counts, units] = this.instance ? [] : slots.sums(this.stacks.length);
    const [weights, samples] = [0, 1].map(() => new Float64Array(this.tree.count));
    /** @type {FunctionRow[]} */
    const rows = frames.map((frame, index) => ({ ...frame, index, self: 0, total: 0, samples: 0 }));
    const whole = { ns: 0, samples: 0 };
    this.paths.forEach((path, i) => {
      const [count, ns] = counts ? [counts[i], units[i] * flame.unitNs] : [this.stacks[i].samples, this.stacks[i].ns];
      if (!path || !count) return;
      const leaf = rows[path.at(-1) ?? ALL];
      whole.ns += ns;
      whole.samples += count;
      leaf.self += ns;
      leaf.samples += count;
      for (const index of new Set(path)) if (!frames[index].kind || index === leaf.index) rows[index].total += ns;
      if (this.ends[i] < 0) return;
      weights[this.ends[i]] += ns;
      samples[this.ends[i]] += count;
    });
    const functions = rows.filter((row) => row.total && row.kind !== "span").sort((a, b) => b.self - a.self || b.total - a.total);
    return { weights, samples, whole, functions };
  }
}
