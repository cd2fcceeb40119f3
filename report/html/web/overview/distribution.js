// How many durations there are of each length. Both scales are logarithmic, so that a rare slow one shows.
import { element, fill } from "evtap/dom.js";
import { explore } from "evtap/explore.js";
import { duration, exact, percent } from "evtap/format.js";
import { binMiddle, percentile } from "evtap/overview/sums.js";

/** @import { Sums } from "evtap/overview/sums.js" */

const BARS_MAX = 64;

/** @param {number} log */
const shortDuration = (log) => duration(10 ** log).replace(/\.0+(?=\D)/, "");

/**
 * @param {HTMLElement} holder
 * @param {Sums} row
 * @param {string} label what it shows, for a screen reader
 */
export function drawDistribution(holder, row, label) {
  const { sum, bins } = row;
  if (!bins) {
    fill(holder);
    return;
  }
  const logOf = (/** @type {number} */ ns) => Math.log10(Math.max(ns, 1));
  const low = Math.floor(logOf(binMiddle(bins.findIndex(Boolean))));
  const decades = Math.floor(logOf(binMiddle(bins.findLastIndex(Boolean)))) + 1 - low;
  const perDecade = Math.min(20, Math.floor(BARS_MAX / decades));
  const counts = new Array(decades * perDecade).fill(0);
  bins.forEach((count, bin) => {
    if (count) counts[Math.floor((logOf(binMiddle(bin)) - low) * perDecade)] += count;
  });
  const most = Math.max(...counts);
  let upTo = 0;
  const tips = counts.map((count, i) => [[i, i + 1].map((edge) => duration(10 ** (low + edge / perDecade))).join(" to "),
    `${exact(count)} of ${exact(sum.count)}`, `${percent(sum.count - (upTo += count), sum.count)} are longer`]);
  const chart = element("div", { className: "bars" }, element("small", {}, `How many of each length: up to ${exact(most)}, on a log scale`),
    ...counts.map((count) => {
      const bar = element("i");
      bar.style.setProperty("--height", `${(100 * Math.log(count + 1)) / Math.log(most + 1)}%`);
      return bar;
    }));
  const marks = [["p50", 500], ["p99", 990], ["p99.9", 999], ["max", 1000]]
    .map(([name, thousandths]) => `${name} ${duration(percentile(row, Number(thousandths)))}`);
  holder.className = "distribution";
  fill(holder,
    explore(chart, label, { describe: (x) => tips[Math.floor((x * tips.length) / chart.clientWidth)] ?? null }),
    element("div", { className: "edges" }, ...Array.from({ length: decades }, (_, i) => element("span", {}, shortDuration(low + i))),
      decades === 1 && shortDuration(low + 1)),
    element("div", {}, marks.join(" · ")));
}
