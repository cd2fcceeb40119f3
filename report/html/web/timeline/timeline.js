// The timeline: its tools and key, the tracks, and the event list.
import { frame } from "evtap/data.js";
import { button, element, fill, swatch } from "evtap/dom.js";
import { duration, exact, rangeCommand } from "evtap/format.js";
import { onChange, selection, set, setting, view } from "evtap/state.js";
import { board } from "evtap/timeline/board.js";
import { addBookmark, bookmarkMenu } from "evtap/timeline/bookmarks.js";
import { eventList } from "evtap/timeline/event_list.js";
import { KIND, NOTE, data, flushes, isKept, labels, notes, threads } from "evtap/timeline/model.js";
import { search } from "evtap/timeline/search.js";
import { chosenTracks, resetTracks, setShown, tracks } from "evtap/timeline/tracks.js";

const LISTED_TRACKS = 200;

/**
 * @param {string} text
 * @param {boolean} checked
 * @param {(checked: boolean) => void} change
 */
function checkbox(text, checked, change) {
  const input = element("input", { type: "checkbox", checked });
  input.onchange = () => change(input.checked);
  return element("label", {}, input, text);
}

function trackMenu() {
  const filter = element("input", { type: "search", placeholder: "Filter" });
  const list = element("div", { className: "checks" });
  function refresh() {
    const chosen = new Set(chosenTracks().map(({ id }) => id));
    const matching = tracks.filter(({ id, group, title }) => id !== "bookmarks" && `${group} ${title}`.toLowerCase().includes(filter.value.toLowerCase()));
    fill(list, checkbox("Arrows for wake-ups and migrations", !setting("arrows"), (on) => set("arrows", on ? "" : "off")),
      ...matching.slice(0, LISTED_TRACKS).map((track) => checkbox(track.title, chosen.has(track.id), (on) => setShown(track, on))),
      matching.length > LISTED_TRACKS && `and ${exact(matching.length - LISTED_TRACKS)} more`);
  }
  filter.oninput = refresh;
  return element("details", { className: "menu", ontoggle: refresh }, element("summary", {}, "Tracks"),
    element("div", {}, filter, list, button("Default tracks", "", () => {
      resetTracks();
      refresh();
    })));
}

function key() {
  const { hasScheduler, hasGc } = data;
  /** @type {[boolean, string, string][]} */
  const entries = [
    [threads.size > 0, "running", hasScheduler ? "running" : "in a span"], [hasGc, "gc", "GC"], [hasGc, "gc-wait", "waiting for GC"],
    [hasScheduler, "shade", "idle"], [hasScheduler, "runnable", "runnable"], [hasScheduler, "blocked", "blocked"],
    [hasScheduler, "foreign", "foreign call"], [flushes.segments.length > 0, "ink", "flushing the log"],
    [notes[NOTE.loss].length > 0, "lost", "lost"],
  ];
  return element("span", { className: "key" }, ...entries.map(([shows, name, text]) => shows && swatch(`var(--${name})`, text)),
    hasScheduler && element("span", { className: "swatch" }, "→ wake-up"), hasScheduler && element("span", { className: "swatch" }, "⇢ migration"));
}

/** Which tracks are missing, and what would fill them. */
function lacks() {
  const lines = [
    !data.hasScheduler && ["Haskell threads, and what capabilities ran", "+RTS -ls"],
    !data.hasGc && ["GC", "+RTS -lg"],
    !tracks.some(({ group }) => group === "Sparks") && ["sparks", "+RTS -lp", ", -threaded and a program that uses par"],
    !labels.size && ["spans", "+RTS -lu", ' and traceEventIO "START name", then "STOP name"'],
    !notes[NOTE.marker].length && ["markers", "+RTS -lu", " and traceMarkerIO"],
  ].flatMap((line) => (line ? [line] : []));
  return lines.length > 0 && element("div", { className: "missing" },
    ...lines.map(([what, flags, more]) => element("div", {}, `This log has nothing for the tracks of ${what}. They take `, element("code", {}, flags), more, ".")));
}

function detailNote() {
  const note = element("div", { id: "left-out" });
  const { capGrid, threadGrid, shortest } = data;
  onChange(() => {
    const [from, to] = view();
    if (isKept(from, to)) {
      fill(note, "The page has every event in this view.");
      return;
    }
    const chosen = selection();
    const [start, end] = chosen && !isKept(...chosen) ? chosen : [from, to];
    const isAll = end - start === frame.end - frame.start;
    const least = (/** @type {string} */ what, /** @type {number} */ ns) => (ns ? `${what}s over ${duration(ns)}` : `every ${what}`);
    const what = `Kept: shares of each ${duration((data.capabilities.length ? capGrid : threadGrid).bucket)}, ` +
      `${least("pause", shortest[KIND.pause])}, ${least("span", shortest[KIND.span])}. `;
    fill(note, element("span", { title: what }, element("b", {}, "Detail was left out. "), what,
      isAll ? "Zoom in for the command that shows the rest." : "For the rest:"),
    !isAll && element("code", {}, rangeCommand(start, end)));
  });
  return note;
}

export function create() {
  const finder = search();
  const tools = element("div", { className: "over-tracks" },
    element("div", { className: "bar" }, finder, element("span", { className: "grows" }), bookmarkMenu(), trackMenu()),
    !data.isWhole && detailNote(),
    data.updatesLeftOut > 0 && element("p", { className: "warning" }, `Only the first ${data.counters.length} counters have tracks.`));
  const events = eventList(key());
  addEventListener("keydown", (event) => {
    if (!tools.offsetParent || event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "b") addBookmark();
    if (event.key !== "/") return;
    event.preventDefault();
    finder.querySelector("input")?.select();
  });
  return element("div", {}, tools, board(tools, events), events, lacks());
}
