// The Time profile tab: samples over time, their flame graph, and the table of cost centres.
import { lowerBound, section } from "evtap/data.js";
import { choice, element, missing, panel } from "evtap/dom.js";
import { duration, exact, percent } from "evtap/format.js";
import { CallTree } from "evtap/profile/call_tree.js";
import { FlameGraph } from "evtap/profile/flame_graph.js";
import { Slots } from "evtap/profile/slots.js";
import { onCovered, set, setting } from "evtap/state.js";
import { Table } from "evtap/table.js";
import { colour } from "evtap/theme.js";
import { drawGrid } from "evtap/time_axis.js";
import { timeChart } from "evtap/time_chart.js";

/** @import { PackedTree } from "evtap/profile/call_tree.js" */
/** @import { Scale } from "evtap/time_chart.js" */

/** @typedef {{name: string, module: string, place: string, own: number, all: number}} Row */

/** What a .prof file leaves out. */
const OVERHEADS = ["GC.GC", "IDLE.IDLE", "SYSTEM.SYSTEM", "PROFILING.OVERHEAD_of", "MAIN.DONT_CARE"];

const data = /** @type {{tree: PackedTree, tickNs: number | null, slots: string, slotNs: number}} */ (section("flame"));
const tree = new CallTree(data.tree);
const slots = new Slots(data, 1);
const overhead = tree.centreOf.map((_, node) => OVERHEADS.includes(`${tree.centre(node).module}.${tree.centre(node).name}`));

/** @param {number} node */
const counts = (node) => !overhead[node] || setting("ticks") === "all";

/** @param {number} count */
const ticks = (count) => `${exact(count)} tick${count === 1 ? "" : "s"}${data.tickNs ? `, ${duration(count * data.tickNs)}` : ""}`;

/**
 * A cost centre that recurs counts once in a stack.
 * @param {FlameGraph} graph
 * @returns {Row[]}
 */
function rowsOf({ own, all }) {
  const rows = tree.centres.map((centre) => ({ ...centre, own: 0, all: 0, open: 0 }));
  const visit = (/** @type {number} */ node) => {
    const row = rows[tree.centreOf[node]];
    row.own += own[node];
    if (!row.open++) row.all += all[node];
    tree.children[node].forEach(visit);
    row.open--;
  };
  visit(0);
  return rows.filter((row) => row.all).sort((a, b) => b.own - a.own || b.all - a.all);
}

/**
 * The share of the ticks that the graph is zoomed to, or that its search finds, over time.
 * @param {FlameGraph} graph
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 */
function drawShare(graph, context, scale) {
  const [found, root] = [graph.found(), graph.root()];
  const lit = tree.under((node) => (found ? found[tree.centreOf[node]] : node === root));
  const bar = Math.max(4, Math.ceil((2 * Math.max(slots.ns, data.tickNs ?? 0)) / scale.nsPerPixel));
  const [parts, wholes] = [0, 1].map(() => new Float64Array(Math.ceil((scale.right - scale.left) / bar) + 1));
  for (let slot = lowerBound(slots.times, scale.from); slots.times[slot] <= scale.to; slot++) {
    const i = Math.floor((scale.x(slots.times[slot]) - scale.left) / bar);
    slots.each(slot, (node, at) => {
      wholes[i] += slots.numbers[at];
      if (lit[node] && counts(node)) parts[i] += slots.numbers[at];
    });
  }
  drawGrid(context, scale);
  context.fillStyle = colour("faint");
  context.fillText("Share of all ticks in", 12, scale.height / 2 - 8);
  context.fillText(found ? "what was found" : root ? "the zoomed stack" : "the graph", 12, scale.height / 2 + 8);
  context.fillStyle = colour("accent");
  scale.clipped(context, () => parts.forEach((part, i) =>
    context.fillRect(scale.left + i * bar, scale.height, bar, (-part / (wholes[i] || 1)) * (scale.height - 2))));
}

export function create() {
  if (!slots.times.length) {
    return element("div", {}, panel("Time profile", missing("time-profile samples", "+RTS -l -p"),
      element("p", { className: "faint" }, "It must be built with -prof, by GHC 8.10 or later.")));
  }
  const graph = new FlameGraph("the flame graph", tree, ticks, "frame");
  const share = (/** @type {number | null} */ count) => percent(count, graph.all[0]);
  /** @type {Table<Row>} */
  const table = new Table([
    { title: "Cost centre", value: (row) => row.name },
    { title: "Ticks", value: (row) => row.own, show: exact, hint: "In the cost centre itself" },
    { title: "Share", value: (row) => row.own, show: share },
    { title: "Inherited", value: (row) => row.all, show: exact, hint: "With all that it calls" },
    { title: "Share", value: (row) => row.all, show: share },
    { title: "Module", value: (row) => row.module },
    { title: "Source", value: (row) => row.place },
  ], {
    search: true,
    click({ module, name }) {
      set("frame-search", (graph.search.value = name.startsWith(`${module}.`) ? name : `${module}.${name}`));
      scrollTo(0, 0);
    },
  });
  const refresh = () => {
    graph.show(slots.sums(tree.count)[0].map((count, node) => (counts(node) ? count : 0)));
    table.setRows(rowsOf(graph));
  };
  graph.tools.prepend(choice([["", "Program"], ["all", "With GC and idle"]], () => setting("ticks"), (which) => {
    set("ticks", which);
    refresh();
  }));
  onCovered(graph.element, refresh);
  return element("div", {},
    panel("Time profile",
      timeChart("the samples over time", { height: () => 50, tool: "select", draw: (context, scale) => drawShare(graph, context, scale) }),
      slots.ns > (data.tickNs ?? 0) && element("p", { className: "faint" }, `A selection's ends count to the nearest ${duration(slots.ns)}.`)),
    panel("Flame graph", graph.element), panel("Cost centres", table.element));
}
