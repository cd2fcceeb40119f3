// Every track that there could be, and which of them show in what order. The page's URL stores the choice.
import { sparkTracks } from "evtap/sparks.js";
import { set, setting } from "evtap/state.js";
import { bookmarkPainter, bookmarks } from "evtap/timeline/bookmarks.js";
import { chosenThreads, dismiss } from "evtap/timeline/chosen_threads.js";
import { THREAD_KIND, NOTE, caps, counters, data, hasTrack, labels, notes, pauses, threadTitle, threads } from "evtap/timeline/model.js";
import { counterPainter, keptPainter, notePainter } from "evtap/timeline/point_tracks.js";
import { activityPainter, capPainter, labelPainter, pausePainter } from "evtap/timeline/segment_tracks.js";
import { threadPainter } from "evtap/timeline/thread_track.js";

/** @import { Painter } from "evtap/time_chart.js" */
/** @import { Thread } from "evtap/timeline/model.js" */

/**
 * `about` explains the track, and `stops` gives what the keyboard steps through at some height in it.
 * @typedef {Painter & {about?: string, stops?: (y: number) => {from: number, to: number}[]}} TrackPainter
 */

/**
 * @typedef {object} Track
 * @property {string} id
 * @property {string} group
 * @property {string} title
 * @property {boolean} usual it shows unless it is hidden
 * @property {() => TrackPainter} painter
 */

const USUAL = { labels: 8, named: 100, unnamed: 32, own: 8 };
const RUNTIME_THREAD = /^(IOManager|TimerManager|weak finalizer)/;

/**
 * @param {string} group
 * @param {string} id
 * @param {string} title
 * @param {() => TrackPainter} make called when it is first shown
 * @returns {Track}
 */
function track(group, id, title, make, usual = true) {
  /** @type {TrackPainter | undefined} */
  let painter;
  return { id, group, title, usual, painter: () => (painter ??= make()) };
}

/** @param {Thread} thread */
const hasSpans = ({ spans }) => Number(spans.segments.length > 0);

/**
 * In a Haskell program, a native thread with no spans is one that the capabilities run on.
 * @param {Thread} thread
 */
const isOfRuntime = (thread) => RUNTIME_THREAD.test(thread.name) || (data.hasScheduler && thread.threadKind === THREAD_KIND.native && !hasSpans(thread));

/** Those with spans first. Then the program's named threads by id, the rest with the busiest first, and the runtime's own. */
function threadTracks() {
  const busiest = [...threads.values()].filter(hasTrack).sort((a, b) => hasSpans(b) - hasSpans(a) || b.busy - a.busy || a.key - b.key);
  const own = busiest.filter(isOfRuntime);
  const named = busiest.filter((thread) => thread.name && !isOfRuntime(thread));
  const unnamed = busiest.filter((thread) => !thread.name && !isOfRuntime(thread));
  const usual = new Set([...named.slice(0, USUAL.named), ...unnamed.slice(0, USUAL.unnamed), ...own.slice(0, USUAL.own)]);
  return [...named.sort((a, b) => a.key - b.key), ...unnamed, ...own].sort((a, b) => hasSpans(b) - hasSpans(a)).map((thread) =>
    track("Threads", `thread${thread.key}`, threadTitle(thread.key), () => threadPainter(thread), usual.has(thread)));
}

/** @type {[number, string, string, string][]} */
const NOTE_TRACKS = [[NOTE.loss, "losses", "Lost events", "lost"], [NOTE.marker, "markers", "Markers", "accent"],
  [NOTE.message, "messages", "Messages", "faint"]];

const hasCaps = caps.size > 0 && (data.hasScheduler || data.hasGc);

export const tracks = [
  track("Run", "bookmarks", "Bookmarks", bookmarkPainter),
  ...(data.isWhole ? [] : [track("Run", "detail", "Full detail", keptPainter)]),
  ...NOTE_TRACKS.filter(([kind]) => notes[kind].length)
    .map(([kind, id, title, ink]) => track("Run", id, title, () => notePainter(notes[kind], ink))),
  ...(pauses.segments.length + pauses.sums.length ? [track("Run", "pauses", "GC pauses", pausePainter)] : []),
  ...(hasCaps ? [track("Run", "activity", "Activity", activityPainter)] : []),
  ...(hasCaps ? [...caps] : []).map(([number, trackData]) => track("Capabilities", `cap${number}`, `cap ${number}`, () => capPainter(number, trackData))),
  ...sparkTracks().map(({ id, title, capability, painter }) =>
    track("Sparks", id.replaceAll("-", ""), title, () => painter, capability === null)),
  ...counters.map((counter, i) => track("Counters", `counter${i}`, counter.name, () => counterPainter(counter))),
  ...[...labels.values()].sort((a, b) => b.total - a.total)
    .map((label, rank) => track("Spans open", `label${label.index}`, label.name, () => labelPainter(label), rank < USUAL.labels)),
  ...threadTracks(),
];

/** @param {string} name */
const listed = (name) => setting(name).split(".").filter(Boolean);

/**
 * @param {string} name
 * @param {string} item
 * @param {boolean} isIn
 */
function list(name, item, isIn) {
  set(name, [...listed(name).filter((one) => one !== item), ...(isIn ? [item] : [])].join("."));
}

export const revealedIds = () => chosenThreads().map((key) => `thread${key}`);

/** @param {string} group */
export const isFolded = (group) => listed("folded").includes(group);

/** @param {string} group */
export const toggleGroup = (group) => list("folded", group, !isFolded(group));

/**
 * @param {Track} one
 * @param {boolean} shows
 */
export function setShown(one, shows) {
  list("hidden", one.id, !shows && one.usual);
  list("shown", one.id, shows && !one.usual);
  if (!shows && revealedIds().includes(one.id)) dismiss(one.id);
}

/**
 * @param {Track} one
 * @param {Track} other
 * @param {boolean} isAfter
 */
export function move(one, other, isAfter) {
  if (one !== other) list("moved", `${one.id}${isAfter ? "_" : "-"}${other.id}`, true);
}

export function resetTracks() {
  for (const name of ["hidden", "shown", "moved", "folded", "thread"]) set(name, "");
}

/** Changes whenever chosenTracks() or the folded groups would. */
export function arrangement() {
  return ["hidden", "shown", "moved", "folded", "thread"].map((name) => setting(name)).join() + !bookmarks().length;
}

/** A track that was moved joins its new neighbour's group. The chosen threads come under the capabilities. */
export function chosenTracks() {
  const [hidden, shown] = [new Set(listed("hidden")), new Set(listed("shown"))];
  const revealed = revealedIds();
  if (!bookmarks().length) hidden.add("bookmarks");
  const chosen = tracks.filter(({ id, usual }) => revealed.includes(id) || (usual ? !hidden.has(id) : shown.has(id)));
  const indexOf = (/** @type {string} */ sought) => chosen.findIndex(({ id }) => id === sought);
  const raised = revealed.flatMap((id) => chosen.splice(indexOf(id), 1));
  const above = chosen.findLastIndex(({ group }) => group === "Run" || group === "Capabilities");
  chosen.splice(above + 1, 0, ...raised.map((one) => ({ ...one, group: "Chosen threads" })));
  for (const step of listed("moved")) {
    const [id, other] = step.split(/[-_]/);
    if (id === other || revealed.includes(id) || indexOf(id) < 0 || indexOf(other) < 0) continue;
    const [one] = chosen.splice(indexOf(id), 1);
    chosen.splice(indexOf(other) + Number(step.includes("_")), 0, { ...one, group: chosen[indexOf(other)].group });
  }
  return chosen;
}
