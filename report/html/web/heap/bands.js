// The heap profile's bands, and their figures over the selection.
import { lowerBound, section, unpack } from "evtap/data.js";
import { harmless, knownPlace } from "evtap/format.js";
import { selection } from "evtap/state.js";

/** @import { PackedTree } from "evtap/heap/cost_centres.js" */

/**
 * @typedef {object} Figures
 * @property {number} byte_seconds
 * @property {number} mean_bytes
 * @property {number} peak_bytes
 * @property {number} deviation_bytes
 * @property {number} bytes_per_s
 * @property {number | null} fit
 */

/**
 * @typedef {object} BandText
 * @property {number} number
 * @property {string} [name]
 * @property {string} [module]
 * @property {string} [place]
 * @property {string} [table]
 * @property {string} [closure_type]
 * @property {string} [type]
 */

/**
 * A band's bytes in each column, or the whole heap's.
 * @typedef {object} PackedRow
 * @property {string} means
 * @property {string} excesses by how much the column's largest census passes its mean
 */

/** @typedef {{count: number, time_ns: number[], bytes: number[]}} Curve */

/**
 * @typedef {object} Heap
 * @property {string | null} breakdown
 * @property {Curve} heap_size
 * @property {Curve} blocks_size
 * @property {Curve} live
 * @property {number} marker_count
 * @property {{time_ns: number, text: string}[]} markers
 * @property {{bands: number, rows: number, order: string, reversed: boolean, top: number, colours: string}} options
 * @property {number} bandCount
 * @property {number} censusCount
 * @property {number} perColumn how many censuses a column is the mean of
 * @property {string} columns
 * @property {(BandText & Figures & PackedRow)[]} bands
 * @property {PackedTree} [tree]
 * @property {string} [nodes]
 */
export const heap = /** @type {Heap & PackedRow} */ (section("heap"));

/** Any two points lie on a straight line. */
const FEWEST_FOR_TREND = 3;

const columns = unpack(heap.columns);

/** Each column's time, the time that it stands for, and the times of its first and last census. */
export const [times, weights, starts, ends] = [0, 1, 2, 3].map((first) => columns.filter((_, i) => i % 4 === first));

/** @param {string} packed */
function bytesOf(packed) {
  const codes = unpack(packed);
  const values = new Float64Array(times.length);
  for (let at = 0, column = 0, bytes = 0; at < codes.length; at++) {
    const code = codes[at];
    bytes += code % 2 ? -(code + 1) / 2 : code / 2;
    for (let run = code ? 1 : codes[++at]; run > 0; run--) values[column++] = bytes;
  }
  return values;
}

/** @param {PackedRow} row */
function rowOf({ means, excesses }) {
  const values = bytesOf(means);
  return { values, peaks: heap.perColumn > 1 ? bytesOf(excesses).map((excess, i) => values[i] + excess) : values };
}

export const { values: totals, peaks } = rowOf(heap);
const nodes = unpack(heap.nodes ?? "");

/**
 * Under -hT a constructor comes after its package, whose hash would crowd it out.
 * @param {BandText} band
 */
function namesOf({ name = "(no name)", table, place }) {
  const [, unit = "", short = name] = /^([\w.+-]+):([A-Z][\w.']*\..+)$/.exec(name) ?? [];
  const source = knownPlace(place).replace(/^.*\//, "");
  const isAddress = heap.breakdown === "-hi" && !table && name.startsWith("0x");
  const label = harmless(isAddress ? `${short} (no name in the log)` : table ? `${short} ${source}`.trim() : short);
  return { name: short, unit: unit.replace(/(-[\d.]+)-.*/, "$1"), source, label, isAddress };
}

/** `whole` has its figures over every census, and `now` those over the selection. */
export const bands = heap.bands.map((band, i) => ({
  ...namesOf(band),
  text: /** @type {BandText} */ (band),
  node: nodes.at(i),
  ...rowOf(band),
  whole: /** @type {Figures} */ (band),
  now: /** @type {Figures} */ (band),
}));

/** @typedef {(typeof bands)[number]} Band */

/**
 * Adds a detail to each label that several bands have.
 * @param {(band: Band) => string | undefined} detail
 */
function tellApart(detail) {
  /** @type {Map<string, Set<string | undefined>>} */
  const details = new Map();
  for (const band of bands) details.set(band.label, (details.get(band.label) ?? new Set()).add(detail(band)));
  for (const band of bands) {
    if (details.get(band.label)?.size !== 1 && detail(band)) band.label += harmless(`, ${detail(band)}`);
  }
}

tellApart(({ unit, text }) => unit || text.module);
tellApart(({ text }) => text.type);
tellApart(({ text }) => text.table);

/** The first column that the selection touches, and the one after the last. */
export function selectedColumns() {
  const range = selection();
  return range ? [lowerBound(ends, range[0]), lowerBound(starts, range[1] + 1)] : [0, times.length];
}

export function showsTrend() {
  const [first, end] = selectedColumns();
  return end - first >= FEWEST_FOR_TREND;
}

/** The same columns, less any that also has censuses outside the selection. */
export function innerColumns() {
  const range = selection();
  return range ? [lowerBound(starts, range[0]), lowerBound(ends, range[1] + 1)] : [0, times.length];
}

/** Whether the figures over the selection come from means of censuses, and not from each census. */
export function isFromMeans() {
  const [first, end] = innerColumns();
  return heap.perColumn > 1 && end - first < times.length;
}

/**
 * Gives what adds up a band's columns between these two, as censuses.c does its censuses.
 * @param {number} first
 * @param {number} end
 * @returns {(row: {values: Float64Array, peaks: Float64Array}) => Figures}
 */
function measurer(first, end) {
  const within = weights.subarray(first, end);
  const weight = within.reduce((sum, one) => sum + one, 0) || 1;
  const middle = within.reduce((sum, one, i) => sum + one * (times[first + i] - times[first]), 0) / weight;
  const seconds = within.map((_, i) => (times[first + i] - times[first] - middle) / 1e9);
  const spread = within.reduce((sum, one, i) => sum + one * seconds[i] ** 2, 0) / weight;
  return (row) => {
    let [sum, squares, moment, peak] = [0, 0, 0, 0];
    for (let i = 0; i < within.length; i++) {
      const bytes = row.values[first + i];
      const weighted = within[i] * bytes;
      sum += weighted;
      squares += weighted * bytes;
      moment += weighted * seconds[i];
      peak = Math.max(peak, row.peaks[first + i]);
    }
    const mean = sum / weight;
    const variance = squares / weight - mean * mean;
    const varies = variance > 1e-12 * mean * mean && spread > 0;
    const slope = varies ? moment / weight / spread : 0;
    return {
      byte_seconds: sum / 1e9,
      mean_bytes: mean,
      peak_bytes: peak,
      deviation_bytes: varies ? Math.sqrt(variance) : 0,
      bytes_per_s: slope,
      fit: varies ? Math.min((slope * slope * spread) / variance, 1) : null,
    };
  };
}

let measured = `0,${times.length}`;

/** The whole heap's figures over the selection. */
export function wholeHeap() {
  const [first, end] = selectedColumns();
  return measurer(first, end)({ values: totals, peaks });
}

/** Brings every band's `now` up to date, and returns the columns that it covers. */
export function measure() {
  const [first, end] = selectedColumns();
  if (measured !== `${first},${end}`) {
    const figures = end - first < times.length && measurer(first, end);
    for (const band of bands) band.now = figures ? figures(band) : band.whole;
    measured = `${first},${end}`;
  }
  return measured;
}

/**
 * In the order that --sort and --reverse ask for.
 * @param {Band[]} some
 * @param {"whole" | "now"} over
 */
export function inOrder(some, over) {
  /** @type {Record<string, (band: Band) => number | string>} */
  const keys = {
    size: (band) => -band[over].mean_bytes,
    stddev: (band) => -band[over].deviation_bytes,
    gradient: (band) => -band[over].bytes_per_s,
    name: ({ label }) => (heap.breakdown === "-he" ? Number(label) : label),
    number: (band) => band.text.number,
  };
  const key = keys[heap.options.order];
  const sign = heap.options.reversed ? -1 : 1;
  return some.toSorted((a, b) => sign * (Number(key(a) > key(b)) - Number(key(a) < key(b))));
}
