// How a span's time splits by what its thread was doing.
import { section } from "evtap/data.js";
import { inexact } from "evtap/dom.js";
import { percent } from "evtap/format.js";
import { shareBar } from "evtap/overview/parts.js";

/** @import { Instance, Row } from "evtap/overview/sums.js" */

/** @type {[string, string][]} each one's colour and meaning */
export const STATES = [["running", "running"], ["runnable", "runnable"], ["gc", "GC"], ["blocked", "blocked"], ["foreign", "foreign"], ["line", "unknown"]];

const sampled = new Set(/** @type {{sampled: number[]}} */ (section("instances")).sampled);

export const areStatesSampled = sampled.size > 0;

/**
 * Why its states are not exact; empty if they are.
 * @param {Row} span
 */
export const samplingOf = ({ key }) =>
  ((key === null ? areStatesSampled : sampled.has(key)) ? "A native thread's states are sampled, at most every 5ms. Time that no reading proves is unknown." : "");

/**
 * @param {number} total
 * @param {number[]} others the time in each state but running
 */
const withRunning = (total, others) => [Math.max(others.reduce((rest, ns) => rest - ns, total), 0), ...others];

/**
 * The time in each state, or null if none is known. As set_states() in analyzer/history/build.c.
 * @param {Row} span
 */
export function spanSplit({ sum, hasStates }) {
  const unknown = Math.max(sum.unknown - sum.sampled, 0);
  const early = Math.max(sum.sampled - sum.unknown, 0); // sampling may explain time from before the period
  const scaled = (/** @type {number} */ ns) => (early ? Math.floor((ns * sum.total) / (sum.total + early)) : ns);
  return hasStates && unknown < sum.total ? withRunning(sum.total, [scaled(sum.runnable), sum.gc, scaled(sum.blocked), sum.foreign, unknown]) : null;
}

/** @param {Instance} one */
export const instanceSplit = (one) => (one.blocked_ns === null || one.unknown_ns === one.duration_ns ? null
  : withRunning(one.duration_ns, [one.runnable_ns, one.gc_ns, one.blocked_ns, one.foreign_ns, one.unknown_ns].map(Number)));

/**
 * @param {number[] | null} parts
 * @param {string} sampling
 */
export const splitBar = (parts, sampling) => parts && shareBar(STATES.map((state, i) => [...state, parts[i]]), parts.reduce((a, b) => a + b), sampling);

/**
 * The states that had at least a tenth of the time, the largest first.
 * @param {number[]} parts
 * @param {string} sampling
 */
export function splitInWords(parts, sampling) {
  const whole = parts.reduce((a, b) => a + b);
  return STATES.map(([, meaning], i) => ({ meaning, ns: parts[i] })).filter(({ ns }) => ns && ns >= whole / 10).sort((a, b) => b.ns - a.ns)
    .map(({ meaning, ns }) => inexact(`${percent(ns, whole)} ${meaning}`, sampling));
}
