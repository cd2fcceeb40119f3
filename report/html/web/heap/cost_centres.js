// The tree of the heap profile's cost-centre stacks, as call_tree.c wrote it.
import { unpack } from "evtap/data.js";
import { CallTree } from "evtap/profile/call_tree.js";

/** @import { StackFrame } from "evtap/profile/call_tree.js" */

/** @typedef {{centres: [string | number, string, string][], nodes: string, full: boolean}} PackedTree */

/** The frame that stands for stacks that were folded. */
export const SMALLER = 1;

/** @param {PackedTree} packed */
export function costCentreTree(packed) {
  const pairs = unpack(packed.nodes);
  /** @type {StackFrame[]} */
  const frames = [["MAIN", "", ""], ["(smaller stacks)", "", ""], ...packed.centres].map(([label, module, place], i) => ({
    name: typeof label === "number" ? `(cost centre ${label})` : label === "CAF" ? `${module}.CAF` : label,
    kind: i > SMALLER ? "" : "note",
    module: String(module),
    place: String(place),
  }));
  return new CallTree(frames, [0, ...pairs.filter((_, i) => i % 2 === 0)], [0, ...pairs.filter((_, i) => i % 2)]);
}
