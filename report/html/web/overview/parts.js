// What the overview's panels have in common.
import { element, swatch } from "evtap/dom.js";
import { duration, exact, percent } from "evtap/format.js";
import { go, set, show } from "evtap/state.js";
import { tables } from "evtap/overview/sums.js";

/** @import { Kind, Row, Period } from "evtap/overview/sums.js" */
/** @import { Column } from "evtap/table.js" */

/** @typedef {{element: HTMLElement, update: (within: Period) => void}} Panel */

/**
 * A column of one of the sums. With nothing but zeros it is left out.
 * @param {string} title
 * @param {string} name
 * @param {(value: number | null) => string} [show]
 * @param {string} [hint]
 * @returns {Column<Row>}
 */
export function sumColumn(title, name, show = duration, hint = "") {
  return { title, value: (row) => row.sum[name] || null, show: (value) => show(value ?? 0), hint };
}

/**
 * @param {Kind} kind
 * @param {Row} row
 */
export function rowName(kind, row) {
  return row.key === null ? `(${exact(tables[kind].others)} others)` : row.name ?? "";
}

/**
 * The largest first, and the row of all the others last.
 * @param {Row[]} rows
 * @param {(row: Row) => number} weight
 */
export function ranked(rows, weight) {
  return rows.sort((a, b) => Number(a.key === null) - Number(b.key === null) || weight(b) - weight(a));
}

/**
 * A bar of the shares that some parts have of a whole.
 * @param {[string, string, number][]} parts each one's colour, meaning and nanoseconds
 * @param {number} whole
 */
export function shareBar(parts, whole) {
  const title = parts.map(([, meaning, ns]) => `${meaning} ${duration(ns)} (${percent(ns, whole)})`).join("\n");
  return element("span", { className: "shares", title }, ...parts.map(([name, , ns]) => {
    const part = element("i");
    part.style.cssText = `width: ${whole ? (100 * ns) / whole : 0}%; background: var(--${name})`;
    return part;
  }));
}

/** @param {[string, string][]} entries each colour and its meaning */
export function key(entries) {
  return element("span", { className: "key" }, ...entries.map(([name, text]) => swatch(`var(--${name})`, text)));
}

/** @param {number | null} [thread] */
export function openTimeline(thread) {
  set("thread", String(thread ?? ""));
  go({ tab: "timeline" });
  scrollTo(0, 0);
}

/**
 * @param {number} start
 * @param {number} length
 * @param {number | null} [thread]
 */
export function showOnTimeline(start, length, thread) {
  show(start, start + length);
  openTimeline(thread);
}
