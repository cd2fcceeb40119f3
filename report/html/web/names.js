// Shortens names, and keeps the parts that tell them apart.
import { element } from "evtap/dom.js";

/** With less room than this, a name's start says more than both of its ends. */
const BOTH_ENDS = 12;
const MOST_DIFFERENCES = 3;

/**
 * A name in pieces, which are kept and dropped in turn. It keeps its ends, and what is at `places`.
 * @param {string} name
 * @param {number} most
 * @param {number[]} places
 */
function cut(name, most, places) {
  if (name.length <= most) return [name];
  const each = Math.max(1, Math.floor((most + 1) / (places.length + 2)) - 1);
  const tail = name.length - (most - 1 - each - places.length * (each + 1));
  const around = (/** @type {number} */ place) => {
    const word = /[\p{L}\d]*$/u.exec(name.slice(Math.max(0, place - (each >> 1)), place))?.[0] ?? "";
    return [place - word.length, place - word.length + each];
  };
  const kept = most < BOTH_ENDS && !places.length ? [[0, most - 1], [name.length, name.length]]
    : [[0, each], ...places.map(around), [Math.min(tail, name.length), name.length]].sort((a, b) => a[0] - b[0]);
  const edges = [0];
  let end = 0;
  for (const [from, to] of kept) {
    if (from > end + 1) edges.push(end, from);
    end = Math.max(end, to);
  }
  const whole = edges.map((edge) => edge + Number(/[\udc00-\udfff]/.test(name.charAt(edge)))); // not half a character
  return whole.map((edge, i) => name.slice(edge, whole[i + 1]));
}

/** @param {string[]} pieces */
const joined = (pieces) => pieces.filter((_, i) => i % 2 === 0).join("…");

/**
 * @param {string[]} names
 * @param {number} most
 */
function cutAll(names, most) {
  const entries = new Map(names.map((name) => [name, { name, places: /** @type {number[]} */ ([]), pieces: cut(name, most, []) }]));
  for (let round = 0; round < MOST_DIFFERENCES; round++) {
    /** @type {Map<string, {name: string, places: number[], pieces: string[]}[]>} */
    const alike = new Map();
    for (const entry of entries.values()) {
      const short = joined(entry.pieces);
      if (!alike.get(short)?.push(entry)) alike.set(short, [entry]);
    }
    if (alike.size === entries.size) break;
    for (const group of [...alike.values()].filter(({ length }) => length > 1)) {
      let place = 0;
      while (group.every(({ name }) => name[place] === group[0].name[place])) place++;
      for (const entry of group) {
        entry.places.push(place);
        entry.pieces = cut(entry.name, most, entry.places);
      }
    }
  }
  return names.map((name) => entries.get(name)?.pieces ?? []);
}

/**
 * Each name in about `most` characters. It keeps its start and its end, and where those are not
 * enough to tell it from the others, the part where they differ.
 * @param {string[]} names
 * @param {number} most
 */
export function shorten(names, most) {
  return cutAll(names, most).map(joined);
}

/**
 * The same as elements. Each holds its whole name, which shows when it is pointed at or tapped.
 * @param {string[]} names after harmless()
 * @param {number} most
 */
export function nameElements(names, most) {
  return cutAll(names, most).map((pieces, i) => element("span", pieces.length > 1 ? { title: names[i] } : {},
    ...pieces.map((piece, k) => (k % 2 ? element("span", { className: "dropped" }, piece) : piece))));
}
