// A call tree drawn from the top down, each stack as wide as its weight. It zooms and searches.
import { button, element, fill } from "evtap/dom.js";
import { explore } from "evtap/explore.js";
import { filterField, filterKey, matcher } from "evtap/filter.js";
import { harmless, many, marked, percent } from "evtap/format.js";
import { go, onChange, setting } from "evtap/state.js";
import { SERIES_COUNT, colour, seriesColour } from "evtap/theme.js";
import { fitText } from "evtap/time_chart.js";

/** @import { CallTree, StackFrame } from "evtap/profile/call_tree.js" */

/** @typedef {{node: number, x: number, width: number, depth: number}} Box */

const ROW = 19;
const NARROWEST = 1.5;
const NARROWEST_NAMED = 48;

/** Each kind's colour, its text's colour and its font. A function has its module's colour. */
const LOOKS = {
  "": ["", "ink", ""],
  span: ["ink", "paper", "600"],
  gc: ["gc", "paper", "italic"],
  note: ["grid", "faint", "italic"],
};

/**
 * The longest form of a name that fits. It may lose its qualifiers, if no other name then reads the same.
 * @param {CanvasRenderingContext2D} context
 * @param {StackFrame} frame
 * @param {string} share
 * @param {number} room
 * @param {string[]} others
 */
function label(context, { name, kind }, share, room, others) {
  const whole = harmless(name);
  const tails = kind ? [] : [...whole.matchAll(/(?<=[A-Z][\w']*\.|\w::|^local code in |\+(?=0x))./g)].map(({ index }) => whole.slice(index));
  const distinct = tails.filter((tail) => !others.some((other) => other.endsWith(tail))).map((tail) => `…${tail}`);
  return [`${whole}  ${share}`, whole, ...distinct].find((text) => context.measureText(text).width <= room) ?? distinct.at(-1) ?? whole;
}

export class FlameGraph {
  /**
   * @param {string} title what it shows, for a screen reader
   * @param {CallTree} tree
   * @param {(weight: number) => string} format
   * @param {string} name of its setting: the node that it is zoomed to
   */
  constructor(title, tree, format, name) {
    this.tree = tree;
    this.format = format;
    this.name = name;
    /** @type {Float64Array} */
    this.own = new Float64Array(tree.count);
    this.all = this.own;
    /** @type {Float64Array | undefined} with those below each node */
    this.samples = undefined;
    this.whole = 0;
    this.upwards = false;
    /** @type {Box[]} */
    this.boxes = [];
    this.drawnFor = "";
    const modules = [...new Set(tree.frames.flatMap(({ module, kind }) => (kind ? [] : [module])))];
    this.hues = new Map(modules.map((module, i) => [module, i]));
    this.note = element("span", { className: "faint" });
    this.back = button("Zoom out", "", () => go({ [name]: "" }));
    this.tools = element("div", { className: "tools wraps" }, filterField(`${name}-search`, "Search the graph"), this.back, this.note);
    this.canvas = element("canvas");
    explore(this.canvas, title, {
      describe: (x, y) => this.describe(this.nodeAt(x, y)),
      click: (x, y) => go({ [name]: String((this.nodeAt(x, y) ?? this.root()) || "") }),
    });
    this.element = element("div", {}, this.tools, element("div", { className: "flames" }, this.canvas));
    onChange(() => this.draw());
  }

  /**
   * @param {Float64Array} own each node's weight, without those below it
   * @param {{tree?: CallTree, samples?: Float64Array, whole?: number, upwards?: boolean}} [more] another
   *   tree of the same frames; each node's own samples; what shares are of; whether callers are below
   */
  show(own, { tree = this.tree, samples, whole, upwards = false } = {}) {
    this.tree = tree;
    this.own = own;
    this.all = tree.inherited(own);
    this.samples = samples && tree.inherited(samples);
    this.whole = whole ?? this.all[0];
    this.upwards = upwards;
    this.drawnFor = "";
    this.draw();
  }

  root() {
    const node = Number(setting(this.name));
    return this.all[node] ? node : 0;
  }

  /** Which frames the search finds; null if nothing is sought. Text in quotes must be a whole name. */
  found() {
    const sought = setting(`${this.name}-search`);
    const [, whole] = /^"(.*)"$/s.exec(sought) ?? [];
    const { matches } = matcher(`${this.name}-search`);
    const { frames, frameOf } = this.tree;
    return sought ? frames.map(({ name, module, kind }, i) => (i !== frameOf[0] || kind !== "note") && (whole ? name === whole
      : matches(name) || (!kind && !name.includes(module) && matches(`${module}.${name}`)))) : null;
  }

  /**
   * @param {number} left
   * @param {number} top
   */
  nodeAt(left, top) {
    return this.boxes.find(({ x, width, depth }) => depth === Math.floor(top / ROW) && left >= x && left < x + width)?.node;
  }

  /** Marks a figure that rests on samples. */
  sign() {
    return this.samples ? "≈" : "";
  }

  /** @param {number} weight */
  amount(weight) {
    return `${this.sign()}${this.format(weight)} (${percent(weight, this.whole)})`;
  }

  /** @param {number} node */
  total(node) {
    return this.amount(this.all[node]) + (this.samples ? `, from ${many(this.samples[node], "sample")}` : "");
  }

  /** @param {number | undefined} node */
  describe(node) {
    if (node === undefined) return null;
    const { name, kind, module, place } = this.tree.frame(node);
    return [harmless(name), harmless([kind === "span" && "a span", module, place].filter(Boolean).join(", ")),
      this.total(node) + (this.upwards || kind ? "" : " with what it calls"),
      !this.upwards && !kind && `${this.amount(this.own[node])} by itself`];
  }

  /** @param {number} width */
  layOut(width) {
    const root = this.root();
    const path = [root];
    while (path[0]) path.unshift(this.tree.parents[path[0]]);
    this.boxes = this.all[root] ? path.map((node, depth) => ({ node, x: 0, width, depth })) : [];
    for (let i = path.length - 1; i < this.boxes.length; i++) {
      let { x } = this.boxes[i];
      for (const node of this.tree.children[this.boxes[i].node]) {
        const share = (width * this.all[node]) / this.all[root];
        if (share >= NARROWEST) this.boxes.push({ node, x, width: share, depth: this.boxes[i].depth + 1 });
        x += share;
      }
    }
  }

  /** @param {boolean[] | null} found */
  summary(found) {
    const root = this.root();
    if (!this.all[0]) return "Nothing was sampled here.";
    if (!found && root) return `${harmless(this.tree.frame(root).name)}: ${this.total(root)}`;
    if (!found) return `${this.total(0)}. Click to zoom.`;
    const weight = this.tree.under((node) => found[this.tree.frameOf[node]]).reduce((sum, mark, node) => sum + mark * this.own[node], 0);
    const met = new Set(this.tree.frameOf.filter((frame, node) => found[frame] && this.all[node]));
    return `Found in ${this.amount(weight)}${met.size > 1 ? `: ${met.size} names together. Put one in "quotes" for it alone.` : ""}`;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {boolean[] | null} found
   * @param {string[]} names of all the boxes that have room for one
   */
  drawBox(context, { node, x, width, depth }, found, names) {
    const frame = this.tree.frame(node);
    const lit = found?.[this.tree.frameOf[node]];
    const [paint, ink, font] = LOOKS[frame.kind];
    context.globalAlpha = found ? (lit ? 1 : 0.15) : paint ? 1 : 0.45;
    context.fillStyle = lit ? colour("accent") : paint ? colour(paint) : seriesColour(this.hues.get(frame.module) ?? 0);
    context.beginPath();
    context.roundRect(Math.round(x), depth * ROW, Math.max(Math.round(x + width) - Math.round(x) - 1, 1), ROW - 1, frame.kind === "span" ? 6 : 0);
    context.fill();
    if (width < NARROWEST_NAMED) return;
    const name = harmless(frame.name);
    const alike = names.filter((other) => other !== name && (other.startsWith(name.slice(0, 4)) || other.endsWith(name.slice(-2))));
    context.globalAlpha = 1;
    context.font = `${font} 12px system-ui, sans-serif`;
    context.fillStyle = colour(lit ? "paper" : found ? "ink" : ink);
    fitText(context, label(context, frame, marked(percent(this.all[node], this.whole), this.sign()), width - 8, alike), x + 4, depth * ROW + ROW / 2, width - 8, alike);
  }

  draw() {
    const { canvas } = this;
    const context = canvas.offsetParent && canvas.getContext("2d");
    if (!context) return;
    const [width, sought] = [canvas.clientWidth, filterKey(`${this.name}-search`)];
    const key = JSON.stringify([width, this.root(), sought, colour("paper"), colour("gc"), Array.from({ length: SERIES_COUNT }, (_, i) => seriesColour(i))]);
    if (key === this.drawnFor) return;
    this.drawnFor = key;
    this.layOut(width);
    const found = this.found();
    const height = ROW * ((this.boxes.at(-1)?.depth ?? 0) + 1);
    fill(this.note, this.summary(found));
    this.back.hidden = !this.root();
    canvas.style.height = `${height}px`;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.textBaseline = "middle";
    const names = new Set(this.boxes.flatMap((box) => (box.width < NARROWEST_NAMED ? [] : [harmless(this.tree.frame(box.node).name)])));
    for (const box of this.boxes) this.drawBox(context, box, found, [...names]);
  }
}
