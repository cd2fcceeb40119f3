// The threads that a link, a search or a click has brought up. The address lists them as "thread".
import { go, set, setting } from "evtap/state.js";
import { THREAD_KIND, hasTrack, threadOf, threads } from "evtap/timeline/model.js";

/** By THREAD_KIND. An id with none is of a Haskell thread if there is one, and else of a native thread. */
const PREFIXES = ["", "native", "cap"];

/** Each has the key of its thread, or -1 if that has no track. */
export function namedThreads() {
  return [...setting("thread").matchAll(/(native|cap|)(\d+)/g)].map(([, prefix, id]) => {
    const kinds = prefix ? [PREFIXES.indexOf(prefix)] : [THREAD_KIND.haskell, THREAD_KIND.native];
    return { id, key: kinds.map((kind) => Number(id) * 4 + kind).find((key) => threads.has(key) && hasTrack(threadOf(key))) ?? -1 };
  });
}

export const chosenThreads = () => [...new Set(namedThreads().map(({ key }) => key).filter((key) => key >= 0))];

/** @param {number[]} keys */
const settingOf = (keys) => keys.map(threadOf).map(({ id, threadKind }) => PREFIXES[threadKind] + id).join(".");

/**
 * Brings these up in place of any others. With no scroll position, the board scrolls to the last of them.
 * @param {number[]} keys
 */
export const reveal = (...keys) => go({ thread: settingOf(keys), scroll: "" });

/**
 * Puts the thread that ended a wait under the one that waited, so that a chain of waits reads downwards.
 * @param {number} waiter
 * @param {number} waker
 */
export function followWait(waiter, waker) {
  const chosen = chosenThreads();
  reveal(...chosen.slice(0, Math.max(0, chosen.indexOf(waiter))).filter((key) => key !== waker), waiter, waker);
}

/** @param {string} trackId */
export const dismiss = (trackId) => set("thread", settingOf(chosenThreads().filter((key) => `thread${key}` !== trackId)));
