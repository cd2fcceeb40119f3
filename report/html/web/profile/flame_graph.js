// A call tree drawn from the top down, each stack as wide as its weight. It zooms and searches.
import { button, element, fill, tooltip } from "evtap/dom.js";
import { harmless, percent } from "evtap/format.js";
import { onChange, set, setting } from "evtap/state.js";
import { colour, seriesColour } from "evtap/theme.js";
import { fitText } from "evtap/time_chart.js";

/** @import { CallTree } from "evtap/profile/call_tree.js" */

const ROW = 19;
const NARROWEST = 1.5;

export class FlameGraph {
  /**
   * @param {string} label what it shows, for a screen reader
   * @param {CallTree} tree
   * @param {(weight: number) => string} format
   * @param {string} name of its setting: the node that it is zoomed to
   */
  constructor(label, tree, format, name) {
    this.tree = tree;
    this.format = format;
    this.name = name;
    /** @type {Float64Array} */
    this.own = new Float64Array(tree.count);
    this.all = this.own;
    /** @type {{node: number, x: number, width: number, depth: number}[]} */
    this.boxes = [];
    this.drawnFor = "";
    const modules = [...new Set(tree.centres.map(({ module }) => module))];
    this.hues = tree.centres.map(({ module }) => modules.indexOf(module));
    this.search = element("input", { type: "search", placeholder: "Search", value: setting(`${name}-search`) });
    this.search.oninput = () => set(`${name}-search`, this.search.value);
    this.note = element("span", { className: "faint" });
    this.back = button("Zoom out", "", () => set(name, ""));
    this.tools = element("div", { className: "tools" }, this.search, this.back, this.note);
    this.canvas = element("canvas", { role: "img", ariaLabel: label });
    this.canvas.onpointermove = (event) => tooltip(event, this.describe(this.nodeAt(event)));
    this.canvas.onpointerleave = (event) => tooltip(event, null);
    this.canvas.onclick = (event) => set(name, String((this.nodeAt(event) ?? this.root()) || ""));
    this.element = element("div", {}, this.tools, element("div", { className: "flames" }, this.canvas), tree.folded && element("p", { className: "faint" },
      "There are too many stacks to show each: the lightest are folded into their callers."));
    onChange(() => this.draw());
  }

  /** @param {Float64Array} own each node's weight, without what it calls */
  show(own) {
    this.own = own;
    this.all = this.tree.inherited(own);
    this.drawnFor = "";
    this.draw();
  }

  root() {
    const node = Number(setting(this.name));
    return this.all[node] ? node : 0;
  }

  /** Which cost centres the search finds; null if nothing is sought. */
  found() {
    const sought = setting(`${this.name}-search`).toLowerCase();
    return sought ? this.tree.centres.map(({ name, module }) => `${module}.${name}`.toLowerCase().includes(sought)) : null;
  }

  /** @param {MouseEvent} event */
  nodeAt({ offsetX, offsetY }) {
    return this.boxes.find(({ x, width, depth }) => depth === Math.floor(offsetY / ROW) && offsetX >= x && offsetX < x + width)?.node;
  }

  /** @param {number | undefined} node */
  describe(node) {
    if (node === undefined) return null;
    const { name, module, place } = this.tree.centre(node);
    const [all, own] = [this.all[node], this.own[node]].map((weight) => `${this.format(weight)} (${percent(weight, this.all[0])})`);
    return [harmless(name), harmless([module, place].filter(Boolean).join(", ")), `${all} with what it calls`, `${own} by itself`];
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
    if (!this.all[0]) return "Nothing was sampled in the selection.";
    if (!found) return `${this.format(this.all[0])} in all. Callers are above, and a colour is a module. Click to zoom.`;
    const weight = this.tree.under((node) => found[this.tree.centreOf[node]]).reduce((sum, mark, node) => sum + mark * this.own[node], 0);
    return `Found in ${this.format(weight)} of ${this.format(this.all[0])} (${percent(weight, this.all[0])})`;
  }

  draw() {
    const { canvas, tree } = this;
    const context = canvas.offsetParent && canvas.getContext("2d");
    if (!context) return;
    const width = canvas.clientWidth;
    const key = JSON.stringify([width, this.root(), setting(`${this.name}-search`), colour("paper"), this.hues.slice(0, 10).map((_, i) => seriesColour(i))]);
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
    context.font = "12px system-ui, sans-serif";
    context.textBaseline = "middle";
    for (const { node, x, width: room, depth } of this.boxes) {
      const centre = tree.centreOf[node];
      const lit = found?.[centre];
      context.globalAlpha = lit ? 1 : found ? 0.15 : 0.5;
      context.fillStyle = lit ? colour("accent") : centre < 2 ? colour("line") : seriesColour(Math.max(this.hues[centre] - 1, 0));
      context.fillRect(Math.round(x), depth * ROW, Math.max(Math.round(x + room) - Math.round(x) - 1, 1), ROW - 1);
      context.globalAlpha = 1;
      context.fillStyle = colour(lit ? "paper" : "ink");
      const text = harmless(tree.centres[centre].name) + (room > 130 ? `  ${percent(this.all[node], this.all[0])}` : "");
      if (room > 40) fitText(context, text, x + 4, depth * ROW + ROW / 2, room - 8);
    }
  }
}
