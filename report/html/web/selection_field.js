// The selection in words: its length, and a field that shows its ends and takes exact ones.
import { settingsKey } from "evtap/address.js";
import { frame } from "evtap/data.js";
import { button, element, fill } from "evtap/dom.js";
import { duration, instant, parseInstant, roundStep } from "evtap/format.js";
import { bind, centre, go, select, selection, show, zoomToSelection } from "evtap/state.js";
import { explain } from "evtap/tooltip.js";

/** @param {number} time */
const exactly = (time) => instant(time, 1).replace(/\.?0*(?=m?s$)/, "");

/**
 * Selects what the text says, and returns what is wrong with it.
 * @param {string} text one time, or two
 */
function take(text) {
  const times = text.trim().split(/ *(?:to|-|\.\.) */).map(parseInstant).sort((a, b) => a - b);
  const [from, to = from + 1] = times;
  if (times.length > 2 || times.some(Number.isNaN)) {
    return `Type a time such as 1.5s or 250ms${frame.unixAtZero === null ? "" : ", or 12:30:05.25 in UTC"}. Join two with "to".`;
  }
  if (to <= frame.start || from >= frame.end) return `This page covers ${exactly(frame.start)} to ${exactly(frame.end)}.`;
  go({ selection: `${from}-${Math.max(to, from + 1)}` });
  if (to > from + 1) show(from, to);
  else centre(from);
  return "";
}

export function selectionField() {
  const step = roundStep((frame.end - frame.start) / 10);
  const example = [1, 3].map((steps) => instant((Math.ceil(frame.start / step) + steps) * step, step)).join(" to ");
  const field = element("input", { placeholder: `Select, such as ${example}`, ariaLabel: "The selection", spellcheck: false,
    title: "Type a time, or two, and press Enter. Or drag on the axis. The tables follow the selection." });
  const length = element("b");
  const ifWide = (/** @type {string} */ text) => element("span", { className: "if-wide" }, text);
  const zoom = button("Zoom", "z", zoomToSelection);
  zoom.append(ifWide(" to it"));
  const rest = [length, zoom, button("Clear", "Escape", () => select(null))];
  let drawnFor = "";

  function draw() {
    const range = selection();
    drawnFor = settingsKey();
    field.value = !range ? "" : range[1] - range[0] > 1 ? range.map(exactly).join(" to ") : exactly(range[0]);
    field.style.setProperty("--characters", String(field.value.length));
    field.ariaInvalid = null;
    fill(length, range && duration(range[1] - range[0]), ifWide(" selected"));
    for (const one of rest) one.hidden = !range;
  }

  field.onblur = draw;
  field.onkeydown = ({ key }) => {
    if (key === "Escape") draw();
    if (key !== "Enter") return;
    if (!field.value.trim()) select(null);
    const fault = field.value.trim() && take(field.value);
    field.ariaInvalid = fault ? "true" : null;
    if (fault) explain(field, fault);
  };
  draw();
  return bind(element("span", { id: "selection" }, field, ...rest), () => drawnFor === settingsKey() || draw());
}
