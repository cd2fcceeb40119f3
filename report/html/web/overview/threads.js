// The plain tables: threads and their groups, capabilities, counters and marks.
import { panel } from "evtap/dom.js";
import { bytes, decimal, duration, exact, instant, percent } from "evtap/format.js";
import { key, openTimeline, ranked, rowName, shareBar, showOnTimeline, sumColumn } from "evtap/overview/parts.js";
import { sums, tables, totals } from "evtap/overview/sums.js";
import { Table } from "evtap/table.js";

/** @import { Panel } from "evtap/overview/parts.js" */
/** @import { Kind, Row, Period, ThreadGroup } from "evtap/overview/sums.js" */
/** @import { Column } from "evtap/table.js" */

const NATIVE = 2 ** 32;
const PAGE = 10;

/** @type {Period} */
let shown;

const period = () => shown.to - shown.from;

/**
 * @param {string} title
 * @param {Kind} kind
 * @param {Column<Row>[]} columns
 * @param {{weight?: (row: Row) => number, click?: (row: Row) => void, above?: Node}} options
 * @returns {Panel}
 */
function plain(title, kind, columns, { weight, click, above }) {
  const table = new Table(columns, { page: PAGE, search: weight && tables[kind].rows.length > PAGE, click });
  const holder = Object.assign(panel(title, above, table.element), { id: kind });
  return {
    element: holder,
    update(within) {
      const rows = sums(kind, within);
      shown = within;
      table.setRows(weight ? ranked(rows.filter(weight), weight) : rows);
      holder.hidden = !table.rows.length;
    },
  };
}

/** @param {Row} row */
function threadName({ key: id, name }) {
  if (id === null) return "(all others)";
  const number = id < NATIVE ? String(id) : `tid ${id - NATIVE}`;
  return name ? `${name} (${number})` : id < NATIVE ? `thread ${number}` : number;
}

export function threads() {
  return plain("Threads", "threads", [
    { title: "Thread", value: threadName },
    sumColumn("running", "running"),
    sumColumn("of period", "running", (ns) => percent(ns, period())),
    sumColumn("in spans", "inSpans"),
  ], {
    weight: ({ sum }) => sum.running || sum.inSpans,
    click: (row) => openTimeline(row.key === null ? null : row.key % NATIVE),
  });
}

/** @param {ThreadGroup} group */
function groupState({ state, blocked_on: reason }) {
  if (state === "foreign") return "in a foreign call";
  return reason && reason !== "unknown" ? `blocked on ${reason}` : state;
}

/** @returns {Panel} */
export function threadGroups() {
  /** @type {(title: string, value: (group: ThreadGroup) => number, show: (value: number | null) => string) => Column<ThreadGroup>} */
  const figure = (title, value, show) => ({ title, value, show: (number, group) => (group.estimate ? "about " : "") + show(number) });
  const groups = totals.thread_groups;
  const table = new Table([
    { title: "Label", value: (group) => group.label || "(no label)", hint: "A * stands for any number, address or port" },
    { title: "state", value: groupState, hint: "With -threaded, a sleep or a wait for a socket is blocked on an MVar too" },
    { title: "forked in", value: (group) => group.forked_in },
    figure("count", (group) => group.count, exact),
    figure("oldest", (group) => group.oldest_ns, duration),
    figure("youngest", (group) => group.youngest_ns, duration),
  ], { page: PAGE, search: groups.length > PAGE }).setRows(groups);
  const holder = panel("Threads alive at the end of the run", table.element);
  return { element: Object.assign(holder, { id: "thread-groups", hidden: !groups.length }), update() {} };
}

/**
 * For how long a capability was there, enabled and traced.
 * @param {Row} row
 */
function enabled({ key: number, added = 0, sum }) {
  if (number === null) return period();
  const length = shown.to - Math.max(shown.from, added) - sum.off;
  return length > 0 ? Math.max(length, sum.running + sum.gc) : 0;
}

export function capabilities() {
  /** @type {(title: string, part: (row: Row) => number | null) => Column<Row>} */
  const share = (title, part) => ({ title, value: (row) => (enabled(row) && part(row) !== null ? Number(part(row)) / enabled(row) : null), show: (value) => percent(value, 1) });
  const knowsIdle = tables.hasScheduler && totals.gc.count !== null;
  return plain("Capabilities", "capabilities", [
    { title: "Number", value: (row) => row.key, show: (number) => (number === null ? "others" : String(number)) },
    share("running", ({ sum }) => sum.running),
    share("GC", ({ sum }) => sum.gc),
    share("idle", (row) => (knowsIdle && row.key !== null ? enabled(row) - row.sum.running - row.sum.gc : null)),
    {
      title: "split",
      value: ({ sum }) => sum.running + sum.gc || null,
      show: (_, row) => shareBar([["running", "running", row.sum.running], ["gc", "GC", row.sum.gc]], enabled(row) || period()),
    },
    sumColumn("allocated", "allocated", bytes),
  ], { above: key([["running", "running"], ["gc", "GC"]]) });
}

export function counters() {
  /** @type {(title: string, name: string) => Column<Row>} */
  const value = (title, name) => ({ title, value: (row) => (row.key === null ? null : row.sum[name] / 10 ** (row.places ?? 0)), show: decimal });
  return plain("Counters", "counters", [
    { title: "Counter", value: (row) => rowName("counters", row) },
    value("last", "last"), value("min", "least"), value("max", "largest"),
    sumColumn("updates", "count", exact),
  ], { weight: ({ sum }) => sum.count });
}

export function marks() {
  return plain("Marks", "marks", [
    { title: "Mark", value: (row) => rowName("marks", row) },
    sumColumn("count", "count", exact),
    sumColumn("last at", "last", (ns) => instant(ns ?? 0)),
  ], { weight: ({ sum }) => sum.count, click: ({ sum }) => showOnTimeline(sum.last - period() / 200, period() / 100) });
}
