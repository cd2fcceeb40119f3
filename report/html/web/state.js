// What all views share, kept in the page's address: the period in view, the selection, and each
// view's own settings.
import { frame } from "evtap/data.js";

/** @typedef {[number, number]} Range */

const NARROWEST = 100;
const SAVE_DELAY_MS = 150;

let params = new URLSearchParams(location.hash.slice(1));
let saving = 0;
let drawing = 0;

/** @type {Set<() => void>} */
const listeners = new Set();

/**
 * Calls `listener` before the next frame is painted, whenever anything here has changed.
 * @param {() => void} listener
 */
export function onChange(listener) {
  listeners.add(listener);
}

/** Has every listener called. */
export function changed() {
  drawing ||= requestAnimationFrame(() => {
    drawing = 0;
    performance.clearMeasures("redraw");
    const start = performance.now();
    listeners.forEach((listener) => listener());
    performance.measure("redraw", { start });
  });
}

/**
 * @param {string} name
 * @param {string} [otherwise]
 */
export function setting(name, otherwise = "") {
  return params.get(name) ?? otherwise;
}

/**
 * @param {string} name
 * @param {string} value empty for the default
 */
export function set(name, value) {
  if (value) params.set(name, value);
  else params.delete(name);
  clearTimeout(saving);
  saving = setTimeout(() => history.replaceState(null, "", `#${params}`), SAVE_DELAY_MS);
  changed();
}

/**
 * Sets several, as a step that the browser's Back undoes.
 * @param {Record<string, string>} settings
 */
export function go(settings) {
  const changes = Object.entries(settings).filter(([name, value]) => value !== setting(name));
  if (!changes.length) return;
  history.replaceState(null, "", `#${params}`);
  changes.forEach(([name, value]) => set(name, value));
  history.pushState(null, "", `#${params}`);
}

/**
 * @param {string} name
 * @returns {Range | null}
 */
function range(name) {
  const [from, to] = setting(name).split("-").map(Number);
  const inside = /** @type {Range} */ ([Math.max(from, frame.start), Math.min(to, frame.end)]);
  return inside[0] < inside[1] ? inside : null;
}

/** @returns {Range} */
export function view() {
  return range("view") ?? [frame.start, frame.end];
}

export function selection() {
  return range("selection");
}

/**
 * What the tables cover: the selection, or else the whole run.
 * @returns {Range}
 */
export function covered() {
  return selection() ?? [frame.start, frame.end];
}

/**
 * Calls `listener` when what the tables cover has changed, and `holder` is there to be seen.
 * @param {HTMLElement} holder
 * @param {() => void} listener
 */
export function onCovered(holder, listener) {
  let last = "";
  onChange(() => {
    if (!holder.offsetParent || last === String(selection())) return;
    last = String(selection());
    listener();
  });
}

/**
 * Keeps its length where it can, and stays within the run.
 * @param {number} from
 * @param {number} to
 */
export function setView(from, to) {
  const length = Math.min(Math.max(Math.round(to - from), NARROWEST), frame.end - frame.start);
  const start = Math.round(Math.max(frame.start, Math.min(from, frame.end - length)));
  set("view", length < frame.end - frame.start ? `${start}-${start + length}` : "");
}

/** @param {Range | null} ends in either order */
export function select(ends) {
  const [from, to] = (ends ?? [0, 0]).map((time) => Math.max(0, Math.round(time))).sort((a, b) => a - b);
  set("selection", from < to ? `${from}-${to}` : "");
}

/**
 * @param {number} factor below 1 to zoom in
 * @param {number} [around] the time that stays where it is
 */
export function zoom(factor, around = (view()[0] + view()[1]) / 2) {
  const [from, to] = view();
  if (factor < 1 && to - from <= NARROWEST) return;
  setView(around - (around - from) * factor, around + (to - around) * factor);
}

/**
 * Selects a period, and brings it into view with some room on each side.
 * @param {number} from
 * @param {number} to
 */
export function show(from, to) {
  const margin = Math.max((to - from) / 4, NARROWEST);
  select([from, to]);
  setView(from - margin, to + margin);
}

addEventListener("popstate", () => {
  clearTimeout(saving);
  params = new URLSearchParams(location.hash.slice(1));
  changed();
});
addEventListener("resize", changed);
