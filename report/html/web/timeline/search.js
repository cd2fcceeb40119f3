// Finds threads, spans, pauses, markers and messages, and goes from one hit to the next.
import { attributesLeftOut } from "evtap/attributes.js";
import { searchField } from "evtap/controls.js";
import { button, element, fill, inexact } from "evtap/dom.js";
import { filterKey, matcher, regexButton } from "evtap/filter.js";
import { duration, exact, harmless, instant } from "evtap/format.js";
import { nameElements } from "evtap/names.js";
import { bind, centre, go, select, set, setting, show, view } from "evtap/state.js";
import { isNarrow } from "evtap/theme.js";
import { reveal } from "evtap/timeline/chosen_threads.js";
import { data, events, flushes, hasTrack, kept, labels, notes, pauses, threadTitle, threads } from "evtap/timeline/model.js";
import { attributeLine, lengthText, segmentTitle } from "evtap/timeline/segment_text.js";
import { length } from "evtap/timeline/shares.js";

/** @import { Note, Segment, Thread } from "evtap/timeline/model.js" */

/** @typedef {Thread | Segment | Note} Hit */

const LISTED = 10;
const PAUSE = "GC pause";
const PARTIAL = !data.isWhole ? "The page has only a part of this log. The log itself may have more."
  : attributesLeftOut ? "The page has attributes only for the longer spans. Shorter ones may match too." : "";

/**
 * Threads come first, then pauses and spans with the longest first, then the rest in time order.
 * If none of those match, any event may.
 * @param {string} sought
 * @param {(text: string) => boolean} matches
 * @returns {Hit[]}
 */
function hitsFor(sought, matches) {
  const lower = sought.toLowerCase();
  const isExactly = (/** @type {Thread} */ { id, name }) => Number([String(id), `thread ${id}`, name.toLowerCase()].includes(lower));
  const named = [...labels.values(), { name: PAUSE, trackData: pauses }, { name: "flushing the log", trackData: flushes }];
  const hits = [
    ...[...threads.values()].filter((thread) => hasTrack(thread) && (matches(threadTitle(thread.key)) || (thread.name && matches(thread.name)) || isExactly(thread)))
      .sort((a, b) => isExactly(b) - isExactly(a) || b.busy - a.busy),
    ...named.flatMap(({ name, trackData: { segments } }) =>
      (matches(name) ? segments : segments.filter((one) => matches(segmentTitle(one)) || matches(attributeLine(one)))))
      .sort((a, b) => length(b) - length(a)),
    ...notes.flat().filter(({ text }) => matches(text)),
  ];
  if (hits.length) return hits;
  const matching = data.texts.map(matches);
  return events.texts.flatMap((text, i) => (matching[text] ? [{ time: events.times[i], count: 1, text: harmless(data.texts[text]) }] : []));
}

let found = { query: "", hits: /** @type {Hit[]} */ ([]) };

/** Those of the text in the address. */
function hits() {
  const query = filterKey("find");
  if (found.query !== query) found = { query, hits: setting("find").trim() ? hitsFor(setting("find"), matcher("find").matches) : [] };
  return found.hits;
}

/** The hit that was last visited, from 1; or 0. */
const visited = () => Math.min(Math.max(parseInt(setting("hit")) || 0, 0), hits().length);

/** @param {Hit} hit */
function describe(hit) {
  if ("trackData" in hit) return [threadTitle(hit.key), `busy for ${duration(hit.busy)}`];
  if ("text" in hit) return [hit.text, `at ${instant(hit.time)}`];
  return [`${segmentTitle(hit)} ${attributeLine(hit)}`.trim(), `${lengthText(hit)} at ${instant(hit.from)}`];
}

/** @param {Hit} hit */
function showHit(hit) {
  const [from, to] = view();
  if ("key" in hit && hit.key >= 0) reveal(hit.key);
  if ("trackData" in hit) {
    if (hit.last < from || hit.first > to || hit.last - hit.first < (to - from) / 50) show(hit.first, hit.last);
  } else if ("text" in hit) {
    const range = kept.find(([start, end]) => start <= hit.time && hit.time <= end) ?? [from, to];
    centre(hit.time, Math.min(to - from, range[1] - range[0]));
    select([hit.time, hit.time + 1]);
  } else {
    show(hit.from, hit.to);
  }
}

/** @param {number} index it wraps round */
function visit(index) {
  const count = hits().length;
  if (!count) return;
  go({ hit: String(((index + count) % count) + 1) });
  showHit(hits()[visited() - 1]);
}

const visitNext = () => visit(visited());
const visitPrevious = () => visit(Math.max(visited() - 1, 0) - 1);

function visitLongestPause() {
  if (setting("find") !== PAUSE) go({ find: PAUSE, hit: "" });
  visitNext();
}

function firstHits() {
  const described = hits().slice(0, LISTED).map(describe);
  return nameElements(described.map(([title]) => title), isNarrow() ? 30 : 56).map((name, i) =>
    element("button", { tabIndex: -1, onclick: () => visit(i) }, name, element("span", { className: "faint" }, described[i][1])));
}

export function search() {
  const input = Object.assign(searchField("find", "Find a span, thread, status or text"), { title: "Press / to come here" });
  const count = element("span", { className: "faint count", role: "status" });
  const list = element("div", { className: "hits", onmousedown: (event) => event.preventDefault() });
  const steps = element("span", { className: "choice" }, button("‹", "The hit before (Shift + Enter)", visitPrevious), button("›", "The next hit (Enter)", visitNext));
  let drawn = "";

  input.addEventListener("input", () => set("hit", ""));
  input.onkeydown = (event) => {
    if (event.key === "Enter") (event.shiftKey ? visitPrevious : visitNext)();
    if (event.key !== "Escape") return;
    event.preventDefault(); // the text stays, for the buttons
    input.blur();
  };
  return bind(element("span", { className: "search" }, input, list, regexButton("find", { hit: "" }), steps, count,
    pauses.segments.length > 0 && button("Longest GC pause", "Again for the next longest", visitLongestPause)), () => {
    const wanted = `${visited()} ${filterKey("find")}`;
    if (drawn === wanted) return;
    drawn = wanted;
    const { fault } = matcher("find");
    const all = inexact(exact(hits().length), PARTIAL, "≥");
    fill(count, ...(!setting("find") ? [] : fault ? [fault] : visited() ? [`${exact(visited())} of `, all] : [all, " found", PARTIAL && " in what was kept"]));
    fill(list, ...(visited() ? [] : firstHits()));
    steps.hidden = !hits().length;
  });
}
