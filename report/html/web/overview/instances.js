// The slowest instances of a span, or those that failed.
import { attributesLeftOut, attributesOf, failuresOf } from "evtap/attributes.js";
import { choice } from "evtap/controls.js";
import { readAll, section, unpackRows } from "evtap/data.js";
import { element, fill, inexact } from "evtap/dom.js";
import { duration, exact, harmless, instant, utc } from "evtap/format.js";
import { isWaitForThread, placeButton, showPlace, threadOfKey, withNames } from "evtap/overview/parts.js";
import { instanceSplit, samplingOf, splitBar, splitInWords } from "evtap/overview/states.js";
import { tables, totals } from "evtap/overview/sums.js";
import { flameButton, spanFrame } from "evtap/profile/links.js";
import { slots } from "evtap/profile/samples.js";
import { go, setting } from "evtap/state.js";
import { Table } from "evtap/table.js";

/** @import { Place } from "evtap/overview/parts.js" */
/** @import { Instance, Row, Period } from "evtap/overview/sums.js" */
/** @import { Column } from "evtap/table.js" */

/** @typedef {Instance & {open?: boolean, of: Row}} Listed */

const NO_STATES = { runnable_ns: null, gc_ns: null, blocked_ns: null, foreign_ns: null, unknown_ns: null };

/** How many are listed at first. */
export const FIRST_INSTANCES = 5;

const data = /** @type {{labels: {key: number, cell: number, packed: string}[], threads: string}} */ (section("instances"));
const kept = data.labels;
const threadLabels = new Map(tables.threads.rows.map((thread) => [thread.key, thread.name]));

/** @param {Place} one */
const idOf = (one) => `${one.start_ns} ${one.duration_ns} ${one.thread}`;

/** @type {Map<string, {native: boolean, waker: number | null}>} of the instances in the totals */
const threadsOf = new Map();
readAll(data.threads, (next) => {
  const [start, length, thread, native, waker] = [next(), next(), next(), next() > 0, next()];
  threadsOf.set(idOf({ start_ns: start, duration_ns: length, thread: thread ? thread - 1 : null }), { native, waker: waker ? waker - 1 : null });
});

/**
 * The instance's stretch, on the thread that it waited for; null if there was none.
 * @param {Instance} one
 * @param {number} [leastNs] a shorter wait does not count
 * @returns {Place | null}
 */
export function awaited(one, leastNs = 0) {
  const { native, waker = null } = threadsOf.get(idOf(one)) ?? {};
  const thread = one.waited_for && one.waited_for.ns > leastNs ? one.waited_for.thread
    : Number(one.longest_wait_ns) > leastNs && isWaitForThread(one.wait_reason) ? waker : null;
  return thread === null ? null : { ...one, thread, native };
}

/**
 * What tells it from the others.
 * @param {Listed} one
 */
const about = (one) => [one.subscript_text, one.status != null && `status ${one.status}`, one.cut_off && "connection closed early",
  one.line ?? Object.entries(one.attributes ?? {}).map((pair) => pair.join("=")).join(", "), ...(one.messages ?? []), one.trace_id && `trace ${one.trace_id}`].filter(Boolean).join(", ");

/** @param {Listed} one */
function spending({ inner = [], waited_for: cause, longest_wait_ns: wait, wait_reason: reason, woken_by: waker }) {
  return [
    inner.map(({ name, count, total_ns: ns }) => `${duration(ns)} in \`${name}\`${count > 1 ? ` (${exact(count)} times)` : ""}`).join(", "),
    cause ? `waited ${cause.text}` : wait && `longest wait ${duration(wait)}: ${reason}${waker ? `, ended by \`${waker}\`` : ""}`,
  ].filter(Boolean).join("; ");
}

/** @param {Listed} one */
function buttons(one) {
  const other = awaited(one);
  return [other && placeButton("Show that thread", "On the timeline", other), flameButton(spanFrame(one.of), one)].filter(Boolean);
}

/** @param {Listed} one */
function story(one) {
  return element("span", { className: "prose" },
    element("div", {}, one.failed && element("strong", { className: "failed" }, "failed "), harmless(about(one))),
    element("div", {}, ...withNames(spending(one)), ...buttons(one).flatMap((link) => [" ", link])));
}

/** @param {Listed} one */
function split(one) {
  const [parts, sampling] = [instanceSplit(one), samplingOf(one.of)];
  return parts && element("div", {}, splitBar(parts, sampling), ...splitInWords(parts, sampling).map((line) => element("div", {}, line)));
}

/** @type {Column<Listed>[]} */
const COLUMNS = [
  { title: "Length", value: (one) => one.duration_ns, show: (ns, one) => inexact(duration(ns), one.open ? "It was still open at the end." : "", "≥") },
  { title: "what happened", value: (one) => about(one) || spending(one) || (one.failed ? "failed" : buttons(one)[0]?.textContent ?? ""), show: (_, one) => story(one) },
  { title: "split", value: (one) => instanceSplit(one)?.[0] ?? null, show: (_, one) => split(one) },
  { title: "began", value: (one) => one.start_ns, show: (ns) => instant(ns ?? 0) },
  { title: "UTC", value: (one) => utc(one.start_ns, 1e6) },
  { title: "thread", value: (one) => (one.thread_label ? `${one.thread_label} (${one.thread})` : String(one.thread ?? "")), characters: 28 },
];

/**
 * The slowest of each period of the run, which have fewer details than those of the whole.
 * @param {Row} span
 * @returns {Instance[]}
 */
function slowestOfCells(span) {
  const [ends, lengths, threads, ...rest] = unpackRows(kept.find((label) => label.key === span.key)?.packed ?? "", 11);
  return Array.from(ends, (end, i) => {
    const [runnable, gc, blocked, foreign, unknown, hasWaits, sign, magnitude] = rest.map((column) => column[i]);
    const owner = threads[i] ? threadOfKey(threads[i] - 1) : { thread: null };
    const [firstSlot, endSlot] = slots.between(end - lengths[i], end);
    return {
      ...attributesOf(span.key, owner.thread ?? 0, end - lengths[i], end),
      ...owner,
      ...(span.hasStates && hasWaits ? { runnable_ns: runnable, gc_ns: gc, blocked_ns: blocked, foreign_ns: foreign, unknown_ns: unknown } : NO_STATES),
      start_ns: end - lengths[i],
      duration_ns: lengths[i],
      subscript_text: sign && Number.isSafeInteger(magnitude) ? String(sign > 1 ? -magnitude : magnitude) : null,
      thread_label: threadLabels.get(threads[i] - 1),
      stack_samples: firstSlot < endSlot ? undefined : 0,
    };
  });
}

/**
 * @param {Row} span
 * @param {Period} within
 * @param {boolean} onlyFailed
 * @returns {Listed[]}
 */
function instancesOf(span, within, onlyFailed) {
  const whole = totals.spans.find(({ name, category }) => name === span.name && category === span.category);
  const failures = onlyFailed ? failuresOf(span.key).map((one) => ({ ...one, ...NO_STATES, subscript_text: null, stack_samples: 0 })) : [];
  const known = new Map([...failures, ...slowestOfCells(span), ...(whole?.slowest ?? [])]
    .map((one) => [idOf(one), /** @type {Instance} */ ({ ...threadsOf.get(idOf(one)), ...one })]));
  const ended = [...known.values()].filter(({ start_ns: start, duration_ns: length }) =>
    start + length >= within.from && (within.toEnd || start + length < within.to));
  const open = whole?.oldest_open && whole.oldest_open.start_ns < within.to ? [{ ...whole.oldest_open, open: true }] : [];
  return [...open, ...ended].filter((one) => one.failed || !onlyFailed).map((one) => ({ ...one, of: span }))
    .sort((a, b) => b.duration_ns - a.duration_ns);
}

/**
 * Which of them the page has, if not all.
 * @param {Row} span
 * @param {boolean} onlyFailed
 */
function describeKept(span, onlyFailed) {
  const cell = kept.find((label) => label.key === span.key)?.cell;
  if (onlyFailed) return attributesLeftOut ? "The page has no room for the shortest failures. " : "";
  if (cell === 0) return "";
  if (!totals.spans.some(({ name }) => name === span.name)) return cell ? `The page has only the slowest of each ${duration(cell)}. ` : "The page has none of this row's. ";
  return `The page has only the ten slowest of the run${cell ? `, and the slowest of each ${duration(cell)}` : ""}. `;
}

export function instances() {
  const table = new Table(COLUMNS, { name: "instances", page: FIRST_INSTANCES, click: showPlace, empty: "None is known in this stretch." });
  const note = element("p", { className: "faint" });
  const which = choice([["", "Slowest"], ["failed", "Failed"]], () => setting("instances"), (kind) => go({ instances: kind }));
  const heading = element("h3");
  /** @type {unknown[]} */
  let drawn = [];
  return {
    element: element("div", { id: "instances" }, element("div", { className: "tools wraps" }, heading, which), note, table.element),
    /**
     * @param {Row} span
     * @param {Period} within
     */
    update(span, within) {
      const onlyFailed = setting("instances") === "failed";
      if (drawn[0] === span && drawn[1] === onlyFailed) return;
      drawn = [span, onlyFailed];
      which.hidden = !span.sum.errors && !onlyFailed;
      fill(heading, onlyFailed ? "Instances that failed" : "Slowest instances");
      fill(note, describeKept(span, onlyFailed), "Click one to see it on the timeline.");
      table.setRows(instancesOf(span, within, onlyFailed));
    },
  };
}
