// What the timeline says of a segment: on its bar, in its tooltip and in the search.
import { attributesLeftOut, attributesOf } from "evtap/attributes.js";
import { section } from "evtap/data.js";
import { swatch } from "evtap/dom.js";
import { duration, harmless, instant, marked, percent } from "evtap/format.js";
import { FLAG, KIND, SOURCE, STATE, THREAD_KIND, data, hasTrack, isHaskell, isKept, labels, notes, NOTE, pauses, sampledShare, threadOf, threadTitle, wakerOf } from "evtap/timeline/model.js";
import { KNOWN, columns, length, within } from "evtap/timeline/shares.js";

/** @import { Child } from "evtap/dom.js" */
/** @import { Segment, Thread } from "evtap/timeline/model.js" */

/** @typedef {{colours: string[], names: string[], rest: string, isSampled?: boolean}} Legend by state */

/** @type {Legend} */
export const CAP = {
  colours: ["running", "gc", "gc-wait", "gc-wait", "lost"],
  names: ["running", "GC", "waiting for GC", "waiting for the others to stop for GC", notes[NOTE.loss].length ? "events lost" : "not traced"],
  rest: data.hasScheduler ? "idle" : "not in GC",
};
/** @type {Legend} */
const THREAD = {
  colours: ["running", "runnable", "blocked", "foreign"],
  names: ["running", "runnable", "blocked", "in a foreign call"],
  rest: "",
};
/** @type {Legend[]} by SOURCE */
const THREAD_LEGENDS = [{ colours: ["running"], names: ["in a span"], rest: "in none" }, { ...THREAD, rest: "not known", isSampled: true }, THREAD];

export const SAMPLED = "Sampled: the thread's state was read every 5 ms at best";

/** @param {Thread} thread */
export const legendOf = ({ source }) => THREAD_LEGENDS[source];

/** @typedef {{start_ns: number, thread: number | null, subscript_text: string | null, trace_id?: string | null}} Instance */

const { spans } = /** @type {{spans: {name: string, slowest: Instance[], oldest_open: Instance | null}[]}} */ (section("totals"));

/** @type {Map<number, (Instance & {name: string})[]>} the slowest, by their starts: they have the ids that a segment has no room for */
const instances = new Map();
for (const { name, slowest, oldest_open } of spans) {
  for (const one of oldest_open ? [...slowest, oldest_open] : slowest) {
    instances.set(one.start_ns, [...(instances.get(one.start_ns) ?? []), { ...one, name: harmless(name) }]);
  }
}

/** @param {Segment} span */
function instanceOf({ from, key, what }) {
  return instances.get(from)?.find(({ name, thread }) => name === labels.get(what)?.name && (thread === null || thread === threadOf(key).id));
}

/** @param {Segment} segment */
const isRequest = ({ flags }) => (flags & (FLAG.served | FLAG.made)) > 0;

/** @param {Segment} span */
function spanName(span) {
  const subscript = span.number >= 0 && !isRequest(span) ? String(span.number) : harmless(instanceOf(span)?.subscript_text ?? "");
  return `${labels.get(span.what)?.name}${subscript && ` ${subscript}`}`;
}

/** @param {Segment} span */
function outcome(span) {
  const facts = [["", "abandoned", "still open"][span.state], span.flags & FLAG.failed && "failed",
    isRequest(span) && span.number >= 0 && `status ${span.number}`, span.flags & FLAG.cutOff && "closed before its end"].filter(Boolean);
  return facts.length ? ` (${facts.join(", ")})` : "";
}

/**
 * Its detail, attributes and trace id. Empty if it has none, or is no span.
 * @param {Segment} segment
 */
export function attributeLine(segment) {
  const { kind, what, key, from, to } = segment;
  if (kind !== KIND.span) return "";
  const line = attributesOf(what, key % 4 === THREAD_KIND.unknown ? 0 : Math.floor(key / 4), from, to)?.line ?? "";
  const trace = instanceOf(segment)?.trace_id;
  return trace ? `${line && `${line}, `}trace ${trace}` : line;
}

/** @param {Segment} segment */
export function segmentTitle(segment) {
  const { kind, state, what, key } = segment;
  if (kind === KIND.span) return spanName(segment) + outcome(segment);
  if (kind === KIND.pause) return "GC pause";
  if (kind === KIND.flush) return `cap ${what} flushing the log`;
  if (kind === KIND.cap) return CAP.names[state];
  if (kind === KIND.sampled) return "between two readings";
  if (state === STATE.running && isHaskell(key)) return `running on cap ${what}`;
  return state === STATE.blocked && what ? `blocked on ${data.reasons[what]}` : THREAD.names[state];
}

/** @param {Segment} segment */
const isSampledWait = ({ kind, key }) => kind === KIND.thread && threadOf(key).source === SOURCE.sampled;

/** @param {Segment} segment */
export function lengthText(segment) {
  const isOpen = segment.kind === KIND.span && segment.state > 0;
  return `${isSampledWait(segment) ? "≈" : isOpen ? "≥" : ""}${duration(length(segment))}`;
}

/**
 * What to write on a segment, from the most to the least.
 * @param {Segment} segment
 */
export function textsOf(segment) {
  const [title, time] = [segmentTitle(segment), lengthText(segment)];
  if (segment.kind !== KIND.span) return [`${title} ${time}`, title, title.replace(/^(blocked|running) on |^in a | for .*|^cap \d+ (?=flush)/g, "")];
  const line = attributeLine(segment);
  const detail = /^detail=(.*)/.exec(line)?.[1];
  const name = spanName(segment);
  const route = isRequest(segment) ? /^[A-Z]+ (\S*\/.*)/.exec(name)?.slice(1) ?? [] : [];
  if (!detail) return [...(line ? [`${title} ${time}  ${line}`] : []), `${title} ${time}`, `${name} ${time}`, name, ...route];
  const file = /[\\/]([\w.+-]+)(?:, \w+=|$)/.exec(detail)?.[1];
  return [`${title} ${detail} ${time}`, ...(file ? [`${title} ${file} ${time}`, `${file} ${time}`, file] : [`${title} ${detail}`])];
}

/**
 * A swatch for each state that has a share.
 * @param {Legend} legend
 * @param {ArrayLike<number>} shares
 * @param {boolean} isExact
 * @returns {Child[]}
 */
export function shareSwatches({ names, colours, rest }, shares, isExact) {
  const left = names.reduce((sum, _, state) => sum - shares[state], 1);
  /** @type {(ink: string, share: number, name: string) => Child} */
  const line = (ink, share, name) => swatch(`var(--${ink})`, `${marked(percent(Math.min(share, 1), 1), isExact ? "" : "≈")} ${name}`);
  return [...names.map((name, state) => shares[state] > 1e-4 && line(colours[state], shares[state], name)), rest && left > 2e-3 && line("shade", left, rest)];
}

/**
 * What its thread did during a span, if that thread did nothing else.
 * @param {Segment} span
 */
function splitLines(span) {
  const thread = threadOf(span.key);
  if (span.flags & FLAG.apart || thread.source === SOURCE.unknown || !length(span)) return [];
  const legend = legendOf(thread);
  const { shares, known } = columns(thread.trackData, span.from, length(span), 1);
  const isKnown = known[0] > KNOWN.roughly && shares.some((share) => share > 0);
  return isKnown ? shareSwatches(legend, shares, known[0] === KNOWN.exactly && !legend.isSampled) : [];
}

/** @param {Segment} segment */
export const isRunnable = ({ kind, state, key }) => kind === KIND.thread && state === STATE.runnable && isHaskell(key);

/**
 * @param {{from: number, to: number}} segment
 * @param {number} [least] leaves out shorter pauses
 */
export function pausesIn({ from, to }, least) {
  return within(pauses, from, to, least).map((pause) => ({ from: Math.max(from, pause.from), to: Math.min(to, pause.to) }));
}

/** @param {Segment} segment */
function wakerLine(segment) {
  const waker = wakerOf(segment);
  if (waker < 0) return segment.kind === KIND.thread && segment.state === STATE.blocked && !isSampledWait(segment) && "The log names no thread that ended it";
  return `Ended by ${threadTitle(waker)}${hasTrack(threadOf(waker)) ? ". Click to show that thread" : ", which has no track on this page"}`;
}

/**
 * @param {Segment} segment
 * @returns {Child[]}
 */
export function segmentLines(segment) {
  const { kind, from, to, key } = segment;
  const step = Math.max(1, length(segment) / 100);
  const isComplete = !data.shortest[KIND.pause] || isKept(from, to);
  const paused = isRunnable(segment) || kind === KIND.span ? pausesIn(segment).reduce((ns, pause) => ns + pause.to - pause.from, 0) : 0;
  return [
    `${segmentTitle(segment)}: ${lengthText(segment)}`,
    attributeLine(segment) || (kind === KIND.span && attributesLeftOut > 0 && "The page has attributes only for the longer spans"),
    key >= 0 && threadTitle(key),
    `${instant(from, step)} to ${instant(to, step)}`,
    ...(kind === KIND.span ? splitLines(segment) : []),
    ...(kind === KIND.sampled ? shareSwatches(THREAD_LEGENDS[SOURCE.sampled], [0, 1, 2, 3].map((state) => sampledShare(segment, state)), false) : []),
    paused > 0 && `GC pauses cover ${isComplete ? "" : "at least "}${duration(paused)} of it`,
    wakerLine(segment),
    (kind === KIND.sampled || isSampledWait(segment)) && SAMPLED,
  ];
}
