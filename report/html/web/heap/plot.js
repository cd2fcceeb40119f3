// What the heap's charts share: the axis of bytes, and the markers.
import { lowerBound } from "evtap/data.js";
import { harmless, instant, roundStep } from "evtap/format.js";
import { heap } from "evtap/heap/bands.js";
import { colour } from "evtap/theme.js";
import { drawGrid } from "evtap/time_axis.js";
import { fitText } from "evtap/time_chart.js";

/** @import { Scale } from "evtap/time_chart.js" */

const TOP = heap.markers.length ? 20 : 8;
const BOTTOM = 8;
const TICK_ROOM = 22;
const MARKER_REACH = 4;
const markerTimes = heap.markers.map((marker) => marker.time_ns);

/**
 * @param {Scale} scale
 * @param {number} top the value at the top
 * @returns {(value: number) => number}
 */
export function heightOf(scale, top) {
  return (value) => scale.height - BOTTOM - (value / (top || 1)) * (scale.height - BOTTOM - TOP);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {number} top
 * @param {string} [shape] "normalised" has percentages, and "stream" no baseline
 */
export function drawAxis(context, scale, top, shape) {
  const power = Math.max(0, Math.min(5, Math.floor(Math.log2(top / 2) / 10)));
  const unit = 1024 ** power;
  const step = roundStep(Math.max(1 / unit, (top / unit) * Math.max(TICK_ROOM / (scale.height - TOP), 0.12)));
  const y = heightOf(scale, top);
  const label = (/** @type {number} */ steps) =>
    Number((steps * step).toPrecision(6)) + (shape === "normalised" ? "%" : power ? `${" KMGTP"[power]}iB` : "B");
  drawGrid(context, scale);
  context.textAlign = "right";
  for (let i = 0; i * step * unit <= top; i++) {
    const at = Math.round(y(i * step * unit));
    context.fillStyle = colour(i ? "grid" : "line");
    context.fillRect(scale.left, at, scale.right - scale.left, 1);
    context.fillStyle = colour("faint");
    if (shape !== "stream") context.fillText(i ? label(i) : "0", scale.left - 8, at);
  }
  if (shape === "stream") context.fillText(`${label(1)} between lines`, scale.left - 8, y(top / 2));
  context.textAlign = "left";
}

/**
 * Where they are crowded, each is only a tick at the top.
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 */
export function drawMarkers(context, scale) {
  const shown = heap.markers.slice(lowerBound(markerTimes, scale.from), lowerBound(markerTimes, scale.to + 1));
  const crowded = shown.length > (scale.right - scale.left) / 25;
  context.fillStyle = colour("ink");
  shown.forEach(({ time_ns, text }, i) => {
    const x = Math.round(scale.x(time_ns));
    const room = (i + 1 < shown.length ? scale.x(shown[i + 1].time_ns) : scale.right) - x - 8;
    context.globalAlpha = 0.45;
    context.fillRect(x, 2, 1, crowded ? TOP - 6 : scale.height - BOTTOM - 2);
    context.globalAlpha = 1;
    if (room > 20) fitText(context, harmless(text), x + 4, 9, room);
  });
}

/**
 * A tooltip's lines for the markers at the pointer.
 * @param {number} x
 * @param {Scale} scale
 */
export function markersAt(x, scale) {
  const [first, end] = [-MARKER_REACH, MARKER_REACH].map((reach) => lowerBound(markerTimes, scale.time(x + reach)));
  return heap.markers.slice(first, Math.min(end, first + 4))
    .map(({ time_ns, text }) => `Marker at ${instant(time_ns, scale.nsPerPixel)}: ${harmless(text)}`);
}

/**
 * The first point to draw and the one after the last: those in view, and one more on each side.
 * @param {ArrayLike<number>} times
 * @param {Scale} scale
 */
export function inView(times, scale) {
  return [Math.max(lowerBound(times, scale.from) - 1, 0), Math.min(lowerBound(times, scale.to) + 1, times.length)];
}

/**
 * @param {ArrayLike<number>} times not empty
 * @param {number} time
 */
export function nearest(times, time) {
  const after = Math.min(lowerBound(times, time), times.length - 1);
  return after && time - times[after - 1] < times[after] - time ? after - 1 : after;
}

/**
 * Draws a line as a bar for each column of pixels, which is far quicker than a jagged path.
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {number[]} xs
 * @param {number[]} ys
 */
export function drawLine(context, scale, xs, ys) {
  if (xs.length < 300) {
    context.strokeStyle = context.fillStyle;
    context.lineWidth = 1.5;
    context.lineJoin = "bevel";
    context.beginPath();
    xs.forEach((x, i) => context.lineTo(x, ys[i]));
    context.stroke();
    if (xs.length < 60) xs.forEach((x, i) => context.fillRect(x - 2, ys[i] - 2, 4, 4));
    return;
  }
  for (let i = 1; i < xs.length; i++) {
    const slope = (ys[i] - ys[i - 1]) / (xs[i] - xs[i - 1] || 1e-9);
    for (let x = Math.max(xs[i - 1], scale.left), from = ys[i - 1] + slope * (x - xs[i - 1]); x <= Math.min(xs[i], scale.right); x++) {
      const to = x + 1 >= xs[i] ? ys[i] : from + slope;
      context.fillRect(Math.round(x), Math.min(from, to) - 0.75, 1, Math.abs(to - from) + 1.5);
      from = to;
    }
  }
}
