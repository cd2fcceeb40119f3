// The spans; the slowest instances of the one that is chosen; and the waits.
import { attributesOf } from "evtap/attributes.js";
import { section, unpackRows } from "evtap/data.js";
import { element, fill, panel } from "evtap/dom.js";
import { duration, exact, harmless, instant, percent, utc } from "evtap/format.js";
import { drawDistribution } from "evtap/overview/distribution.js";
import { key, ranked, rowName, shareBar, showOnTimeline, sumColumn } from "evtap/overview/parts.js";
import { percentile, sums, tables, totals } from "evtap/overview/sums.js";
import { flameButton, spanFrame } from "evtap/profile/links.js";
import { set, setting } from "evtap/state.js";
import { Table } from "evtap/table.js";

/** @import { Panel } from "evtap/overview/parts.js" */
/** @import { Instance, Row, Period } from "evtap/overview/sums.js" */
/** @import { Column } from "evtap/table.js" */

/** @typedef {Instance & {open?: boolean, span: number | null}} Listed */

const CONVOY_THREADS = 2 ** 20;

/** @type {[string, string][]} */
const STATES = [["running", "running"], ["runnable", "runnable"], ["gc", "GC"], ["blocked", "blocked"], ["foreign", "foreign"], ["line", "unknown"]];

const kept = /** @type {{labels: {key: number, cell: number, packed: string}[]}} */ (section("instances")).labels;

/**
 * @param {number} total
 * @param {number[]} waits runnable, GC, blocked, foreign and unknown
 */
function split(total, waits) {
  let rest = total;
  const parts = waits.map((ns) => {
    const part = Math.max(0, Math.min(ns, rest)); // sampling may explain earlier time
    rest -= part;
    return part;
  });
  return [rest, ...parts];
}

/** @param {number[]} parts */
const splitBar = (parts) => shareBar(STATES.map((state, i) => [...state, parts[i]]), parts.reduce((a, b) => a + b));

/** @param {Row} row */
const spanSplit = ({ sum, hasStates }) => (hasStates ? split(sum.total, [sum.runnable, sum.gc, sum.blocked, sum.foreign, sum.unknown - sum.sampled]) : null);

/** @param {Instance} one */
const instanceSplit = (one) => split(one.duration_ns, [one.runnable_ns, one.gc_ns, one.blocked_ns, one.foreign_ns, one.unknown_ns].map(Number));

/** @type {Column<Row>[]} */
const SPAN_COLUMNS = [
  { title: "Span", value: (row) => rowName("spans", row) },
  { title: "code", value: spanFrame, show: (span) => flameButton(span) },
  { title: "category", value: (row) => row.category ?? "" },
  { title: "count", value: ({ sum }) => sum.count, show: exact, hint: "Spans that ended" },
  sumColumn("errors", "errors", exact, "Requests and child processes that failed"),
  sumColumn("cached", "cached", exact, "Answers that needed no span"),
  { title: "total", value: ({ sum }) => sum.total, show: duration, hint: "Wall time added up: two at once count twice" },
  { title: "self", value: (row) => (row.hasThreads ? row.sum.self : null), show: duration, hint: "Time as the thread's newest open span" },
  { title: "p50", value: (row) => percentile(row, 500), show: duration },
  { title: "p99", value: (row) => percentile(row, 990), show: duration },
  { title: "max", value: (row) => percentile(row, 1000), show: duration },
  ...STATES.map(([, title], i) => /** @type {Column<Row>} */ ({
    title,
    value: (row) => (row.hasStates && row.sum.total ? Number(spanSplit(row)?.[i]) / row.sum.total : null),
    show: (share) => percent(share, 1),
  })),
  { title: "split", value: (row) => spanSplit(row)?.[0] ?? null, show: (ns, row) => ns !== null && splitBar(spanSplit(row) ?? []) },
  sumColumn("open", "open", exact, "Still open at the end"),
  sumColumn("abandoned", "abandoned", exact, "Their end was lost"),
  sumColumn("unmatched", "unmatched", exact, "Stops that closed nothing"),
  sumColumn("ambiguous", "ambiguous", exact, "The log does not tell which stop was theirs, so their lengths are unknown"),
];

// Any other figure that has a PAGE() in the figure table gets a plain column.
for (const name of tables.spans.figures) {
  if (name === "sampled" || SPAN_COLUMNS.some(({ title }) => title.toLowerCase() === name)) continue;
  SPAN_COLUMNS.push(sumColumn(name.replace(/_ns$/, ""), name, name.endsWith("_ns") ? duration : exact));
}

/** @type {Column<Listed>[]} */
const INSTANCE_COLUMNS = [
  { title: "Length", value: (one) => one.duration_ns, show: (ns, one) => `${one.open ? "open, " : ""}${duration(ns)}` },
  { title: "code", value: (one) => (one.span === null ? null : one.stack_samples ?? 0), show: (_, one) => flameButton(one.span, one) },
  { title: "split", value: (one) => one.blocked_ns, show: (ns, one) => ns !== null && splitBar(instanceSplit(one)) },
  { title: "from", value: (one) => one.start_ns, show: (ns) => instant(ns ?? 0) },
  { title: "UTC", value: (one) => utc(one.start_ns) },
  { title: "subscript", value: (one) => one.subscript_text ?? "" },
  { title: "thread", value: (one) => (one.thread_label ? `${one.thread_label} (${one.thread})` : String(one.thread ?? "")) },
  { title: "longest wait", value: (one) => (one.longest_wait_ns ? `${duration(one.longest_wait_ns)} ${one.wait_reason}${one.woken_by ? `, ended by ${one.woken_by}` : ""}` : "") },
  {
    title: "outcome",
    value: (one) => (one.failed ? 1 : null),
    show: (failed) => failed !== null && element("strong", { className: "failed" }, "failed"),
  },
  { title: "attributes", value: (one) => one.line ?? Object.entries(one.attributes ?? {}).map((pair) => pair.join("=")).join(", ") },
  { title: "status", value: (one) => one.status ?? null, show: (status) => String(status ?? "") },
  { title: "trace id", value: (one) => one.trace_id ?? "" },
  { title: "waited for", value: (one) => one.waited_for?.text ?? "" },
  { title: "inside it", value: (one) => one.inner?.map(({ name, count, total_ns: ns }) => `${name}${count > 1 ? ` ×${count}` : ""} ${duration(ns)}`).join(", ") ?? "" },
  { title: "messages", value: (one) => one.messages?.join("; ") ?? "" },
];

/** @type {Column<Row>[]} */
const WAIT_COLUMNS = [
  { title: "In span", value: (row) => (row.key !== null && row.name === undefined ? "(no span)" : rowName("waits", row)) },
  { title: "within", value: (row) => (row.outermost === row.name ? "" : row.outermost ?? "") },
  { title: "blocked on", value: (row) => row.reason ?? "" },
  { title: "ended by", value: (row) => row.waker ?? "" },
  sumColumn("count", "count", exact),
  sumColumn("total", "total"),
  sumColumn("max", "max"),
  {
    title: "convoy",
    hint: "The longest wait of several threads for one release",
    value: ({ sum }) => sum.maxConvoy || null,
    show: (convoy) => convoy !== null && `${exact(convoy % CONVOY_THREADS)} threads, ${duration(1e3 * Math.floor(convoy / CONVOY_THREADS))}`,
  },
];

/**
 * The slowest of each period of the run, which have fewer details than those of the whole.
 * @param {Row} span
 * @returns {Instance[]}
 */
function slowestOfCells(span) {
  const [ends, lengths, threads, ...rest] = unpackRows(kept.find((label) => label.key === span.key)?.packed ?? "", 11);
  const names = new Map(tables.threads.rows.map((thread) => [thread.key, thread.name]));
  return Array.from(ends, (end, i) => {
    const [hasWaits, sign, magnitude] = rest.slice(5).map((column) => column[i]);
    const [runnable, gc, blocked, foreign, unknown] = [0, 1, 2, 3, 4].map((wait) => (span.hasStates && hasWaits ? rest[wait][i] : null));
    return {
      ...attributesOf(span.key, threads[i] && (threads[i] - 1) % 2 ** 32, end - lengths[i], end),
      start_ns: end - lengths[i],
      duration_ns: lengths[i],
      subscript_text: sign && Number.isSafeInteger(magnitude) ? String(sign > 1 ? -magnitude : magnitude) : null,
      thread: threads[i] ? (threads[i] - 1) % 2 ** 32 : null,
      thread_label: names.get(threads[i] - 1),
      runnable_ns: runnable,
      gc_ns: gc,
      blocked_ns: blocked,
      foreign_ns: foreign,
      unknown_ns: unknown,
    };
  });
}

/**
 * @param {Row} span
 * @param {Period} within
 * @returns {Listed[]}
 */
function instancesOf(span, within) {
  const whole = totals.spans.find(({ name, category }) => name === span.name && category === span.category);
  const detailed = whole?.slowest ?? [];
  const known = new Set(detailed.map((one) => `${one.start_ns} ${one.duration_ns}`));
  const rest = slowestOfCells(span).filter((one) => !known.has(`${one.start_ns} ${one.duration_ns}`));
  const ended = [...detailed, ...rest].filter(({ start_ns: start, duration_ns: length }) =>
    start + length >= within.from && (within.toEnd || start + length < within.to));
  const open = whole?.oldest_open && whole.oldest_open.start_ns < within.to ? [{ ...whole.oldest_open, open: true }] : [];
  const frame = spanFrame(span);
  return [...open, ...ended].map((one) => ({ ...one, span: frame })).sort((a, b) => b.duration_ns - a.duration_ns);
}

/** @returns {Panel} */
export function spans() {
  /** @type {Row | undefined} */
  let chosen;
  const table = new Table(SPAN_COLUMNS, {
    page: 12,
    search: tables.spans.rows.length > 12,
    click: (row) => set("span", String(row.key)),
    current: (row) => row === chosen,
    empty: "No spans in this stretch.",
  });
  const instances = new Table(INSTANCE_COLUMNS, {
    page: 10,
    click: (one) => showOnTimeline(one.start_ns, one.duration_ns, one.thread),
    empty: "None is known in this stretch.",
  });
  const [heading, note, spread] = [element("h2"), element("p", { className: "faint" }), element("div")];
  const detail = element("section", { id: "instances", className: "panel" }, heading, spread, note, instances.element);
  const all = panel("Spans", tables.spans.rows.some((row) => row.hasStates) && key(STATES), table.element,
    tables.spans.others > 0 && element("p", { className: "faint" }, "Only the run's largest spans have rows here",
      tables.foldedNames > 0 && `, and the last ${exact(tables.foldedNames)} names to appear are "(other names)"`, ". ",
      element("code", {}, "evtap totals"), " lists them all."));
  all.id = "spans";
  if (!tables.spans.rows.length) {
    fill(table.element, element("p", { className: "missing" }, "This log has no spans. Mark them with ",
      element("code", {}, 'traceEventIO "START name"'), " and ", element("code", {}, '"STOP name"'), ", or in C with ",
      element("code", {}, 'EVTAP_SCOPE("name")'), "."));
  }
  return {
    element: element("div", {}, all, detail),
    update(within) {
      const rows = ranked(sums("spans", within), (row) => row.sum.total);
      for (const row of rows) row.sum.open = within.toEnd ? row.open ?? 0 : 0;
      chosen = rows.find((row) => String(row.key) === setting("span")) ?? rows.at(0);
      table.setRows(rows);
      detail.hidden = !chosen;
      if (!chosen) return;
      const cell = kept.find((label) => label.key === chosen?.key)?.cell;
      const which = cell === 0 ? "" : `These are the ten slowest of the run${cell ? `, and the slowest of each ${duration(cell)}` : ""}. `;
      fill(heading, "Lengths and slowest instances of ", element("q", {}, harmless(rowName("spans", chosen))));
      fill(note, `${which}Click one to see it on the timeline.`);
      drawDistribution(spread, chosen);
      instances.setRows(instancesOf(chosen, within));
    },
  };
}

/** @returns {Panel} */
export function waits() {
  const table = new Table(WAIT_COLUMNS, { page: 10, search: tables.waits.rows.length > 10 });
  const holder = Object.assign(panel("Waits", table.element), { id: "waits" });
  return {
    element: holder,
    update(within) {
      /** @type {Row[]} */
      const ongoing = totals.waits.filter((wait) => wait.ongoing && within.toEnd).map((wait) => ({
        ...wait, key: -1, name: wait.span, waker: "not yet", sum: { count: wait.count, total: wait.total_ns, max: wait.max_ns },
      }));
      const rows = ranked([...sums("waits", within), ...ongoing], (row) => row.sum.total);
      table.setRows(rows.sort((a, b) => Number(a.name === undefined) - Number(b.name === undefined)));
      holder.hidden = !rows.length;
    },
  };
}
