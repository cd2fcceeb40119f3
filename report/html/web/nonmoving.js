// The non-moving collector's phases and census.
import { lowerBound, section, unpackRows } from "evtap/data.js";
import { element, fill, missing, panel, swatch } from "evtap/dom.js";
import { bytes, duration, exact, instant, percent } from "evtap/format.js";
import { covered, onCovered, show } from "evtap/state.js";
import { Table } from "evtap/table.js";
import { SERIES_COUNT, colour, seriesColour } from "evtap/theme.js";
import { drawGrid } from "evtap/time_axis.js";
import { timeChart } from "evtap/time_chart.js";
import { drawValueAxis } from "evtap/value_axis.js";

/** @import { Painter, Scale } from "evtap/time_chart.js" */

const FLAGS = "+RTS --nonmoving-gc -ln";
const SEGMENT_BYTES = 32768;
const ROW_HEIGHT = 24;
const REACH = 4;

const data = /** @type {{phases: string[], allocators: {block: number, packed: string}[], prunings: string,
  phaseCell: number, censusCell: number}} */ (section("nonmoving"));

const phaseKinds = [["Concurrent mark", "series-0"], ["Sync (a pause)", "gc"], ["Concurrent sweep", "series-2"]].map(([name, shade], kind) => {
  const [starts, lengths, counts, totals, maxima, marked] = unpackRows(data.phases[kind], 6);
  const phases = Array.from(starts, (from, i) =>
    ({ from, to: from + lengths[i], count: counts[i], total: totals[i], max: maxima[i], marked: marked[i] }));
  return { name, shade, phases };
});

const allocators = data.allocators.sort((a, b) => a.block - b.block)
  .map(({ block, packed }) => ({ block, columns: unpackRows(packed, 4) }))
  .filter(({ columns }) => columns.slice(1).some((column) => column.some(Boolean)));

const [prunedAt, pruned, free] = unpackRows(data.prunings, 4);

/** A census lists the block sizes in rising order, so it is complete with the largest. */
const censusTimes = allocators.at(-1)?.columns[0] ?? new Float64Array();

/**
 * The index of the last census that is complete by this time, or -1.
 * @param {number} time
 */
const censusBy = (time) => lowerBound(censusTimes, time + 1) - 1;

const censuses = Array.from(censusTimes, (time) => allocators.map(({ block, columns }, series) => {
  const at = lowerBound(columns[0], time + 1) - 1;
  const [active, filled, blocks] = columns.slice(1).map((column) => column[at] ?? 0);
  return { block, series, active, filled, blocks, live: blocks * block, held: (active + filled) * SEGMENT_BYTES };
}));

/** @typedef {typeof censuses[number][number]} Census */

/**
 * @param {Census[]} census
 * @param {"live" | "held"} name
 */
const addedUp = (census, name) => census.reduce((sum, row) => sum + row[name], 0);

/**
 * @param {number} x
 * @param {number} y
 * @param {Scale} scale
 */
function phaseAt(x, y, scale) {
  const kind = phaseKinds[Math.floor(y / ROW_HEIGHT)];
  const phase = kind?.phases.find(({ from, to }) => x >= scale.left && to >= scale.time(x - REACH) && from <= scale.time(x + REACH));
  return phase && { ...phase, name: kind.name };
}

/** @type {Painter} */
const phasePainter = {
  height: () => phaseKinds.length * ROW_HEIGHT,
  draw(context, scale) {
    drawGrid(context, scale);
    phaseKinds.forEach(({ name, shade, phases }, kind) => {
      context.fillStyle = colour("ink");
      context.fillText(name, 12, (kind + 0.5) * ROW_HEIGHT);
      context.fillStyle = colour(shade);
      scale.clipped(context, () => phases.forEach(({ from, to, total }) => {
        const left = Math.max(scale.x(from), 0);
        const height = (ROW_HEIGHT - 6) * Math.max(to > from ? total / (to - from) : 1, 0.1);
        context.fillRect(left, (kind + 1) * ROW_HEIGHT - 3, Math.max(Math.min(scale.x(to), scale.right) - left, 1.5), -height);
      }));
    });
  },
  describe(x, y, scale) {
    const phase = phaseAt(x, y, scale);
    return phase ? [`${phase.name}, ${duration(phase.total)}`, `from ${instant(phase.from)}`,
      phase.count > 1 && `${exact(phase.count)} of them, the longest ${duration(phase.max)}`,
      phase.marked > 0 && `${exact(phase.marked)} objects marked`, "Click to zoom to it"] : null;
  },
  click(x, y, scale) {
    const phase = phaseAt(x, y, scale);
    if (phase) show(phase.from, phase.to);
  },
};

/** @type {Painter} */
const censusPainter = {
  height: () => 220,
  draw(context, scale) {
    const first = Math.max(censusBy(scale.from), 0);
    const shown = censuses.slice(first, censusBy(scale.to) + 1);
    const most = Math.max(1, ...shown.flatMap((census) => [addedUp(census, "held"), addedUp(census, "live")]));
    drawGrid(context, scale);
    const y = drawValueAxis(context, scale, "Live bytes\nby block size", most, bytes, 1024 ** Math.floor(Math.log2(most / 4 + 1) / 10));
    scale.clipped(context, () => shown.forEach((census, i) => {
      const [left, right] = [i, i + 1].map((at) => Math.floor(Math.min(Math.max(scale.x(censusTimes[first + at] ?? scale.to), 0), scale.right)));
      let below = 0;
      for (const { live, series } of census) {
        context.fillStyle = seriesColour(series);
        context.fillRect(left, y(below), right - left, y(below + live) - y(below));
        below += live;
      }
      context.fillStyle = colour("ink");
      context.fillRect(left, y(addedUp(census, "held")) - 1, right - left, 2);
    }));
  },
  describe(x, _y, scale) {
    const at = x < scale.left ? -1 : censusBy(scale.time(x));
    return at < 0 ? null : [`Census at ${instant(censusTimes[at])}`,
      `${bytes(addedUp(censuses[at], "live"))} live, in ${bytes(addedUp(censuses[at], "held"))} of segments`,
      ...censuses[at].filter(({ live }) => live).reverse().map(({ block, live, series }) => swatch(seriesColour(series), `${block}B blocks: ${bytes(live)}`))];
  },
};

/**
 * @param {number} start
 * @param {number} end
 */
function phaseRows(start, end) {
  return phaseKinds.map(({ name, phases }) => phases.filter(({ to }) => to >= start && to <= end).reduce((sum, one) =>
    ({ name, count: sum.count + one.count, total: sum.total + one.total, max: Math.max(sum.max, one.max), marked: sum.marked + one.marked }),
  { name, count: 0, total: 0, max: 0, marked: 0 }));
}

/** @param {number} end */
function censusHeading(end) {
  const pruning = lowerBound(prunedAt, end + 1) - 1;
  return censusBy(end) < 0 ? "" : `The census at ${instant(censusTimes[censusBy(end)])}. Select a stretch to see its last one.${
    pruning < 0 ? "" : ` The last pruning gave back ${exact(pruned[pruning])} free segments and kept ${exact(free[pruning])}.`}`;
}

export function create() {
  /** @type {Table<ReturnType<typeof phaseRows>[number]>} */
  const phaseTable = new Table([
    { title: "Phase", value: (row) => row.name },
    { title: "count", value: (row) => row.count, show: exact },
    { title: "total", value: (row) => row.total, show: duration },
    { title: "mean", value: (row) => (row.count ? row.total / row.count : null), show: duration },
    { title: "max", value: (row) => (row.count ? row.max : null), show: duration },
    { title: "objects marked", value: (row) => row.marked || null, show: exact },
  ]);
  /** @type {Table<Census>} */
  const censusTable = new Table([
    { title: "", value: (row) => row.block, show: (_, row) => swatch(`var(--series-${row.series % SERIES_COUNT})`, "") },
    { title: "Block size", value: (row) => row.block, show: (size) => `${size}B` },
    { title: "active segments", value: (row) => row.active, show: exact, hint: "Partly in use" },
    { title: "filled segments", value: (row) => row.filled, show: exact },
    { title: "live blocks", value: (row) => row.blocks, show: exact },
    { title: "live", value: (row) => row.live, show: bytes },
    { title: "in segments", value: (row) => row.held, show: bytes },
    { title: "occupancy", value: (row) => (row.held ? Math.min(row.live / row.held, 1) : null), show: (share) => percent(share, 1),
      hint: "Low means fragmented. At most this: GHC does not count the segment that each capability is filling" },
  ], { name: "census", page: 64, empty: "No census had been taken by then." });
  const heading = element("p", { className: "faint" });
  const note = (/** @type {string} */ text) => element("p", { className: "faint" }, text);
  const holder = element("div", {},
    panel("Phases", data.phaseCell > 0 && note(`Those within ${duration(data.phaseCell)} are shown as one; its height is their share of the time.`),
      timeChart("the non-moving collector's phases", phasePainter), phaseTable.element),
    !allocators.length ? panel("Census", missing("census", FLAGS)) : panel("Census",
      note(`The line is the size of the active and filled segments.${data.censusCell ? ` Only the last census in each ${duration(data.censusCell)} is kept.` : ""}`),
      timeChart("the non-moving heap's census", censusPainter), heading, censusTable.element));
  onCovered(holder, () => {
    const [start, end] = covered();
    phaseTable.setRows(phaseRows(start, end));
    censusTable.setRows(censuses[censusBy(end)] ?? []);
    fill(heading, censusHeading(end));
  });
  return holder;
}
