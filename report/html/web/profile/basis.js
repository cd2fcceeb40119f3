// What a flame graph rests on, and how far it can be trusted.
import { element } from "evtap/dom.js";
import { duration, harmless, instant, many, rangeCommand } from "evtap/format.js";
import { WHOLE } from "evtap/overview/scope.js";
import { flame } from "evtap/profile/links.js";
import { frames, sampleNs, slots } from "evtap/profile/samples.js";
import { selection } from "evtap/state.js";

/** @import { Profile } from "evtap/profile/samples.js" */

const FEW_SAMPLES = 100;

export const SAMPLED = `From stack samples, one for each ${duration(sampleNs)} of CPU time.`;

/**
 * @param {Profile} profile
 * @param {{ns: number, samples: number}} whole
 */
export function describeSamples({ span, instance }, whole) {
  const range = selection();
  const name = span === null ? "a span" : element("q", {}, harmless(frames[span].name));
  const where = instance ? [" in one instance of ", name, `, which took ${duration(instance.duration_ns)} from ${instant(instance.start_ns)}`]
    : [...(span === null ? [] : [" in every ", name]), range ? " within the selection" : ` in ${WHOLE}`];
  const said = [element("b", {}, many(whole.samples, "sample")), `, ≈${duration(whole.ns)} of CPU time,`, ...where, ". ",
    whole.samples > 0 && whole.samples < FEW_SAMPLES && `With so few, a share may be off by ${Math.round(100 / Math.sqrt(whole.samples))} points. `];
  if (instance || !range) return said;
  const [first, end] = slots.between(...range);
  return [...said, `A sample stands for the ${duration(sampleNs)} of CPU time before it. `, ...(slots.isCutBy(...range) ? [
    `This page has samples in steps of ${duration(slots.ns)}`, first < end && `, and these are of ${instant(slots.firsts[first])} to ${instant(slots.lasts[end - 1])}`,
    ". For exactly the selection, run ", element("code", {}, rangeCommand(...range))] : [])];
}

export function shorteningNote() {
  return flame.shortened > 0 && element("p", { className: "faint" },
    `There are too many stacks to show each. Those of ${many(flame.shortened, "sample")} have lost frames, so a total may be too low.`);
}
