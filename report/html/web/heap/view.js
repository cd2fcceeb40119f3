// The Heap tab.
import { choice } from "evtap/controls.js";
import { element, fill, missing, panel, swatch } from "evtap/dom.js";
import { bytes, exact } from "evtap/format.js";
import { bandChart } from "evtap/heap/band_chart.js";
import { WHY_NO_NAME, bandTable, markIfMean, slope, stacks } from "evtap/heap/band_table.js";
import { bands, heap, isFromMeans, measure, selectedColumns, showsTrend, times, wholeHeap } from "evtap/heap/bands.js";
import { bandColour, growing, layers, singled } from "evtap/heap/chosen.js";
import { SMALLER } from "evtap/heap/cost_centres.js";
import { hasReadings, memoryPanel } from "evtap/heap/memory_chart.js";
import { nameElements } from "evtap/names.js";
import { FlameGraph } from "evtap/profile/flame_graph.js";
import { onChange, onCovered, set, setting } from "evtap/state.js";
import { isNarrow } from "evtap/theme.js";

/** @import { Child } from "evtap/dom.js" */
/** @import { Band } from "evtap/heap/bands.js" */
/** @import { CallTree } from "evtap/profile/call_tree.js" */

const KEY_ENTRIES = 60;
const CHARACTERS = { wide: 48, narrow: 30 };
const NOTABLE_GROWTH = 0.02; // of the heap

/** @type {Record<string, string>} */
const BREAKDOWNS = {
  "-hc": "cost centre", "-hm": "module", "-hd": "closure description", "-hy": "type", "-hr": "retainer",
  "-hb": "biography", "-hT": "closure type", "-hi": "info table", "-he": "era",
};

/**
 * Each band's colour and name, as a button that shows it alone.
 * @param {{band: Band | null, label: string, figure?: Child}[]} listed
 */
function entries(listed) {
  const names = nameElements(listed.map(({ label }) => label), isNarrow() ? CHARACTERS.narrow : CHARACTERS.wide);
  return listed.map(({ band, figure }, i) => {
    const mark = swatch(bandColour(band), element("span", {}, figure, figure && " ", names[i]));
    mark.querySelector(".inexact")?.removeAttribute("tabindex");
    return band ? element("button", { type: "button", title: "Show it alone", onclick: () => set("band", String(band.text.number)) }, mark) : mark;
  });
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
    const key = line.offsetParent &&
      [measure(), isFromMeans(), isNarrow(), setting("band"), ...layers().map(({ band }) => `${band?.text.number}${bandColour(band)}`)].join();
    if (key && key !== filledFor) fill(line, ...contents());
    filledFor = key ?? filledFor;
  });
  return line;
}

function key() {
  return [...entries(layers().slice(0, KEY_ENTRIES)),
    singled() && element("button", { type: "button", className: "back", onclick: () => set("band", "") }, "Show all bands")];
}

function suspects() {
  if (!showsTrend()) {
    return [element("span", { className: "faint" }, `${heap.perColumn > 1 ? "The page has too few points" : "There are too few censuses"} here to tell what grows.`)];
  }
  const [first, end] = selectedColumns();
  const all = wholeHeap();
  const least = (NOTABLE_GROWTH * all.mean_bytes) / ((times[end - 1] - times[first]) / 1e9);
  const notable = growing().filter(({ now }) => now.bytes_per_s >= least);
  const fastest = (!notable.length && all.bytes_per_s >= least ? growing() : notable).slice(0, 3); // many may each grow a little
  return [element("span", { className: "faint" }, fastest.length ? "Growing fastest:" : "No band grows by much here."),
    ...entries(fastest.map((band) => ({ band, label: band.label, figure: markIfMean(slope(band.now.bytes_per_s)) })))];
}

function addressNote() {
  const count = bands.filter(({ isAddress }) => isAddress).length;
  return count > 0 && element("p", { className: "faint" },
    `${count > 1 ? `${exact(count)} bands are only addresses` : "One band is only an address"}. ${WHY_NO_NAME} With +RTS -hT, every band has a name.`);
}

function notes() {
  return [
    heap.breakdown === "-hT" && "To see where in the source a band comes from, build with -finfo-table-map -fdistinct-constructor-tables and run with +RTS -l -hi.",
    heap.perColumn > 1 && `Each point is the mean of ${exact(heap.perColumn)} censuses, and the line over the stack is the largest of them. ` +
      "With --from and --to, a page has every census of a shorter stretch.",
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
      chart, following("key", key), addressNote()),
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
