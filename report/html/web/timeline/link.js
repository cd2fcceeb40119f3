// How any view leads to a place on the timeline. It loads none of the timeline's data.
import { go, show } from "evtap/state.js";

/**
 * Opens the timeline, as one step that Back undoes. The stretch is selected and brought into view. The
 * thread's track is added under the capabilities, and scrolled to.
 * @param {object} place
 * @param {number | null} [place.thread] its id
 * @param {boolean} [place.native] without this, a Haskell thread with that id comes before a native one
 * @param {number} [place.from] without a stretch, the view and the selection stay as they are
 * @param {number} [place.to]
 */
export function showOnTimeline({ thread, native, from, to }) {
  const settings = { tab: "timeline", scroll: "", thread: thread == null ? "" : `${native ? "native" : ""}${thread}` };
  if (from === undefined || to === undefined) {
    go(settings);
    return;
  }
  go({ ...settings, selection: `${from}-${to}` });
  show(from, to);
}
