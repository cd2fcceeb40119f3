// The page's one state. Every view and control is drawn from it, and address.js keeps it.
import { onNavigate, read, write } from "evtap/address.js";
import { frame } from "evtap/data.js";
import { keepingFocus } from "evtap/focus.js";

/** @typedef {[number, number]} Range */

const NARROWEST = 100;

let drawing = 0;

/** @type {Set<() => void>} */
const listeners = new Set();

/** @type {WeakMap<Element, () => void>} */
const bound = new WeakMap();

/**
 * Calls `listener` before the next frame is painted, whenever anything here has changed. If it
 * replaces the element that has the focus, the one in the same place gets the focus.
 * @param {() => void} listener
 */
export function onChange(listener) {
  listeners.add(listener);
}

/**
 * Draws a control from the state: now, and at each change while it is in the page. Unlike
 * onChange(), it suits an element that is made again and again.
 * @template {HTMLElement} Control
 * @param {Control} control
 * @param {(control: Control) => void} draw
 */
export function bind(control, draw) {
  control.dataset.bound = "";
  bound.set(control, () => draw(control));
  draw(control);
  return control;
}

/** Has everything drawn again. */
export function changed() {
  drawing ||= requestAnimationFrame(() => {
    drawing = 0;
    performance.clearMeasures("redraw");
    const start = performance.now();
    keepingFocus(() => {
      document.querySelectorAll("[data-bound]").forEach((control) => bound.get(control)?.());
      listeners.forEach((listener) => listener());
    });
    performance.measure("redraw", { start });
  });
}

/**
 * @param {string} name
 * @param {string} [otherwise]
 */
export function setting(name, otherwise = "") {
  return read(name) ?? otherwise;
}

/**
 * Changes the present step of the browser's history. A setting that LASTING in address.js names,
 * such as "bookmarks", outlives Back.
 * @param {string} name
 * @param {string} value empty for the default
 */
export function set(name, value) {
  write(name, value);
  changed();
}

/**
 * Sets several, as a step that Back undoes. All else that the same click or key sets, before or
 * after this call, is part of that step. Another tab opens at its top.
 * @param {Record<string, string>} settings
 */
export function go(settings) {
  if (settings.tab && settings.tab !== setting("tab")) scrollTo(0, 0);
  Object.entries(settings).forEach(([name, value]) => write(name, value, true));
  changed();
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

/**
 * @param {number} time comes to the middle of the view
 * @param {number} [length] of the view, if that changes
 */
export function centre(time, length = view()[1] - view()[0]) {
  setView(time - length / 2, time + length / 2);
}

export const showAll = () => setView(frame.start, frame.end);

export const zoomToSelection = () => setView(...(selection() ?? view()));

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

onNavigate(changed);
addEventListener("resize", changed);
