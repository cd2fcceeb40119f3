// The first view. It opens on the answer: findings, the routes, and the chosen route. The rest follows.
import { element, fill, panel } from "evtap/dom.js";
import { duration, harmless, rangeCommand } from "evtap/format.js";
import { findings } from "evtap/overview/findings.js";
import { pauses } from "evtap/overview/pauses.js";
import { categories, details } from "evtap/overview/rankings.js";
import { WHOLE, describePeriod, isWiderThanSelection } from "evtap/overview/scope.js";
import { spans } from "evtap/overview/spans.js";
import { summary } from "evtap/overview/summary.js";
import { period, tables, totals } from "evtap/overview/sums.js";
import { capabilities, counters, marks, threadGroups, threads } from "evtap/overview/threads.js";
import { trends } from "evtap/overview/trends.js";
import { waits } from "evtap/overview/waits.js";
import { covered, onChange, selection } from "evtap/state.js";

/** @import { Period } from "evtap/overview/sums.js" */

/**
 * @param {HTMLElement} note
 * @param {Period} within
 */
function sayWhatIsCovered(note, within) {
  note.hidden = !selection();
  fill(note, `The tables cover ${describePeriod(within)}`, ...(isWiderThanSelection(within)
    ? [`, which is more than the selection: this page has them in steps of ${duration(tables.bucket)}. For exactly the selection, run `,
      element("code", {}, rangeCommand(...covered()))]
    : ["."]));
}

function program() {
  const { command, rts, cpu_ns: cpu, cpu_wait_ns: cpuWait } = totals;
  return (command || rts || cpu !== null) && panel("Program",
    element("p", { id: "program" }, command && element("code", {}, harmless(command)), " ", element("span", { className: "faint" }, harmless(rts))),
    cpu !== null && element("p", {}, `${duration(cpu)} of CPU time`, cpuWait !== null && `, and ${duration(cpuWait)} waiting for a CPU,`, ` in ${WHOLE}.`));
}

export function create() {
  const answer = spans();
  const wide = [categories(), waits(), pauses(), summary()];
  const narrow = [threads(), capabilities(), counters(), marks()];
  const note = element("p", { id: "covered" });
  const holder = element("div", {}, findings(), note, details(), answer.element, ...wide.map((one) => one.element), trends(), threadGroups(),
    element("div", { id: "plain", className: "columns" }, ...narrow.map((one) => one.element)), program());
  let drawn = "";
  onChange(() => {
    if (!holder.offsetParent) return;
    const within = period();
    sayWhatIsCovered(note, within);
    answer.update(within);
    if (drawn !== `${within.first} ${within.last}`) [...wide, ...narrow].forEach((one) => one.update(within));
    drawn = `${within.first} ${within.last}`;
  });
  return holder;
}
