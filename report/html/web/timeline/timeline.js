// The timeline: its tools and key, the tracks, and the event list.
import { checkbox, menu } from "evtap/controls.js";
import { frame } from "evtap/data.js";
import { button, element, fill, swatch } from "evtap/dom.js";
import { filterField, filterKey, matcher } from "evtap/filter.js";
import { duration, exact, rangeCommand } from "evtap/format.js";
import { bind, onChange, set, setting, view } from "evtap/state.js";
import { board } from "evtap/timeline/board.js";
import { addBookmark, bookmarkMenu } from "evtap/timeline/bookmarks.js";
import { namedThreads } from "evtap/timeline/chosen_threads.js";
import { eventList } from "evtap/timeline/event_list.js";
import { FLAG, KIND, NOTE, SOURCE, STATE, activity, arrows, caps, data, flushes, hasTrack, isKept, labels, notes, threads } from "evtap/timeline/model.js";
import { search } from "evtap/timeline/search.js";
import { CAP } from "evtap/timeline/segment_text.js";
import { followed } from "evtap/timeline/shares.js";
import { arrangement, chosenTracks, resetTracks, setShown, tracks } from "evtap/timeline/tracks.js";

const LISTED_TRACKS = 200;
const CAP_LOST = 4;

const hasSparks = tracks.some(({ group }) => group === "Sparks");

function trackMenu() {
  const list = element("div", { className: "checks" });
  const made = menu("Tracks", filterField("track", "Filter"), list, button("Default tracks", "", resetTracks), ...lacks());
  let [drawn, arranged] = ["", ""];
  let chosen = new Set();

  /** @param {string} id */
  function isChosen(id) {
    if (arranged !== arrangement()) chosen = new Set(chosenTracks().map((track) => track.id));
    arranged = arrangement();
    return chosen.has(id);
  }

  function draw() {
    const wanted = made.open ? filterKey("track") : "";
    if (drawn === wanted) return;
    drawn = wanted;
    const { matches } = matcher("track");
    const matching = made.open ? tracks.filter(({ id, group, title }) => id !== "bookmarks" && (matches(title) || matches(`${group} ${title}`))) : [];
    fill(list, arrows.segments.length > 0 && checkbox("Arrows for wake-ups and migrations", () => !setting("arrows"), (on) => set("arrows", on ? "" : "off")),
      ...matching.slice(0, LISTED_TRACKS).map((track) => checkbox(track.title, () => isChosen(track.id), (on) => setShown(track, on))),
      matching.length > LISTED_TRACKS && `and ${exact(matching.length - LISTED_TRACKS)} more`);
  }

  made.ontoggle = draw;
  return bind(made, draw);
}

function key() {
  const { hasScheduler, hasGc } = data;
  const sources = new Set([...threads.values()].filter(hasTrack).map(({ source }) => source));
  const hasStates = hasScheduler || sources.has(SOURCE.sampled) || sources.has(SOURCE.exact);
  const hasForeign = [...threads.values()].some(({ trackData }) => trackData.sums[STATE.foreign] || trackData.segments.some(({ state }) => state === STATE.foreign));
  const hasLost = notes[NOTE.loss].length > 0 || activity.segments.some(({ state }) => state === CAP_LOST);
  /** @type {[boolean, string, string][]} */
  const entries = [
    [hasStates || sources.size > 0, "running", [hasStates && "running", sources.has(SOURCE.unknown) && "in a span"].filter(Boolean).join(", or ")],
    [hasGc, "gc", "GC"], [hasGc, "gc-wait", "waiting for GC"], [hasScheduler, "shade", "idle"],
    [hasStates, "runnable", "runnable"], [hasStates, "blocked", "blocked"], [hasForeign, "foreign", "foreign call"],
    [!hasScheduler && sources.has(SOURCE.sampled), "shade", "not known"], [flushes.segments.length > 0, "ink", "flushing the log"],
    [[...labels.values()].some(({ trackData }) => trackData.segments.some(({ flags }) => flags & FLAG.failed)), "failed", "failed"],
    [hasLost, "lost", CAP.names[CAP_LOST]],
  ];
  const estimates = [sources.has(SOURCE.sampled) && "sampled", (!data.isWhole || hasSparks) && "a mean"].filter(Boolean);
  const signs = [arrows.segments.some(({ state }) => !state) && "→ wake-up", arrows.segments.some(({ state }) => state) && "⇢ migration",
    estimates.length > 0 && `≈ and pale: ${estimates.join(", or ")}`];
  return element("span", { className: "key" }, ...entries.map(([shows, name, text]) => shows && swatch(`var(--${name})`, text)),
    ...signs.map((text) => text && element("span", { className: "swatch" }, text)));
}

/** Which tracks a Haskell program lacks, and what would fill them. */
function lacks() {
  const lines = [
    !data.hasScheduler && ["Haskell threads, and what capabilities ran", "+RTS -ls"],
    !data.hasGc && ["GC", "+RTS -lg"],
    !hasSparks && ["sparks", "+RTS -lp", ", -threaded and a program that uses par"],
    !labels.size && ["spans", "+RTS -lu", ' and traceEventIO "START name", then "STOP name"'],
    !notes[NOTE.marker].length && ["markers", "+RTS -lu", " and traceMarkerIO"],
  ].flatMap((line) => (line ? [line] : []));
  return (caps.size ? lines : []).map(([what, flags, more]) =>
    element("p", { className: "faint" }, `Tracks of ${what} need `, element("code", {}, flags), more, "."));
}

function absentNote() {
  return bind(element("p", { className: "warning", id: "absent" }), (note) => {
    const absent = namedThreads().filter((one) => one.key < 0);
    note.hidden = !absent.length;
    note.textContent = `Thread ${absent[0]?.id} has no track: ${data.isWhole ? "this log has none of its states or spans" : "the page kept none of its states or spans"}.`;
  });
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
    const { range } = followed();
    const [start, end] = isKept(...range) ? [from, to] : range;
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
    element("div", { className: "bar" }, finder, bookmarkMenu(), trackMenu()),
    !data.isWhole && detailNote(), absentNote(),
    data.updatesLeftOut > 0 && element("p", { className: "warning" }, `Only the first ${data.counters.length} counters have tracks.`));
  const events = eventList(key());
  addEventListener("keydown", (event) => {
    if (!tools.offsetParent || event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "b") addBookmark();
    if (event.key !== "/") return;
    event.preventDefault();
    finder.querySelector("input")?.select();
  });
  return element("div", {}, tools, board(tools, events), events);
}
