// A tree of cost-centre stacks, as call_tree.c wrote it. Node 0 is MAIN; a node follows its parent.
import { unpack } from "evtap/data.js";

/** @typedef {{centres: [string | number, string, string][], nodes: string, full: boolean}} PackedTree */

export class CallTree {
  /** @param {PackedTree} packed */
  constructor(packed) {
    const pairs = unpack(packed.nodes);
    const centres = [["MAIN", "", ""], ["(smaller stacks)", "", ""], ...packed.centres];
    this.centres = centres.map(([label, module, place]) => ({
      name: typeof label === "number" ? `(cost centre ${label})` : label === "CAF" ? `${module}.CAF` : label,
      module: String(module),
      place: String(place),
    }));
    this.parents = [0, ...pairs.filter((_, i) => i % 2 === 0)];
    this.centreOf = [0, ...pairs.filter((_, i) => i % 2)];
    this.count = this.parents.length;
    this.folded = packed.full || this.centreOf.includes(1);
    /** @type {number[][]} in the order of their names, so that a selection does not shuffle them */
    this.children = this.parents.map(() => []);
    this.parents.forEach((parent, node) => node && this.children[parent].push(node));
    for (const siblings of this.children) siblings.sort((a, b) => (this.centre(a).name < this.centre(b).name ? -1 : 1));
  }

  /** @param {number} node */
  centre(node) {
    return this.centres[this.centreOf[node]];
  }

  /**
   * Their names, the nearest first.
   * @param {number} node
   */
  callers(node) {
    const names = [];
    while ((node = this.parents[node])) names.push(this.centre(node).name);
    return names.join(" ← ");
  }

  /**
   * Each node's weight with all that it calls.
   * @param {Float64Array} own
   */
  inherited(own) {
    const all = own.slice();
    for (let node = this.count - 1; node > 0; node--) all[this.parents[node]] += all[node];
    return all;
  }

  /**
   * Which nodes pass the test, or are called by one that does.
   * @param {(node: number) => boolean} test
   */
  under(test) {
    const marks = new Uint8Array(this.count);
    this.parents.forEach((parent, node) => {
      marks[node] = marks[parent] || Number(test(node));
    });
    return marks;
  }
}
