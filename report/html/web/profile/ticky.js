// The Ticky tab: each counter's entries and allocation.
import { section } from "evtap/data.js";
import { element, fill, inexact, panel } from "evtap/dom.js";
import { bytes, exact, instant, knownPlace, percent } from "evtap/format.js";
import { tables } from "evtap/overview/sums.js";
import { Slots } from "evtap/profile/slots.js";
import { covered, onCovered, selection } from "evtap/state.js";
import { Table } from "evtap/table.js";

/** @import { Child } from "evtap/dom.js" */

const WORD = 8;

/** @typedef {{row: number, kinds: string, name: string, json?: string, type?: string, place?: string}} Definition */

/**
 * @typedef {object} Ticky
 * @property {number} counterCount
 * @property {number} rowCount row 0 is for the counters beyond these
 * @property {Definition[]} definitions
 * @property {string} slots
 * @property {number} earlierNs the last sample before the page's period, or 0
 */
const data = /** @type {Ticky} */ (section("ticky"));
const allocated = /** @type {{heap: {allocated_bytes: number | null}}} */ (section("totals")).heap.allocated_bytes;

/**
 * Some runtimes put the JSON where the kinds of the arguments belong.
 * @param {Definition} definition
 * @returns {{args: string, fvs?: string, subTy?: string}}
 */
function shapeOf({ json, kinds }) {
  try {
    const { args = "", fvs, subTy = "" } = JSON.parse(json || kinds);
    return { args: String(args), fvs: typeof fvs === "string" ? fvs : undefined, subTy: String(subTy) };
  } catch {
    return { args: kinds };
  }
}

function counters() {
  const defined = new Map(data.definitions.map((definition) => [definition.row, definition]));
  return Array.from({ length: data.rowCount + 1 }, (_, row) => {
    const name = row ? `(counter ${row}, whose name the log lacks)` : `(${exact(data.counterCount - data.rowCount)} other counters)`;
    const definition = defined.get(row) ?? { row, name, kinds: "" };
    return { ...definition, ...shapeOf(definition), entries: 0, allocs: 0, allocd: 0 };
  });
}

/** @typedef {ReturnType<typeof counters>[number]} Counter */

/**
 * A closure has a header and a word for each free variable; a thunk has a word more, for its result.
 * @param {Counter} counter
 */
function closures({ fvs, args, subTy, allocd }) {
  return fvs === undefined || subTy === "con" || !allocd ? null : allocd / (WORD * (fvs.length + (args ? 1 : 2)));
}

/** @param {number | null} ratio */
const ratioText = (ratio) => (ratio === null ? "-" : ratio < 100 ? String(Number(ratio.toFixed(2))) : exact(ratio));

/**
 * A sample holds what was counted since the one before. The program's allocation is known only as of
 * its collections, so the two can be compared only for the whole run.
 * @param {Slots} slots
 * @param {number} total
 */
function describeTotal(slots, total) {
  const [first, end] = slots.between(...covered());
  const said = `Code with counters allocated ${bytes(total)}`;
  if (first === end) return `No sample was taken in the selection. The ${first < slots.lasts.length ? `next is at ${instant(slots.firsts[first])}` : `last is at ${instant(slots.lasts[first - 1])}`}.`;
  if (!selection() && !tables.isStretch) {
    return allocated && total <= allocated ? `${said}: ${percent(total, allocated)} of the program's ${bytes(allocated)}.` : `${said}.`;
  }
  const [from, to] = [first ? slots.lasts[first - 1] : data.earlierNs, slots.lasts[end - 1]];
  return `${said} from ${instant(from)} to ${instant(to)}. Those are the edges of the samples that were taken in ${selection() ? "the selection" : "this stretch"}.`;
}

export function create() {
  const slots = new Slots(data, 3);
  const rows = counters();
  let total = 0;
  /** @type {(show: (value: number | null) => string) => (value: number | null) => Child} */
  const counted = (show) => (value) => inexact(show(value), selection() || tables.isStretch ? "Counted between samples, whose edges are not those of this stretch." : "");
  /** @type {typeof counted} */
  const estimated = (show) => (value) => inexact(show(value), "Estimated from the number of free variables.");
  /** @type {Table<Counter>} */
  const table = new Table([
    { title: "Counter", value: (row) => row.name, characters: 64 },
    { title: "Allocates", value: (row) => row.allocs, show: counted(bytes), hint: "What its code allocated" },
    { title: "Share", value: (row) => row.allocs, show: (size) => percent(size, total), hint: "Of what all counters allocated" },
    { title: "Entries", value: (row) => row.entries, show: counted(exact) },
    { title: "Bytes per entry", value: (row) => (row.entries ? row.allocs / row.entries : null), show: ratioText },
    { title: "Allocated as", value: (row) => row.allocd || null, show: counted(bytes), hint: "The bytes of its own closures (allocd)" },
    { title: "Closures", value: closures, show: estimated(exact), hint: "How many of those there were" },
    { title: "Entries per closure", value: (row) => closures(row) && row.entries / (closures(row) ?? 1), show: estimated(ratioText) },
    { title: "Arguments", value: (row) => row.args, hint: "A character for each one's kind" },
    { title: "Free variables", value: (row) => row.fvs ?? "" },
    { title: "Source", value: (row) => knownPlace(row.place) },
    { title: "Type", value: (row) => row.type ?? "" },
  ], { name: "ticky", search: true, empty: "Nothing was counted." });
  const summary = element("p");
  onCovered(table.element, () => {
    const [entries, allocs, allocd] = slots.sums(rows.length);
    rows.forEach((row, i) => Object.assign(row, { entries: entries[i], allocs: allocs[i], allocd: allocd[i] }));
    total = allocs.reduce((sum, one) => sum + one, 0);
    fill(summary, describeTotal(slots, total));
    table.setRows(rows.filter((row) => row.entries || row.allocs || row.allocd).sort((a, b) => b.allocs - a.allocs || b.entries - a.entries));
  });
  return element("div", {}, panel("Ticky counters", summary, table.element));
}
