// Picks out what a lane has in a stretch of time, at the finest resolution that was kept.
import { frame, lowerBound } from "evtap/data.js";
import { selection, view } from "evtap/state.js";
import { KIND, kept } from "evtap/timeline/model.js";

/** @import { Lane, Stretch } from "evtap/timeline/model.js" */

export const STATES = 5;

/** How well a column is known. */
export const KNOWN = { not: 0, roughly: 1, well: 2, exactly: 3 };

/** A column narrower than this part of a bucket shows only the bucket's average. */
const ROUGH = 1 / 4;

/** Columns of so many buckets look no different for the stretches. */
const FINE = 2;

/** What figures and the event list cover: the selection, unless the view lies inside it; else the view. */
export function followed() {
  const [chosen, shown] = [selection(), view()];
  const isSelection = chosen !== null && !(chosen[0] <= shown[0] && shown[1] <= chosen[1]);
  return { range: isSelection ? chosen : shown, name: isSelection ? "selection" : "view" };
}

/**
 * @param {Lane} lane
 * @param {number} from
 * @param {number} to
 */
export function within(lane, from, to) {
  /** @type {Stretch[]} */
  const found = [];
  for (let at = lowerBound(lane.sorted(), from); lane.stretches[at]?.from <= to; at++) {
    if (lane.stretches[at].to >= from) found.push(lane.stretches[at]);
  }
  return found;
}

/**
 * The first stretch that starts at this time or later, and passes a test.
 * @param {Lane} lane
 * @param {number} time
 * @param {(stretch: Stretch) => boolean} passes
 */
export function firstAfter(lane, time, passes) {
  let at = lowerBound(lane.sorted(), time);
  while (at < lane.stretches.length && !(lane.stretches[at].from >= time && passes(lane.stretches[at]))) at++;
  return lane.stretches.at(at);
}

/** @param {Stretch} stretch */
export const length = (stretch) => stretch.to - stretch.from;

/** @param {Stretch[]} stretches */
export function longest(stretches) {
  return stretches.length ? stretches.reduce((a, b) => (length(b) > length(a) ? b : a)) : undefined;
}

/** @typedef {{shares: Float64Array, known: Uint8Array}} Columns a column has STATES shares */

/**
 * @param {Lane} lane
 * @param {number} from
 * @param {number} step
 * @param {Columns} out
 */
function addBuckets({ sums, bucket, since }, from, step, { shares, known }) {
  const first = Math.max(0, Math.ceil((since - from) / step));
  known.fill(step < bucket * ROUGH ? KNOWN.roughly : KNOWN.well, first);
  sums.forEach((all, state) => {
    const last = all.length - 2;
    const lastLength = Math.max(1, frame.end - frame.start - last * bucket);
    let before = 0;
    for (let column = first; column <= known.length; column++) {
      const time = from + column * step - frame.start;
      const at = Math.max(0, Math.min(Math.floor(time / bucket), last));
      const sum = all[at] + (all[at + 1] - all[at]) * Math.min(1, (time - at * bucket) / (at < last ? bucket : lastLength));
      if (column > first) shares[(column - 1) * STATES + state] = (sum - before) / step;
      before = sum;
    }
  });
}

/**
 * The share of each state in each of `count` columns, `step` long.
 * @param {Lane} lane
 * @param {number} from
 * @param {number} step
 * @param {number} count
 * @returns {Columns}
 */
export function columns(lane, from, step, count) {
  const shares = new Float64Array(count * STATES);
  const known = new Uint8Array(count);
  if (lane.since < Infinity) addBuckets(lane, from, step, { shares, known });
  const hasFineBuckets = lane.since <= from && lane.sums.length > 0 && step >= FINE * lane.bucket && count > 1;
  for (const range of hasFineBuckets ? [] : kept) {
    const first = Math.max(0, Math.ceil((range[0] - from) / step));
    const end = Math.min(count, Math.floor((range[1] - from) / step + 1e-6));
    if (first >= end) continue;
    known.fill(KNOWN.exactly, first, end);
    shares.fill(0, first * STATES, end * STATES);
    for (const stretch of within(lane, from + first * step, from + end * step)) {
      const left = Math.max(first, (stretch.from - from) / step);
      const right = Math.min(end, (stretch.to - from) / step);
      const state = stretch.kind === KIND.span ? 0 : stretch.state;
      for (let column = Math.floor(left); column < right; column++) {
        shares[column * STATES + state] += Math.min(right, column + 1) - Math.max(left, column);
      }
    }
  }
  return { shares, known };
}

/**
 * The mean of some lanes' columns.
 * @param {Lane[]} lanes
 * @param {number} from
 * @param {number} step
 * @param {number} count
 */
export function meanColumns(lanes, from, step, count) {
  const mean = columns(lanes[0], from, step, count);
  for (const lane of lanes.slice(1)) {
    const { shares, known } = columns(lane, from, step, count);
    for (let i = 0; i < shares.length; i++) mean.shares[i] += shares[i];
    if (lane.sums.length) mean.known = known;
  }
  for (let i = 0; i < mean.shares.length; i++) mean.shares[i] /= lanes.length;
  return mean;
}
