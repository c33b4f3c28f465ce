// Counters' totals: a row for each counter, or for each port where there are many.

import { html } from "../core/dom.js";
import { number } from "../core/format.js";
import { Table } from "../tables/table.js";
import { PORT } from "../things/columns.js";

/** @typedef {import("../things/documents.js").TotalHeading} TotalHeading */
/** @typedef {{id: string, label: string, index: number}} Row A counter or a port. */
/** @typedef {import("../tables/rows.js").Column<Row>} Column */

/** More ports than this would not fit side by side. */
const MAX_PORT_COLUMNS = 4;

export function totalsTable() {
  /** @type {Table<Row>} */
  const table = new Table({ name: "counters", noun: "row", keyOf: (row) => row.id, pageRows: 24 });

  /** @param {import("../things/documents.js").Details} details */
  function show({ ports, totals: { counters, values } }) {
    if (ports.length > MAX_PORT_COLUMNS) {
      const rows = ports.map(({ id, label }, index) => ({ id, label, index }));
      const columns = counters.map((counter, index) => totalColumn(
        counter.name, titleOf(counter), (row) => values[row.index][index], () => counter));
      return table.show(rows, [PORT, ...columns]);
    }

    const rows = counters.map((counter, index) =>
      ({ id: counter.name, label: titleOf(counter), index }));
    const columns = ports.map(({ label }, index) => totalColumn(
      label, label, (row) => values[index][row.index], (row) => counters[row.index]));

    /** @type {Column} */
    const names = { key: "counter", heading: "Counter", value: (row) => row.label };
    return table.show(rows, [names, ...columns]);
  }

  return { element: table.element, show };
}

/** @param {TotalHeading} counter */
function titleOf({ name, unit }) {
  return unit === "events" || unit === "packets" ? name : `${name} (${unit})`;
}

/**
 * @param {string} key
 * @param {string} heading
 * @param {(row: Row) => string | null} totalOf
 * @param {(row: Row) => TotalHeading} counterOf
 * @returns {Column}
 */
function totalColumn(key, heading, totalOf, counterOf) {
  return {
    key,
    heading,
    isNumber: true,
    value(row) {
      const total = totalOf(row) ?? "";
      return total.startsWith("-") ? Number(total) : total;
    },
    order: (row) => magnitude(totalOf(row)),
    cell: (row) => totalCell(totalOf(row), counterOf(row)),
  };
}

/** @param {string | null} total */
function magnitude(total) {
  if (total === null || total === "unread") {
    return null;
  }
  return total === "saturated" ? Infinity : Number(total);
}

/**
 * @param {string | null} total
 * @param {TotalHeading} counter
 */
function totalCell(total, counter) {
  if (total === null) {
    return html("span", { class: "faint", title: "The port has no such counter." }, "–");
  }
  if (total === "unread") {
    return html("span", { class: "unknown" }, total);
  }
  if (total === "saturated") {
    const title = "The counter is full, and counts nothing until it is cleared.";
    return html("span", { class: "badge warning", title }, total);
  }
  if (total === "0") {
    return html("span", { class: "faint" }, total);
  }

  // A total may have more digits than a number of JavaScript holds.
  const text = /^\d+$/.test(total) ? total.replace(/\B(?=(\d{3})+$)/g, ",") : number(Number(total));
  return html("span", { class: counter.is_error && "raised" }, text);
}
