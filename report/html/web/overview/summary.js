// The figures of `+RTS -s`, for the period that the tables cover.
import { element, fill, missing, panel } from "evtap/dom.js";
import { bytes, duration, exact, percent } from "evtap/format.js";
import { sumColumn } from "evtap/overview/parts.js";
import { percentile, sums, totals } from "evtap/overview/sums.js";
import { Table } from "evtap/table.js";

/** @import { Panel } from "evtap/overview/parts.js" */
/** @import { Row, Period } from "evtap/overview/sums.js" */

/** @typedef {[string, string, string?] | false} Line a name, a figure and a note */

/**
 * @param {string} title
 * @param {Line[]} lines
 */
function list(title, lines) {
  return lines.some(Boolean) && panel(title, element("table", {}, element("tbody", {}, ...lines.map((line) => line &&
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
 * @returns {Line[]}
 */
function timeLines(run, period, collecting) {
  const { sum } = run;
  const traced = period - sum.untraced;
  const mutator = Math.max(traced - collecting, 0);
  const hasGc = totals.gc.count !== null;
  return [
    ["Period", duration(period), `${exact(sum.events)} events`],
    sum.untraced > 0 && ["Tracing paused", duration(sum.untraced)],
    sum.lostEvents > 0 && ["Lost events", exact(sum.lostEvents), `${percent(sum.lostEvents, sum.lostEvents + sum.events)} of all`],
    sum.lostBytes > 0 && ["Damaged", bytes(sum.lostBytes), "of the log"],
    sum.lateEvents > 0 && ["Late events", exact(sum.lateEvents)],
    hasGc && ["Mutator", duration(mutator), `a productivity of ${percent(mutator, traced)}`],
    hasGc && ["Collecting", duration(collecting), percent(collecting, traced)],
    hasGc && ["Stopped for GC", duration(sum.stopped), `${percent(sum.stopped, traced)}, in ${exact(sum.count)} pause${sum.count === 1 ? "" : "s"}`],
    sum.count > 0 && ["Longest pause", duration(sum.max), `p50 ${duration(percentile(run, 500))}, p99 ${duration(percentile(run, 990))}`],
    sum.sync > 0 && ["Wait before GC", duration(sum.sync), "for capabilities to stop"],
  ];
}

/**
 * @param {Row} run
 * @param {number} running
 * @returns {Line[]}
 */
function heapLines({ sum }, running) {
  const known = totals.heap.allocated_bytes !== null;
  return [
    known && ["Allocated", bytes(sum.allocated), running ? `${bytes((1e9 * sum.allocated) / running)}/s of running` : ""],
    known && ["Copied during GC", bytes(sum.copied)],
    sum.liveSamples > 0 && ["Maximum residency", bytes(sum.maxLive), `${exact(sum.liveSamples)} sample${sum.liveSamples === 1 ? "" : "s"}`],
    sum.liveSamples > 0 && ["Maximum slop", bytes(sum.maxSlop)],
    sum.maxSize > 0 && ["Maximum size", bytes(sum.maxSize)],
    sum.parallelCopied > 0 && ["Parallel balance", percent(sum.balanced, sum.parallelCopied), "100% is perfect"],
  ];
}

/**
 * @param {Row} run
 * @returns {Line[]}
 */
function sparkLines({ sum }) {
  const all = sum.created + sum.dud + sum.overflowed;
  const fates = [["Converted", "converted"], ["Overflowed", "overflowed"], ["Dud", "dud"], ["GC'd", "collected"], ["Fizzled", "fizzled"]];
  if (!all && !fates.some(([, name]) => sum[name])) return [];
  return [["In all", exact(all)], ...fates.map(([title, name]) => /** @type {Line} */ ([title, exact(sum[name]), percent(sum[name], all)]))];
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
  ]);

  /** @param {Period} within */
  function update(within) {
    const [run] = sums("run", within);
    if (!run) return;
    const generations = sums("generations", within);
    const collecting = totals.heap.allocated_bytes === null ? run.sum.stopped : addedUp(generations, "total");
    table.setRows(collections(generations, run));
    fill(holder,
      list("Time", timeLines(run, within.to - within.from, collecting)),
      list("Heap", heapLines(run, addedUp(sums("capabilities", within), "running"))),
      table.rows.length > 0 && panel("Collections", table.element),
      list("Sparks", sparkLines(run)),
      totals.gc.count === null && totals.rts !== "" && missing("GC events", "+RTS -lg"));
  }
  return { element: holder, update };
}
