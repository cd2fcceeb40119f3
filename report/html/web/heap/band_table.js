// The table of the heap profile's bands.
import { element, inexact } from "evtap/dom.js";
import { bytes, exact, harmless, percent } from "evtap/format.js";
import { bands, heap, inOrder, innerColumns, isFromMeans, selectedColumns, showsTrend, times, wholeHeap } from "evtap/heap/bands.js";
import { bandColour, layers, singled } from "evtap/heap/chosen.js";
import { costCentreTree } from "evtap/heap/cost_centres.js";
import { onChange, set } from "evtap/state.js";
import { Table } from "evtap/table.js";
import { colour } from "evtap/theme.js";

/** @import { Band } from "evtap/heap/bands.js" */
/** @import { Column } from "evtap/table.js" */

const SPARK_WIDTH = 110;
const SPARK_HEIGHT = 16;

/** By GHC's numbers, as far as those are the same in every version that has -hi. */
const CLOSURE_TYPES = ["INVALID_OBJECT",
  ...[["CONSTR", "NOCAF"], ["FUN", "STATIC"], ["THUNK", "STATIC"]].flatMap(([kind, last]) =>
    [kind, ...["1_0", "0_1", "2_0", "1_1", "0_2", last].map((layout) => `${kind}_${layout}`)]),
  "THUNK_SELECTOR", "BCO", "AP", "PAP", "AP_STACK", "IND", "IND_STATIC", "RET_BCO", "RET_SMALL", "RET_BIG", "RET_FUN"];

export const WHY_NO_NAME = "GHC logs the name of an info table only if its module was built with -finfo-table-map, " +
  "and only as the program starts. Libraries are usually built without it.";

export const stacks = heap.tree && costCentreTree(heap.tree);

/** @param {Band} band */
const closureType = ({ text }) => (text.closure_type ? CLOSURE_TYPES[Number(text.closure_type)] ?? text.closure_type : "");

/** @type {Map<Band, string>} */
const callers = new Map(bands.map((band) => [band, stacks?.callers(band.node ?? 0) ?? ""]));

/**
 * What else the log says about a band, for a tooltip.
 * @param {Band} band
 */
export function whereabouts(band) {
  const { type, module, place } = band.text;
  if (band.isAddress) return [WHY_NO_NAME];
  return [[closureType(band), type].filter(Boolean).join(" :: "), [band.unit, module, band.source && place].filter(Boolean).join(", "),
    callers.get(band) ? `Called from ${callers.get(band)?.slice(0, 300)}` : ""].map(harmless);
}

/** @param {number | null} perSecond */
export function slope(perSecond) {
  return perSecond && Math.abs(perSecond) >= 0.5 ? `${perSecond > 0 ? "+" : ""}${bytes(perSecond)}/s` : "0";
}

/** @param {string} text a figure over the selection */
export function markIfMean(text) {
  return inexact(text, isFromMeans() ? `The page has only the mean and the peak of every ${exact(heap.perColumn)} censuses.` : "");
}

/** @param {Band} band */
function peak({ now, peaks }) {
  const isSure = peaks.subarray(...innerColumns()).includes(now.peak_bytes) || !isFromMeans();
  return inexact(bytes(now.peak_bytes), isSure ? "" : "That census may lie just outside the selection.", "≤");
}

/** @param {Band} band */
function sparkline(band) {
  const [first, end] = selectedColumns();
  const heights = new Float64Array(SPARK_WIDTH);
  const xOf = (/** @type {number} */ i) => Math.round(((times[i] - times[first]) / (times[end - 1] - times[first] || 1)) * (SPARK_WIDTH - 1));
  for (let i = first; i < end; i++) {
    const next = Math.min(i + 1, end - 1);
    const [from, to] = [xOf(i), xOf(next)];
    for (let x = from; x <= to; x++) {
      heights[x] = Math.max(heights[x], band.peaks[i] + ((band.peaks[next] - band.peaks[i]) * (x - from)) / (to - from || 1));
    }
  }
  const top = Math.max(...heights) || 1;
  const outline = Array.from(heights, (size, x) => `${x},${(SPARK_HEIGHT * (1 - size / top)).toFixed(1)}`).join(" ");
  const shape = element("span", { className: "sparkline" });
  shape.style.background = bandColour(band);
  shape.style.clipPath = `path("M0,${SPARK_HEIGHT} L${outline} V${SPARK_HEIGHT} Z")`;
  return shape;
}

/** @param {HTMLElement} chart where a click on a row shows the band */
export function bandTable(chart) {
  let wholeMean = 0;
  const ofTrend = (/** @type {number | null} */ figure) => (showsTrend() ? figure : null);

  /** @type {Column<Band>[]} */
  const columns = [
    { title: "Over time", value: ({ now }) => now.bytes_per_s / now.peak_bytes, show: (_, band) => sparkline(band), hint: "Each to its own scale. Sorts by growth for its size" },
    { title: "Band", value: ({ name }) => name },
    { title: "Integrated", value: ({ now }) => now.byte_seconds || null, show: (area) => markIfMean(`${bytes(area)}·s`), hint: "Its area in the chart: bytes times seconds" },
    { title: "Share", value: ({ now }) => now.mean_bytes, show: (mean) => markIfMean(percent(mean, wholeMean)), hint: "Of the whole heap's area" },
    { title: "Peak", value: ({ now }) => now.peak_bytes, show: (_, band) => peak(band) },
    { title: "Deviation", value: ({ now }) => ofTrend(now.deviation_bytes), show: (size) => markIfMean(bytes(size)), hint: "Standard deviation" },
    { title: "Slope", value: ({ now }) => ofTrend(now.bytes_per_s), show: (rate) => markIfMean(slope(rate)), hint: "Of the straight line that fits best" },
    { title: "Fit", value: ({ now }) => ofTrend(now.fit), show: (fit) => markIfMean(fit?.toFixed(2) ?? "-"), hint: "R squared: 1 is a straight line" },
    { title: "Source", value: ({ source, isAddress }) => (isAddress ? "not in the log" : source) },
    { title: "Called from", value: (band) => callers.get(band) ?? "" },
    { title: "Type", value: ({ text }) => text.type ?? "" },
    { title: "Closure", value: closureType },
    { title: "Module", value: ({ text }) => text.module ?? "" },
    { title: "Package", value: ({ unit }) => unit },
    { title: "Info table", value: ({ text }) => text.table ?? "" },
  ];
  const table = new Table(columns, {
    name: "bands",
    search: true,
    alsoSearched: ({ text }) => [text.name, text.place].join(" "),
    page: 20,
    current: (band) => band === singled(),
    empty: "No census was taken in the selection.",
    click({ text }) {
      set("band", String(text.number));
      chart.scrollIntoView({ block: "nearest" });
    },
  });

  /** @type {unknown[]} */
  let drawnFor = [];
  onChange(() => {
    if (!table.element.offsetParent) return;
    const now = [layers(), String(innerColumns()), colour("paper"), layers().map(({ band }) => bandColour(band)).join()];
    if (now.every((one, i) => one === drawnFor[i])) return;
    drawnFor = now;
    const present = bands.filter((band) => band.now.peak_bytes).sort((a, b) => b.now.mean_bytes - a.now.mean_bytes);
    wholeMean = wholeHeap().mean_bytes;
    table.setRows(inOrder(present.slice(0, heap.options.rows || undefined), "now"));
  });
  return table.element;
}
