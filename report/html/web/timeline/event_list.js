// The events of the selection, or else of the view. Only the visible lines are built.
import { lowerBound } from "evtap/data.js";
import { button, element, fill } from "evtap/dom.js";
import { filterField, filterKey, matcher } from "evtap/filter.js";
import { harmless, instant, many } from "evtap/format.js";
import { centre, changed, onChange, set, setting, view } from "evtap/state.js";
import { isNarrow } from "evtap/theme.js";
import { caps, data, events, isKept } from "evtap/timeline/model.js";
import { followed } from "evtap/timeline/shares.js";

const LINE = 18;
const LINES = 6;

let pointed = -Infinity;

/** The time of the event that the pointer is on. */
export const pointedTime = () => pointed;

/** @param {number} time */
function pointAt(time) {
  if (pointed !== time) changed();
  pointed = time;
}

/** The indices of the events that pass the filter. */
function matching() {
  const [, cap, rest] = /^(?:cap (\d+):? *)?(.*)$/is.exec(setting("event")) ?? [];
  const passes = data.texts.map(matcher("event", rest).matches);
  const found = new Uint32Array(events.texts.length);
  let count = 0;
  for (let i = 0; i < found.length; i++) {
    if (passes[events.texts[i]] && (!cap || events.caps[i] === Number(cap))) found[count++] = i;
  }
  return found.subarray(0, count);
}

/** @param {number} time */
const zoomTo = (time) => centre(time, (view()[1] - view()[0]) / 4);

/** @param {number} index */
function line(index) {
  const time = events.times[index];
  return element("div", { onpointerenter: () => pointAt(time), onclick: () => zoomTo(time) },
    element("span", {}, instant(time, 1)), caps.size > 0 && element("span", { className: "cap" }, events.caps[index] < 0 ? "" : `cap ${events.caps[index]}`),
    element("span", {}, harmless(data.texts[events.texts[index]])));
}

/** On a narrow screen it starts closed, to leave the tracks some room. */
const isClosed = () => setting("events", isNarrow() ? "off" : "on") === "off";

/** @param {HTMLElement} key shares the list's heading */
export function eventList(key) {
  const count = element("span", { className: "faint grows" });
  const filter = filterField("event", caps.size ? "Filter, such as: cap 1 GC" : "Filter");
  const lines = element("div", { className: "lines" });
  const spacer = element("div", {}, lines);
  const scroller = element("div", { className: "scroller", tabIndex: 0, ariaLabel: "Events. Enter zooms to the top one.", onscroll: changed,
    onpointerleave: () => pointAt(-Infinity) }, spacer);
  scroller.onkeydown = ({ key: pressed }) => {
    if (pressed === "Enter" && lines.firstElementChild instanceof HTMLElement) lines.firstElementChild.click();
  };
  const toggle = button("", "", () => set("events", isClosed() ? "on" : "off"));
  const list = element("div", { className: "events" }, element("div", { className: "bar" }, toggle, filter, count, key), scroller);
  /** @type {Uint32Array} */
  let chosen = new Uint32Array();
  let [sought, covered, drawn] = ["", "", ""];
  scroller.style.height = `${LINES * LINE}px`;

  onChange(() => {
    if (!list.offsetParent) return;
    const { range: [from, to], name } = followed();
    scroller.hidden = filter.hidden = isClosed();
    toggle.ariaExpanded = String(!isClosed());
    toggle.textContent = `${scroller.hidden ? "▸" : "▾"} Events`;
    if (sought !== filterKey("event")) [sought, chosen] = [filterKey("event"), matching()];
    const [first, end] = [from, to + 1].map((time) => lowerBound(chosen, lowerBound(events.times, time)));
    if (covered !== [from, to, sought, name].join()) {
      fill(count, many(end - first, "line"), !isKept(from, to) && " kept", ` in the ${name}`);
      scroller.scrollTop = 0;
    }
    spacer.style.height = `${(end - first) * LINE}px`;
    covered = [from, to, sought, name].join();
    const skipped = Math.floor(scroller.scrollTop / LINE);
    if (drawn === `${covered} ${skipped}`) return;
    drawn = `${covered} ${skipped}`;
    lines.style.top = `${skipped * LINE}px`;
    fill(lines, ...Array.from(chosen.subarray(first + skipped, Math.min(end, first + skipped + LINES + 1)), line));
  });
  return list;
}
