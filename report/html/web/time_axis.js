// The strip of the whole run, and under it the axis of the period in view.
import { frame } from "evtap/data.js";
import { duration, instant, percent, roundStep, utc } from "evtap/format.js";
import { centre, view } from "evtap/state.js";
import { colour, isNarrow } from "evtap/theme.js";
import { timeChart } from "evtap/time_chart.js";

/** @import { Scale } from "evtap/time_chart.js" */

const TICK_ROOM = 120;
const FEWEST_TICK_ROOMS = 6;

/**
 * The times of the axis's ticks, for grid lines that agree with it.
 * @param {Scale} scale
 */
function ticks(scale) {
  const step = roundStep(Math.max(1, Math.min(TICK_ROOM * scale.nsPerPixel, (scale.to - scale.from) / FEWEST_TICK_ROOMS)));
  const first = Math.ceil(scale.from / step);
  const times = Array.from({ length: Math.floor(scale.to / step) - first + 1 }, (_, i) => (first + i) * step);
  return { step, times };
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 */
export function drawGrid(context, scale) {
  context.fillStyle = colour("grid");
  for (const time of ticks(scale).times) context.fillRect(Math.round(scale.x(time)), 0, 1, scale.height);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 */
function drawWhole(context, scale) {
  const { height } = scale;
  context.fillStyle = colour("faint");
  context.fillText("Whole run", 12, height / 2);
  scale.clipped(context, () => {
    frame.busy.forEach((busy, i) => {
      const left = Math.floor(scale.x(frame.bucketsStart + i * frame.bucket));
      const width = Math.floor(scale.x(frame.bucketsStart + (i + 1) * frame.bucket)) - left;
      context.fillStyle = colour("running");
      context.fillRect(left, height, width, -Math.max((busy * (height - 6)) / 1000, busy && 3));
      context.fillStyle = colour(frame.lost[i] ? "lost" : "gc");
      context.globalAlpha = frame.lost[i] ? 1 : Math.sqrt(frame.stopped[i] / 1000);
      context.fillRect(left, 0, width, 5);
      context.globalAlpha = 1;
    });
    const [left, right] = view().map((time) => scale.x(time));
    context.fillStyle = colour("paper");
    context.globalAlpha = 0.7;
    context.fillRect(0, 0, left, height);
    context.fillRect(right, 0, scale.right, height);
    context.globalAlpha = 1;
    context.strokeStyle = colour("ink");
    context.strokeRect(left + 0.5, 0.5, Math.max(right - left - 1, 1), height - 1);
  });
}

export function wholeRun() {
  return timeChart("the whole run", {
    height: () => 32,
    range: () => [frame.start, frame.end],
    tool: "zoom",
    draw: drawWhole,
    describe(x, _y, scale) {
      const i = Math.floor((scale.time(x) - frame.bucketsStart) / frame.bucket);
      return x < scale.left || frame.busy[i] === undefined ? null : [
        instant(scale.time(x), frame.bucket),
        frame.knowsBusy && `busy ${percent(frame.busy[i], 1000)}`,
        frame.knowsStopped && `stopped for GC ${percent(frame.stopped[i], 1000)}`,
        frame.lost[i] > 0 && "events were lost here",
        "Drag to zoom; click to go here",
      ];
    },
    click: (x, _y, scale) => centre(scale.time(x)),
  });
}

export function timeAxis() {
  const dated = frame.unixAtZero !== null;
  return timeChart("the time axis", {
    height: () => (dated ? 38 : 24),
    tool: "select",
    describe: (x, _y, scale) => (x < scale.left ? null : [instant(scale.time(x), scale.nsPerPixel), "Drag to select"]),
    draw(context, scale) {
      const { step, times } = ticks(scale);
      context.fillStyle = colour("faint");
      context.fillText(duration(scale.to - scale.from) + (isNarrow() ? "" : " in view"), 12, 12);
      if (dated) context.fillText("UTC", 12, 27);
      let free = 0;
      for (const time of times) {
        const x = Math.round(scale.x(time));
        context.fillStyle = colour("faint");
        const end = x + 4 + Math.max(...[utc(time, step), instant(time, step)].map((text) => context.measureText(text).width));
        const labelled = x >= free && end <= scale.right + 10;
        context.fillRect(x, labelled ? 6 : scale.height - 4, 1, scale.height);
        if (!labelled) continue;
        free = end + 4;
        context.fillText(utc(time, step), x + 4, 27);
        context.fillStyle = colour("ink");
        context.fillText(instant(time, step), x + 4, 12);
      }
    },
  });
}
