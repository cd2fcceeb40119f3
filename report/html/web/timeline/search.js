// Finds threads, spans, pauses, markers and messages, and goes from one hit to the next.
import { button, element, fill } from "evtap/dom.js";
import { duration, exact, instant } from "evtap/format.js";
import { select, setView, show, view } from "evtap/state.js";
import { reveal, segmentTitle } from "evtap/timeline/segment_tracks.js";
import { FAILED, attributeLine, flushes, kept, labels, notes, pauses, threadTitle, threads } from "evtap/timeline/model.js";
import { length } from "evtap/timeline/shares.js";

/** @import { Note, Segment, Thread } from "evtap/timeline/model.js" */

/** @typedef {Thread | Segment | Note} Hit */

const LISTED = 10;
const PAUSE = "GC pause";

/**
 * Threads come first, then pauses and spans with the longest first, then the rest in time order.
 * @param {string} sought
 * @returns {Hit[]}
 */
function hitsFor(sought) {
  const lower = sought.toLowerCase();
  const matches = (/** @type {string} */ text) => text.toLowerCase().includes(lower);
  const isExactly = (/** @type {Thread} */ { id, name }) => Number([String(id), `thread ${id}`, name.toLowerCase()].includes(lower));
  const tracksData = [...labels.values(), { name: PAUSE, trackData: pauses }, { name: "flushing the log", trackData: flushes }].filter(({ name }) => matches(name));
  const byAttribute = [...labels.values()].filter(({ name }) => !matches(name)).flatMap(({ trackData }) =>
    trackData.segments.filter((span) => (lower === "failed" && span.state >= FAILED) || matches(attributeLine(span))));
  return [
    ...[...threads.values()].filter((thread) => matches(threadTitle(thread.key)) || isExactly(thread))
      .sort((a, b) => isExactly(b) - isExactly(a) || b.busy - a.busy),
    ...tracksData.flatMap(({ trackData }) => trackData.segments).concat(byAttribute).sort((a, b) => length(b) - length(a)),
    ...notes.flat().filter(({ text }) => matches(text)),
  ];
}

/** @param {Hit} hit */
function describe(hit) {
  if ("trackData" in hit) return [threadTitle(hit.key), `busy for ${duration(hit.busy)}`];
  if ("text" in hit) return [hit.text, `at ${instant(hit.time)}`];
  return [`${segmentTitle(hit)} ${attributeLine(hit)}`.trim(), `${duration(length(hit))} at ${instant(hit.from)}`];
}

/** @param {Hit} hit */
function go(hit) {
  const [from, to] = view();
  if ("key" in hit && hit.key >= 0) reveal(hit.key);
  if ("trackData" in hit) {
    if (hit.last < from || hit.first > to || hit.last - hit.first < (to - from) / 50) show(hit.first, hit.last);
  } else if ("text" in hit) {
    const range = kept.find(([start, end]) => start <= hit.time && hit.time <= end) ?? [from, to];
    const half = Math.min(to - from, range[1] - range[0]) / 2;
    setView(hit.time - half, hit.time + half);
    select([hit.time, hit.time + 1]);
  } else {
    show(hit.from, hit.to);
  }
}

export function search() {
  /** @type {Hit[]} */
  let hits = [];
  let current = -1;
  const input = element("input", { type: "search", title: "Press / to come here", placeholder: "Find a thread, span, attribute, marker" });
  const count = element("span", { className: "faint" });
  const list = element("div", { className: "hits", hidden: true, onmousedown: (event) => event.preventDefault() });

  /** @param {number} index */
  function visit(index) {
    if (!hits.length) return;
    current = (index + hits.length) % hits.length;
    list.hidden = true;
    count.textContent = `${exact(current + 1)} of ${exact(hits.length)}`;
    go(hits[current]);
  }

  function seek() {
    hits = input.value ? hitsFor(input.value) : [];
    current = -1;
    count.textContent = input.value && `${exact(hits.length)} found`;
    list.hidden = !hits.length;
    fill(list, ...hits.slice(0, LISTED).map(describe).map(([title, more], i) =>
      element("button", { onclick: () => visit(i) }, element("span", {}, title), element("span", { className: "faint" }, more))));
  }

  input.oninput = seek;
  input.onblur = () => {
    list.hidden = true;
  };
  input.onkeydown = (event) => {
    if (event.key === "Enter") visit(event.shiftKey ? Math.max(current, 0) - 1 : current + 1);
    if (event.key !== "Escape") return;
    event.preventDefault(); // the text stays, for the buttons
    input.blur();
  };
  const longestPause = button("Longest GC pause", "Again for the next longest", () => {
    if (input.value !== PAUSE) {
      input.value = PAUSE;
      seek();
    }
    visit(current + 1);
  });
  return element("span", { className: "search" }, input, list,
    element("span", { className: "choice" }, button("‹", "The hit before (Shift + Enter)", () => visit(Math.max(current, 0) - 1)),
      button("›", "The next hit (Enter)", () => visit(current + 1))),
    pauses.segments.length > 0 && longestPause, count);
}
