// A table that sorts, filters, pages and exports. What the reader chose is in the address.

import { currentAddress, remember } from "../core/address.js";
import { html, update, widget } from "../core/dom.js";
import { UNKNOWN, count, number } from "../core/format.js";
import { csvOf, filtered, sorted } from "../tables/rows.js";
import { forEachSliced } from "../tables/slices.js";

/**
 * @template Row
 * @typedef {import("../tables/rows.js").Column<Row>} Column
 */

/**
 * @template Row
 * @typedef {object} Options
 * @property {string} name Names its parameters and its file, as in `hosts.sort` and `hosts.csv`.
 * @property {string} noun What one row is.
 * @property {string} [plural]
 * @property {(row: Row) => string} keyOf
 * @property {string} [sort] The first order: a column's key, after `-` if it descends.
 * @property {number} [pageRows]
 */

const PAGE_ROWS = 50;

/** How long a download may take to begin. */
const DOWNLOAD_MS = 60_000;

/** @template Row */
export class Table {
  /** @type {Row[]} */
  #rows = [];
  /** @type {Column<Row>[]} */
  #columns = [];
  /** @type {Column<Row>[]} */
  #visible = [];
  /** @type {{choice: string, rows: Promise<Row[]>} | null} The last filtering and sorting. */
  #chosen = null;
  #draws = 0;
  #options;

  #filter = html("input", { type: "search", placeholder: "Filter", spellcheck: "false" });
  #summary = html("span", { class: "faint table-count", role: "status" });
  #pager = html("span", { class: "toolbar table-pager" });
  #grid = html("table");

  /** @param {Options<Row>} options */
  constructor(options) {
    this.#options = options;
    const { name } = options;

    this.#filter.setAttribute("aria-label", `Filter the ${name}`);
    this.#filter.oninput = () => this.#choose({ filter: this.#filter.value || undefined });

    const save = html("button", { class: "table-export", onclick: () => this.#export() }, "CSV");
    save.title = "Save all rows that match the filter";

    this.element = widget(html("div", { class: "data-table", id: `table-${name}` },
      html("div", { class: "toolbar" }, this.#filter, this.#summary, this.#pager, save),
      html("div", { class: "scrolls", tabindex: 0, role: "region", "aria-label": name },
        this.#grid)));
  }

  /**
   * @param {Row[]} rows Giving the same list again costs nothing.
   * @param {Column<Row>[]} columns
   */
  async show(rows, columns) {
    if (rows !== this.#rows || columns !== this.#columns) {
      this.#visible = await visibleColumns(rows, columns);
      this.#rows = rows;
      this.#columns = columns;
      this.#chosen = null;
    }
    await this.#draw();
  }

  #state() {
    const { params } = currentAddress();
    const { name, sort } = this.#options;

    return {
      filter: params[`${name}.filter`] ?? "",
      sort: params[`${name}.sort`] ?? sort ?? "",
      page: Math.max(Number.parseInt(params[`${name}.page`]) || 1, 1),
    };
  }

  /** @param {import("../core/address.js").Params} changes */
  #choose(changes) {
    const entries = Object.entries({ page: undefined, ...changes });
    const named = entries.map(([key, value]) => [`${this.#options.name}.${key}`, value]);

    remember(Object.fromEntries(named));
    void this.#draw();
  }

  #matches() {
    const { filter, sort } = this.#state();
    const choice = JSON.stringify([filter, sort]);

    if (this.#chosen?.choice !== choice) {
      const column = this.#columns.find(({ key }) => key === sort.replace(/^-/, ""));
      const rows = filtered(this.#rows, this.#columns, filter)
        .then((kept) => column ? sorted(kept, column, sort.startsWith("-")) : kept);
      this.#chosen = { choice, rows };
    }
    return this.#chosen.rows;
  }

  async #draw() {
    this.#draws += 1;
    const draw = this.#draws;
    const state = this.#state();
    if (this.#filter.value !== state.filter) {
      this.#filter.value = state.filter;
    }

    const matches = await this.#matches();
    if (draw !== this.#draws) {
      return;
    }

    const { noun, plural, pageRows = PAGE_ROWS } = this.#options;
    const pages = Math.max(Math.ceil(matches.length / pageRows), 1);
    const page = Math.min(state.page, pages);
    const shown = matches.slice((page - 1) * pageRows, page * pageRows);

    const all = count(this.#rows.length, noun, plural);
    update(this.#summary, state.filter === "" ? all : `${number(matches.length)} of ${all}`);
    update(this.#pager, pager(page, pages, (to) => this.#choose({ page: String(to) })));

    const headings = this.#visible.map((column) => this.#heading(column, state.sort));
    update(this.#grid,
      html("thead", {}, html("tr", {}, headings)),
      html("tbody", {}, shown.map((row) => this.#row(row))));
  }

  /**
   * @param {Column<Row>} column
   * @param {string} sort
   */
  #heading(column, sort) {
    const ascending = column.key;
    const descending = `-${column.key}`;
    const isRanked = (column.isNumber || column.order !== undefined) && !column.lowIsWorst;
    const first = isRanked ? descending : ascending;
    const second = isRanked ? ascending : descending;

    const direction = { [ascending]: "ascending", [descending]: "descending" };
    const onclick = () => this.#choose({ sort: sort === first ? second : first });

    return html("th", {
      scope: "col",
      class: column.isNumber && "number",
      "data-column": column.key,
      "aria-sort": Object.hasOwn(direction, sort) && direction[sort],
    }, html("button", { onclick }, column.heading));
  }

  /** @param {Row} row */
  #row(row) {
    const cells = this.#visible.map((column) =>
      html("td", { class: column.isNumber && "number" }, cellOf(column, row)));

    return html("tr", { "data-key": this.#options.keyOf(row) }, cells);
  }

  async #export() {
    const text = await csvOf(await this.#matches(), this.#columns);
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));

    html("a", { href, download: `${this.#options.name}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
  }
}

/**
 * The buttons stay enabled at either end, since a disabled one would lose the focus.
 * @param {number} page From 1.
 * @param {number} pages
 * @param {(page: number) => void} turnTo
 */
export function pager(page, pages, turnTo) {
  /** @type {(mark: string, label: string, to: number) => HTMLElement} */
  const button = (mark, label, to) => html("button", {
    "aria-label": label,
    "aria-disabled": String(to === page),
    onclick: () => turnTo(to),
  }, mark);

  return pages > 1 && [
    button("«", "First page", 1),
    button("‹", "Previous page", Math.max(page - 1, 1)),
    html("span", { class: "faint" }, `${number(page)} / ${number(pages)}`),
    button("›", "Next page", Math.min(page + 1, pages)),
    button("»", "Last page", pages),
  ];
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 */
function cellOf(column, row) {
  const value = column.value(row);
  if (value === null) {
    return html("span", { class: "unknown" }, UNKNOWN);
  }

  if (column.cell !== undefined) {
    return column.cell(row);
  }
  return typeof value === "number" ? number(value) : value;
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 */
async function visibleColumns(rows, columns) {
  const hidden = new Set(columns.filter((column) => column.shown !== undefined));

  await forEachSliced(rows, (row) => {
    for (const column of hidden) {
      if (column.shown === "if-known" && (column.value(row) ?? "") !== "") {
        hidden.delete(column);
      }
    }
  });
  return columns.filter((column) => !hidden.has(column));
}
