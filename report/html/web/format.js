// Figures for people, as evtap's text reports write them. One that is not known shows as "-".
import { frame } from "evtap/data.js";

/** @typedef {number | null | undefined} Figure */

/** @type {Record<string, number>} */
const UNIT_NS = { ns: 1, us: 1e3, ms: 1e6, s: 1e9, m: 60e9, h: 3600e9 };
const AXIS_UNIT = frame.end < 1e9 ? "ms" : "s";

/** @param {number} value */
function threeDigits(value) {
  const size = Math.abs(value);
  const places = [2, 1].find((count) => Math.round(size * 10 ** count) < 1000) ?? 0;
  return (value < 0 ? "-" : "") + (Math.round(size * 10 ** places) / 10 ** places).toFixed(places);
}

/** @param {Figure} ns */
export function duration(ns) {
  if (ns == null) return "-";
  if (ns < 999.5) return ns ? `${Math.round(ns)}ns` : "0";
  if (ns < 999.5e3) return `${threeDigits(ns / 1e3)}us`;
  if (ns < 999.5e6) return `${threeDigits(ns / 1e3 / 1e3)}ms`; // rounds as base/units.c does
  if (ns < 999.5e9) return `${threeDigits(ns / 1e3 / 1e3 / 1e3)}s`;
  const seconds = Math.round(ns / 1e9), minutes = Math.round(seconds / 60), hours = Math.round(seconds / 3600);
  const [whole, per, unit, part] = seconds < 3600 ? [seconds, 60, "m", "s"]
    : hours < 100 ? [minutes, 60, "h", "m"] : [hours, 24, "d", "h"];
  return `${Math.floor(whole / per)}${unit}${String(whole % per).padStart(2, "0")}${part}`;
}

/** @param {Figure} size */
export function bytes(size) {
  if (size == null) return "-";
  let unit = 0;
  for (; Math.abs(size) >= 999.5 && unit < 6; unit++) size /= 1024;
  return unit ? `${threeDigits(size)}${" KMGTPE"[unit]}iB` : `${Math.round(size)}B`;
}

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {Figure} count */
export function exact(count) {
  return count == null ? "-" : grouped.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function many(count, noun) {
  return `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;
}

const withFraction = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 15 });

/**
 * One of a counter's values, which may have a fraction. As describe_level().
 * @param {string | undefined} counter its name
 * @param {Figure} value
 */
export function level(counter, value) {
  if (counter === "resident memory") return bytes(value);
  return value == null || Number.isInteger(value) ? exact(value) : withFraction.format(value);
}

/** @param {number} count such as 9999, 12.3k or 1.00G */
export function brief(count) {
  if (Number.isInteger(count) && Math.abs(count) < 10000) return String(count);
  let unit = 0;
  for (; Math.abs(count) >= 999.5 && unit < 6; unit++) count /= 1000;
  return threeDigits(count) + " kMGTPE"[unit].trim();
}

/**
 * @param {Figure} part
 * @param {Figure} whole
 */
export function percent(part, whole) {
  if (part == null || !whole) return "-";
  const share = (100 * part) / whole;
  if (share >= 99.5 && share < 100 - 1e-4) return ">99%"; // sums of floats fall just short
  if (share < 0.05) return part ? "<0.1%" : "0%";
  if (share < 9.95) return `${(Math.round(share * 10) / 10).toFixed(1)}%`;
  return `${share % 2 === 0.5 ? Math.floor(share) : Math.round(share)}%`; // printf() rounds a half to even
}

/**
 * A figure with a sign that says it is not exact. A share such as ">99%" has one already.
 * @param {string} text
 * @param {string} [sign]
 */
export function marked(text, sign = "≈") {
  return /^[<>]/.test(text) ? text : sign + text;
}

/**
 * A time on the trace's clock, with as many digits as tell apart two that are `step` apart.
 * @param {number} ns
 * @param {number} [step]
 */
export function instant(ns, step = 1e3) {
  const scale = UNIT_NS[AXIS_UNIT];
  return `${(ns / scale).toFixed(Math.max(0, Math.ceil(Math.log10(scale / step) - 1e-9)))}${AXIS_UNIT}`;
}

/**
 * Reads a time on the trace's clock, such as 1.5s, or a time of day in UTC. NaN if it is neither.
 * @param {string} text
 */
export function parseInstant(text) {
  const [, number, unit = AXIS_UNIT] = /^(\d+\.?\d*|\.\d+) *(ns|us|ms|s|m|h)?$/.exec(text) ?? [];
  if (number) return Math.round(Number(number) * UNIT_NS[unit]);
  const [, hours, minutes, seconds] = (/^([01]?\d|2[0-3]):([0-5]\d):([0-5]\d(?:\.\d*)?)$/.exec(text) ?? []).map(Number);
  const day = 24 * UNIT_NS.h;
  const time = Math.round(((hours * 60 + minutes) * 60 + seconds) * 1e9 - ((frame.unixAtZero ?? NaN) % day));
  return time + day * Math.round(((frame.start + frame.end) / 2 - time) / day);
}

/**
 * The same as a time of day in UTC; empty if the log does not tell the wall clock.
 * @param {number} ns
 * @param {number} [step]
 */
export function utc(ns, step = 1e3) {
  if (frame.unixAtZero === null) return "";
  const micros = Math.round(frame.unixAtZero / 1e3 + ns / 1e3);
  const digits = Math.min(6, Math.max(0, Math.ceil(Math.log10(1e9 / step) - 1e-9)));
  const fraction = String(micros % 1e6).padStart(6, "0").slice(0, digits);
  return new Date(Math.floor(micros / 1e3)).toISOString().slice(11, 19) + (digits ? `.${fraction}` : "");
}

/**
 * Shows controls, and characters that reorder text, as escapes.
 * @param {string} text from the log
 */
export function harmless(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.charCodeAt(0);
    if (code === 10) return "\\n";
    return code < 128 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

/** @param {string} [place] in the source. GHC writes ":" where it knows none */
export const knownPlace = (place = "") => (place === ":" ? "" : place);

/**
 * A round distance between ticks, at least `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * The command that makes a page of only this period.
 * @param {number} from
 * @param {number} to
 */
export function rangeCommand(from, to) {
  const source = frame.source || "LOG";
  const quoted = /^[\w./:@%+=,-]+$/.test(source) ? source : `'${source.replaceAll("'", "'\\''")}'`;
  const seconds = (/** @type {number} */ ns) => `${(ns / 1e9).toFixed(9).replace(/\.?0+$/, "")}s`;
  return harmless(`evtap report --html ${quoted} --from ${seconds(from)} --to ${seconds(to)} -o detail.html`);
}
