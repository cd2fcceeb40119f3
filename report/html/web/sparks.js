// Tracks for the timeline: how sparks were made, what became of them, and how many waited.
import { lowerBound, section, unpackRows } from "evtap/data.js";
import { swatch } from "evtap/dom.js";
import { brief, duration, exact, instant } from "evtap/format.js";
import { colour, isNarrow } from "evtap/theme.js";
import { drawGrid } from "evtap/time_axis.js";
import { Scale } from "evtap/time_chart.js";
import { drawValueAxis } from "evtap/value_axis.js";

/** @import { TrackPainter } from "evtap/timeline/tracks.js" */

/** @typedef {{fineCell: number, coarse: string, fine: string}} Packed */
/** @typedef {[number, string, string][]} Kinds each one's column, name and colour */

const HEIGHT = 84;
const KEY_LINE = 14;
const PALE = 0.45;
const MEAN = "GHC counts sparks at each collection, so a rate is the mean since the one before";
const COLUMNS = 12;
const POOL = 7;

/** @type {Kinds} */
const CREATION = [[1, "created", "running"], [2, "dud", "blocked"], [3, "overflowed", "gc"]];

/** @type {Kinds} */
const CONVERSION = [[4, "converted", "running"], [6, "fizzled", "blocked"], [5, "GC'd", "gc"]];

const data = /** @type {{since: number, tracks: Packed[]}} */ (section("sparks"));

/** One track's cells. Each runs from the last sample of the one before to its own last sample. */
class Cells {
  /** @param {Packed} packed */
  constructor(packed) {
    this.fineCell = packed.fineCell;
    this.coarse = unpackRows(packed.coarse, COLUMNS);
    this.fine = unpackRows(packed.fine, COLUMNS);
  }

  /** @param {Scale} scale */
  inView(scale) {
    const columns = this.fineCell >= scale.nsPerPixel ? this.fine : this.coarse;
    const [ends] = columns;
    const first = lowerBound(ends, scale.from);
    return Array.from(ends.subarray(first, lowerBound(ends, scale.to) + 1), (to, i) => {
      const from = Math.min(ends[first + i - 1] ?? data.since, to - 1);
      const left = Math.floor(Math.max(scale.x(from), 0));
      const width = Math.max(Math.floor(Math.min(scale.x(to), scale.right)) - left, 1);
      return { from, to, left, width, values: columns.map((column) => column[first + i]) };
    });
  }

  /**
   * @param {number} x
   * @param {Scale} scale
   */
  at(x, scale) {
    return this.inView(scale).find(({ left, width }) => x >= Math.max(left, scale.left) && x < left + width);
  }
}

/** On a narrow screen, the gutter has room only for the axis. The key then lies under the chart. */
const height = () => HEIGHT + (isNarrow() ? KEY_LINE : 0);

/**
 * Draws the grid, the axis and the key. Returns the function from a value to its y.
 * @param {CanvasRenderingContext2D} context
 * @param {Scale} scale
 * @param {{title: string, most: number, format: (value: number) => string, key: [string, string][], alpha?: number}} look
 */
function drawFrame(context, scale, { title, most, format, key, alpha = 1 }) {
  const chart = new Scale([scale.from, scale.to], context.canvas.clientWidth, HEIGHT);
  let x = scale.left;
  for (const [i, [name, shade]] of key.entries()) {
    const [left, top] = isNarrow() ? [x, HEIGHT] : [12, 38 + KEY_LINE * i];
    context.fillStyle = colour(shade);
    context.globalAlpha = alpha;
    context.fillRect(left, top, 8, 8);
    context.globalAlpha = 1;
    context.fillStyle = colour("faint");
    context.fillText(name, left + 13, top + 4);
    x += context.measureText(name).width + 24;
  }
  drawGrid(context, chart);
  return drawValueAxis(context, chart, isNarrow() ? "" : title, most, format);
}

/**
 * Sparks a second in each pixel, each kind on top of those before. Capabilities tell their counts
 * at different times, so each one's are spread over the time since it last did.
 * @param {Cells[]} sources
 * @param {Kinds} kinds
 * @param {Scale} scale
 */
function stackedRates(sources, kinds, scale) {
  const width = Math.ceil(scale.right - scale.left);
  const tops = kinds.map(() => new Float64Array(width));
  for (const { from, to, values } of sources.flatMap((cells) => cells.inView(scale))) {
    const [left, right] = [scale.x(from) - scale.left, scale.x(to) - scale.left];
    let rate = 0;
    kinds.forEach(([column], i) => {
      rate += (1e9 * values[column]) / (to - from);
      for (let x = Math.max(Math.floor(left), 0); x < Math.min(right, width); x++) {
        tops[i][x] += rate * (Math.min(right, x + 1) - Math.max(left, x));
      }
    });
  }
  return tops;
}

/**
 * @param {Cells[]} sources those of the capabilities that it covers
 * @param {string} title
 * @param {Kinds} kinds
 * @returns {TrackPainter}
 */
function rates(sources, title, kinds) {
  return {
    about: `${MEAN}.`,
    height,
    draw(context, scale) {
      const tops = stackedRates(sources, kinds, scale);
      const most = Math.max(...tops[kinds.length - 1]);
      const format = (/** @type {number} */ rate) => `${rate ? "≈" : ""}${brief(rate)}/s`;
      const y = drawFrame(context, scale, { title, most, format, key: kinds.map(([, name, shade]) => [name, shade]), alpha: PALE });
      scale.clipped(context, () => kinds.forEach(([, , shade], i) => {
        context.fillStyle = colour(shade);
        context.globalAlpha = PALE;
        tops[i].forEach((top, x) => {
          const [upper, lower] = [top, tops[i - 1]?.[x] ?? 0].map((rate) => Math.round(y(rate)));
          context.clearRect(scale.left + x, upper, 1, lower - upper);
          context.fillRect(scale.left + x, upper, 1, lower - upper);
        });
        context.globalAlpha = 1;
      }));
    },
    describe(x, _y, scale) {
      const here = sources.flatMap((cells) => cells.at(x, scale) ?? []);
      if (!here.length) return null;
      const [from, to] = [Math.min(...here.map((cell) => cell.from)), Math.max(...here.map((cell) => cell.to))];
      const isOneStretch = here.every((cell) => cell.from === from && cell.to === to);
      return [`${title.replace("\n", ", ")}: ${isOneStretch ? "" : "each between two of its counts, "}in ${duration(to - from)} from ${instant(from)}`,
        ...kinds.map(([column, name, shade]) => swatch(colour(shade), `${exact(here.reduce((sum, { values }) => sum + values[column], 0))} ${name}`)), MEAN];
    },
  };
}

/**
 * @param {Cells} cells
 * @param {string} title
 * @returns {TrackPainter}
 */
function pool(cells, title) {
  /** @type {[string, string, number, number][]} */
  const bands = [["min to max", "blocked", 0, 4], ["quartiles", "foreign", 1, 3], ["median", "ink", 2, 2]];
  return {
    about: "GHC tells the pool's size only at each collection.",
    height,
    draw(context, scale) {
      const shown = cells.inView(scale);
      const most = Math.max(0, ...shown.map(({ values }) => values[POOL + 4]));
      const y = drawFrame(context, scale, { title, most, format: brief, key: bands.map(([name, shade]) => [name, shade]) });
      scale.clipped(context, () => bands.forEach(([, shade, low, high]) => {
        context.fillStyle = colour(shade);
        for (const { left, width, values } of shown) {
          const [top, bottom] = [high, low].map((which) => Math.round(y(values[POOL + which])));
          context.fillRect(left, top - 1, width, bottom - top + 2);
        }
      }));
    },
    describe(x, _y, scale) {
      const cell = cells.at(x, scale);
      const [least, low, median, high, most] = cell?.values.slice(POOL).map(exact) ?? [];
      return cell ? [`${title.replace("\n", ", ")}: at the collections in ${duration(cell.to - cell.from)} from ${instant(cell.from)}`,
        `median ${median}`, `quartiles ${low} and ${high}`, `min ${least}, max ${most}`] : null;
    },
  };
}

/**
 * On a wide screen, each painter draws its own name. `capability` is null for all of them.
 * @returns {{id: string, title: string, capability: number | null, painter: TrackPainter}[]}
 */
export function sparkTracks() {
  const all = data.tracks.map((packed) => new Cells(packed));
  const hasAny = (/** @type {number} */ column) => all.some(({ coarse }) => coarse[column].some(Boolean));
  const [creation, conversion] = [CREATION, CONVERSION].map((kinds) => kinds.filter(([column]) => hasAny(column)));
  return data.tracks.flatMap((packed, i) => {
    if (!packed.fine || (i && data.tracks.length === 2)) return [];
    const [cells, capability] = [all[i], i ? i - 1 : null];
    const sources = i ? [cells] : all.slice(1);
    const whose = i ? `capability ${capability}` : "all capabilities";
    const painters = {
      creation: creation.length > 0 && rates(sources, `Spark creation\n${whose}`, creation),
      conversion: conversion.length > 0 && rates(sources, `Spark conversion\n${whose}`, conversion),
      pool: hasAny(POOL + 4) && pool(cells, `Spark pool\n${whose}`),
    };
    return Object.entries(painters).flatMap(([name, painter]) =>
      (painter ? [{ id: `spark-${name}${i ? `-${capability}` : ""}`, title: `Spark ${name}, ${whose}`, capability, painter }] : []));
  });
}
