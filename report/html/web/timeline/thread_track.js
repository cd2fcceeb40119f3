// A thread's track: a bar of its states, and under it the rows of its spans.
import { duration, instant } from "evtap/format.js";
import { show } from "evtap/state.js";
import { colour, isNarrow } from "evtap/theme.js";
import { followWait } from "evtap/timeline/chosen_threads.js";
import { FLAG, KIND, SOURCE, data, hasTrack, isKept, threadOf, threadTitle, wakerOf } from "evtap/timeline/model.js";
import { box, dotGaps, figure, labelColour } from "evtap/timeline/paint.js";
import { SAMPLED, legendOf, segmentLines, textsOf } from "evtap/timeline/segment_text.js";
import { around, length } from "evtap/timeline/shares.js";
import { anyOpen, arrangeSpans } from "evtap/timeline/span_rows.js";
import { BAR, choose, drawBar, near, shareLines, shareText, wideAt } from "evtap/timeline/state_bar.js";

/** @import { Scale } from "evtap/time_chart.js" */
/** @import { TrackData, Segment, Thread } from "evtap/timeline/model.js" */
/** @import { TrackPainter } from "evtap/timeline/tracks.js" */

const SPANS_TOP = BAR + 3;
const SPAN_ROW = 16;

/** @param {number} y */
const rowAt = (y) => Math.floor((y - SPANS_TOP) / SPAN_ROW);

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {TrackData} spans
 * @param {number} rows
 */
function drawSpans(context, scale, spans, rows) {
  const drawnTo = new Float64Array(2 * rows);
  const { ends, first, end } = around(spans, scale.from, scale.to);
  for (let at = first; at < end; at++) {
    const span = spans.segments[at];
    const right = scale.x(ends[at]);
    const failed = (span.flags & FLAG.failed) > 0;
    const lane = 2 * span.row + Number(failed); // so that no other span hides a short one that failed
    if (ends[at] < scale.from || right < drawnTo[lane]) continue;
    drawnTo[lane] = drawnTo[2 * span.row] = Math.round(right) + 1;
    const top = SPANS_TOP + span.row * SPAN_ROW;
    box(context, scale, span, { top, height: SPAN_ROW - 1, colour: failed ? "failed" : labelColour(span.what), pale: !failed, texts: () => textsOf(span) });
  }
}

/**
 * @param {Thread} thread
 * @returns {TrackPainter}
 */
export function threadPainter(thread) {
  const { trackData, spans, first, last, key, source } = thread;
  const legend = legendOf(thread);
  const bands = arrangeSpans(spans);
  const rows = bands.reduce((sum, { count }) => sum + count, 0);
  const crowded = bands.filter((band) => band.isCrowded).map((band) => band.first + band.count - 1);
  const life = `seen from ${instant(first)} ${thread.finished ? "until it finished at" : "to"} ${instant(last)}`;
  // The buckets add up spans that overlap.
  const isEstimate = legend.isSampled || (source === SOURCE.unknown && !data.isWhole && bands.some(({ name }) => name));
  if (source === SOURCE.unknown) Object.assign(trackData, { segments: anyOpen(spans), times: null });

  /** @type {(x: number, y: number, scale: Scale) => Segment | undefined} */
  const at = (x, y, scale) => {
    if (y < SPANS_TOP) return source === SOURCE.unknown ? undefined : wideAt(trackData, x, scale);
    const distance = (/** @type {Segment} */ { from, to }) => Math.max(0, from - scale.time(x), scale.time(x) - to);
    return near(spans, x, scale).filter(({ row }) => row === rowAt(y)).sort((a, b) => distance(a) - distance(b) || length(a) - length(b)).at(0);
  };
  return {
    about: `The figure is its share of time ${legend.names[0]}.${legend.isSampled ? ` ${SAMPLED}.` : ""}`,
    height: () => SPANS_TOP + 1 + rows * SPAN_ROW,
    draw(context, scale) {
      drawBar(context, scale, trackData, { height: BAR, colours: legend.colours, texts: textsOf });
      figure(context, scale, shareText(trackData, isEstimate), 2 + BAR / 2);
      context.fillStyle = colour("paper");
      if (first > scale.from) context.fillRect(scale.left, 2, Math.floor(Math.min(scale.x(first), scale.right + 1) - scale.left), BAR);
      if (last < scale.to) context.fillRect(Math.ceil(Math.max(scale.x(last), scale.left)), 2, scale.right, BAR);
      if (rows) dotGaps(context, scale, BAR + 10);
      drawSpans(context, scale, spans, rows);
      for (const band of bands.filter(({ name }) => name)) {
        figure(context, scale, isNarrow() ? band.name : `requests ${band.name}`, SPANS_TOP + (band.first + 0.5) * SPAN_ROW);
      }
      for (const row of crowded) figure(context, scale, "and the rest", SPANS_TOP + (row + 0.5) * SPAN_ROW);
    },
    describe(x, y, scale) {
      const segment = at(x, y, scale);
      if (segment) return [...segmentLines(segment), crowded.includes(rowAt(y)) && "This row has all the spans that found no other, so some are hidden"];
      if (scale.time(x + 1) < first || scale.time(x) > last) return [threadTitle(key), life];
      if (y < SPANS_TOP) return [...shareLines(threadTitle(key), trackData, legend, x, scale), life];
      return isKept(scale.time(x), scale.time(x)) ? null : [threadTitle(key), `Spans under ${duration(data.shortest[KIND.span])} were left out here`];
    },
    click(x, y, scale) {
      const segment = at(x, y, scale);
      choose(segment, scale);
      if (!segment || wakerOf(segment) < 0 || !hasTrack(threadOf(wakerOf(segment)))) return;
      followWait(key, wakerOf(segment));
      if (segment.to > scale.to) show(segment.from, segment.to);
    },
    stops: (y) => (y < SPANS_TOP ? trackData.segments : spans.segments.filter(({ row }) => row === rowAt(y))),
  };
}
