// The page's views, in the order of their tabs.

/**
 * @typedef {object} View
 * @property {string} id as in the page's address
 * @property {string} title
 * @property {string} module exports create(), which returns its element when it is first shown
 */

/** @type {View[]} */
export const VIEWS = [
  { id: "overview", title: "Overview", module: "evtap/overview/overview.js" },
  { id: "timeline", title: "Timeline", module: "evtap/timeline/timeline.js" },
  { id: "heap", title: "Heap", module: "evtap/heap/view.js" },
  { id: "profile", title: "Time profile", module: "evtap/profile/flame.js" },
  { id: "ticky", title: "Ticky", module: "evtap/profile/ticky.js" },
  { id: "nonmoving", title: "Non-moving", module: "evtap/nonmoving.js" },
];
