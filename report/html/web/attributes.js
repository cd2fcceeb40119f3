// Spans' attributes and failures, as report/html/attributes.c wrote them.
import { readAll, section } from "evtap/data.js";
import { harmless } from "evtap/format.js";

const data = /** @type {{leftOut: number, lines: string[], spans: string}} */ (section("attributes"));

/** How many short spans have attributes that the page had no room for. */
export const attributesLeftOut = data.leftOut;

/** @type {Map<string, {line: string, failed: boolean}>} */
const kept = new Map();
let index = 0;
readAll(data.spans, (next) => {
  kept.set([next(), next(), next(), next()].join(), { line: harmless(data.lines[index++]), failed: next() > 0 });
});

/**
 * @param {number | null} label
 * @param {number} thread its id, or 0 if it is unknown
 * @param {number} from
 * @param {number} to
 */
export function attributesOf(label, thread, from, to) {
  return kept.size ? kept.get([label, thread, to, to - from].join()) : undefined;
}
