// Unpacks what report/html/timeline/write.c wrote, and sorts it into tracks.
import { frame, readAll, section } from "evtap/data.js";
import { harmless } from "evtap/format.js";

/** @import { Range } from "evtap/state.js" */

/** @typedef {{bucket: number, count: number, unit: number, rows: string}} Grid */

/**
 * @typedef {object} Data
 * @property {number[]} capabilities
 * @property {boolean} hasScheduler
 * @property {boolean} hasGc
 * @property {boolean} isWhole
 * @property {string[]} reasons
 * @property {number[]} shortest by kind: all segments that are this long were kept
 * @property {string[]} texts
 * @property {number} updatesLeftOut
 * @property {{name: string, gap: number, places: number, readings: string}[]} counters
 */
export const data = /** @type {Data & Record<"pauseGrid" | "capGrid" | "threadGrid" | "labelGrid", Grid> &
  Record<"events" | "segments" | "threads" | "labels" | "notes" | "kept" | "flushes", string>} */ (section("timeline"));

export const KIND = { thread: 0, cap: 1, span: 2, pause: 3, sampled: 4, arrow: 5, flush: 6 };
export const STATE = { running: 0, runnable: 1, blocked: 2, foreign: 3 };
export const FLAG = { hasNumber: 1, failed: 2, apart: 4, served: 8, made: 16, cutOff: 32 };
/** Where a native thread's states come from. */
export const SOURCE = { unknown: 0, sampled: 1, exact: 2 };
const STATE_CODES = 6;
/** A thread's place in its grid for its time in spans. */
const IN_SPANS = 4;
export const THREAD_KIND = { haskell: 0, native: 1, unknown: 2 };
export const NOTE = { marker: 0, message: 1, loss: 2, none: 3 };

/**
 * @typedef {object} Segment
 * @property {number} kind
 * @property {number} state
 * @property {number} from
 * @property {number} to
 * @property {number} what its capability, its label, or why it is blocked
 * @property {number} key its thread's
 * @property {number} flags
 * @property {number} number a wait's waker, a request's status, a span's subscript, or shares; else -1
 * @property {number} row of a span, under its thread
 */

/**
 * The share of a sampled stretch that its thread spent in a state.
 * @param {Segment} segment
 * @param {number} state
 */
export const sampledShare = ({ number }, state) => ((number >> (10 * state)) & 1023) / 1000;

/** The kept segments of one capability, thread or label, and its time in each state over the whole run. */
export class TrackData {
  constructor() {
    /** @type {Segment[]} */
    this.segments = [];
    /** @type {Record<"starts" | "ends" | "reaches", Float64Array> | null} */
    this.times = null;
    /** @type {Float64Array[]} for each state, the time up to the start of each bucket */
    this.sums = [];
    this.bucket = 0;
    this.since = Infinity;
    this.parts = 1; // how many tracks it is the sum of
  }

  /**
   * Sorts the segments by their starts. Returns their times as typed arrays, which are much quicker to scan.
   * `reaches` has, for each, the latest end so far.
   */
  sorted() {
    if (!this.times) {
      const all = this.segments.sort((a, b) => a.from - b.from || b.to - a.to);
      const [starts, ends, reaches] = [0, 1, 2].map(() => new Float64Array(all.length));
      for (let i = 0, reach = 0; i < all.length; i++) {
        starts[i] = all[i].from;
        ends[i] = all[i].to;
        reaches[i] = reach = Math.max(reach, ends[i]);
      }
      this.times = { starts, ends, reaches };
    }
    return this.times;
  }
}

/**
 * @typedef {object} Thread
 * @property {number} key
 * @property {number} id
 * @property {number} threadKind
 * @property {string} name
 * @property {number} first
 * @property {number} last
 * @property {number} busy
 * @property {boolean} finished
 * @property {number} source
 * @property {TrackData} trackData its states or, if those are unknown, its time in spans
 * @property {TrackData} spans
 */

/** @typedef {{index: number, name: string, total: number, trackData: TrackData}} Label */
/** @typedef {{time: number, count: number, text: string}} Note */

/** @param {number} index */
const text = (index) => harmless(data.texts[index]);

/** @type {Range[]} the ranges in which every event was kept */
export const kept = [];
if (data.isWhole) kept.push([0, Infinity]);
else readAll(data.kept, (next) => kept.push([next(), next()]));

/**
 * @param {number} from
 * @param {number} to
 */
export function isKept(from, to) {
  return kept.some((range) => range[0] <= from && to <= range[1]);
}

/** @param {number} key a thread's */
export const isHaskell = (key) => key % 4 === THREAD_KIND.haskell;

/** @type {Map<number, Thread>} */
export const threads = new Map();

/** @param {number} key */
export function threadOf(key) {
  let thread = threads.get(key);
  if (!thread) {
    thread = { key, id: Math.floor(key / 4), threadKind: key % 4, name: "", first: Infinity, last: 0, busy: 0,
      finished: false, source: isHaskell(key) ? SOURCE.exact : SOURCE.unknown, trackData: new TrackData(), spans: new TrackData() };
    threads.set(key, thread);
  }
  return thread;
}

/** As in eventlog/schema.h. */
const MADE_UP_TID = 1 << 22;

/** @param {number} key */
export function threadTitle(key) {
  const { name, id, threadKind } = threadOf(key);
  if (threadKind === THREAD_KIND.unknown) return id === 0xffff ? "no thread" : `a thread on cap ${id}`;
  if (name && threadKind === THREAD_KIND.native && id >= MADE_UP_TID) return name;
  return name ? `${name} (${id})` : `${threadKind === THREAD_KIND.native ? "native " : ""}thread ${id}`;
}

/**
 * Whether the page has anything to draw on its track.
 * @param {Thread} thread
 */
export const hasTrack = ({ trackData, spans }) => trackData.segments.length + trackData.sums.length + spans.segments.length > 0;

/**
 * The key of the thread that ended a wait, or -1.
 * @param {Segment} segment
 */
export const wakerOf = ({ kind, number, key }) => (kind === KIND.thread && number >= 0 ? 4 * number + (key % 4) : -1);

readAll(data.threads, (next) => {
  const thread = threadOf(next());
  thread.name = text(next());
  thread.first = next();
  thread.last = thread.first + next();
  thread.busy = next();
  thread.finished = next() > 0;
  thread.source = Math.max(thread.source, next());
});

/** @type {Map<number, Label>} */
export const labels = new Map();
readAll(data.labels, (next) => {
  const index = next();
  labels.set(index, { index, name: text(next()), total: next(), trackData: new TrackData() });
});

export const caps = new Map(data.capabilities.map((number) => [number, new TrackData()]));
export const activity = Object.assign(new TrackData(), { parts: caps.size });
export const pauses = new TrackData();
export const arrows = new TrackData();
export const flushes = new TrackData();
readAll(data.flushes, (next) => {
  flushes.segments.push({ kind: KIND.flush, state: 0, what: next(), from: next(), to: next(), key: -1, flags: 0, number: -1, row: 0 });
});

let end = 0;
readAll(data.segments, (next) => {
  const head = next();
  const [kind, state] = [Math.floor((head >> 2) / STATE_CODES), (head >> 2) % STATE_CODES];
  end += head & 1 ? -next() : next();
  const from = end - next();
  const what = next();
  const flags = head & 2 ? next() : 0;
  const number = flags & FLAG.hasNumber ? next() : -1;
  const key = kind === KIND.cap || kind === KIND.pause ? -1 : next();
  const segment = { kind, state, from, to: end, what, key, flags, number, row: 0 };
  if (key >= 0 && kind !== KIND.arrow) {
    // When there are very many threads, some are known only by their segments.
    const thread = threadOf(key);
    thread.first = Math.min(thread.first, from);
    if (!thread.finished) thread.last = Math.max(thread.last, end);
    if (kind === KIND.span) {
      thread.spans.segments.push(segment);
    } else if (state <= STATE.foreign) {
      thread.trackData.segments.push(segment);
      thread.source ||= SOURCE.sampled;
    }
  }
  if ((kind === KIND.cap || (kind === KIND.thread && state === STATE.running && isHaskell(key))) && caps.has(what)) {
    caps.get(what)?.segments.push(segment);
    activity.segments.push(segment);
  }
  if (!isHaskell(key) && wakerOf(segment) >= 0) arrows.segments.push({ ...segment, state: 0, from: end, what: -1 });
  if (kind === KIND.pause) pauses.segments.push(segment);
  if (kind === KIND.arrow) arrows.segments.push(segment);
  if (kind === KIND.span) labels.get(what)?.trackData.segments.push(segment);
});

/**
 * @param {Grid} grid
 * @param {(key: number) => TrackData | undefined} dataOf
 */
function readGrid({ bucket, count, unit, rows }, dataOf) {
  readAll(rows, (next) => {
    const trackData = Object.assign(dataOf(next()) ?? new TrackData(), { bucket, since: next() });
    for (let states = next(), state = 0; states >> state; state++) {
      if (!((states >> state) & 1)) continue;
      const sums = (trackData.sums[state] = new Float64Array(count + 1));
      for (let at = 0; at < count; ) {
        const value = next();
        const ns = Math.floor(value / 2) * unit;
        for (let left = value % 2 ? next() : 1; left--; at++) sums[at + 1] = sums[at] + ns;
      }
    }
  });
}

/** @param {TrackData} cap */
function addToActivity({ sums, bucket }) {
  sums.forEach((own, state) => {
    const all = (activity.sums[state] ??= new Float64Array(own.length));
    for (let at = 0; at < own.length; at++) all[at] += own[at];
    activity.bucket = bucket;
  });
}

if (!data.isWhole) {
  for (const trackData of [pauses, activity, ...caps.values()]) Object.assign(trackData, { since: 0, bucket: frame.end - frame.start });
  readGrid(data.pauseGrid, () => pauses);
  readGrid(data.capGrid, (key) => caps.get(key));
  readGrid(data.threadGrid, (key) => threadOf(key).trackData);
  readGrid(data.labelGrid, (key) => labels.get(key)?.trackData);
  caps.forEach(addToActivity);
  for (const { trackData, source } of threads.values()) {
    const inSpans = trackData.sums.splice(IN_SPANS);
    if (source === SOURCE.unknown && inSpans.length) trackData.sums = inSpans;
  }
}

/** @type {Note[][]} by kind: all of them where detail was kept, and elsewhere perhaps fewer */
export const notes = [[], [], []];

/** Each one's time, capability (or -1) and index in data.texts. */
export const events = { times: /** @type {number[]} */ ([]), caps: /** @type {number[]} */ ([]), texts: /** @type {number[]} */ ([]) };

let now = 0;
readAll(data.events, (next) => {
  events.times.push((now += next()));
  events.caps.push(next() - 1);
  const tagged = next();
  events.texts.push(tagged >> 2);
  if ((tagged & 3) !== NOTE.none) notes[tagged & 3].push({ time: now, count: 1, text: text(next()) });
});
readAll(data.notes, (next) => {
  const [kind, time, count, index] = [next(), next(), next(), next()];
  if (!isKept(time, time)) notes[kind].push({ time, count, text: text(index) });
});
notes.forEach((all) => all.sort((a, b) => a.time - b.time));

/** @typedef {{time: number, last: number, min: number, max: number}} Reading */

export const counters = data.counters.map(({ name, gap, places, readings }) => {
  const unit = 10 ** places;
  /** @type {Reading[]} */
  const all = [];
  readAll(readings, (next) => {
    const time = (all.at(-1)?.time ?? 0) + next();
    const last = next() * (next() ? -1 : 1);
    all.push({ time, last: last / unit, min: (last - next()) / unit, max: (last + next()) / unit });
  });
  return { name: harmless(name), gap, readings: all };
});
