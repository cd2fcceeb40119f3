// Stacks as a tree. Node 0 is the root, and a node follows its parent.

/**
 * @typedef {object} StackFrame
 * @property {string} name
 * @property {"" | "span" | "gc" | "note"} kind empty for a function or a cost centre
 * @property {string} module
 * @property {string} place
 */

export class CallTree {
  /**
   * @param {StackFrame[]} frames
   * @param {number[]} parents
   * @param {number[]} frameOf
   */
  constructor(frames, parents, frameOf) {
    this.frames = frames;
    this.parents = parents;
    this.frameOf = frameOf;
    this.count = parents.length;
    /** @type {number[][]} in the order of their names, so that a selection does not shuffle them */
    this.children = parents.map(() => []);
    parents.forEach((parent, node) => node && this.children[parent].push(node));
    for (const siblings of this.children) siblings.sort((a, b) => (this.frame(a).name < this.frame(b).name ? -1 : 1));
  }

  /** @param {number} node */
  frame(node) {
    return this.frames[this.frameOf[node]];
  }

  /**
   * Their names, the nearest first.
   * @param {number} node
   */
  callers(node) {
    const names = [];
    while ((node = this.parents[node])) names.push(this.frame(node).name);
    return names.join(" ← ");
  }

  /**
   * Each node's weight with all that is below it.
   * @param {Float64Array} own
   */
  inherited(own) {
    const all = own.slice();
    for (let node = this.count - 1; node > 0; node--) all[this.parents[node]] += all[node];
    return all;
  }

  /**
   * Which nodes pass the test, or are below one that does.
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

/**
 * Joins paths into a tree, and gives the node at which each ends, or -1.
 * @param {StackFrame[]} frames
 * @param {number} root the frame of node 0
 * @param {(number[] | null)[]} paths of frames, from below the root
 */
export function growTree(frames, root, paths) {
  const [parents, frameOf] = [[0], [root]];
  /** @type {Map<number, number>} */
  const known = new Map();
  const child = (/** @type {number} */ parent, /** @type {number} */ frame) => {
    const key = parent * frames.length + frame;
    if (!known.has(key)) {
      known.set(key, parents.push(parent) - 1);
      frameOf.push(frame);
    }
    return known.get(key) ?? 0;
  };
  const ends = paths.map((path) => (path ? path.reduce(child, 0) : -1));
  return { tree: new CallTree(frames, parents, frameOf), ends };
}
