// Spans' attributes and failures, as report/html/attributes.c wrote them.
import { readAll, section } from "evtap/data.js";
import { harmless } from "evtap/format.js";

const data = /** @type {{leftOut: number, lines: string[], spans: string}} */ (section("attributes"));

/** How many short spans have attributes that the page had no room for. */
export const attributesLeftOut = data.leftOut;

/** @type {Map<string, {line: string, failed: boolean}>} */
const kept = new Map();

/** @type {{label: number, thread: number | null, start_ns: number, duration_ns: number, line: string, failed: true}[]} */
const failures = [];
let index = 0;
readAll(data.spans, (next) => {
  const [label, thread, end, length, failed] = [next(), next(), next(), next(), next() > 0];
  const line = harmless(data.lines[index++]);
  kept.set([label, thread, end, length].join(), { line, failed });
  if (failed) failures.push({ label, thread: thread || null, start_ns: end - length, duration_ns: length, line, failed });
});

/** @param {number | null} label */
export const failuresOf = (label) => failures.filter((one) => one.label === label);

/**
 * @param {number | null} label
 * @param {number} thread its id, or 0 if it is unknown
 * @param {number} from
 * @param {number} to
 */
export function attributesOf(label, thread, from, to) {
  return kept.size ? kept.get([label, thread, to, to - from].join()) : undefined;
}
