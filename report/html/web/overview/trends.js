// How memory and the number of threads have changed over the run.
import { element, inexact } from "evtap/dom.js";
import { bytes, exact } from "evtap/format.js";
import { scopedPanel, wholeTag } from "evtap/overview/scope.js";
import { totals } from "evtap/overview/sums.js";
import { bind, setting } from "evtap/state.js";
import { Table } from "evtap/table.js";

/** @import { Trend } from "evtap/overview/sums.js" */

/**
 * @param {number | null} value
 * @param {Trend} trend
 */
const amount = (value, { kind }) => (kind === "threads" ? exact(value) : bytes(value));

/** @param {Trend} trend */
function sketch({ sketch: values }) {
  const most = Math.max(...values, 1);
  return element("span", { className: "sketch" }, ...values.map((value) => {
    const bar = element("i");
    bar.style.height = `${(100 * value) / most}%`;
    return bar;
  }));
}

export function trends() {
  const rows = totals.trends.filter(({ kind, verdict }) => kind !== "span_rate" && verdict !== "too early");
  if (!rows.length) return null;
  /** @type {Table<Trend>} */
  const table = new Table([
    { title: "Trend", value: (row) => row.name },
    { title: "over time", value: (row) => row.latest - row.first, show: (_, row) => sketch(row) },
    { title: "verdict", value: (row) => row.verdict },
    { title: "first", value: (row) => row.first, show: amount },
    { title: "latest", value: (row) => row.latest, show: amount },
    { title: "peak", value: (row) => row.peak, show: amount },
    {
      title: "an hour",
      value: (row) => (row.verdict === "steady" ? null : row.per_hour),
      show: (rate, row) => inexact(amount(rate, row), "The slope of a line that is fitted to the readings."),
    },
  ], { name: "trends" }).setRows(rows);
  return bind(scopedPanel("trends", "Trends", wholeTag(), table.element), (holder) => {
    holder.classList.toggle("sought", setting("trend") !== "");
  });
}
