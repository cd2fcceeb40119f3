// GC pauses: over time, as a distribution, and the longest.
import { lowerBound, section, unpackRows } from "evtap/data.js";
import { element } from "evtap/dom.js";
import { duration, exact, instant, utc } from "evtap/format.js";
import { drawDistribution } from "evtap/overview/distribution.js";
import { key, showPlace } from "evtap/overview/parts.js";
import { scopedPanel, selectionTag } from "evtap/overview/scope.js";
import { sums } from "evtap/overview/sums.js";
import { Table } from "evtap/table.js";
import { colour } from "evtap/theme.js";
import { drawGrid } from "evtap/time_axis.js";
import { timeChart } from "evtap/time_chart.js";
import { drawValueAxis } from "evtap/value_axis.js";

/** @import { Panel } from "evtap/overview/parts.js" */
/** @import { Painter, Scale } from "evtap/time_chart.js" */

const REACH = 5;

const data = /** @type {{cell: number, packed: string}} */ (section("pauses"));
const [starts, lengths, counts, causes] = unpackRows(data.packed, 4);

/** @param {number} cause */
const causeName = (cause) => ["pause", "non-moving sync"][cause] ?? `generation ${cause - 2}`;

/** @param {number} cause */
const causeColour = (cause) => ["gc", "series-2", "series-0"][cause] ?? "gc";

/**
 * The indices of the pauses that touch a period.
 * @param {number} from
 * @param {number} to
 */
function between(from, to) {
  let first = lowerBound(starts, from);
  if (first && starts[first - 1] + lengths[first - 1] >= from) first--;
  return Array.from({ length: Math.max(lowerBound(starts, to) - first, 0) }, (_, i) => first + i);
}

/** @param {number[]} indices */
const longest = (indices) => indices.reduce((best, i) => (lengths[i] > lengths[best] ? i : best), indices[0]);

/** @param {number} i */
const placeOf = (i) => ({ start_ns: starts[i], duration_ns: lengths[i] });

export const longestPause = () => (starts.length ? placeOf(longest([...starts.keys()])) : null);

/**
 * @param {number} x
 * @param {Scale} scale
 * @returns {number | undefined}
 */
const near = (x, scale) => (x < scale.left ? undefined : longest(between(scale.time(x - REACH), scale.time(x + REACH))));

/** @type {Painter} */
const painter = {
  height: () => 130,
  draw(context, scale) {
    const shown = between(scale.from, scale.to);
    drawGrid(context, scale);
    const y = drawValueAxis(context, scale, "Length of pause", lengths[longest(shown)] ?? 0, duration);
    /** @type {Map<number, number>} */
    const byPixel = new Map();
    for (const i of shown) {
      const x = Math.floor(Math.max(scale.x(starts[i]), scale.left));
      if (!(lengths[byPixel.get(x) ?? -1] > lengths[i])) byPixel.set(x, i);
    }
    const thinnest = shown.length * 4 < scale.right - scale.left ? 3 : 1;
    scale.clipped(context, () => [...byPixel].sort((a, b) => causes[a[1]] - causes[b[1]]).forEach(([x, i]) => {
      const width = Math.min(scale.x(starts[i] + lengths[i]), scale.right) - x;
      context.fillStyle = colour(causeColour(causes[i]));
      context.fillRect(x, y(0), Math.max(Math.floor(width), thinnest), Math.min(y(lengths[i]) - y(0), -1));
    }));
  },
  describe(x, _y, scale) {
    const i = near(x, scale);
    return i === undefined ? null : [
      `${duration(lengths[i])}, ${causeName(causes[i])}`,
      `at ${instant(starts[i])} ${utc(starts[i])}`,
      counts[i] > 1 && `the longest of ${exact(counts[i])} within ${duration(data.cell)}`,
      "Click to see it on the timeline",
    ];
  },
  click(x, _y, scale) {
    const i = near(x, scale);
    if (i !== undefined) showPlace(placeOf(i));
  },
};

/** @returns {Panel} */
export function pauses() {
  const spread = element("div");
  /** @type {Table<number>} */
  const table = new Table([
    { title: "Longest", value: (i) => lengths[i], show: duration },
    { title: "at", value: (i) => starts[i], show: (ns) => instant(ns ?? 0) },
    { title: "for", value: (i) => (causes[i] ? causeName(causes[i]) : "") },
    { title: "UTC", value: (i) => utc(starts[i]) },
  ], { name: "pauses", page: 5, click: (i) => showPlace(placeOf(i)), empty: "No pause ended in this stretch." });
  const holder = scopedPanel("pauses", "GC pauses", selectionTag(),
    key([...new Set(causes)].sort((a, b) => a - b).map((cause) => [causeColour(cause), causeName(cause)])),
    data.cell > 0 && element("span", { className: "faint" }, `Only the longest in each ${duration(data.cell)} is drawn and listed.`),
    timeChart("GC pauses", painter),
    element("div", { className: "beside" }, spread, table.element));
  holder.hidden = !starts.length;
  return {
    element: holder,
    update(within) {
      const ended = between(within.from, within.to).filter((i) => within.toEnd || starts[i] + lengths[i] < within.to);
      sums("run", within).forEach((run) => drawDistribution(spread, run, "the lengths of pauses"));
      table.setRows(ended.sort((a, b) => lengths[b] - lengths[a]));
    },
  };
}
