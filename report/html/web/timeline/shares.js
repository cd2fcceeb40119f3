// Picks out what a track has in a range of time, at the finest resolution that was kept.
import { frame, lowerBound } from "evtap/data.js";
import { selection, view } from "evtap/state.js";
import { KIND, STATE, kept, sampledShare } from "evtap/timeline/model.js";

/** @import { Range } from "evtap/state.js" */
/** @import { TrackData, Segment } from "evtap/timeline/model.js" */

export const STATES = 5;

/** How well a column is known. */
export const KNOWN = { not: 0, roughly: 1, well: 2, exactly: 3 };

/** A column narrower than this part of a bucket shows only the bucket's average. */
const ROUGH = 1 / 4;

/** A column of this many buckets looks the same without reading its segments. */
const FINE = 2;

/** What figures and the event list cover: the selection, if all of it is in view; else the view. */
export function followed() {
  const [chosen, shown] = [selection(), view()];
  const isSelection = chosen !== null && shown[0] <= chosen[0] && chosen[1] <= shown[1];
  return { range: isSelection ? chosen : shown, name: isSelection ? "selection" : "view" };
}

/**
 * The track's times, and the range of indices that has every segment that touches `from` to `to`.
 * @param {TrackData} trackData
 * @param {number} from
 * @param {number} to
 */
export function around(trackData, from, to) {
  const { starts, ends, reaches } = trackData.sorted();
  return { starts, ends, first: lowerBound(reaches, from), end: lowerBound(starts, Math.floor(to) + 1) };
}

/**
 * @param {TrackData} trackData
 * @param {number} from
 * @param {number} to
 * @param {number} [least] leaves out shorter ones
 */
export function within(trackData, from, to, least = 0) {
  const { starts, ends, first, end } = around(trackData, from, to);
  /** @type {Segment[]} */
  const found = [];
  for (let at = first; at < end; at++) {
    if (ends[at] >= from && ends[at] - starts[at] >= least) found.push(trackData.segments[at]);
  }
  return found;
}

/**
 * The first segment that starts at this time or later, and passes a test.
 * @param {TrackData} trackData
 * @param {number} time
 * @param {(segment: Segment) => boolean} passes
 */
export function firstAfter(trackData, time, passes) {
  let at = lowerBound(trackData.sorted().starts, time);
  while (at < trackData.segments.length && !passes(trackData.segments[at])) at++;
  return trackData.segments.at(at);
}

/** @param {Segment} segment */
export const length = (segment) => segment.to - segment.from;

/** @param {Segment[]} segments */
export function longest(segments) {
  return segments.length ? segments.reduce((a, b) => (length(b) > length(a) ? b : a)) : undefined;
}

/** @typedef {{shares: Float64Array, known: Uint8Array}} Columns a column has STATES shares */

/**
 * @param {TrackData} trackData
 * @param {number} from
 * @param {number} step
 * @param {Columns} out
 */
function addBuckets({ sums, bucket, since, parts }, from, step, { shares, known }) {
  const first = Math.max(0, Math.ceil((since - from) / step));
  const { start, end } = frame;
  known.fill(step < bucket * ROUGH ? KNOWN.roughly : KNOWN.well, first);
  for (let state = 0; state < sums.length; state++) {
    const all = sums[state];
    if (!all) continue;
    const last = all.length - 2;
    const lastLength = Math.max(1, end - start - last * bucket);
    let before = 0;
    for (let column = first; column <= known.length; column++) {
      const time = from + column * step - start;
      const at = Math.max(0, Math.min(Math.floor(time / bucket), last));
      const sum = all[at] + (all[at + 1] - all[at]) * Math.min(1, (time - at * bucket) / (at < last ? bucket : lastLength));
      if (column > first) shares[(column - 1) * STATES + state] = (sum - before) / (step * parts);
      before = sum;
    }
  }
}

/**
 * Takes the columns that lie wholly in a kept range from the segments themselves.
 * @param {TrackData} trackData
 * @param {Range} range
 * @param {number} from
 * @param {number} step
 * @param {Columns} out
 */
function addSegments(trackData, range, from, step, { shares, known }) {
  const first = Math.max(0, Math.ceil((range[0] - from) / step));
  const end = Math.min(known.length, Math.floor((range[1] - from) / step + 1e-6));
  if (first >= end) return;
  known.fill(KNOWN.exactly, first, end);
  shares.fill(0, first * STATES, end * STATES);
  const { starts, ends, first: earliest, end: stop } = around(trackData, from + first * step, from + end * step);
  for (let at = earliest; at < stop; at++) {
    const left = Math.max(first, (starts[at] - from) / step);
    const right = Math.min(end, (ends[at] - from) / step);
    const segment = trackData.segments[at];
    const isSampled = segment.kind === KIND.sampled;
    for (let state = segment.kind === KIND.span ? 0 : segment.state, last = isSampled ? STATE.blocked : state; state <= last; state++) {
      const weight = (isSampled ? sampledShare(segment, state) : 1) / trackData.parts;
      for (let column = Math.floor(left); column < right; column++) {
        shares[column * STATES + state] += (Math.min(right, column + 1) - Math.max(left, column)) * weight;
      }
    }
    if (isSampled && right - left > 1 / ROUGH) known.fill(KNOWN.roughly, Math.round(left), Math.round(right));
  }
}

/** @type {Columns} */
let room = { shares: new Float64Array(), known: new Uint8Array() };

/**
 * The share of each state in each of `count` columns, `step` long. The next call overwrites them.
 * @param {TrackData} trackData
 * @param {number} from
 * @param {number} step
 * @param {number} count
 * @returns {Columns}
 */
export function columns(trackData, from, step, count) {
  if (room.known.length < count) room = { shares: new Float64Array(count * STATES), known: new Uint8Array(count) };
  const out = { shares: room.shares.subarray(0, count * STATES).fill(0), known: room.known.subarray(0, count).fill(KNOWN.not) };
  if (trackData.since < Infinity) addBuckets(trackData, from, step, out);
  const hasFineBuckets = trackData.since <= from && trackData.sums.length > 0 && step >= FINE * trackData.bucket && count > 1;
  if (!hasFineBuckets) kept.forEach((range) => addSegments(trackData, range, from, step, out));
  return out;
}
