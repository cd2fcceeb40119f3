// The samples as flame.c wrote them, and the buttons that lead to them from other views.
import { section } from "evtap/data.js";
import { button } from "evtap/dom.js";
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
export const periodOf = (one) => `${one.start_ns}-${one.start_ns + one.duration_ns}`;

/** The instance that the address names, while the selection is still its period. */
export function chosenInstance() {
  const one = flame.instances[Number(setting("instance", "-1"))];
  return one && periodOf(one) === setting("selection") ? one : null;
}

/**
 * Leads to a span's samples, or to those of one instance. Without the instance's own stacks, it
 * leads to the span's while that ran. Null if there are none.
 * @param {number | null} span as spanFrame() gives it
 * @param {SampledInstance} [one]
 */
export function flameButton(span, one) {
  const kept = flame.instances.findIndex((other) => one && periodOf(other) === periodOf(one) && other.thread === one.thread);
  if (kept < 0 && (span === null || one?.stack_samples === 0)) return null;
  const made = button("Flame graph", "Which code ran in it", () => {
    go({ tab: "profile", in: String(span ?? ""), instance: kept < 0 ? "" : String(kept), function: "", calls: "", frame: "" });
    if (one) show(one.start_ns, one.start_ns + one.duration_ns);
    scrollTo(0, 0);
  });
  made.className = "link";
  return made;
}
