// A finding's evidence, with names and units for people. The fields differ from check to check.

import { linkTo } from "../core/address.js";
import { html } from "../core/dom.js";
import { number, percent } from "../core/format.js";
import { pager } from "../findings/pager.js";

/**
 * @typedef {object} Evidence
 * @property {string} name
 * @property {unknown} value
 * @property {import("../findings/pager.js").Paged<unknown> | null} list
 */

/** @typedef {Record<string, unknown>} Fields */

const TIME_UNITS = [
  { unit: "s", seconds: 1 },
  { unit: "ms", seconds: 1e-3 },
  { unit: "µs", seconds: 1e-6 },
  { unit: "ns", seconds: 1e-9 },
];

/** The end of a field's name tells its unit. @type {[RegExp, (value: number) => string][]} */
const UNITS = [
  [/(_fraction|_share|^utilisation)$/, percent],
  [/_?gbps$/, (value) => `${number(value)} Gb/s`],
  [/_?seconds$/, time],
  [/_(us|microseconds)$/, (value) => time(value / 1e6)],
  [/_dbm$/, (value) => `${number(value)} dBm`],
  [/_celsius$/, (value) => `${number(value)} °C`],
];

const UNIT_SUFFIX = /_(fraction|gbps|seconds|us|microseconds|dbm|celsius)$/;
const ABBREVIATIONS = /\b(ber|fec|guid|lid|mtu|sl|sm|vl)(s?)\b/g;

/**
 * @param {Evidence[]} evidence
 * @returns {HTMLElement | null}
 */
export function evidenceCard(evidence) {
  const told = evidence.filter(({ value, list }) => value !== null || (list?.total ?? 0) > 0);
  if (told.length === 0) {
    return null;
  }

  return html("section", { class: "card evidence", "data-key": "evidence" },
    html("h2", {}, "Evidence"),
    html("dl", {}, told.map(({ name, value, list }) => {
      const isTable = list?.items.some(isRecord) ?? false;

      return html("div", { class: isTable && "wide", "data-key": name },
        html("dt", { title: name }, readable(name)),
        html("dd", {}, shown(name, list?.items ?? value), list && pager(list, `of-${name}`)));
    })));
}

/** @param {string} name */
function readable(name) {
  if (name === "seconds") {
    return "Duration";
  }

  const words = name.replace(UNIT_SUFFIX, "").replaceAll("_", " ")
    .replace(ABBREVIATIONS, (_, letters, plural) => letters.toUpperCase() + plural);
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** @param {number} seconds */
function time(seconds) {
  const fitting = TIME_UNITS.find((unit) => seconds >= unit.seconds || seconds === 0);
  const { unit, seconds: size } = fitting ?? { unit: "ns", seconds: 1e-9 };
  return `${number(seconds / size)} ${unit}`;
}

/**
 * @param {unknown} value
 * @returns {value is Fields}
 */
function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** @param {unknown} value */
function isPort(value) {
  return isObject(value) && "node" in value && "port" in value && Object.keys(value).length <= 3;
}

/**
 * @param {unknown} value
 * @returns {value is Fields}
 */
function isRecord(value) {
  return isObject(value) && !isPort(value);
}

/**
 * @param {string} name
 * @param {unknown} value
 * @returns {Node | string}
 */
function shown(name, value) {
  if (value === null || value === undefined) {
    return "–";
  }
  if (typeof value === "boolean") {
    return value ? "yes" : "no";
  }
  if (typeof value === "number") {
    const format = UNITS.find(([pattern]) => pattern.test(name))?.[1] ?? exact;
    return format(value);
  }
  if (Array.isArray(value)) {
    return listed(name, value);
  }
  if (!isObject(value)) {
    return String(value);
  }
  if (isPort(value)) {
    const id = `${value.node}:${value.port}`;
    return html("a", { href: linkTo("cable", id) }, String(value.label ?? id));
  }
  return table([value]);
}

/**
 * A whole number may be a LID or a version, which is searched for as it is written.
 * @param {number} value
 */
function exact(value) {
  return Number.isInteger(value) && value < 100_000 ? String(value) : number(value);
}

/**
 * @param {string} name
 * @param {unknown[]} items
 */
function listed(name, items) {
  if (items.length > 0 && items.every(isRecord)) {
    return table(items);
  }
  if (items.every((item) => typeof item === "number")) {
    return items.map((item) => shown(name, item)).join(", ");
  }
  return html("ul", {}, items.map((item) => html("li", {}, shown(name, item))));
}

/** @param {Fields[]} rows */
function table(rows) {
  const names = new Set(rows.flatMap(Object.keys));

  // The link to a port already has the name that `end` gives.
  if (rows.every((row) => isObject(row.port) && row.port.label === row.end)) {
    names.delete("end");
  }
  const columns = [...names].filter((name) => rows.some((row) => (row[name] ?? null) !== null));

  return html("div", { class: "evidence-table", tabindex: 0 }, html("table", {},
    html("thead", {}, html("tr", {}, columns.map((name) => html("th", {}, readable(name))))),
    html("tbody", {}, rows.map((row) =>
      html("tr", {}, columns.map((name) => html("td", {}, shown(name, row[name]))))))));
}
