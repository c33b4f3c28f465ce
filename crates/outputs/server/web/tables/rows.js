// Choosing, ordering and exporting the rows of a table.

import { forEachSliced, sortSliced } from "../tables/slices.js";

/** @typedef {string | number | null} Value Null is unknown. */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} key Its name in the address and in CSV.
 * @property {string} heading
 * @property {(row: Row) => Value} value What is exported, and if it is text, filtered by.
 * @property {(row: Row) => import("../core/dom.js").Child} [cell] What is shown for a known value.
 * @property {(row: Row) => Value} [order] What is sorted by, if not the value.
 * @property {boolean} [isNumber]
 * @property {boolean} [lowIsWorst] Whether its first sort begins with the lowest number.
 * @property {"if-known" | "never"} [shown] It is exported in any case.
 */

/** A number of 64 bits has no more digits. */
const MAX_DIGITS = 20;

/**
 * Text whose plain order puts `gpu2` before `gpu10`. A GUID is in order as it is.
 * @param {string} text
 */
export function naturalKey(text) {
  if (text.startsWith("0x")) {
    return text.replace(/\[\d+/, (port) => `[${port.slice(1).padStart(MAX_DIGITS, "0")}`);
  }
  return text.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(MAX_DIGITS, "0"));
}

/**
 * The rows whose text has every word of the filter.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {string} filter
 */
export async function filtered(rows, columns, filter) {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) {
    return rows;
  }

  // A short word would match the hidden GUID of nearly every row.
  const asksForId = words.some((word) => word.startsWith("0x"));
  const searched = columns.filter(({ isNumber, shown }) =>
    !isNumber && (shown !== "never" || asksForId));

  /** @type {Row[]} */
  const kept = [];
  await forEachSliced(rows, (row) => {
    const text = searched.map((column) => column.value(row)).join("\n").toLowerCase();
    if (words.every((word) => text.includes(word))) {
      kept.push(row);
    }
  });
  return kept;
}

/**
 * What is unknown comes last in either direction.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>} column
 * @param {boolean} isDescending
 */
export async function sorted(rows, column, isDescending) {
  /** @type {{row: Row, key: string | number}[]} */
  const known = [];
  /** @type {Row[]} */
  const unknown = [];

  await forEachSliced(rows, (row) => {
    const value = (column.order ?? column.value)(row);
    if (value === null) {
      unknown.push(row);
    } else {
      known.push({ row, key: typeof value === "string" ? naturalKey(value) : value });
    }
  });

  const sign = isDescending ? -1 : 1;
  const ordered = await sortSliced(known, (a, b) => {
    if (a.key === b.key) {
      return 0;
    }
    return a.key < b.key ? -sign : sign;
  });
  return ordered.map(({ row }) => row).concat(unknown);
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 */
export async function csvOf(rows, columns) {
  // Without the byte order mark, Excel would not read the file as UTF-8.
  const lines = ["\ufeff" + columns.map((column) => field(column.key)).join(",")];

  await forEachSliced(rows, (row) => {
    lines.push(columns.map((column) => field(column.value(row))).join(","));
  });
  return `${lines.join("\r\n")}\r\n`;
}

/** @param {Value} value */
function field(value) {
  if (typeof value !== "string") {
    return String(value ?? "");
  }

  // A spreadsheet would run such text as a formula.
  const inert = /^\s*[=+\-@]/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}
