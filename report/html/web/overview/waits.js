// The waits, by span, reason and who ended them. overview/waits.c wrote the longest of each row.
import { section, unpackRows } from "evtap/data.js";
import { inexact } from "evtap/dom.js";
import { duration, exact } from "evtap/format.js";
import { isWaitForThread, placeButton, ranked, rowName, sumColumn, threadOfKey } from "evtap/overview/parts.js";
import { scopedPanel, selectionTag } from "evtap/overview/scope.js";
import { areStatesSampled } from "evtap/overview/states.js";
import { sums, tables, totals } from "evtap/overview/sums.js";
import { Table } from "evtap/table.js";

/** @import { Panel } from "evtap/overview/parts.js" */
/** @import { Row, Period } from "evtap/overview/sums.js" */
/** @import { Column } from "evtap/table.js" */

const CONVOY_THREADS = 2 ** 20;
const ONGOING = -1;
const PAGE = 8;

const longWaits = new Map(/** @type {{rows: {key: number | null, packed: string}[]}} */ (section("waits")).rows.map(({ key, packed }) => {
  const [ends, lengths, threads, wakers] = unpackRows(packed, 4);
  return [key, Array.from(ends, (end, i) => ({ end, length: lengths[i], thread: threads[i], waker: wakers[i] })).sort((a, b) => b.length - a.length)];
}));

/** @type {Period} */
let shown;

/**
 * The longest that the page has of those that ended in the period.
 * @param {Row} row
 */
const longestOf = ({ key }) => longWaits.get(key)?.find(({ end }) => end >= shown.from && (shown.toEnd || end < shown.to));

/**
 * @param {string} text
 * @param {Row} row
 */
function atLeast(text, { key }) {
  const first = longWaits.get(key)?.[0];
  const isSampled = areStatesSampled && first && threadOfKey(first.thread).native;
  return inexact(text, isSampled ? "A native thread's waits are sampled, so short ones are missing." : "", "≥");
}

/**
 * @param {number | null} ns
 * @param {Row} row
 */
const length = (ns, row) => (row.key === ONGOING ? inexact(duration(ns), "These waits had not ended.", "≥") : atLeast(duration(ns), row));

/** @param {Row} row */
function buttonTo(row) {
  const wait = longestOf(row);
  if (!wait) return null;
  const isOfThread = wait.waker && isWaitForThread(row.reason);
  return placeButton(isOfThread ? "Who ended it" : "Show it", `A wait of ${duration(wait.length)}, on the timeline`,
    { start_ns: wait.end - wait.length, duration_ns: wait.length, ...threadOfKey(isOfThread ? wait.waker - 1 : wait.thread) });
}

/** @type {Column<Row>[]} */
const COLUMNS = [
  { title: "In span", value: (row) => (row.key !== null && row.name === undefined ? "(no span)" : rowName("waits", row)) },
  sumColumn("total", "total", length),
  { title: "blocked on", value: (row) => row.reason ?? "" },
  { title: "a long one", value: (row) => longestOf(row)?.length ?? null, show: (_, row) => buttonTo(row) },
  { title: "ended by", value: (row) => row.waker ?? "", characters: 32 },
  sumColumn("count", "count", (count, row) => atLeast(exact(count), row)),
  sumColumn("max", "max", length),
  {
    title: "convoy",
    hint: "The longest wait of several threads for one release",
    value: ({ sum }) => sum.maxConvoy || null,
    show: (convoy) => convoy !== null && `${exact(convoy % CONVOY_THREADS)} threads, ${duration(1e3 * Math.floor(convoy / CONVOY_THREADS))}`,
  },
  { title: "within", value: (row) => (row.outermost === row.name ? "" : row.outermost ?? ""), characters: 32 },
];

/** @returns {Panel} */
export function waits() {
  const table = new Table(COLUMNS, { name: "waits", page: PAGE, search: tables.waits.rows.length > PAGE });
  const holder = scopedPanel("waits", "Waits", selectionTag(), table.element);
  return {
    element: holder,
    update(within) {
      /** @type {Row[]} */
      const ongoing = totals.waits.filter((wait) => wait.ongoing && within.toEnd).map((wait) => ({
        ...wait, key: ONGOING, name: wait.span, waker: "not yet", sum: { count: wait.count, total: wait.total_ns, max: wait.max_ns },
      }));
      const rows = ranked([...sums("waits", within), ...ongoing], (row) => row.sum.total);
      shown = within;
      table.setRows(rows.sort((a, b) => Number(a.name === undefined) - Number(b.name === undefined)));
      holder.hidden = !rows.length;
    },
  };
}
