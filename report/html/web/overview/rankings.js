// Self time by category and by detail, as `evtap totals --by` has it.
import { section } from "evtap/data.js";
import { element } from "evtap/dom.js";
import { duration, exact, percent } from "evtap/format.js";
import { ranked, showPlace, sumColumn } from "evtap/overview/parts.js";
import { scopedPanel, selectionTag, wholeTag } from "evtap/overview/scope.js";
import { sums, tables } from "evtap/overview/sums.js";
import { Table } from "evtap/table.js";

/** @import { Panel, Place } from "evtap/overview/parts.js" */
/** @import { Row } from "evtap/overview/sums.js" */

/** @typedef {{name: string, self: number, total: number, count: number, longest: Place}} Detail */

const SELF = "Without the spans inside it";
const SHARE = "Of all self time, and the time outside any span";
const OUTSIDE = -1;

/** @param {Row} row */
const categoryName = ({ key, name }) => (key === OUTSIDE ? "(outside any span)" : key === null ? "(other categories)" : name || "(no category)");

/** @returns {Panel} */
export function categories() {
  let [inSpans, whole] = [0, 0];
  /** @type {Table<Row>} */
  const table = new Table([
    { title: "Category", value: categoryName },
    { title: "self", value: ({ sum }) => sum.self, show: duration, hint: SELF },
    { title: "share", value: ({ sum }) => sum.self, show: (ns) => percent(ns, whole), hint: SHARE },
    { title: "of spans", value: ({ key, sum }) => (key === OUTSIDE ? null : sum.self), show: (ns) => percent(ns, inSpans), hint: "Of the self time alone" },
    { title: "count", value: ({ sum }) => sum.count ?? null, show: exact },
    sumColumn("cache hits", "cached", (hits) => exact(hits || null)),
    { title: "hit rate", value: ({ sum }) => (sum.cached ? sum.cached / (sum.cached + sum.count) : null), show: (rate) => percent(rate, 1) },
  ], { name: "categories", page: 12 });
  const holder = scopedPanel("categories", "Time by category", selectionTag(), table.element);
  const isKnown = tables.categories.rows.some(({ name }) => name) && tables.spans.rows.every((row) => row.key === null || row.hasThreads);
  return {
    element: holder,
    update(within) {
      const rows = ranked(sums("categories", within), ({ sum }) => sum.self);
      const { untraced = 0, inSpans: busy = 0 } = sums("run", within)[0]?.sum ?? {};
      const outside = Math.max(within.to - within.from - untraced - busy, 0);
      inSpans = rows.reduce((total, { sum }) => total + sum.self, 0);
      whole = inSpans + outside;
      holder.hidden = !isKnown || !rows.length;
      table.setRows([...rows, { key: OUTSIDE, sum: { self: outside } }]);
    },
  };
}

/** overview/details.c wrote these, if any span has a detail. */
const data = /** @type {{rows?: [string, ...number[]][], wholeNs: number, leftOut: number, largestLeftOutNs: number}} */ (section("details"));

/** The most self time first. A name that is in several categories is one row. */
function detailRows() {
  /** @type {Map<string, Detail>} */
  const rows = new Map();
  for (const [name, self, total, count, start, length, thread] of data.rows ?? []) {
    const longest = { start_ns: start, duration_ns: length, thread, native: true };
    const id = name.endsWith("…") ? `${name}${rows.size}` : name; // names that were cut may differ further on
    const row = rows.get(id) ?? { name, self: 0, total: 0, count: 0, longest };
    rows.set(id, { ...row, self: row.self + self, total: row.total + total, count: row.count + count });
  }
  return [...rows.values()].sort((a, b) => b.self - a.self);
}

export function details() {
  if (!data.rows) return null;
  /** @type {Table<Detail>} */
  const table = new Table([
    { title: "Span and detail", value: (row) => row.name, characters: 110 },
    { title: "self", value: (row) => row.self, show: duration, hint: SELF },
    { title: "share", value: (row) => row.self, show: (ns) => percent(ns, data.wholeNs), hint: SHARE },
    { title: "total", value: (row) => row.total, show: duration, hint: "With the spans inside it, such as the headers that it includes" },
    { title: "count", value: (row) => row.count, show: exact },
  ], { name: "details", page: 10, search: true, click: (row) => showPlace(row.longest) }).setRows(detailRows());
  return scopedPanel("details", "Time by detail", wholeTag(), table.element, element("p", { className: "faint" }, "Click a row to see its longest span on the timeline. ",
    ...(data.leftOut ? [`The page has no room for ${exact(data.leftOut)} more rows, of up to ${duration(data.largestLeftOutNs)} each. `,
      element("code", {}, "evtap totals --by detail --all"), " lists them."] : [])));
}
