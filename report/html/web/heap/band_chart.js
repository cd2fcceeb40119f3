// The heap profile over time: stacked, normalised, as a stream, or as lines.
import { element, swatch } from "evtap/dom.js";
import { bytes, exact, instant, percent } from "evtap/format.js";
import { heap, peaks, times, totals } from "evtap/heap/bands.js";
import { whereabouts } from "evtap/heap/band_table.js";
import { bandColour, layers, singled } from "evtap/heap/chosen.js";
import { drawAxis, drawLine, drawMarkers, heightOf, inView, markersAt, nearest } from "evtap/heap/plot.js";
import { select, set, setting } from "evtap/state.js";
import { colour, inkOn } from "evtap/theme.js";
import { fitText, timeChart } from "evtap/time_chart.js";

/** @import { Scale } from "evtap/time_chart.js" */

const HEIGHT = 320;
const LABEL_HEIGHT = 13;
const LABEL_ROOM = 260;
const LINE_REACH = 12;

/**
 * Where the layers lie, in pixels. Layer k fills from edges[k] up to edges[k + 1]; as a line, it is the latter.
 * @param {Scale} scale
 */
function layOut(scale) {
  const shape = setting("chart", "stacked");
  const [first, end] = inView(times, scale);
  const columns = end - first > 1 ? Array.from({ length: end - first }, (_, i) => first + i) : [first, first];
  const xs = columns.map((column, i) => scale.x(times[column]) + (end - first > 1 ? 0 : 12 * i - 6));
  const sums = columns.map((column) => layers().reduce((sum, { values }) => sum + values[column], 0));
  const withPeaks = shape === "stacked" && heap.perColumn > 1 && (Boolean(singled()) || !setting("pick"));
  const largest = singled()?.peaks ?? peaks;
  const highest = shape === "lines" ? layers().map(({ values }) => Math.max(...values.subarray(first, end)))
    : withPeaks ? largest.subarray(first, end) : sums;
  const top = shape === "normalised" ? 100 : heap.options.top || 1.03 * Math.max(1, ...highest);
  const levels = [sums.map((sum) => (shape === "stream" ? (top - sum) / 2 : 0))];
  for (const { values } of layers()) {
    const below = levels[shape === "lines" ? 0 : levels.length - 1];
    levels.push(columns.map((column, i) => below[i] + values[column] * (shape === "normalised" ? 100 / (totals[column] || 1) : 1)));
  }
  const y = heightOf(scale, top);
  return { shape, columns, xs, top, edges: levels.map((level) => level.map(y)), peaks: withPeaks && columns.map((column) => y(largest[column])) };
}

/**
 * The height of an edge at each pixel from `left` to `right`.
 * @param {number[]} xs
 * @param {number[]} edge
 * @param {number} left
 * @param {number} right
 */
function alongPixels(xs, edge, left, right) {
  const ys = new Float64Array(Math.max(0, right - left));
  for (let x = left, i = 1; x < right; x++) {
    while (i < xs.length - 1 && xs[i] < x + 0.5) i++;
    const share = Math.max(0, Math.min(1, (x + 0.5 - xs[i - 1]) / (xs[i] - xs[i - 1] || 1)));
    ys[x - left] = edge[i - 1] + (edge[i] - edge[i - 1]) * share;
  }
  return ys;
}

/**
 * Writes a layer's name where it fits inside the layer with the most to spare.
 * @param {CanvasRenderingContext2D} context
 * @param {string} label
 * @param {number} left
 * @param {Float64Array[]} edges its lower and its upper
 * @param {string} fill
 */
function drawLabel(context, label, left, [lower, upper], fill) {
  const width = Math.min(Math.ceil(context.measureText(label).width), LABEL_ROOM) + 8;
  let best = { room: LABEL_HEIGHT, x: -1, y: 0 };
  for (let x = 0; x + width <= lower.length; x += 16) {
    let [floor, ceiling] = [HEIGHT, 0];
    for (let at = x; at < x + width && floor - ceiling > best.room; at++) {
      floor = Math.min(floor, lower[at]);
      ceiling = Math.max(ceiling, upper[at]);
    }
    if (floor - ceiling > best.room) best = { room: floor - ceiling, x, y: (floor + ceiling) / 2 };
  }
  context.fillStyle = inkOn(fill);
  if (best.x >= 0) fitText(context, label, left + best.x + 4, best.y + 1, width - 7, layers().map((layer) => layer.label));
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {ReturnType<typeof layOut>} layout
 */
function drawAreas(context, scale, { xs, edges }) {
  const [left, right] = [Math.max(xs[0], scale.left), Math.min(xs[xs.length - 1], scale.right)].map(Math.round);
  const along = edges.map((edge) => alongPixels(xs, edge, left, right));
  // A jagged path is slow to fill, and thin bars are not. Each layer blends into the one above it.
  for (let k = layers().length - 1; k >= 0; k--) {
    const upper = along[k + 1].map((y) => Math.round(4 * y) / 4);
    const lower = along[k].map((y, x) => (y - along[k + 1][x] < 0.1 ? 0 : Math.ceil(y - 0.1)));
    context.fillStyle = bandColour(layers()[k].band);
    for (let x = 0, width; x < lower.length; x += width) {
      for (width = 1; upper[x + width] === upper[x] && lower[x + width] === lower[x]; ) width++;
      if (lower[x] > upper[x]) context.fillRect(left + x, upper[x], width, lower[x] - upper[x]);
    }
  }
  layers().forEach(({ band, label }, k) => drawLabel(context, label, left, along.slice(k, k + 2), bandColour(band)));
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 */
function draw(context, scale) {
  const layout = layOut(scale);
  drawAxis(context, scale, layout.top, layout.shape);
  scale.clipped(context, () => {
    context.fillStyle = colour("faint");
    if (layout.peaks) drawLine(context, scale, layout.xs, layout.peaks);
    if (layout.shape !== "lines") drawAreas(context, scale, layout);
    else layers().forEach(({ band }, k) => {
      context.fillStyle = bandColour(band);
      drawLine(context, scale, layout.xs, layout.edges[k + 1]);
    });
    drawMarkers(context, scale);
  });
}

/**
 * @param {number} x
 * @param {number} y
 * @param {Scale} scale
 */
function layerAt(x, y, scale) {
  const { shape, xs, edges } = layOut(scale);
  if (x < Math.max(xs[0], scale.left) || x > xs[xs.length - 1]) return undefined;
  const ys = edges.map((edge) => alongPixels(xs, edge, Math.floor(x), Math.floor(x) + 1)[0]);
  if (shape !== "lines") return layers().find((_, k) => y <= ys[k] && y > ys[k + 1]);
  const distances = ys.slice(1).map((at) => Math.abs(at - y));
  return layers()[distances.indexOf(Math.min(LINE_REACH, ...distances))];
}

/**
 * @param {number} x
 * @param {number} y
 * @param {Scale} scale
 */
function describe(x, y, scale) {
  if (x < scale.left) return null;
  const column = nearest(times, scale.time(x));
  const layer = layerAt(x, y, scale);
  const size = layer?.values[column];
  const when = instant(times[column], scale.nsPerPixel);
  return [
    layer && swatch(bandColour(layer.band), layer.label),
    layer && `${bytes(size)} ${heap.perColumn > 1 ? "on average" : `(${exact(size)} bytes)`}, ${percent(size, totals[column])} of the heap`,
    heap.perColumn > 1 && layer?.band && `At most ${bytes(layer.band.peaks[column])}`,
    ...(layer?.band ? whereabouts(layer.band) : []),
    heap.perColumn > 1 ? `Censuses around ${when}: ${bytes(totals[column])} on average, at most ${bytes(peaks[column])}`
      : `Census at ${when}: ${bytes(totals[column])} in all`,
    ...markersAt(x, scale),
    layer?.band && element("span", { className: "faint" }, singled() ? "Click to show all bands" : "Click to show it alone"),
  ];
}

export function bandChart() {
  return timeChart("the heap profile", {
    height: () => HEIGHT,
    draw,
    describe,
    click(x, y, scale) {
      const band = layerAt(x, y, scale)?.band;
      if (band) set("band", singled() ? "" : String(band.text.number));
      else select(null);
    },
  });
}
