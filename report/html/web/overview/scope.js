// Says beside a panel's title what time its figures cover, if that is not plain.
import { frame } from "evtap/data.js";
import { element, fill, inexact, panel } from "evtap/dom.js";
import { duration, instant } from "evtap/format.js";
import { period, sums, tables } from "evtap/overview/sums.js";
import { bind, covered, selection } from "evtap/state.js";

/** @import { Child } from "evtap/dom.js" */
/** @import { Period } from "evtap/overview/sums.js" */

const LENGTH = frame.end - frame.start;

/** What the page covers. For a snapshot that is not the program's whole run. */
export const WHOLE = tables.isStretch ? [frame.start, frame.end].map((edge) => instant(edge, LENGTH / 100)).join(" to ") : `the whole ${duration(LENGTH)}`;

/** @param {Period} within */
export const describePeriod = ({ from, to }) => `${instant(from, tables.bucket / 10)} to ${instant(to, tables.bucket / 10)}`;

/** @param {Period} within */
export const isWiderThanSelection = ({ from, to }) => Boolean(selection()) && (from < covered()[0] || to > covered()[1]);

/** @param {Period} within */
const isPart = ({ first, toEnd }) => tables.isStretch || first > 0 || !toEnd;

/**
 * Why a figure that GHC logs at each collection is not exact; empty for the whole run.
 * @param {Period} within
 */
export const asOfCollections = (within) => (isPart(within) ? "GHC logs this at each collection, so part of it may be from before this stretch." : "");

/**
 * Why counts and totals may be too low; empty if nothing was lost.
 * @param {Period} within
 */
export function lossIn(within) {
  const [run] = sums("run", within);
  return run?.sum.lostEvents || run?.sum.lostBytes ? "Events were lost in this stretch, so some are missing." : "";
}

/** @param {() => Child} describe asked when the selection changes */
function tag(describe) {
  /** @type {string | undefined} */
  let drawn;
  return bind(element("small", { className: "scope" }), (one) => {
    if (drawn !== String(selection())) fill(one, describe());
    drawn = String(selection());
  });
}

/** For figures that follow the selection. */
export const selectionTag = () => tag(() => (selection()
  ? inexact(describePeriod(period()), isWiderThanSelection(period()) ? `More than the selection: this page has steps of ${duration(tables.bucket)}.` : "")
  : tables.isStretch && `of ${WHOLE}`));

/** For figures that do not. */
export const wholeTag = () => tag(() => (selection() ? `of ${WHOLE}, not of the selection` : tables.isStretch && `of ${WHOLE}`));

/**
 * @param {string} id
 * @param {string} title
 * @param {HTMLElement} scope one of the two tags
 * @param {Child[]} children
 */
export function scopedPanel(id, title, scope, ...children) {
  const made = Object.assign(panel(title, ...children), { id });
  made.querySelector("h2")?.append(scope);
  return made;
}
