// Every track that there could be, and which of them show in what order. The page's URL stores the choice.
import { sparkTracks } from "evtap/sparks.js";
import { set, setting } from "evtap/state.js";
import { bookmarkPainter, bookmarks } from "evtap/timeline/bookmarks.js";
import { activityPainter, capPainter, labelPainter, pausePainter, threadPainter } from "evtap/timeline/segment_tracks.js";
import { THREAD_KIND, NOTE, caps, counters, data, labels, notes, threadTitle, threads } from "evtap/timeline/model.js";
import { counterPainter, keptPainter, notePainter } from "evtap/timeline/point_tracks.js";

/** @import { Painter } from "evtap/time_chart.js" */

/**
 * @typedef {object} Track
 * @property {string} id
 * @property {string} group
 * @property {string} title
 * @property {boolean} usual it shows unless it is hidden
 * @property {() => Painter} painter
 */

const USUAL = { labels: 8, named: 100, unnamed: 32, own: 8 };
const RUNTIME_THREAD = /^(IOManager|TimerManager|weak finalizer)/;

/**
 * @param {string} group
 * @param {string} id
 * @param {string} title
 * @param {() => Painter} make called when it is first shown
 * @returns {Track}
 */
function track(group, id, title, make, usual = true) {
  /** @type {Painter | undefined} */
  let painter;
  return { id, group, title, usual, painter: () => (painter ??= make()) };
}

/** The program's named threads by id, the rest with the busiest first, then the runtime's own. */
function threadTracks() {
  const busiest = [...threads.values()].sort((a, b) => b.busy - a.busy || a.key - b.key);
  const own = busiest.filter(({ name }) => RUNTIME_THREAD.test(name));
  const named = busiest.filter(({ name }) => name && !RUNTIME_THREAD.test(name));
  const unnamed = busiest.filter(({ name }) => !name);
  const usual = new Set([...named.slice(0, USUAL.named), ...unnamed.slice(0, USUAL.unnamed), ...own.slice(0, USUAL.own)]);
  return [...named.sort((a, b) => a.key - b.key), ...unnamed, ...own].map((thread) =>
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
  ...(data.hasGc ? [track("Run", "pauses", "GC pauses", pausePainter)] : []),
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

/** The track of the thread that the URL names: an id, with "native" or "cap" before it if it is not a Haskell thread. */
export function revealedId() {
  const [, prefix, id] = /^(native|cap|)(\d+)$/.exec(setting("thread")) ?? [];
  const kinds = prefix ? [prefix === "cap" ? THREAD_KIND.unknown : THREAD_KIND.native] : [THREAD_KIND.haskell, THREAD_KIND.native];
  const key = kinds.map((threadKind) => Number(id) * 4 + threadKind).find((one) => threads.has(one));
  return key === undefined ? "" : `thread${key}`;
}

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
  if (!shows && one.id === revealedId()) set("thread", "");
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

/** A track that was moved joins its new neighbour's group. The revealed thread comes under the capabilities. */
export function chosenTracks() {
  const [hidden, shown] = [new Set(listed("hidden")), new Set(listed("shown"))];
  const revealed = revealedId();
  if (!bookmarks().length) hidden.add("bookmarks");
  const chosen = tracks.filter(({ id, usual }) => id === revealed || (usual ? !hidden.has(id) : shown.has(id)));
  const indexOf = (/** @type {string} */ sought) => chosen.findIndex(({ id }) => id === sought);
  if (revealed) {
    const [one] = chosen.splice(indexOf(revealed), 1);
    const above = chosen.findLastIndex(({ group }) => group === "Run" || group === "Capabilities");
    chosen.splice(above + 1, 0, { ...one, group: "Chosen thread" });
  }
  for (const step of listed("moved")) {
    const [id, other] = step.split(/[-_]/);
    if (id === other || indexOf(id) < 0 || indexOf(other) < 0) continue;
    const [one] = chosen.splice(indexOf(id), 1);
    chosen.splice(indexOf(other) + Number(step.includes("_")), 0, { ...one, group: chosen[indexOf(other)].group });
  }
  return chosen;
}
