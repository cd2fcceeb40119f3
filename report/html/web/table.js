// A table that sorts, searches, and shows its rows a page at a time. The page's state has all three.
import { button, element, fill } from "evtap/dom.js";
import { filterField, filterKey, matcher } from "evtap/filter.js";
import { exact, harmless } from "evtap/format.js";
import { nameElements } from "evtap/names.js";
import { bind, set, setting } from "evtap/state.js";
import { isNarrow } from "evtap/theme.js";

/** @import { Child } from "evtap/dom.js" */

const MORE_ROWS = 100;
const CHARACTERS = { wide: 48, narrow: 26 };

/**
 * A column with no value in any row is left out.
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string | null} value what sorts; a string is searched too
 * @property {(value: number | null, row: Row) => Child} [show] for a figure or a picture; see inexact()
 * @property {string} [hint]
 * @property {number} [characters] of its text in a wide window, beyond which shorten() cuts it
 */

/**
 * @template Row
 * @typedef {object} Options
 * @property {string} [name] its settings are NAME-sort, NAME-filter and NAME-rows. No other table may
 *   have it. By default, the first column's title
 * @property {number} [page] how many rows show at first
 * @property {boolean} [search]
 * @property {(row: Row) => string} [alsoSearched] text that no column has
 * @property {(row: Row) => void} [click]
 * @property {(row: Row) => boolean} [current]
 * @property {string} [empty]
 */

/** @template Row */
export class Table {
  /**
   * @param {Column<Row>[]} columns
   * @param {Options<Row>} [options]
   */
  constructor(columns, options = {}) {
    this.columns = columns;
    this.options = options;
    this.name = options.name ?? columns[0].title.toLowerCase().replaceAll(" ", "-");
    /** @type {Row[]} */
    this.rows = [];
    this.drawnFor = this.key();
    this.search = filterField(`${this.name}-filter`, "Search");
    this.body = element("div", { className: "scrolls" });
    this.footer = element("div");
    this.element = bind(element("div", {}, options.search && this.search, this.body, this.footer),
      () => this.drawnFor === this.key() || this.draw());
  }

  /** @param {Row[]} rows in the order to keep until the reader sorts them */
  setRows(rows) {
    this.rows = rows;
    this.draw();
    return this;
  }

  key() {
    return JSON.stringify([isNarrow(), filterKey(`${this.name}-filter`), setting(`${this.name}-sort`), setting(`${this.name}-rows`)]);
  }

  /** The setting is a column's title, after "-" if the largest comes first. */
  order() {
    const sort = setting(`${this.name}-sort`);
    return { sorted: this.columns.find(({ title }) => title && title === sort.replace(/^-/, "")), rising: !sort.startsWith("-") };
  }

  chosenRows() {
    const sought = setting(`${this.name}-filter`);
    const { matches } = matcher(`${this.name}-filter`);
    const texts = [...this.columns.filter(({ show }) => !show).map(({ value }) => value), this.options.alsoSearched];
    const rows = this.rows.filter((row) => !sought || texts.some((text) => matches(harmless(String(text?.(row) ?? "")))));
    const { sorted, rising } = this.order();
    if (!sorted) return rows;
    const sign = rising ? 1 : -1;
    return rows.map((row) => ({ row, key: sorted.value(row) ?? -Infinity }))
      .sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0)).map(({ row }) => row);
  }

  /** @param {Column<Row>} column */
  heading(column) {
    const { sorted, rising } = this.order();
    const order = rising ? "ascending" : "descending";
    const nextRises = column === sorted ? !rising : !column.show;
    return element("th", { scope: "col", className: column.show ? "figure" : "", ariaSort: column === sorted ? order : null },
      column.title && button(column.title, column.hint ?? "", () => set(`${this.name}-sort`, (nextRises ? "" : "-") + column.title)));
  }

  /**
   * @param {Column<Row>} column
   * @param {Row[]} rows
   */
  cells({ value, show, characters = CHARACTERS.wide }, rows) {
    const values = rows.map(value);
    if (show) return values.map((one, i) => element("td", { className: "figure" }, show(typeof one === "number" ? one : null, rows[i])));
    return nameElements(values.map((one) => harmless(String(one ?? ""))), isNarrow() ? CHARACTERS.narrow : characters)
      .map((name) => element("td", {}, name));
  }

  /**
   * @param {Row} row
   * @param {HTMLElement[]} cells
   */
  line(row, cells) {
    const { click } = this.options;
    const line = element("tr", {}, ...cells);
    if (click) {
      line.tabIndex = 0;
      line.ariaCurrent = String(this.options.current?.(row) ?? false);
      line.onclick = ({ target }) => (target instanceof Element && target.closest("button") ? undefined : click(row));
      line.onkeydown = (event) => (event.key === "Enter" && event.target === line ? click(row) : undefined);
    }
    return line;
  }

  /** The reasons for the figures that inexact() marked, each once. The keyboard then need not stop at each. */
  reasons() {
    const marks = [.../** @type {NodeListOf<HTMLElement>} */ (this.body.querySelectorAll(".inexact"))];
    marks.forEach((mark) => mark.removeAttribute("tabindex"));
    return [...new Set(marks.map(({ textContent, title }) => `${textContent?.[0]} ${title}`))]
      .map((reason) => element("p", { className: "reason" }, reason));
  }

  draw() {
    this.drawnFor = this.key();
    const rows = this.chosenRows();
    const shown = rows.slice(0, Math.max(Number(setting(`${this.name}-rows`)) || 0, this.options.page ?? 25));
    const columns = this.columns.filter(({ value }) => this.rows.some((row) => (value(row) ?? "") !== ""));
    const cells = columns.map((column) => this.cells(column, shown));
    fill(this.body, rows.length
      ? element("table", {},
        element("thead", {}, element("tr", {}, ...columns.map((column) => this.heading(column)))),
        element("tbody", {}, ...shown.map((row, i) => this.line(row, cells.map((column) => column[i])))))
      : element("p", { className: "faint" }, this.rows.length ? "Nothing matches." : this.options.empty ?? "None."));
    fill(this.footer, rows.length > shown.length &&
      button(`Show more of ${exact(rows.length)}`, "", () => set(`${this.name}-rows`, String(shown.length + MORE_ROWS))), ...this.reasons());
  }
}
