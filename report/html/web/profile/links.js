// The samples as flame.c wrote them, and the buttons that lead to them from other views.
import { section } from "evtap/data.js";
import { linkButton } from "evtap/dom.js";
import { harmless } from "evtap/format.js";
import { shorten } from "evtap/names.js";
import { go, setting, show } from "evtap/state.js";

/** @import { StackFrame } from "evtap/profile/call_tree.js" */

/** @typedef {{start_ns: number, duration_ns: number, thread: number | null, stack_samples?: number}} SampledInstance */

/**
 * @typedef {object} Flame
 * @property {[string, StackFrame["kind"], string, string, number][]} functions name, kind, object or category, file and line
 * @property {string} stacks
 * @property {number} unitNs
 * @property {number} shortened samples whose stacks lost frames to fit the page
 * @property {string} slots
 * @property {(SampledInstance & {stacks: string})[]} instances
 */
export const flame = /** @type {Flame} */ (section("flame"));

const spans = flame.functions.flatMap(([name, kind, category], index) => (kind === "span" ? [{ name, category, index }] : []));

/**
 * Its place among the functions; null if it has no samples.
 * @param {{name?: string | null, category?: string}} span of any category, if it has none
 */
export function spanFrame({ name, category }) {
  return spans.find((span) => span.name === name && span.category === (category ?? span.category))?.index ?? null;
}

/** @param {SampledInstance} one */
const periodOf = (one) => `${one.start_ns}-${one.start_ns + one.duration_ns}`;

/** The instance that the address names, while the selection is still its period. */
export function chosenInstance() {
  const one = flame.instances[Number(setting("instance", "-1"))];
  return one && periodOf(one) === setting("selection") ? one : null;
}

/**
 * @param {string} text
 * @param {number | null} span as spanFrame() gives it
 * @param {Record<string, string>} [settings]
 * @param {SampledInstance} [one] it is selected
 */
export function profileButton(text, span, settings, one) {
  return linkButton(text, "In the Time profile", () => {
    go({ tab: "profile", in: String(span ?? ""), instance: "", function: "", calls: "", runtime: "", frame: "", "frame-search": "", ...settings });
    if (one) show(one.start_ns, one.start_ns + one.duration_ns);
  });
}

/**
 * Leads to the samples of one instance. Without its own stacks, it leads to its span's while it ran.
 * Null if there are none.
 * @param {number | null} span
 * @param {SampledInstance} one
 * @param {string} [sought] a function's name
 */
export function flameButton(span, one, sought) {
  const kept = flame.instances.findIndex((other) => periodOf(other) === periodOf(one) && other.thread === one.thread);
  if (kept < 0 && (span === null || one.stack_samples === 0)) return null;
  return profileButton(sought ? `Show ${shorten([harmless(sought)], 32)[0]} in the flame graph` : "Flame graph", span,
    { instance: kept < 0 ? "" : String(kept), "frame-search": sought ? `"${sought}"` : "" }, one);
}
