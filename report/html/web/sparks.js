// Tracks for the timeline: how sparks were made, what became of them, and how many waited.
import { lowerBound, section, unpackRows } from "evtap/data.js";
import { swatch } from "evtap/dom.js";
import { brief, duration, exact, instant } from "evtap/format.js";
import { colour } from "evtap/theme.js";
import { drawGrid } from "evtap/time_axis.js";
import { drawValueAxis } from "evtap/value_axis.js";

/** @import { Scale } from "evtap/time_chart.js" */
/** @import { TrackPainter } from "evtap/timeline/tracks.js" */

/** @typedef {{fineCell: number, coarse: string, fine: string}} Packed */
/** @typedef {[number, string, string][]} Kinds each one's column, name and colour */

const HEIGHT = 84;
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

/**
 * @param {CanvasRenderingContext2D} context
 * @param {[string, string][]} entries each name and its colour
 */
function drawKey(context, entries) {
  entries.forEach(([name, shade], i) => {
    context.fillStyle = colour(shade);
    context.fillRect(12, 38 + 14 * i, 8, 8);
    context.fillStyle = colour("faint");
    context.fillText(name, 25, 42 + 14 * i);
  });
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
    about: "GHC counts sparks at each collection, so a rate is the mean since the one before.",
    height: () => HEIGHT,
    draw(context, scale) {
      const tops = stackedRates(sources, kinds, scale);
      const most = Math.max(...tops[kinds.length - 1]);
      drawGrid(context, scale);
      const y = drawValueAxis(context, scale, title, most, (rate) => `${brief(rate)}/s`);
      drawKey(context, kinds.map(([, name, shade]) => [name, shade]));
      scale.clipped(context, () => kinds.forEach(([, , shade], i) => {
        context.fillStyle = colour(shade);
        tops[i].forEach((top, x) => context.fillRect(scale.left + x, y(top), 1, y(tops[i - 1]?.[x] ?? 0) - y(top)));
      }));
    },
    describe(x, _y, scale) {
      const here = sources.flatMap((cells) => cells.at(x, scale) ?? []);
      if (!here.length) return null;
      const [from, to] = [Math.min(...here.map((cell) => cell.from)), Math.max(...here.map((cell) => cell.to))];
      const isOneStretch = here.every((cell) => cell.from === from && cell.to === to);
      return [`${title.replace("\n", ", ")}: ${isOneStretch ? "" : "each between two of its counts, "}in ${duration(to - from)} from ${instant(from)}`,
        ...kinds.map(([column, name, shade]) => swatch(colour(shade), `${exact(here.reduce((sum, { values }) => sum + values[column], 0))} ${name}`))];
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
    height: () => HEIGHT,
    draw(context, scale) {
      const shown = cells.inView(scale);
      drawGrid(context, scale);
      const y = drawValueAxis(context, scale, title, Math.max(0, ...shown.map(({ values }) => values[POOL + 4])), brief);
      drawKey(context, bands.map(([name, shade]) => [name, shade]));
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
 * Each painter draws its own name and axis in the gutter. `capability` is null for all of them.
 * @returns {{id: string, title: string, capability: number | null, painter: TrackPainter}[]}
 */
export function sparkTracks() {
  const all = data.tracks.map((packed) => new Cells(packed));
  /** @type {Record<string, number[]>} */
  const columns = { creation: CREATION.map(([column]) => column), conversion: CONVERSION.map(([column]) => column), pool: [POOL + 4] };
  const hasAny = (/** @type {string} */ name) => columns[name].some((column) => all[0].coarse[column].some(Boolean));
  return data.tracks.flatMap((packed, i) => {
    if (!packed.fine || (i && data.tracks.length === 2)) return [];
    const [cells, capability] = [all[i], i ? i - 1 : null];
    const sources = i ? [cells] : all.slice(1);
    const whose = i ? `capability ${capability}` : "all capabilities";
    const painters = {
      creation: rates(sources, `Spark creation\n${whose}`, CREATION),
      conversion: rates(sources, `Spark conversion\n${whose}`, CONVERSION),
      pool: pool(cells, `Spark pool\n${whose}`),
    };
    return Object.entries(painters).filter(([name]) => hasAny(name)).map(([name, painter]) =>
      ({ id: `spark-${name}${i ? `-${capability}` : ""}`, title: `Spark ${name}, ${whose}`, capability, painter }));
  });
}
