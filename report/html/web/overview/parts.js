// What the overview's panels have in common.
import { element, linkButton, swatch } from "evtap/dom.js";
import { duration, exact, harmless, percent } from "evtap/format.js";
import { tables } from "evtap/overview/sums.js";
import { showOnTimeline } from "evtap/timeline/link.js";

/** @import { Child } from "evtap/dom.js" */
/** @import { Kind, Row, Period } from "evtap/overview/sums.js" */
/** @import { Column } from "evtap/table.js" */

/** @typedef {{element: HTMLElement, update: (within: Period) => void}} Panel */
/** @typedef {{start_ns: number, duration_ns: number, thread?: number | null, native?: boolean}} Place */

const NATIVE = 2 ** 32;

/** @param {number} key of a row in the threads' table */
export const threadOfKey = (key) => ({ thread: key % NATIVE, native: key >= NATIVE });

/**
 * A column of one of the sums. With nothing but zeros it is left out.
 * @param {string} title
 * @param {string} name
 * @param {(value: number | null, row: Row) => Child} [show]
 * @param {string} [hint]
 * @returns {Column<Row>}
 */
export function sumColumn(title, name, show = duration, hint = "") {
  return { title, value: (row) => row.sum[name] || null, show: (value, row) => show(value ?? 0, row), hint };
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
 * @param {string} [note] why they are not exact
 */
export function shareBar(parts, whole, note = "") {
  const lines = parts.filter(([, , ns]) => ns).map(([, meaning, ns]) => `${meaning} ${note && "≈"}${duration(ns)} (${percent(ns, whole)})`);
  const title = [lines.join(", "), note].filter(Boolean).join(". ");
  return element("span", { className: "shares", title, role: "img", ariaLabel: title }, ...parts.map(([name, , ns]) => {
    const part = element("i");
    part.style.cssText = `width: ${whole ? (100 * ns) / whole : 0}%; background: var(--${name})`;
    return part;
  }));
}

/** @param {[string, string][]} entries each colour and its meaning */
export function key(entries) {
  return element("span", { className: "key" }, ...entries.map(([name, text]) => swatch(`var(--${name})`, text)));
}

/**
 * Whether the thread that ends such a wait is its cause. The runtime's own threads only pass on a timer or I/O.
 * @param {string | null | undefined} reason
 */
export const isWaitForThread = (reason) => reason !== "timer" && reason !== "I/O";

/** @param {Place} place */
export function showPlace({ start_ns: from, duration_ns: length, thread, native }) {
  showOnTimeline({ thread, native, from, to: from + length });
}

/**
 * @param {string} text may be from the log
 * @param {string} title
 * @param {Place} place
 */
export function placeButton(text, title, place) {
  return linkButton(harmless(text), title, () => showPlace(place));
}

/** @param {string} text in which backticks mark names */
export const withNames = (text) => harmless(text).split("`").map((piece, i) => (i % 2 ? element("b", {}, piece) : piece));
