// What stays at the top of every view: tabs, tools, the selection and the time axis.
import { frame } from "evtap/data.js";
import { button, choice, element, fill } from "evtap/dom.js";
import { duration, harmless, instant } from "evtap/format.js";
import { go, onChange, select, selection, set, setView, setting, view, zoom } from "evtap/state.js";
import { themeMenu } from "evtap/theme.js";
import { timeAxis, wholeRun } from "evtap/time_axis.js";
import { VIEWS } from "evtap/views.js";

/** @param {number} share of the period in view */
function pan(share) {
  const [from, to] = view();
  setView(from + (to - from) * share, to + (to - from) * share);
}

const showAll = () => setView(frame.start, frame.end);

/** @type {[string[], string, () => void][]} */
const KEYS = [
  [["w", "+", "="], "zoom in", () => zoom(0.5)],
  [["s", "-"], "zoom out", () => zoom(2)],
  [["a", "ArrowLeft"], "earlier", () => pan(-0.2)],
  [["d", "ArrowRight"], "later", () => pan(0.2)],
  [["0"], "the whole run", showAll],
  [["z"], "zoom to the selection", () => setView(...(selection() ?? view()))],
  [["Escape"], "select nothing", () => select(null)],
];

const GESTURES = [
  ["drag", "pan, or what the chosen tool does"],
  ["Shift + drag", "select, and measure the time between two points"],
  ["Ctrl + drag", "zoom to a stretch"],
  ["Ctrl + wheel", "zoom"],
];

/** @param {KeyboardEvent} event */
function onKey(event) {
  const action = KEYS.find(([keys]) => keys.includes(event.key))?.[2];
  const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (!action || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

function helpMenu() {
  const lines = [...GESTURES, ...KEYS.map(([keys, meaning]) => [keys.join("  "), meaning])];
  return element("details", { className: "menu" }, element("summary", {}, "Keys"),
    element("div", {}, ...lines.map(([keys, meaning]) => element("span", {}, element("kbd", {}, keys), meaning))));
}

function selectionNote() {
  const note = element("span", { id: "selection" });
  onChange(() => {
    const range = selection();
    if (!range) {
      fill(note, element("span", { className: "faint" }, "Drag on the axis to select; the tables follow."));
      return;
    }
    const [from, to] = range.map((time) => instant(time, (range[1] - range[0]) / 100));
    fill(note, element("b", {}, duration(range[1] - range[0])), ` selected, ${from} to ${to} `,
      button("Zoom to it", "z", () => setView(...range)), " ", button("Clear", "Escape", () => select(null)));
  });
  return note;
}

export function currentView() {
  return VIEWS.find(({ id }) => id === setting("tab", frame.firstView)) ?? VIEWS.at(0);
}

export function header() {
  const tabs = VIEWS.map(({ id, title }) => button(title, "", () => go({ tab: id })));
  onChange(() => tabs.forEach((tab, i) => {
    tab.ariaCurrent = String(VIEWS[i] === currentView());
  }));
  addEventListener("keydown", onKey);
  return element("header", {},
    element("div", { className: "bar" }, element("h1", {}, harmless(frame.title)), element("nav", {}, ...tabs),
      element("span", { className: "grows" }), themeMenu(), helpMenu()),
    ...frame.warnings.map((text) => element("p", { className: "warning" }, harmless(text))),
    element("div", { className: "bar" },
      choice([["pan", "Pan"], ["zoom", "Zoom"], ["select", "Select"]], () => setting("tool", "pan"), (tool) => set("tool", tool)),
      element("span", { className: "choice" }, button("+", "Zoom in (w)", () => zoom(0.5)),
        button("−", "Zoom out (s)", () => zoom(2)), button("All", "The whole run (0)", showAll)),
      selectionNote(), element("span", { id: "period", className: "faint grows" }, frame.period)),
    wholeRun(), timeAxis());
}
