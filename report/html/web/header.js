// What stays at the top of every view: tabs, tools, the selection and the time axis.
import { choice, menu } from "evtap/controls.js";
import { frame } from "evtap/data.js";
import { button, element } from "evtap/dom.js";
import { harmless } from "evtap/format.js";
import { selectionField } from "evtap/selection_field.js";
import { bind, go, select, set, setView, setting, showAll, view, zoom, zoomToSelection } from "evtap/state.js";
import { themeMenu } from "evtap/theme.js";
import { timeAxis, wholeRun } from "evtap/time_axis.js";
import { LEFT_OUT, VIEWS } from "evtap/views.js";

/** @param {number} share of the period in view */
function pan(share) {
  const [from, to] = view();
  setView(from + (to - from) * share, to + (to - from) * share);
}

/** @type {[string[], string, () => void][]} */
const KEYS = [
  [["w", "+", "="], "zoom in", () => zoom(0.5)],
  [["s", "-"], "zoom out", () => zoom(2)],
  [["a", "ArrowLeft"], "earlier", () => pan(-0.2)],
  [["d", "ArrowRight"], "later", () => pan(0.2)],
  [["0"], "the whole run", showAll],
  [["z"], "zoom to the selection", zoomToSelection],
  [["Escape"], "select nothing", () => select(null)],
];

const GESTURES = [
  ["drag", "pan, or what the chosen tool does"],
  ["Shift + drag", "select, and measure the time between two points"],
  ["Ctrl + drag", "zoom to a stretch"],
  ["Ctrl + wheel", "zoom"],
  ["tap", "show a chart's figures; tap again to click"],
  ["Tab, then arrows", "read a chart; with Ctrl, pixel by pixel"],
  ["Shift + arrow", "select on that chart"],
  ["Enter", "click on that chart"],
  ["n  p", "on the timeline, the track's next or previous segment"],
  ["[  ]  x", "move that track up or down, or hide it"],
  ["/  b", "search the timeline; set a bookmark"],
];

/** @param {KeyboardEvent} event */
function onKey(event) {
  const action = KEYS.find(([keys]) => keys.includes(event.key))?.[2];
  const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (!action || typing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

function helpMenu() {
  const lines = [...GESTURES, ...KEYS.map(([keys, meaning]) => [keys.join("  "), meaning])];
  return menu("Help", ...lines.map(([keys, meaning]) => element("span", {}, element("kbd", {}, keys), meaning)),
    LEFT_OUT.length > 0 && element("b", {}, "Views that this log has nothing for"),
    ...LEFT_OUT.map(({ title, needs }) => element("p", {}, `${title} needs ${needs}.`)));
}

export function currentView() {
  return VIEWS.find(({ id }) => id === setting("tab", frame.firstView)) ?? VIEWS.at(0);
}

export function header() {
  const tabs = VIEWS.map((one) => bind(button(one.title, "", () => one !== currentView() && go({ tab: one.id })), (tab) => {
    tab.ariaCurrent = String(one === currentView());
  }));
  addEventListener("keydown", onKey);
  return element("header", {},
    element("div", { className: "bar" }, element("h1", { title: frame.period }, harmless(frame.title)), element("nav", { ariaLabel: "Views" }, ...tabs),
      element("span", { className: "grows" }), themeMenu(), helpMenu()),
    element("div", { id: "warnings" }, ...frame.warnings.map((text) => element("p", { className: "warning" }, harmless(text)))),
    element("div", { className: "bar" },
      choice([["pan", "Pan"], ["zoom", "Zoom"], ["select", "Select"]], () => setting("tool", "pan"), (tool) => set("tool", tool)),
      element("span", { className: "choice" }, button("+", "Zoom in (w)", () => zoom(0.5)),
        button("−", "Zoom out (s)", () => zoom(2)), button("All", "The whole run (0)", showAll)),
      selectionField(), element("span", { id: "period", className: "faint grows" }, frame.period)),
    wholeRun(), timeAxis());
}
