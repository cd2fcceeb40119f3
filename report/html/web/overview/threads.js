// The plain tables: threads and their groups, capabilities, counters and marks.
import { element, inexact } from "evtap/dom.js";
import { bytes, duration, exact, instant, level, percent } from "evtap/format.js";
import { key, ranked, rowName, shareBar, showPlace, sumColumn, threadOfKey } from "evtap/overview/parts.js";
import { asOfCollections, scopedPanel, selectionTag } from "evtap/overview/scope.js";
import { sums, tables, totals } from "evtap/overview/sums.js";
import { Table } from "evtap/table.js";
import { showOnTimeline } from "evtap/timeline/link.js";

/** @import { Panel } from "evtap/overview/parts.js" */
/** @import { Kind, Row, Period, ThreadGroup } from "evtap/overview/sums.js" */
/** @import { Column } from "evtap/table.js" */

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
  const table = new Table(columns, { name: kind, page: PAGE, search: weight && tables[kind].rows.length > PAGE, click });
  const holder = scopedPanel(kind, title, selectionTag(), above, table.element);
  return {
    element: holder,
    update(within) {
      const rows = sums(kind, within);
      shown = within;
      table.setRows(weight ? ranked(rows.filter(weight), weight) : rows);
      holder.hidden = !table.rows.length || (kind === "capabilities" && !rows.some(({ sum }) => sum.running || sum.gc));
    },
  };
}

export function threads() {
  return plain("Threads", "threads", [
    { title: "Thread", value: (row) => row.title ?? "(all others)", characters: 36 },
    sumColumn("running", "running"),
    sumColumn("of period", "running", (ns) => percent(ns, period())),
    sumColumn("foreign", "foreign", duration, "Time in safe foreign calls"),
    sumColumn("in spans", "inSpans", duration, "A native thread's time with a span open"),
    { title: "state at the end", value: (row) => (shown.toEnd && row.state) || "" },
  ], {
    weight: ({ sum }) => sum.running || sum.inSpans,
    click: (row) => showOnTimeline(row.key === null ? {} : threadOfKey(row.key)),
  });
}

/** @param {ThreadGroup} group */
function groupState({ state, blocked_on: reason }) {
  if (state === "foreign") return "in a foreign call";
  return reason && reason !== "unknown" ? `blocked on ${reason}` : state;
}

export function threadGroups() {
  /** @type {(title: string, value: (group: ThreadGroup) => number, show: (value: number | null) => string) => Column<ThreadGroup>} */
  const figure = (title, value, show) => ({ title, value,
    show: (number, group) => inexact(show(number), group.estimate ? "There were too many threads to follow each one." : "") });
  const groups = totals.thread_groups;
  const table = new Table([
    { title: "Label", value: (group) => group.label || "(no label)", hint: "A * stands for any number, address or port" },
    { title: "state", value: groupState, hint: "With -threaded, a sleep or a wait for a socket is blocked on an MVar too" },
    { title: "forked in", value: (group) => group.forked_in },
    figure("count", (group) => group.count, exact),
    figure("oldest", (group) => group.oldest_ns, duration),
    figure("youngest", (group) => group.youngest_ns, duration),
  ], { name: "groups", page: PAGE, search: groups.length > PAGE || totals.findings.some((finding) => "group" in finding) }).setRows(groups);
  return groups.length > 0 && scopedPanel("thread-groups", "Threads alive", element("small", { className: "scope" }, `at the end, ${instant(totals.end_ns, 1e6)}`), table.element);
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
    sumColumn("allocated", "allocated", (size) => inexact(bytes(size), asOfCollections(shown))),
  ], { above: key([["running", "running"], ["gc", "GC"]]) });
}

export function counters() {
  /** @type {(title: string, name: string) => Column<Row>} */
  const value = (title, name) => ({ title, value: (row) => (row.key === null ? null : row.sum[name] / 10 ** (row.places ?? 0)), show: (figure, row) => level(row.name, figure) });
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
  ], { weight: ({ sum }) => sum.count, click: ({ sum }) => showPlace({ start_ns: Math.max(Math.round(sum.last - period() / 200), 0), duration_ns: Math.round(period() / 100) }) });
}
