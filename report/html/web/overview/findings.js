// The findings, each with buttons that lead to its evidence. overview/findings.c says where that is.
import { section } from "evtap/data.js";
import { element, headerHeight, linkButton } from "evtap/dom.js";
import { awaited } from "evtap/overview/instances.js";
import { placeButton, withNames } from "evtap/overview/parts.js";
import { longestPause } from "evtap/overview/pauses.js";
import { WHOLE, scopedPanel, wholeTag } from "evtap/overview/scope.js";
import { tables, totals } from "evtap/overview/sums.js";
import { flameButton, spanFrame } from "evtap/profile/links.js";
import { go, select, showAll } from "evtap/state.js";

/** @import { Child } from "evtap/dom.js" */
/** @import { Place } from "evtap/overview/parts.js" */
/** @import { Instance, ThreadGroup } from "evtap/overview/sums.js" */

/**
 * @typedef {object} Finding as in `evtap totals --json`, with its evidence
 * @property {string} kind
 * @property {string} text
 * @property {string | null} [span]
 * @property {string | null} [outermost]
 * @property {string} [category] of the span
 * @property {Instance | null} [instance]
 * @property {Place} [place]
 * @property {string} [hot] the function that it names
 * @property {{thread: number, thread_label: string}[]} [threads] of a deadlock
 * @property {number} [bandNumber]
 * @property {number} [trend] its place among the trends
 * @property {ThreadGroup | null} [group]
 */

const MOST_THREADS = 4;

const { evidence } = /** @type {{evidence: object[]}} */ (section("findings"));

export const all = totals.findings.map((finding, i) => /** @type {Finding} */ ({ ...finding, ...evidence[i] }));

/**
 * @param {string} text
 * @param {Place | null | undefined} place
 */
const onTimeline = (text, place) => place && placeButton(text, "On the timeline", place);

/**
 * Leads to figures of the whole run.
 * @param {string} text
 * @param {Record<string, string>} settings
 * @param {string} [id] of a panel of this view
 */
function leadTo(text, settings, id) {
  return linkButton(text, "", () => {
    go(settings);
    select(null);
    showAll();
    if (id) requestAnimationFrame(() => reveal(id));
  });
}

/** @param {string} id */
function reveal(id) {
  const target = document.getElementById(id);
  if (!target) return;
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  scrollBy(0, target.getBoundingClientRect().top - headerHeight() - 8);
}

/** @param {Finding} finding */
const code = ({ span, category, instance, hot }) => instance && flameButton(spanFrame({ name: span, category }), instance, hot);

/** @param {Finding} finding */
function slow(finding) {
  const { place, instance } = finding;
  return [onTimeline("Show it", place), onTimeline("Show the thread that it waited for", instance && awaited(instance, instance.duration_ns / 4)), code(finding)];
}

/** @param {Finding} finding */
function errors({ span, category, place }) {
  const row = tables.spans.rows.find((one) => one.name === span && one.category === category);
  return [onTimeline("Show the last that failed", place), row && leadTo("List those that failed", { span: String(row.key), instances: "failed" }, "chosen")];
}

/** @param {Finding} finding */
function leak({ bandNumber, trend = 0, group }) {
  const isAlive = group && totals.thread_groups.some(({ label }) => label === group.label);
  if (bandNumber !== undefined) return [leadTo("Show the band", { tab: "heap", band: String(bandNumber) })];
  if (totals.trends[trend]?.kind === "live_bytes") return [leadTo("Show the heap", { tab: "heap", band: "" })];
  return [isAlive && leadTo("Show the threads", { "groups-filter": group.label, "groups-filter-regex": "" }, "thread-groups"), leadTo("Show the trend", { trend: String(trend) }, "trends")];
}

/** @type {Record<string, (finding: Finding) => Child[]>} */
const BUTTONS = {
  slow,
  stuck: slow,
  errors,
  leak,
  stall: (finding) => [onTimeline(finding.place?.thread === null ? "Show the pause" : "Show the thread", finding.place), code(finding)],
  convoy: ({ place }) => [onTimeline("Show the thread that released them", place)],
  contention: ({ place }) => [onTimeline("Show the thread that held it up", place)],
  deadlock: ({ place, threads = [] }) => threads.slice(0, MOST_THREADS).map(({ thread }) => place && onTimeline(`Show thread ${thread}`, { ...place, thread })),
  gc: () => [onTimeline("Show the longest pause", longestPause()), longestPause() && leadTo("Show all pauses", {}, "pauses")],
};

/** @param {Finding} finding */
function item(finding) {
  return element("li", {},
    element("span", { className: "grows" }, ...withNames(finding.text)),
    element("span", { className: "evidence" }, ...BUTTONS[finding.kind](finding)));
}

export function findings() {
  return all.length ? scopedPanel("findings", "Findings", wholeTag(), element("ul", {}, ...all.map(item)))
    : element("p", { id: "no-findings", className: "faint" }, `No findings: nothing stands out in ${WHOLE}.`);
}
