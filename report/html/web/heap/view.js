// The Heap tab.
import { choice } from "evtap/controls.js";
import { element, fill, missing, panel, swatch } from "evtap/dom.js";
import { bytes, exact } from "evtap/format.js";
import { bandChart } from "evtap/heap/band_chart.js";
import { bandTable, slope, stacks } from "evtap/heap/band_table.js";
import { bands, heap, measure, selectedColumns, times, wholeHeap } from "evtap/heap/bands.js";
import { bandColour, growing, layers, singled } from "evtap/heap/chosen.js";
import { SMALLER } from "evtap/heap/cost_centres.js";
import { hasReadings, memoryPanel } from "evtap/heap/memory_chart.js";
import { FlameGraph } from "evtap/profile/flame_graph.js";
import { onChange, onCovered, set, setting } from "evtap/state.js";

/** @import { Child } from "evtap/dom.js" */
/** @import { Band } from "evtap/heap/bands.js" */
/** @import { CallTree } from "evtap/profile/call_tree.js" */

const KEY_ENTRIES = 60;
const NOTABLE_GROWTH = 0.02; // of the heap

/** @type {Record<string, string>} */
const BREAKDOWNS = {
  "-hc": "cost centre", "-hm": "module", "-hd": "closure description", "-hy": "type", "-hr": "retainer",
  "-hb": "biography", "-hT": "closure type", "-hi": "info table", "-he": "era",
};

/**
 * @param {Band | null} band
 * @param {string} text
 */
function entry(band, text) {
  const mark = swatch(bandColour(band), text);
  if (!band) return mark;
  return element("button", { type: "button", title: "Show it alone", onclick: () => set("band", String(band.text.number)) }, mark);
}

/**
 * A line that is filled afresh whenever the bands that are drawn, or their colours, change.
 * @param {string} className
 * @param {() => Child[]} contents
 */
function following(className, contents) {
  const line = element("div", { className });
  let filledFor = "";
  onChange(() => {
    const key = line.offsetParent && `${measure()}${layers().map(({ band }) => `${band?.text.number}${bandColour(band)}`)}${setting("band")}`;
    if (key && key !== filledFor) fill(line, ...contents());
    filledFor = key ?? filledFor;
  });
  return line;
}

function key() {
  return [...layers().slice(0, KEY_ENTRIES).map(({ band, label }) => entry(band, label)),
    singled() && element("button", { type: "button", className: "back", onclick: () => set("band", "") }, "Show all bands")];
}

function suspects() {
  const [first, end] = selectedColumns();
  const least = (NOTABLE_GROWTH * wholeHeap().mean_bytes) / ((times[end - 1] - times[first]) / 1e9);
  const fastest = growing().filter(({ now }) => now.bytes_per_s >= least).slice(0, 3);
  return [element("span", { className: "faint" }, fastest.length ? "Growing fastest:" : "No band grows by much here."),
    ...fastest.map((band) => entry(band, `${slope(band.now.bytes_per_s)} ${band.label}`))];
}

function notes() {
  return [
    heap.breakdown === "-hT" && "To see where in the source a band comes from, build with -finfo-table-map -fdistinct-constructor-tables and run with +RTS -l -hi.",
    heap.breakdown === "-hi" && !bands.some(({ text }) => text.table) &&
      "These bands are only addresses, as the log has no info tables. They come with -finfo-table-map, in the eventlog from its start.",
    heap.perColumn > 1 && `Each point is the mean of ${exact(heap.perColumn)} censuses, and the line over the stack is the largest of them. ` +
      "A selection's figures come from those means. With --from and --to, a page has every census of a shorter stretch.",
    bands.length < heap.bandCount && `The page holds ${exact(bands.length)} of the ${exact(heap.bandCount)} bands. ` +
      "The others count only in the totals; --limit-detailed 0 or --json gives them all.",
    heap.markers.length < heap.marker_count && `${exact(heap.markers.length)} of ${exact(heap.marker_count)} markers are drawn; -i and -x choose among them.`,
  ].map((text) => text && element("p", { className: "faint" }, text));
}

/** @param {CallTree} tree */
function treePanel(tree) {
  const graph = new FlameGraph("the cost-centre tree", tree, bytes, "stack");
  onCovered(graph.element, () => {
    const own = new Float64Array(tree.count);
    measure();
    for (const band of bands) own[band.node ?? 0] += band.now.mean_bytes;
    graph.show(own);
  });
  return panel("Cost-centre tree, by mean size", graph.element, (heap.tree?.full || tree.frameOf.includes(SMALLER)) &&
    element("p", { className: "faint" }, "There are too many stacks to show each: the lightest are folded into their callers."));
}

function profilePanels() {
  const chart = bandChart();
  const title = heap.breakdown ? `Heap profile by ${BREAKDOWNS[heap.breakdown]} (${heap.breakdown})` : "Heap profile";
  const census = `${exact(heap.censusCount)} ${heap.censusCount > 1 ? "censuses" : "census"}`;
  return [
    panel(`${title}, ${census}`,
      element("div", { className: "tools" },
        choice([["", "Stacked"], ["normalised", "Normalised"], ["stream", "Stream"], ["lines", "Lines"]],
          () => setting("chart"), (shape) => set("chart", shape)),
        choice([["", "Largest"], ["growing", "Growing"]], () => setting("pick"), (pick) => {
          set("pick", pick);
          set("band", "");
        }),
        following("suspects", suspects)),
      chart, following("key", key)),
    panel("Bands", bandTable(chart), ...notes()),
    stacks && treePanel(stacks),
  ];
}

export function create() {
  if (bands.length) return element("div", {}, hasReadings && memoryPanel(120), ...profilePanels());
  const none = heap.breakdown
    ? element("p", { className: "missing" }, "The heap was profiled, but no census was logged in this stretch. ",
      element("code", {}, "+RTS -i0.01"), " takes them more often.")
    : missing("heap profile", "+RTS -l -hT");
  return element("div", {}, memoryPanel(320), panel("Heap profile", none));
}
