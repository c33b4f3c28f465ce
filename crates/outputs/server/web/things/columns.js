// The columns and cells that several tables share.

import { linkTo } from "../core/address.js";
import { html } from "../core/dom.js";
import { count, number, percent } from "../core/format.js";
import { severityBadge } from "../findings/list.js";

/**
 * @template Row
 * @typedef {import("../tables/rows.js").Column<Row>} Column
 */
/** @typedef {import("../things/documents.js").Standing} Standing */
/** @typedef {import("../things/documents.js").Activity} Activity */
/** @typedef {import("../things/documents.js").LinkFacts} LinkFacts */

const RANKS = { critical: 5, warning: 4, info: 3 };

/** @param {import("../things/documents.js").ThingLink} link */
export function thingLink({ view, id, label }) {
  return html("a", { href: linkTo(view, id) }, label);
}

/** @param {number | null} ratio */
export function errorRatio(ratio) {
  if (ratio === null) {
    return null;
  }
  return ratio === 0 ? "0" : ratio.toExponential(1);
}

/**
 * @param {number | null} share
 * @param {"use" | "stall"} kind
 */
export function meter(share, kind) {
  const style = `--share: ${Math.min(share ?? 0, 1) * 100}%`;
  return html("span", { class: `share-meter ${kind}`, style }, percent(share));
}

/** @param {Standing} row */
function standingWords({ severity, blamed, suffers }) {
  if (severity !== null) {
    return severity;
  }
  if (suffers > 0) {
    return "affected";
  }
  return blamed > 0 ? "cleared" : "";
}

/** @type {Column<Standing>} */
export const STANDING = {
  key: "findings",
  heading: "Findings",
  value: standingWords,
  order(row) {
    if (row.severity !== null) {
      return RANKS[row.severity];
    }
    return row.suffers > 0 ? 2 : Math.sign(row.blamed);
  },
  cell(row) {
    if (row.severity !== null) {
      return [severityBadge(row.severity), row.blamed > 1 && ` ${row.blamed}`];
    }

    const words = standingWords(row);
    return words !== "" && html("span", { class: "badge" }, words);
  },
};

/** @type {Column<Activity>[]} */
export const ACTIVITY = [
  {
    key: "use",
    heading: "Peak use",
    isNumber: true,
    value: (row) => row.used,
    cell: (row) => meter(row.used, "use"),
  },
  {
    key: "stall",
    heading: "Peak stall",
    isNumber: true,
    value: (row) => row.stall,
    cell: (row) => meter(row.stall, "stall"),
  },
  {
    key: "errors",
    heading: "Errors",
    isNumber: true,
    value: (row) => row.errors,
    cell: (row) => [
      row.unread > 0 && html("span", { class: "unknown" }, `${count(row.unread, "port")} unread, `),
      html("span", { class: row.errors === 0 ? "faint" : "raised" }, number(row.errors)),
    ],
  },
  {
    key: "unread_ports",
    heading: "Unread",
    isNumber: true,
    shown: "never",
    value: (row) => row.unread,
  },
];

/** @type {Column<LinkFacts>[]} */
export const LINK = [
  {
    key: "state",
    heading: "State",
    shown: "if-known",
    value: (row) => row.state,
    cell: (row) => html("span", { class: row.state !== "active" && "badge" }, row.state),
  },
  {
    key: "rate",
    heading: "Rate",
    lowIsWorst: true,
    value: (row) => row.rate ?? (row.state === "down" ? "" : null),
    order: (row) => row.gbps,
  },
];

/** @type {Column<LinkFacts>[]} */
export const SIGNAL = [
  {
    key: "raw_ber",
    heading: "Raw BER",
    isNumber: true,
    shown: "if-known",
    value: (row) => row.raw_ber,
    cell: (row) => errorRatio(row.raw_ber),
  },
  {
    key: "effective_ber",
    heading: "Effective BER",
    isNumber: true,
    shown: "if-known",
    value: (row) => row.effective_ber,
    cell: (row) => errorRatio(row.effective_ber),
  },
  {
    key: "rx_light_dbm",
    heading: "Weakest light",
    isNumber: true,
    lowIsWorst: true,
    shown: "if-known",
    value: (row) => row.rx_light_dbm,
    cell: (row) => `${number(row.rx_light_dbm)} dBm`,
  },
  { key: "part", heading: "Part", shown: "if-known", value: (row) => row.part },
  { key: "serial", heading: "Serial", shown: "if-known", value: (row) => row.serial },
];

/** @type {Column<{id: string}>} */
export const ID = { key: "id", heading: "Id", shown: "never", value: (row) => row.id };

/** @type {Column<{id: string, label: string}>} */
export const PORT = {
  key: "port",
  heading: "Port",
  value: (row) => row.label,
  cell: ({ id, label }) => thingLink({ view: "cable", id, label }),
};
