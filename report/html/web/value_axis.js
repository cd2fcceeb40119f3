// The vertical axis of a time chart, in its gutter.
import { roundStep } from "evtap/format.js";
import { colour, isNarrow } from "evtap/theme.js";
import { fitText } from "evtap/time_chart.js";

/** @import { Scale } from "evtap/time_chart.js" */

const PADDING = 8;
const TICK_ROOM = 26;

/**
 * Draws the title, ticks and grid lines. Returns the function from a value to its y.
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {string} title its lines
 * @param {number} most the largest value
 * @param {(value: number) => string} format
 * @param {number} [unit] ticks are round numbers of this
 */
export function drawValueAxis(context, scale, title, most, format, unit = 1) {
  const room = scale.height - 2 * PADDING;
  const step = unit * roundStep(Math.max(1, (most / unit) * (TICK_ROOM / room)));
  const top = Math.max(most, step);
  const y = (/** @type {number} */ value) => scale.height - PADDING - (room * value) / top;
  for (let value = 0; value <= top; value += step) {
    context.fillStyle = colour(value ? "grid" : "line");
    context.fillRect(scale.left, Math.round(y(value)), scale.right - scale.left, 1);
    context.fillStyle = colour("faint");
    context.fillText(format(value), scale.left - 6 - context.measureText(format(value)).width, y(value));
  }
  title.split("\n").forEach((line, i) => {
    context.fillStyle = colour(i ? "faint" : "ink");
    if (isNarrow()) fitText(context, line, scale.left + 4, 12 + 15 * i, scale.right - scale.left - 8);
    else fitText(context, line, 12, 12 + 15 * i, scale.left - 66);
  });
  return y;
}
