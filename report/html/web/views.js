// The page's views, in the order of their tabs.
import { frame, section } from "evtap/data.js";

/**
 * @typedef {object} View
 * @property {string} id as in the page's address
 * @property {string} title
 * @property {string} module exports create(), which returns its element when it is first shown
 * @property {boolean} hasData a view with nothing to show gets no tab
 * @property {string} needs what would fill it
 */

/** @param {string} name */
const part = (name) => /** @type {Record<string, any>} */ (section(name));

/** The frame settles it for most logs, so that the timeline's large data need not be parsed. */
const hasTracks = () => frame.knowsBusy || frame.knowsStopped
  || ["segments", "notes", "counters"].some((name) => part("timeline")[name].length)
  || part("sparks").tracks.some((/** @type {{fine: string}} */ { fine }) => fine);

/** @type {View[]} */
const ALL = [
  {
    id: "overview", title: "Overview", module: "evtap/overview/overview.js",
    hasData: !frame.isHeapProfile, needs: "an eventlog, from +RTS -l",
  },
  {
    id: "timeline", title: "Timeline", module: "evtap/timeline/timeline.js",
    hasData: !frame.isHeapProfile && hasTracks(), needs: "threads, spans or collections, from evtap run --record or +RTS -l",
  },
  {
    id: "heap", title: "Heap", module: "evtap/heap/view.js",
    hasData: frame.isHeapProfile || part("heap").bandCount > 0 || ["heap_size", "blocks_size", "live"].some((name) => part("heap")[name].count),
    needs: "a Haskell program, run with +RTS -l -hT",
  },
  {
    id: "profile", title: "Time profile", module: "evtap/profile/flame.js",
    hasData: part("flame").stacks !== "", needs: "stack samples, from evtap run --record, or from a -prof build run with +RTS -l -p",
  },
  {
    id: "ticky", title: "Ticky", module: "evtap/profile/ticky.js",
    hasData: part("ticky").counterCount > 0, needs: "a build with -ticky -ticky-allocd by GHC 9.2 or later, run with +RTS -lT",
  },
  {
    id: "nonmoving", title: "Non-moving", module: "evtap/nonmoving.js",
    hasData: part("nonmoving").phases.some(Boolean) || part("nonmoving").allocators.length > 0, needs: "+RTS --nonmoving-gc -ln",
  },
];

export const VIEWS = ALL.filter(({ hasData }) => hasData);
export const LEFT_OUT = ALL.filter(({ hasData }) => !hasData);
