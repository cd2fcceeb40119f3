// The heap's size, its blocks in use and its live bytes, as the runtime read them at each GC.
import { lowerBound } from "evtap/data.js";
import { element, missing, panel, swatch } from "evtap/dom.js";
import { bytes, exact, instant } from "evtap/format.js";
import { heap } from "evtap/heap/bands.js";
import { drawAxis, drawLine, drawMarkers, heightOf, inView, markersAt } from "evtap/heap/plot.js";
import { colour } from "evtap/theme.js";
import { timeChart } from "evtap/time_chart.js";

/** @import { Scale } from "evtap/time_chart.js" */

const curves = [
  { ...heap.heap_size, name: "Heap size", meaning: "taken from the system", paint: "series-0" },
  { ...heap.blocks_size, name: "Blocks", meaning: "in use", paint: "series-1" },
  { ...heap.live, name: "Live", meaning: "after each major GC", paint: "series-2" },
].filter(({ count }) => count);

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 */
function draw(context, scale) {
  const parts = curves.map((curve) => inView(curve.time_ns, scale));
  const top = heap.options.top || 1.05 * Math.max(...curves.flatMap((curve, i) => curve.bytes.slice(...parts[i])));
  const y = heightOf(scale, top);
  drawAxis(context, scale, top);
  scale.clipped(context, () => {
    curves.forEach((curve, i) => {
      context.fillStyle = colour(curve.paint);
      drawLine(context, scale, curve.time_ns.slice(...parts[i]).map((time) => scale.x(time)), curve.bytes.slice(...parts[i]).map(y));
    });
    drawMarkers(context, scale);
  });
}

/**
 * @param {number} x
 * @param {number} _y
 * @param {Scale} scale
 */
function describe(x, _y, scale) {
  return x < scale.left ? null : [instant(scale.time(x), scale.nsPerPixel), ...curves.map((curve) => {
    const i = lowerBound(curve.time_ns, scale.time(x + 2)) - 1;
    return i >= 0 && swatch(colour(curve.paint), `${curve.name}: ${bytes(curve.bytes[i])} at ${instant(curve.time_ns[i], scale.nsPerPixel)}`);
  }), ...markersAt(x, scale)];
}

export const hasReadings = curves.length > 0;

/** @param {number} height */
export function memoryPanel(height) {
  if (!hasReadings) return panel("Memory", missing("readings of the heap's size", "+RTS -l"));
  const thinned = curves.find(({ count, time_ns }) => count > time_ns.length);
  return panel("Memory",
    timeChart("the heap's size", { height: () => height, draw, describe }),
    element("div", { className: "key" },
      ...curves.map(({ name, meaning, paint, bytes: all }) =>
        swatch(`var(--${paint})`, `${name}, ${meaning}: at most ${bytes(Math.max(...all))}`)),
      thinned && element("span", { className: "faint" }, `Of ${exact(thinned.count)} readings, the highs and lows are drawn.`)));
}
