// The tracks that show tracks: activity, pauses, capabilities, threads and labels.
import { attributesLeftOut } from "evtap/attributes.js";
import { swatch } from "evtap/dom.js";
import { duration, instant, percent } from "evtap/format.js";
import { select, set, show } from "evtap/state.js";
import { SERIES_COUNT, colour } from "evtap/theme.js";
import { FAILED, THREAD_KIND, KIND, STATE, activity, attributeLine, caps, data, flushes, isKept, labels, pauses, threadOf, threadTitle } from "evtap/timeline/model.js";
import { WIDE, box, columnCount, dotGaps, figure, stack } from "evtap/timeline/paint.js";
import { KNOWN, STATES, around, columns, followed, length, longest, within } from "evtap/timeline/shares.js";

/** @import { Child } from "evtap/dom.js" */
/** @import { Painter, Scale } from "evtap/time_chart.js" */
/** @import { Label, TrackData, Segment, Thread } from "evtap/timeline/model.js" */

/** @typedef {{colours: string[], names: string[], rest: string}} Legend by state */

/** @type {Legend} */
const CAP = {
  colours: ["running", "gc", "gc-wait", "gc-wait", "lost"],
  names: ["running", "GC", "waiting for GC", "waiting for the others to stop for GC", "events lost"],
  rest: data.hasScheduler ? "idle" : "not in GC",
};
/** @type {Legend} */
const HASKELL = {
  colours: ["running", "runnable", "blocked", "foreign"],
  names: ["running", "runnable", "blocked", "in a foreign call"],
  rest: "",
};
/** @type {Legend} */
const NATIVE = { colours: ["running"], names: ["in a span"], rest: "in none" };

const BAR = 18;
const CAP_BAR = caps.size > 16 ? 11 : BAR;
const SPAN_ROW = 16;
const DEEPEST = 12;
const SLACK = 2;

/** @param {number} index */
const labelColour = (index) => `series-${index % SERIES_COUNT}`;

/** @param {Segment} segment */
export function segmentTitle({ kind, state, what }) {
  if (kind === KIND.span) return `${labels.get(what)?.name}${["", " (abandoned)", " (still open)"][state % FAILED]}${state & FAILED ? " (failed)" : ""}`;
  if (kind === KIND.pause) return "GC pause";
  if (kind === KIND.flush) return `cap ${what} flushing the log`;
  if (kind === KIND.cap) return CAP.names[state];
  if (state === STATE.running) return `running on cap ${what}`;
  return state === STATE.blocked && what ? `blocked on ${data.reasons[what]}` : HASKELL.names[state];
}

/**
 * What to write on a segment, from the most to the least.
 * @param {Segment} segment
 */
function textsOf(segment) {
  const title = segmentTitle(segment);
  const short = segment.kind === KIND.span ? title
    : title.replace(/^(blocked|running) on |^in a | for .*|^cap \d+ (?=flush)/g, "");
  const timed = `${title} ${duration(length(segment))}`;
  const line = attributeLine(segment);
  return [...(line ? [`${timed}  ${line}`] : []), timed, title, short];
}

/** @param {Segment} segment */
const isRunnable = ({ kind, state }) => kind === KIND.thread && state === STATE.runnable;

/**
 * @param {{from: number, to: number}} segment
 * @param {number} [least] leaves out shorter pauses
 */
function pausesIn({ from, to }, least) {
  return within(pauses, from, to, least).map((pause) => ({ from: Math.max(from, pause.from), to: Math.min(to, pause.to) }));
}

/** @param {Segment} segment */
function segmentLines(segment) {
  const step = Math.max(1, length(segment) / 100);
  const isComplete = !data.shortest[KIND.pause] || isKept(segment.from, segment.to);
  const paused = isRunnable(segment) || segment.kind === KIND.span ? pausesIn(segment).reduce((ns, { from, to }) => ns + to - from, 0) : 0;
  return [
    `${segmentTitle(segment)}: ${duration(length(segment))}`,
    attributeLine(segment) || (segment.kind === KIND.span && attributesLeftOut > 0 && "The page has attributes only for the longer spans"),
    segment.key >= 0 && threadTitle(segment.key),
    `${instant(segment.from, step)} to ${instant(segment.to, step)}`,
    paused > 0 && `GC pauses cover ${isComplete ? "" : "at least "}${duration(paused)} of it`,
  ];
}

/**
 * @param {TrackData} trackData
 * @param {Legend} legend
 * @param {number} x
 * @param {Scale} scale
 * @returns {Child[]}
 */
function shareLines(trackData, legend, x, scale) {
  const step = scale.nsPerPixel;
  const { shares, known } = columns(trackData, scale.time(x), step, 1);
  if (known[0] === KNOWN.not) return ["This was left out of the page"];
  const rest = 1 - shares.reduce((a, b) => a + b);
  const over = known[0] === KNOWN.exactly ? step : Math.max(step, trackData.bucket);
  return [
    `${duration(over)} at ${instant(scale.time(x), step)}`,
    ...legend.names.map((name, state) =>
      shares[state] > 1e-4 && swatch(`var(--${legend.colours[state]})`, `${percent(shares[state], 1)} ${name}`)),
    legend.rest && rest > 2e-3 && swatch("var(--shade)", `${percent(rest, 1)} ${legend.rest}`),
  ];
}

/**
 * The first state's share.
 * @param {TrackData} trackData
 */
function shareText(trackData) {
  const [from, to] = followed().range;
  const { shares, known } = columns(trackData, from, to - from, 1);
  const isClose = known[0] === KNOWN.exactly || to - from > 50 * trackData.bucket;
  return known[0] === KNOWN.not ? "" : `${isClose ? "" : "~"}${percent(shares[0], 1)}`;
}

/**
 * @param {TrackData} trackData
 * @param {number} x
 * @param {Scale} scale
 */
function wideAt(trackData, x, scale) {
  return within(trackData, scale.time(x), scale.time(x), scale.nsPerPixel).at(0);
}

/**
 * @param {TrackData} trackData
 * @param {number} x
 * @param {Scale} scale
 */
const near = (trackData, x, scale) => within(trackData, scale.time(x - SLACK), scale.time(x + SLACK));

/**
 * Selects a segment, and goes closer if it is too small to see.
 * @param {Segment | undefined} segment
 * @param {Scale} scale
 */
function choose(segment, scale) {
  if (segment && length(segment) < 2 * WIDE * scale.nsPerPixel) show(segment.from, segment.to);
  else select(segment ? [segment.from, segment.to] : null);
}

/** @param {number} key */
export function reveal(key) {
  const { id, threadKind } = threadOf(key);
  set("thread", `${["", "native", "cap"][threadKind]}${id}`);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {TrackData} trackData
 * @param {Legend} legend
 * @param {(segment: Segment) => string[]} texts
 */
function drawBar(context, scale, trackData, { colours }, texts) {
  const look = { top: 2, height: colours === CAP.colours ? CAP_BAR : BAR };
  stack(context, scale, columns(trackData, scale.from, scale.nsPerPixel, columnCount(scale)), { ...look, colours });
  for (const segment of within(trackData, scale.from, scale.to, WIDE * scale.nsPerPixel)) {
    box(context, scale, segment, { ...look, colour: colours[segment.kind === KIND.span ? 0 : segment.state], texts: () => texts(segment) });
    for (const pause of isRunnable(segment) ? pausesIn({ from: Math.max(segment.from, scale.from), to: Math.min(segment.to, scale.to) }, scale.nsPerPixel) : []) {
      if (pause.to - pause.from >= scale.nsPerPixel) box(context, scale, pause, { top: 2, height: 3, colour: "gc" });
    }
  }
  if (data.hasScheduler || colours !== CAP.colours) figure(context, scale, shareText(trackData), 2 + look.height / 2);
}

/** @returns {Painter} */
export function activityPainter() {
  const height = 52;
  return {
    height: () => height + 6,
    draw(context, scale) {
      const mean = columns(activity, scale.from, scale.nsPerPixel, columnCount(scale));
      stack(context, scale, mean, { top: 3, height, colours: CAP.colours });
      figure(context, scale, `${caps.size} cap${caps.size > 1 ? "s" : ""}`, 11);
      if (data.hasScheduler) figure(context, scale, `${shareText(activity)} running`, 30);
      figure(context, scale, "0", height - 2);
    },
    describe: (x, _y, scale) => shareLines(activity, CAP, x, scale),
  };
}

/** @returns {Painter} */
export function pausePainter() {
  const height = 36;
  return {
    height: () => height + 4,
    draw(context, scale) {
      const { starts, ends, first, end } = around(pauses, scale.from, scale.to);
      let most = 0;
      for (let at = first; at < end; at++) most = Math.max(most, ends[at] - starts[at]);
      for (let at = first, drawnX = 0, drawnHeight = 0; at < end; at++) {
        const ns = ends[at] - starts[at];
        const tall = Math.ceil((height * ns) / (most || 1));
        const x = Math.round(scale.x(ends[at]));
        if (x === drawnX && tall <= drawnHeight) continue;
        drawnX = x;
        drawnHeight = tall;
        box(context, scale, pauses.segments[at], { top: 2 + height - tall, height: tall, colour: "gc", texts: () => (tall > 12 ? [duration(ns)] : []) });
      }
      if (most) figure(context, scale, duration(most), 11);
      figure(context, scale, `${shareText(pauses) || "0%"} of the time`, height - 6);
    },
    describe(x, _y, scale) {
      const pause = longest(near(pauses, x, scale));
      return pause ? [...segmentLines(pause), "Click to select it"] : null;
    },
    click: (x, _y, scale) => choose(longest(near(pauses, x, scale)), scale),
  };
}

/** @param {Segment} segment */
function capTexts(segment) {
  if (segment.key < 0) return textsOf(segment);
  return [`${threadTitle(segment.key)} ${duration(length(segment))}`, threadTitle(segment.key), String(threadOf(segment.key).id)];
}

/**
 * @param {number} number
 * @param {TrackData} trackData
 * @returns {Painter}
 */
export function capPainter(number, trackData) {
  /** @type {(x: number, scale: Scale) => Segment | undefined} */
  const at = (x, scale) => near(flushes, x, scale).find(({ what }) => what === number) ?? wideAt(trackData, x, scale);
  return {
    height: () => CAP_BAR + 3,
    draw(context, scale) {
      drawBar(context, scale, trackData, CAP, capTexts);
      for (const flush of within(flushes, scale.from, scale.to).filter(({ what }) => what === number)) {
        const height = length(flush) < WIDE * scale.nsPerPixel ? 5 : CAP_BAR;
        box(context, scale, flush, { top: 2 + CAP_BAR - height, height, colour: "ink", texts: () => textsOf(flush) });
      }
    },
    describe(x, _y, scale) {
      const segment = at(x, scale);
      return segment ? segmentLines(segment) : shareLines(trackData, CAP, x, scale);
    },
    click(x, _y, scale) {
      const segment = at(x, scale);
      choose(segment, scale);
      if (segment && segment.key >= 0) reveal(segment.key);
    },
  };
}

/**
 * Puts each span under those that are open when it starts. Returns how many rows that takes.
 * @param {Thread} thread
 */
function nest({ spans, trackData, threadKind }) {
  /** @type {number[]} */
  const ends = [];
  let rows = 0;
  spans.sorted();
  for (const span of spans.segments) {
    while (ends.length && ends[ends.length - 1] <= span.from) ends.pop();
    span.depth = Math.min(ends.push(span.to), DEEPEST) - 1;
    rows = Math.max(rows, span.depth + 1);
    if (!span.depth && threadKind !== THREAD_KIND.haskell) trackData.segments.push(span);
  }
  trackData.times = null;
  return rows;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {TrackData} spans
 */
function drawSpans(context, scale, spans) {
  const drawnTo = new Float64Array(2 * DEEPEST);
  const { ends, first, end } = around(spans, scale.from, scale.to);
  for (let at = first; at < end; at++) {
    const span = spans.segments[at];
    const right = scale.x(ends[at]);
    const failed = span.state >= FAILED;
    const lane = 2 * span.depth + Number(failed); // so that no other span hides a short one that failed
    if (ends[at] < scale.from || right < drawnTo[lane]) continue;
    drawnTo[lane] = drawnTo[2 * span.depth] = Math.round(right) + 1;
    const top = BAR + 3 + span.depth * SPAN_ROW;
    box(context, scale, span, { top, height: SPAN_ROW - 1, colour: failed ? "failed" : labelColour(span.what), pale: !failed, texts: () => textsOf(span) });
  }
}

/**
 * @param {Thread} thread
 * @returns {Painter}
 */
export function threadPainter(thread) {
  const { trackData, spans, first, last } = thread;
  const legend = thread.threadKind === THREAD_KIND.haskell ? HASKELL : NATIVE;
  const rows = nest(thread);
  const life = `seen from ${instant(first)} ${thread.finished ? "until it finished at" : "to"} ${instant(last)}`;
  /** @type {(x: number, y: number, scale: Scale) => Segment | undefined} */
  const at = (x, y, scale) => {
    if (y < BAR + 3) return wideAt(trackData, x, scale);
    const inRow = near(spans, x, scale).filter(({ depth }) => depth === Math.floor((y - BAR - 3) / SPAN_ROW));
    return inRow.find(({ from, to }) => from <= scale.time(x) && scale.time(x) <= to) ?? longest(inRow);
  };
  return {
    height: () => BAR + 4 + rows * SPAN_ROW,
    draw(context, scale) {
      drawBar(context, scale, trackData, legend, (one) => (one.kind === KIND.span ? [] : textsOf(one)));
      context.fillStyle = colour("paper");
      if (first > scale.from) context.fillRect(scale.left, 2, Math.floor(Math.min(scale.x(first), scale.right + 1) - scale.left), BAR);
      if (last < scale.to) context.fillRect(Math.ceil(Math.max(scale.x(last), scale.left)), 2, scale.right, BAR);
      if (rows) dotGaps(context, scale, BAR + 10);
      drawSpans(context, scale, spans);
    },
    describe(x, y, scale) {
      const segment = at(x, y, scale);
      if (segment) return segmentLines(segment);
      if (scale.time(x + 1) < first || scale.time(x) > last) return [threadTitle(thread.key), life];
      if (y < BAR + 3) return [...shareLines(trackData, legend, x, scale), `${threadTitle(thread.key)}, ${life}`];
      return isKept(scale.time(x), scale.time(x)) ? null : [`Spans under ${duration(data.shortest[KIND.span])} were left out here`];
    },
    click: (x, y, scale) => choose(at(x, y, scale), scale),
  };
}

/**
 * @param {Label} label
 * @returns {Painter}
 */
export function labelPainter({ trackData, index, name }) {
  trackData.sorted(); // now, and not in the middle of a zoom
  return {
    height: () => BAR + 4,
    draw(context, scale) {
      const all = columns(trackData, scale.from, scale.nsPerPixel, columnCount(scale));
      let most = 0;
      for (let at = 0; at < all.shares.length; at += STATES) most = Math.max(most, all.shares[at]);
      const full = Math.max(1, Math.ceil(most - 0.02));
      stack(context, scale, all, { top: 2, height: BAR, colours: [labelColour(index)], full });
      figure(context, scale, `0 to ${full}`, 2 + BAR / 2);
    },
    describe(x, _y, scale) {
      const { shares, known } = columns(trackData, scale.time(x), scale.nsPerPixel, 1);
      const span = longest(near(trackData, x, scale));
      return [
        known[0] === KNOWN.not ? name : `${name}: ${shares[0].toFixed(2)} open on average`,
        span && `Click for the longest here: ${duration(length(span))}, on ${threadTitle(span.key)}`,
      ];
    },
    click(x, _y, scale) {
      const span = longest(near(trackData, x, scale));
      choose(span, scale);
      if (span) reveal(span.key);
    },
  };
}
