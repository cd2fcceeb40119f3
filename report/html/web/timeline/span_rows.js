// Gives each of a thread's spans a row under its track.
import { FLAG } from "evtap/timeline/model.js";

/** @import { Segment, TrackData } from "evtap/timeline/model.js" */

/** @typedef {{name: string, first: number, count: number, isCrowded: boolean}} Band rows that belong together */

const MOST_NESTED = 24;
const MOST_SIDE_BY_SIDE = 12;

/**
 * Puts each span in the first free row; if they `nest`, in the first under every span that is round it.
 * When there is none, spans share the last.
 * @param {Segment[]} spans by their starts
 * @param {number} first
 * @param {boolean} nest
 */
function fillRows(spans, first, nest) {
  const most = nest ? MOST_NESTED : MOST_SIDE_BY_SIDE;
  /** @type {number[]} */
  const ends = [];
  let isCrowded = false;
  for (const span of spans) {
    let row = nest ? ends.length : 0;
    while (row && (ends[row - 1] < span.to || ends[row - 1] <= span.from)) row--;
    while (ends[row] > span.from) row++;
    isCrowded ||= row >= most;
    row = Math.min(row, most - 1);
    ends[row] = Math.max(ends[row] ?? 0, span.to);
    span.row = first + row;
  }
  return { first, count: ends.length, isCrowded };
}

/**
 * Requests that share a thread, as in an event loop, are not inside one another. They get bands of their own.
 * @param {TrackData} spans
 * @returns {Band[]}
 */
export function arrangeSpans(spans) {
  spans.sorted();
  const isLoop = spans.segments.some(({ flags }) => flags & FLAG.served && flags & FLAG.apart);
  /** @type {Record<string, Segment[]>} */
  const members = { "": [], served: [], made: [] };
  for (const span of spans.segments) {
    members[span.flags & FLAG.served && isLoop ? "served" : span.flags & FLAG.made && span.flags & FLAG.apart ? "made" : ""].push(span);
  }
  /** @type {Band[]} */
  const bands = [];
  for (const [kind, all] of Object.entries(members)) {
    const { first = 0, count = 0 } = bands.at(-1) ?? {};
    if (all.length) bands.push({ name: kind, ...fillRows(all, first + count, !kind) });
  }
  return bands;
}

/**
 * The stretches in which any of the spans is open.
 * @param {TrackData} spans
 */
export function anyOpen(spans) {
  /** @type {Segment[]} */
  const joined = [];
  spans.sorted();
  for (const span of spans.segments) {
    const last = joined.at(-1);
    if (!last || last.to <= span.from) joined.push(span);
    else if (last.to < span.to) joined[joined.length - 1] = { ...last, to: span.to };
  }
  return joined;
}
