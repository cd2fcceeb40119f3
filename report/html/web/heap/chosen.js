// Which bands the chart draws, and in which colours.
import { many } from "evtap/format.js";
import { bands, heap, inOrder, measure, totals } from "evtap/heap/bands.js";
import { setting } from "evtap/state.js";
import { SERIES_COUNT, channels, colour, seriesColour } from "evtap/theme.js";

/** @import { Band } from "evtap/heap/bands.js" */

/** @typedef {{band: Band | null, label: string, values: Float64Array}} Layer */

const scheme = heap.options.colours.match(/.{6}/g);

/** A band keeps its colour for as long as it is drawn. @type {Map<Band, number>} */
const slots = new Map();

/** @param {Band | null} band */
export function bandColour(band) {
  const slot = band ? slots.get(band) : undefined;
  if (slot === undefined) return colour(band ? "faint" : "line");
  if (scheme) return `#${scheme[slot % scheme.length]}`;
  const paleness = [0, 0.5, 0.25][Math.floor(slot / SERIES_COUNT) % 3];
  return `#${channels(seriesColour(slot)).map((part) =>
    Math.round(part + (255 - part) * paleness).toString(16).padStart(2, "0")).join("")}`;
}

/** Those that grow over the selection, the fastest first. */
export function growing() {
  measure();
  return bands.filter(({ now }) => now.bytes_per_s > 0).sort((a, b) => b.now.bytes_per_s - a.now.bytes_per_s);
}

/** The band that is shown alone, if any. */
export function singled() {
  const number = setting("band");
  return number ? bands.find(({ text }) => text.number === Number(number)) : undefined;
}

function choose() {
  const rising = setting("pick") === "growing";
  const ranked = rising ? growing()
    : bands.toSorted((a, b) => b.now.mean_bytes - a.now.mean_bytes || b.whole.mean_bytes - a.whole.mean_bytes);
  const chosen = new Set(ranked.slice(0, heap.options.bands));
  for (const band of slots.keys()) if (!chosen.has(band)) slots.delete(band);
  const taken = new Set(slots.values());
  let free = 0;
  for (const band of chosen) {
    while (taken.has(free)) free++;
    if (!slots.has(band)) slots.set(band, free++);
  }
  const alone = singled();
  /** @type {Layer[]} */
  const layers = inOrder(alone ? [alone] : [...chosen], "whole").map((band) => ({ band, label: band.label, values: band.values }));
  if (alone || rising || chosen.size === heap.bandCount) return layers;
  const rest = totals.map((total, i) => Math.max(0, layers.reduce((left, { values }) => left - values[i], total)));
  const others = heap.bandCount - chosen.size;
  return [...layers, { band: null, label: many(others, "other band"), values: rest }];
}

/** @type {Layer[]} */
let latest = [];
let chosenFor = "";

/** From the bottom up. It is the same array until the choice changes. */
export function layers() {
  const key = `${measure()} ${setting("pick")} ${setting("band")}`;
  if (key !== chosenFor) latest = choose();
  chosenFor = key;
  return latest;
}
