// The tracks of activity, pauses, capabilities and labels.
import { duration, instant, many } from "evtap/format.js";
import { reveal } from "evtap/timeline/chosen_threads.js";
import { FLAG, KIND, activity, caps, data, flushes, isKept, pauses, threadOf, threadTitle } from "evtap/timeline/model.js";
import { WIDE, box, columnCount, figure, labelColour, stack } from "evtap/timeline/paint.js";
import { CAP, lengthText, segmentLines, segmentTitle, textsOf } from "evtap/timeline/segment_text.js";
import { KNOWN, STATES, around, columns, length, longest, within } from "evtap/timeline/shares.js";
import { BAR, choose, drawBar, near, shareLines, shareText, wideAt } from "evtap/timeline/state_bar.js";

/** @import { Scale } from "evtap/time_chart.js" */
/** @import { Label, TrackData, Segment } from "evtap/timeline/model.js" */
/** @import { TrackPainter } from "evtap/timeline/tracks.js" */

const CAP_BAR = caps.size > 16 ? 11 : BAR;

/** @returns {TrackPainter} */
export function activityPainter() {
  const height = 52;
  return {
    about: "All capabilities together.",
    height: () => height + 6,
    draw(context, scale) {
      const mean = columns(activity, scale.from, scale.nsPerPixel, columnCount(scale));
      stack(context, scale, mean, { top: 3, height, colours: CAP.colours });
      figure(context, scale, many(caps.size, "cap"), 11);
      if (data.hasScheduler) figure(context, scale, `${shareText(activity)} running`, 30);
      figure(context, scale, "0", height - 2);
    },
    describe: (x, _y, scale) => shareLines("All capabilities", activity, CAP, x, scale),
  };
}

/** @returns {TrackPainter} */
export function pausePainter() {
  const height = 36;
  return {
    about: "Each is as tall as it is long. The figures are the longest in view, and their share of time.",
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
      const isLongest = most >= data.shortest[KIND.pause] || isKept(scale.from, scale.to);
      if (most) figure(context, scale, `${isLongest ? "" : "≥"}${duration(most)}`, 11);
      figure(context, scale, `${shareText(pauses) || "0%"} in all`, height - 6);
    },
    describe(x, _y, scale) {
      const pause = longest(near(pauses, x, scale));
      if (pause) return [...segmentLines(pause), "Click to select it"];
      const hasAll = !data.shortest[KIND.pause] || isKept(scale.time(x), scale.time(x));
      return [hasAll ? "No GC pause here" : `GC pauses under ${duration(data.shortest[KIND.pause])} were left out here`];
    },
    click: (x, _y, scale) => choose(longest(near(pauses, x, scale)), scale),
    stops: () => pauses.segments,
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
 * @returns {TrackPainter}
 */
export function capPainter(number, trackData) {
  /** @type {(x: number, scale: Scale) => Segment | undefined} */
  const at = (x, scale) => near(flushes, x, scale).find(({ what }) => what === number) ?? wideAt(trackData, x, scale);
  return {
    about: data.hasScheduler ? "The figure is its share of time running a thread." : "",
    height: () => CAP_BAR + 3,
    draw(context, scale) {
      drawBar(context, scale, trackData, { height: CAP_BAR, colours: CAP.colours, texts: capTexts });
      if (data.hasScheduler) figure(context, scale, shareText(trackData), 2 + CAP_BAR / 2);
      for (const flush of within(flushes, scale.from, scale.to).filter(({ what }) => what === number)) {
        const height = length(flush) < WIDE * scale.nsPerPixel ? 5 : CAP_BAR;
        box(context, scale, flush, { top: 2 + CAP_BAR - height, height, colour: "ink", texts: () => textsOf(flush) });
      }
    },
    describe(x, _y, scale) {
      const segment = at(x, scale);
      return segment ? [...segmentLines(segment), segment.kind === KIND.cap && `cap ${number}`] : shareLines(`cap ${number}`, trackData, CAP, x, scale);
    },
    click(x, _y, scale) {
      const segment = at(x, scale);
      choose(segment, scale);
      if (segment && segment.key >= 0) reveal(segment.key);
    },
    stops: () => trackData.segments,
  };
}

/**
 * @param {Label} label
 * @returns {TrackPainter}
 */
export function labelPainter({ trackData, index, name }) {
  trackData.sorted(); // now, and not in the middle of a zoom
  const failed = trackData.segments.filter(({ flags }) => flags & FLAG.failed);
  /** @type {(x: number, scale: Scale) => Segment | undefined} */
  const at = (x, scale) => {
    const all = near(trackData, x, scale);
    return longest(all.filter(({ flags }) => flags & FLAG.failed)) ?? longest(all);
  };
  return {
    about: `How many are open, on average in each pixel.${failed.length ? " A red edge is one that failed." : ""}`,
    height: () => BAR + 4,
    draw(context, scale) {
      const all = columns(trackData, scale.from, scale.nsPerPixel, columnCount(scale));
      let most = 0;
      for (let column = 0; column < all.shares.length; column += STATES) most = Math.max(most, all.shares[column]);
      const full = [0.01, 0.1].find((top) => most > 0 && most <= top) ?? Math.max(1, Math.ceil(most - 0.02));
      stack(context, scale, all, { top: 2, height: BAR, colours: [labelColour(index)], full });
      figure(context, scale, `0 to ${full}`, 2 + BAR / 2);
      let drawnTo = 0;
      for (const span of failed) {
        if (span.to < scale.from || span.from > scale.to || scale.x(span.to) < drawnTo) continue;
        drawnTo = scale.x(span.to) + 1;
        box(context, scale, span, { top: 1, height: 4, colour: "failed" });
      }
    },
    describe(x, _y, scale) {
      const { shares, known } = columns(trackData, scale.time(x), scale.nsPerPixel, 1);
      const isMean = known[0] === KNOWN.roughly || known[0] === KNOWN.well;
      const span = at(x, scale);
      return [
        known[0] === KNOWN.not ? name : `${name}: ${isMean ? "≈" : ""}${shares[0].toFixed(2)} open on average`,
        isMean && `Here the page has only the means of each ${duration(trackData.bucket)}, and the longer spans`,
        span && `Click for ${segmentTitle(span)}: ${lengthText(span)} at ${instant(span.from)}, on ${threadTitle(span.key)}`,
      ];
    },
    click(x, _y, scale) {
      const span = at(x, scale);
      choose(span, scale);
      if (span) reveal(span.key);
    },
    stops: () => trackData.segments,
  };
}
