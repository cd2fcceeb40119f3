// A table that sorts, searches, and shows its rows a page at a time.
import { button, element, fill } from "evtap/dom.js";
import { exact, harmless } from "evtap/format.js";

/** @import { Child } from "evtap/dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string | null} value what sorts; a string is searched too
 * @property {(value: number | null, row: Row) => Child} [show] for a figure or a picture
 * @property {string} [hint]
 */

/** @template Row */
export class Table {
  /**
   * @param {Column<Row>[]} columns
   * @param {{page?: number, search?: boolean, click?: (row: Row) => void, current?: (row: Row) => boolean,
   *   empty?: string}} [options]
   */
  constructor(columns, options = {}) {
    this.columns = columns;
    this.options = options;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Column<Row> | null} */
    this.sorted = null;
    this.rising = false;
    this.limit = options.page ?? 25;
    this.search = element("input", { type: "search", placeholder: "Search", oninput: () => this.draw() });
    this.body = element("div", { className: "scrolls" });
    this.element = element("div", {}, options.search && this.search, this.body);
  }

  /** @param {Row[]} rows in the order to keep until the reader sorts them */
  setRows(rows) {
    this.rows = rows;
    this.draw();
    return this;
  }

  chosenRows() {
    const sought = this.search.value.toLowerCase();
    const texts = this.columns.filter((column) => !column.show);
    const rows = this.rows.filter((row) => !sought ||
      texts.some((column) => String(column.value(row) ?? "").toLowerCase().includes(sought)));
    const { sorted } = this;
    if (!sorted) return rows;
    const sign = this.rising ? 1 : -1;
    return rows.map((row) => ({ row, key: sorted.value(row) ?? -Infinity }))
      .sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0)).map(({ row }) => row);
  }

  /** @param {Column<Row>} column */
  heading(column) {
    const order = this.rising ? "ascending" : "descending";
    return element("th", { className: column.show ? "figure" : "", ariaSort: column === this.sorted ? order : null },
      button(column.title, column.hint ?? "", () => {
        this.rising = column === this.sorted ? !this.rising : !column.show;
        this.sorted = column;
        this.draw();
      }));
  }

  /**
   * @param {Row} row
   * @param {Column<Row>[]} columns
   */
  line(row, columns) {
    const { click } = this.options;
    const line = element("tr", {}, ...columns.map(({ value, show }) => {
      const shown = value(row);
      if (show) return element("td", { className: "figure" }, show(typeof shown === "number" ? shown : null, row));
      const text = harmless(String(shown ?? ""));
      return element("td", { title: text.length > 40 ? text : "" }, text);
    }));
    if (click) {
      line.tabIndex = 0;
      line.ariaCurrent = String(this.options.current?.(row) ?? false);
      line.onclick = (event) => event.target instanceof HTMLButtonElement ? undefined : click(row);
      line.onkeydown = (event) => event.key === "Enter" && event.target === line ? click(row) : undefined;
    }
    return line;
  }

  draw() {
    const rows = this.chosenRows();
    const columns = this.columns.filter(({ value }) => this.rows.some((row) => (value(row) ?? "") !== ""));
    if (!rows.length) {
      fill(this.body, element("p", { className: "faint" }, this.rows.length ? "Nothing matches." : this.options.empty ?? "None."));
      return;
    }
    fill(this.body,
      element("table", {},
        element("thead", {}, element("tr", {}, ...columns.map((column) => this.heading(column)))),
        element("tbody", {}, ...rows.slice(0, this.limit).map((row) => this.line(row, columns)))),
      rows.length > this.limit && button(`Show more of ${exact(rows.length)}`, "", () => {
        this.limit += 100;
        this.draw();
      }));
  }
}
