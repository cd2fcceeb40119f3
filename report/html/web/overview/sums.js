// Adds up the buckets that the selection touches. overview/tables.c wrote them.
import { frame, section, unpack } from "evtap/data.js";
import { covered } from "evtap/state.js";

/**
 * @typedef {object} About what a row stands for
 * @property {number | null} key null in the row of all the others
 * @property {string} [name]
 * @property {string} [title] of a thread, as `evtap totals` names it
 * @property {string} [category]
 * @property {boolean} [hasStates]
 * @property {boolean} [hasThreads]
 * @property {number} [open] at the end of the run
 * @property {number} [added] when a capability came, or 0
 * @property {number} [places] how many of the digits of a counter's values are decimal places
 * @property {string} [outermost]
 * @property {string} [reason]
 * @property {string} [waker]
 * @property {string | null} [state] of a thread, at the end of the run
 */

/** @typedef {About & {packed: string, numbers?: Float64Array}} PackedRow */
/** @typedef {{others: number, figures: string[], rows: PackedRow[]}} PackedTable */
/** @typedef {"run" | "spans" | "threads" | "capabilities" | "generations" | "counters" | "marks" | "waits" | "categories"} Kind */
/** @typedef {{first: number, last: number, from: number, to: number, toEnd: boolean}} Period */

/**
 * @typedef {object} Sums
 * @property {Record<string, number>} sum
 * @property {Float64Array} [bins] counts of durations
 */

/** @typedef {About & Sums} Row */

const BINS = 59 * 64;

export const tables =
  /** @type {Record<Kind, PackedTable> & {bucket: number, buckets: number, foldedNames: number, hasScheduler: boolean, isStretch: boolean}} */ (section("tables"));

/**
 * The buckets from `first` to `last` that hold the selection, and their outer edges.
 * @returns {Period}
 */
export function period() {
  const [from, to] = covered().map((time) => (time - frame.bucketsStart) / (tables.bucket || 1));
  const final = Math.max(tables.buckets - 1, 0);
  const first = Math.max(0, Math.min(Math.floor(from), final));
  const last = covered()[1] >= frame.end ? final : Math.max(first, Math.min(Math.ceil(to) - 1, final));
  return {
    first,
    last,
    from: frame.bucketsStart + first * tables.bucket,
    to: last === final ? totals.end_ns : frame.bucketsStart + (last + 1) * tables.bucket,
    toEnd: last === final,
  };
}

/**
 * @param {Sums} row
 * @param {Float64Array} pairs how far each bin is from the one before, and its count
 */
function addBins(row, pairs) {
  const bins = (row.bins ??= new Float64Array(BINS));
  for (let at = 0, bin = 0; at < pairs.length; at += 2) {
    bin += pairs[at];
    bins[bin] += pairs[at + 1];
  }
}

/**
 * @param {Sums} row
 * @param {Float64Array} pairs a sign and a size for the least value, the largest and the last
 */
function addValues({ sum }, pairs) {
  const [least, largest, last] = [0, 2, 4].map((at) => (pairs[at] ? -pairs[at + 1] : pairs[at + 1]));
  sum.least = Math.min(sum.least ?? least, least);
  sum.largest = Math.max(sum.largest ?? largest, largest);
  sum.last = last;
}

/**
 * The rows that have figures in the period. The run's last instant may be a bucket of its own.
 * @param {Kind} kind
 * @param {Period} within
 * @returns {Row[]}
 */
export function sums(kind, { first, last, toEnd }) {
  const { figures, rows } = tables[kind];
  const greatest = figures.map((name) => /^(max|last)/.test(name));
  return rows.flatMap((packed) => {
    const numbers = (packed.numbers ??= unpack(packed.packed));
    const added = figures.map(() => 0);
    /** @type {Row} */
    const row = { ...packed, sum: {} };
    let found = false;
    for (let at = 0, next; at < numbers.length && (toEnd || numbers[at] <= last); at = next) {
      const pairs = at + figures.length + 2;
      next = pairs + 2 * numbers[pairs - 1];
      if (numbers[at] < first) continue;
      found = true;
      for (let i = 0; i < added.length; i++) {
        added[i] = greatest[i] ? Math.max(added[i], numbers[at + 1 + i]) : added[i] + numbers[at + 1 + i];
      }
      if (next > pairs) (kind === "counters" ? addValues : addBins)(row, numbers.subarray(pairs, next));
    }
    figures.forEach((name, i) => {
      row.sum[name] = added[i];
    });
    if (row.sum.lateInner) row.sum.self = Math.max(row.sum.self - row.sum.lateInner, 0);
    return found ? [row] : [];
  });
}

/**
 * As histogram_bin_middle().
 * @param {number} bin
 */
export function binMiddle(bin) {
  const shift = bin < 128 ? 0 : (bin >> 6) - 1;
  return Math.floor((bin - shift * 64 + 0.5) * 2 ** shift);
}

/**
 * By nearest rank, as histogram_percentile().
 * @param {Sums} row with a `count` and a `max`
 * @param {number} thousandths
 */
export function percentile({ sum, bins }, thousandths) {
  let rank = Math.ceil((sum.count * thousandths) / 1000);
  let bin = 0;
  if (sum.ambiguous) return null;
  if (!bins || rank === sum.count) return sum.count ? sum.max : null;
  for (; bins[bin] < rank; bin++) rank -= bins[bin];
  return Math.min(binMiddle(bin), sum.max);
}

/**
 * @typedef {object} Instance as in `evtap totals --json`
 * @property {number} start_ns
 * @property {number} duration_ns
 * @property {string | null} subscript_text
 * @property {number | null} thread
 * @property {boolean} [native]
 * @property {number | null} runnable_ns
 * @property {number | null} gc_ns
 * @property {number | null} blocked_ns
 * @property {number | null} foreign_ns
 * @property {number | null} unknown_ns
 * @property {{text: string, thread: number, ns: number} | null} [waited_for]
 * @property {number | null} [status]
 * @property {boolean} [cut_off]
 * @property {string | null} [trace_id]
 * @property {string} [thread_label]
 * @property {number | null} [longest_wait_ns]
 * @property {string | null} [wait_reason]
 * @property {string | null} [woken_by]
 * @property {{name: string, count: number, total_ns: number}[]} [inner]
 * @property {string[]} [messages]
 * @property {Record<string, string | number>} [attributes]
 * @property {string} [line] in place of `attributes`
 * @property {boolean} [failed]
 * @property {number} [stack_samples]
 */

/**
 * @typedef {{label: string, state: string | null, blocked_on: string | null, forked_in: string | null,
 *   count: number, oldest_ns: number, youngest_ns: number, estimate: boolean}} ThreadGroup
 */

/**
 * @typedef {{name: string, kind: string, verdict: string, first: number, latest: number, peak: number,
 *   per_hour: number | null, sketch: number[]}} Trend
 */

/**
 * @typedef {object} Totals what the overview reads of the whole run's
 * @property {string} command
 * @property {string} rts
 * @property {number} end_ns
 * @property {number | null} cpu_ns
 * @property {number | null} cpu_wait_ns
 * @property {object[]} findings
 * @property {{name: string, category: string, slowest: Instance[], oldest_open: Instance | null}[]} spans
 * @property {{span: string, outermost: string, reason: string, ongoing: boolean, count: number, total_ns: number, max_ns: number}[]} waits
 * @property {ThreadGroup[]} thread_groups
 * @property {Trend[]} trends
 * @property {{count: number | null}} gc
 * @property {{allocated_bytes: number | null}} heap
 */
export const totals = /** @type {Totals} */ (section("totals"));
