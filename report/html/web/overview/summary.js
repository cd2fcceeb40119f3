// The figures of `+RTS -s`, for the period that the tables cover.
import { element, fill, inexact, panel } from "evtap/dom.js";
import { bytes, duration, exact, many, percent } from "evtap/format.js";
import { sumColumn } from "evtap/overview/parts.js";
import { asOfCollections, selectionTag } from "evtap/overview/scope.js";
import { percentile, sums, totals } from "evtap/overview/sums.js";
import { Table } from "evtap/table.js";

/** @import { Child } from "evtap/dom.js" */
/** @import { Panel } from "evtap/overview/parts.js" */
/** @import { Row, Period } from "evtap/overview/sums.js" */

/** @typedef {[string, Child, Child?] | false} Line a name, a figure and a note */

/**
 * @param {string} title
 * @param {HTMLElement} table
 */
function titled(title, table) {
  const made = panel(title, element("div", { className: "scrolls" }, table));
  made.querySelector("h2")?.append(selectionTag());
  return made;
}

/**
 * @param {string} title
 * @param {Line[]} lines
 */
function list(title, lines) {
  return lines.some(Boolean) && titled(title, element("table", {}, element("tbody", {}, ...lines.map((line) => line &&
    element("tr", {}, element("td", {}, line[0]), element("td", { className: "figure" }, line[1]),
      element("td", { className: "faint" }, line[2]))))));
}

/**
 * @param {Row[]} rows
 * @param {string} name
 */
const addedUp = (rows, name) => rows.reduce((total, row) => total + row.sum[name], 0);

/**
 * @param {Row} run
 * @param {number} period
 * @param {number} collecting
 * @param {string} doubt why that is not exact
 * @returns {Line[]}
 */
function timeLines(run, period, collecting, doubt) {
  const { sum } = run;
  const traced = period - sum.untraced;
  const mutator = Math.max(traced - collecting, 0);
  const hasGc = totals.gc.count !== null;
  /** @type {Line[]} */
  const lines = [
    sum.untraced > 0 && ["Tracing paused", duration(sum.untraced)],
    sum.lostEvents > 0 && ["Lost events", exact(sum.lostEvents), `${percent(sum.lostEvents, sum.lostEvents + sum.events)} of all`],
    sum.lostBytes > 0 && ["Damaged", bytes(sum.lostBytes), "of the log"],
    sum.lateEvents > 0 && ["Late events", exact(sum.lateEvents)],
    hasGc && ["Mutator", inexact(duration(mutator), doubt), `a productivity of ${percent(mutator, traced)}`],
    hasGc && ["Collecting", inexact(duration(traced - mutator), doubt), percent(traced - mutator, traced)],
    hasGc && ["Stopped for GC", duration(sum.stopped), `${percent(sum.stopped, traced)}, in ${many(sum.count, "pause")}`],
    sum.count > 0 && ["Longest pause", duration(sum.max), `p50 ${duration(percentile(run, 500))}, p99 ${duration(percentile(run, 990))}`],
    sum.sync > 0 && ["Wait before GC", duration(sum.sync), "for capabilities to stop"],
  ];
  return lines.some(Boolean) ? [["Period", duration(period), `${exact(sum.events)} events`], ...lines] : [];
}

/**
 * @param {Row} run
 * @param {number} running
 * @param {string} doubt
 * @returns {Line[]}
 */
function heapLines({ sum }, running, doubt) {
  const known = totals.heap.allocated_bytes !== null;
  return [
    known && ["Allocated", inexact(bytes(sum.allocated), doubt), running ? inexact(`${bytes((1e9 * sum.allocated) / running)}/s of running`, doubt) : ""],
    known && ["Copied during GC", bytes(sum.copied)],
    sum.liveSamples > 0 && ["Maximum residency", bytes(sum.maxLive), many(sum.liveSamples, "sample")],
    sum.liveSamples > 0 && ["Maximum slop", bytes(sum.maxSlop)],
    sum.maxSize > 0 && ["Maximum size", bytes(sum.maxSize)],
    sum.parallelCopied > 0 && ["Parallel balance", percent(sum.balanced, sum.parallelCopied), "100% is perfect"],
  ];
}

/**
 * @param {Row} run
 * @param {string} doubt
 * @returns {Line[]}
 */
function sparkLines({ sum }, doubt) {
  const all = sum.created + sum.dud + sum.overflowed;
  const fates = [["Converted", "converted"], ["Overflowed", "overflowed"], ["Dud", "dud"], ["GC'd", "collected"], ["Fizzled", "fizzled"]];
  if (!all && !fates.some(([, name]) => sum[name])) return [];
  const share = (/** @type {number} */ count) => (doubt ? "" : percent(count, all)); // in a stretch, sparks from before it meet their fate too
  return [["In all", inexact(exact(all), doubt)], ...fates.map(([title, name]) => /** @type {Line} */ ([title, inexact(exact(sum[name]), doubt), share(sum[name])]))];
}

/**
 * @param {Row[]} generations
 * @param {Row} run
 * @returns {Row[]}
 */
function collections(generations, { sum }) {
  const phases = [
    { name: "non-moving syncs", sum: { count: sum.syncs, total: sum.syncTime, max: sum.maxSync } },
    { name: "non-moving cycles", sum: { count: sum.cycles, total: sum.cycleTime, max: sum.maxCycle } },
  ];
  return [
    ...generations.map((row) => ({ ...row, name: `generation ${row.key}` })),
    ...phases.filter((phase) => phase.sum.count).map((phase) => ({ ...phase, key: null })),
  ];
}

/** @returns {Panel} */
export function summary() {
  const holder = element("div", { id: "summary", className: "columns" });
  const table = new Table([
    { title: "Of", value: (row) => row.name ?? "" },
    sumColumn("count", "count", exact),
    sumColumn("parallel", "parallel", exact),
    sumColumn("total", "total"),
    { title: "mean", value: ({ sum }) => (sum.count ? sum.total / sum.count : null), show: duration },
    sumColumn("max", "max"),
  ], { name: "collections" });

  /** @param {Period} within */
  function update(within) {
    const [run] = sums("run", within);
    holder.hidden = !run;
    if (!run) return;
    const doubt = asOfCollections(within);
    const generations = sums("generations", within);
    const collecting = totals.heap.allocated_bytes === null ? run.sum.stopped : addedUp(generations, "total");
    table.setRows(collections(generations, run));
    fill(holder,
      list("Time", timeLines(run, within.to - within.from, collecting, doubt)),
      list("Heap", heapLines(run, addedUp(sums("capabilities", within), "running"), doubt)),
      table.rows.length > 0 && titled("Collections", table.element),
      list("Sparks", sparkLines(run, doubt)));
  }
  return { element: holder, update };
}
