// The first view: what ran, what is wrong with it, and the figures of the selection.
import { button, element, fill, panel } from "evtap/dom.js";
import { duration, harmless, instant, rangeCommand } from "evtap/format.js";
import { showOnTimeline } from "evtap/overview/parts.js";
import { pauses } from "evtap/overview/pauses.js";
import { spans, waits } from "evtap/overview/spans.js";
import { summary } from "evtap/overview/summary.js";
import { period, tables, totals } from "evtap/overview/sums.js";
import { capabilities, counters, marks, threadGroups, threads } from "evtap/overview/threads.js";
import { flameButton, spanFrame } from "evtap/profile/links.js";
import { covered, onChange, selection, setting } from "evtap/state.js";

/** @import { Period } from "evtap/overview/sums.js" */

function findings() {
  return totals.findings.length > 0 && panel("Findings in the whole run", element("ul", { id: "findings" },
    ...totals.findings.map(({ text, span, instance }) => element("li", {}, element("span", { className: "grows" },
      ...harmless(text).split("`").map((piece, i) => (i % 2 ? element("b", {}, piece) : piece))),
      instance && flameButton(spanFrame({ name: span }), instance), instance &&
      button("Show it", "On the timeline", () => showOnTimeline(instance.start_ns, instance.duration_ns, instance.thread))))));
}

/**
 * @param {HTMLElement} note
 * @param {Period} within
 */
function sayWhatIsCovered(note, { from, to }) {
  const [start, end] = covered();
  note.hidden = !selection();
  fill(note, `The figures below cover ${instant(from, tables.bucket / 10)} to ${instant(to, tables.bucket / 10)}`,
    ...(from < start || to > end
      ? [`, which is more than the selection: this page has them in steps of ${duration(tables.bucket)}. For exactly the selection, run `,
        element("code", {}, rangeCommand(start, end))]
      : ["."]));
}

export function create() {
  const wide = [summary(), pauses(), spans(), waits(), threadGroups()];
  const narrow = [threads(), capabilities(), counters(), marks()];
  const note = element("p", { id: "covered" });
  const holder = element("div", {},
    element("p", { id: "program" }, totals.command && element("code", {}, harmless(totals.command)), " ",
      element("span", { className: "faint" }, harmless(totals.rts))),
    findings(), note, ...wide.map((one) => one.element),
    element("div", { id: "plain", className: "columns" }, ...narrow.map((one) => one.element)));
  let drawn = "";
  onChange(() => {
    if (!holder.offsetParent) return;
    const within = period();
    const wanted = `${within.first} ${within.last} ${setting("span")}`;
    sayWhatIsCovered(note, within);
    if (wanted !== drawn) [...wide, ...narrow].forEach((one) => one.update(within));
    drawn = wanted;
  });
  return holder;
}
