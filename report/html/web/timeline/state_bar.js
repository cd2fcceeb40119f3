// A bar of states, as capabilities and threads have: how it is drawn, read and clicked.
import { frame } from "evtap/data.js";
import { duration, instant, marked, percent } from "evtap/format.js";
import { select, show } from "evtap/state.js";
import { KIND } from "evtap/timeline/model.js";
import { WIDE, box, columnCount, stack } from "evtap/timeline/paint.js";
import { SAMPLED, isRunnable, pausesIn, shareSwatches } from "evtap/timeline/segment_text.js";
import { KNOWN, columns, followed, length, within } from "evtap/timeline/shares.js";

/** @import { Child } from "evtap/dom.js" */
/** @import { Scale } from "evtap/time_chart.js" */
/** @import { TrackData, Segment } from "evtap/timeline/model.js" */
/** @import { Legend } from "evtap/timeline/segment_text.js" */

export const BAR = 18;
const SLACK = 2;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {TrackData} trackData
 * @param {{height: number, colours: string[], texts: (segment: Segment) => string[]}} look
 */
export function drawBar(context, scale, trackData, { height, colours, texts }) {
  stack(context, scale, columns(trackData, scale.from, scale.nsPerPixel, columnCount(scale)), { top: 2, height, colours });
  for (const segment of within(trackData, scale.from, scale.to, WIDE * scale.nsPerPixel)) {
    if (segment.kind === KIND.sampled || segment.kind === KIND.span) continue;
    box(context, scale, segment, { top: 2, height, colour: colours[segment.state], texts: () => texts(segment) });
    for (const pause of isRunnable(segment) ? pausesIn({ from: Math.max(segment.from, scale.from), to: Math.min(segment.to, scale.to) }, scale.nsPerPixel) : []) {
      if (pause.to - pause.from >= scale.nsPerPixel) box(context, scale, pause, { top: 2, height: 3, colour: "gc" });
    }
  }
}

/**
 * The states' shares of one pixel.
 * @param {string} title
 * @param {TrackData} trackData
 * @param {Legend} legend
 * @param {number} x
 * @param {Scale} scale
 * @returns {Child[]}
 */
export function shareLines(title, trackData, legend, x, scale) {
  const step = scale.nsPerPixel;
  const { shares, known } = columns(trackData, scale.time(x), step, 1);
  if (known[0] === KNOWN.not) return [title, "This was left out of the page"];
  const isMean = known[0] !== KNOWN.exactly && !legend.isSampled;
  return [
    `${title}: ${duration(step)} at ${instant(scale.time(x), step)}`,
    ...shareSwatches(legend, shares, !isMean && !legend.isSampled),
    legend.isSampled ? SAMPLED : isMean && `Here the page has only the means of each ${duration(trackData.bucket)}`,
  ];
}

/**
 * The first state's share of the selection or the view.
 * @param {TrackData} trackData
 * @param {boolean} [isEstimate]
 */
export function shareText(trackData, isEstimate = false) {
  const [from, to] = followed().range;
  const { shares, known } = columns(trackData, from, to - from, 1);
  const isExact = !isEstimate && (known[0] === KNOWN.exactly || to - from === frame.end - frame.start);
  return known[0] === KNOWN.not ? "" : marked(percent(Math.min(shares[0], 1), 1), isExact ? "" : "≈");
}

/**
 * The segment that fills this pixel, if one does.
 * @param {TrackData} trackData
 * @param {number} x
 * @param {Scale} scale
 */
export function wideAt(trackData, x, scale) {
  return within(trackData, scale.time(x), scale.time(x), scale.nsPerPixel).at(-1);
}

/**
 * @param {TrackData} trackData
 * @param {number} x
 * @param {Scale} scale
 */
export const near = (trackData, x, scale) => within(trackData, scale.time(x - SLACK), scale.time(x + SLACK));

/**
 * Selects a segment, and goes closer if it is too small to see.
 * @param {Segment | undefined} segment
 * @param {Scale} scale
 */
export function choose(segment, scale) {
  if (segment && length(segment) < 2 * WIDE * scale.nsPerPixel) show(segment.from, segment.to);
  else select(segment ? [segment.from, segment.to] : null);
}
