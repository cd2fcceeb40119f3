// Light or dark, wide or narrow, and the colours, which the reader can change. page.css has the defaults.
import { choice, menu } from "evtap/controls.js";
import { button, element } from "evtap/dom.js";
import { bind, changed, set, setting } from "evtap/state.js";

export const SERIES_COUNT = 10;

const SETTABLE = [
  ["running", "running"], ["runnable", "runnable"], ["gc", "GC"], ["gc-wait", "waiting for GC"],
  ["blocked", "blocked"], ["foreign", "foreign call"], ["lost", "lost events"],
  ...Array.from({ length: SERIES_COUNT }, (_, i) => [`series-${i}`, `series ${i + 1}`]),
];

const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** @type {Map<string, string>} */
const known = new Map();
let applied = "";

const narrow = matchMedia("(max-width: 640px)");

/** Whether the window is as narrow as a phone's. The style sheets ask `@media (max-width: 640px)`. */
export const isNarrow = () => narrow.matches;

/** The room for names and value axes on the left of every chart, in pixels: page.css's --gutter. */
export const gutter = () => parseInt(colour("gutter"));

/**
 * The value of one of page.css's variables, for a canvas.
 * @param {string} name without its dashes
 */
export function colour(name) {
  if (!known.has(name)) known.set(name, getComputedStyle(root).getPropertyValue(`--${name}`).trim());
  return known.get(name) ?? "";
}

/** @param {number} index */
export function seriesColour(index) {
  return colour(`series-${index % SERIES_COUNT}`);
}

function apply() {
  const theme = setting("theme", prefersDark.matches ? "dark" : "light");
  const chosen = SETTABLE.map(([name]) => /^[0-9a-f]{6}$/i.exec(setting(name))?.[0]);
  if (applied === `${theme}${chosen}${isNarrow()}`) return;
  applied = `${theme}${chosen}${isNarrow()}`;
  root.dataset.theme = theme;
  SETTABLE.forEach(([name], i) => root.style.setProperty(`--${name}`, chosen[i] ? `#${chosen[i]}` : ""));
  known.clear();
}

export function themeMenu() {
  const pickers = SETTABLE.map(([name, text]) => {
    const picker = element("input", { type: "color", oninput: () => set(name, picker.value.slice(1)) });
    return element("label", {}, bind(picker, () => {
      picker.value = colour(name);
    }), text);
  });
  return menu("Colours",
    choice([["", "System"], ["light", "Light"], ["dark", "Dark"]], () => setting("theme"), (theme) => set("theme", theme)),
    ...pickers, button("Default colours", "", () => SETTABLE.forEach(([name]) => set(name, ""))));
}

/** @param {string} hex such as #abc or #aabbcc */
export function channels(hex) {
  const digits = hex.length < 7 ? hex.replace(/\w/g, "$&$&") : hex;
  return [1, 3, 5].map((at) => parseInt(digits.slice(at, at + 2), 16));
}

/**
 * Black or white, whichever is easier to read on it.
 * @param {string} hex
 */
export function inkOn(hex) {
  const [red, green, blue] = channels(hex);
  return 0.3 * red + 0.6 * green + 0.1 * blue > 110 ? "#000" : "#fff";
}

bind(root, apply); // the first of all to be drawn
prefersDark.addEventListener("change", changed);
