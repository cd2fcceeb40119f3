// Arrows from where a thread was woken or moved to where it next ran.
import { colour } from "evtap/theme.js";
import { STATE, arrows, isKept, threadOf, wakerOf } from "evtap/timeline/model.js";
import { firstAfter, within } from "evtap/timeline/shares.js";

/** @import { Scale } from "evtap/time_chart.js" */

/** More than this in view would hide the tracks. */
const MOST = 32;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number} x0
 * @param {number | undefined} y0
 * @param {number} x1
 * @param {number | undefined} y1
 */
function arrow(context, x0, y0, x1, y1) {
  if (y0 === undefined || y1 === undefined) return;
  if (y0 === y1) y0 = y1 += 7; // under the names
  const angle = Math.atan2(y1 - y0, x1 - x0);
  context.beginPath();
  context.moveTo(x0, y0);
  context.lineTo(x1, y1);
  context.stroke();
  context.beginPath();
  context.arc(x0, y0, 1.8, 0, 2 * Math.PI);
  context.moveTo(x1, y1);
  for (const turn of [-0.4, 0.4]) context.lineTo(x1 - 7 * Math.cos(angle + turn), y1 - 7 * Math.sin(angle + turn));
  context.fill();
}

/** @param {Scale} scale */
export function arrowsInView(scale) {
  const all = within(arrows, scale.from, scale.to);
  return all.length > MOST ? [] : all.flatMap((segment) => {
    const { from, key, what: cap, state } = segment;
    const { trackData } = threadOf(key);
    const run = firstAfter(trackData, from, (one) => one.state === STATE.running);
    const waker = Math.max(-1, ...within(trackData, from, from).filter(({ to }) => to === from).map(wakerOf));
    return run && isKept(from, run.from) ? [{ from, cap, run, waker, isMigration: state > 0 }] : [];
  });
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {(id: string) => number | undefined} yOf a track, if it shows
 */
export function drawArrows(context, scale, yOf) {
  context.fillStyle = context.strokeStyle = colour("ink");
  context.globalAlpha = 0.75;
  for (const { from, cap, run, waker, isMigration } of arrowsInView(scale)) {
    const [x0, x1] = [scale.x(from), Math.min(scale.x(run.from), 10 * scale.right)];
    context.setLineDash(isMigration ? [4, 3] : []);
    arrow(context, x0, yOf(`cap${cap}`), x1, yOf(`cap${run.what}`));
    if (!isMigration) arrow(context, x0, yOf(`thread${waker}`), x1, yOf(`thread${run.key}`));
  }
  context.setLineDash([]);
  context.globalAlpha = 1;
}
