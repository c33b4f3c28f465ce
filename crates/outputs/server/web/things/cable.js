// The page of a cable, with its ends side by side. A port whose cable is not known has one end.

import { html } from "../core/dom.js";
import { UNKNOWN, number, percent } from "../core/format.js";
import { errorRatio } from "../things/columns.js";
import { alarm, factList, thingView } from "../things/page.js";

/** @typedef {import("../things/documents.js").ModuleLevel} ModuleLevel */

/** @param {string} id */
export function cableView(id) {
  return thingView(id, {
    route: "cable",
    title: (details) => details.ends.length > 1 ? "Cable" : "Port",
    place: { port: id },

    async cards({ ports, ends }) {
      const sides = ends.map((end, index) => side(ports[index], end));
      if (sides.length === 1) {
        sides.push(html("p", { class: "unknown" }, "No other end is known."));
      }

      return [html("section", { class: "card thing-columns", "data-key": "ends" }, sides)];
    },
  });
}

/**
 * @param {import("../things/documents.js").PortRow} port
 * @param {import("../things/documents.js").EndFacts} end
 */
function side(port, end) {
  const unknown = () => html("span", { class: "unknown" }, UNKNOWN);

  const facts = factList({
    State: [port.state, end.physical_state].filter(Boolean).join(", ") || unknown(),
    Rate: port.rate ?? unknown(),
    "Best rate": end.best_rate !== port.rate && end.best_rate,
    "Peak use": port.used === null ? unknown() : percent(port.used),
    "Peak stall": port.stall === null ? unknown() : percent(port.stall),
    Errors: port.errors === null ? unknown() : number(port.errors),
    GUID: end.guid && html("code", {}, end.guid),
    LID: end.lid,
    MTU: end.mtu,
    FEC: end.fec,
    "Raw BER": errorRatio(port.raw_ber) ?? unknown(),
    "Effective BER": errorRatio(port.effective_ber),
    "Symbol BER": errorRatio(end.symbol_ber),
    "Firmware says": end.trouble && alarm(end.trouble),
    Medium: end.medium,
    Vendor: end.vendor,
    Part: port.part,
    Serial: port.serial ?? unknown(),
    Length: end.length_metres !== null && `${number(end.length_metres)} m`,
    "Module firmware": end.firmware,
  });

  return html("div", { class: "cable-end" },
    html("h2", {}, port.label), facts, end.levels.length > 0 && levelTable(end.levels));
}

/** @param {ModuleLevel[]} levels */
function levelTable(levels) {
  const headings = ["Module", "Level", "Low alarm", "", "High alarm"];

  return html("div", { class: "scrolls" }, html("table", { class: "module-levels" },
    html("thead", {}, html("tr", {}, headings.map((text) => html("th", { scope: "col" }, text)))),
    html("tbody", {}, levels.map(levelRow))));
}

/** @param {ModuleLevel} level */
function levelRow(level) {
  const { name, lane, unit, value, low, high } = level;

  /** @type {HTMLElement | string} */
  let shown = `${number(value)} ${unit}`;
  if (low !== null && value < low) {
    shown = alarm(`${shown}, too low`);
  } else if (high !== null && value > high) {
    shown = alarm(`${shown}, too high`);
  }

  /** @param {number | null} limit */
  const limitCell = (limit) =>
    html("td", { class: limit === null ? "unknown" : "faint" }, number(limit));

  return html("tr", {},
    html("th", { scope: "row" }, lane === null ? name : `${name}, lane ${lane}`),
    html("td", {}, shown),
    limitCell(low),
    html("td", {}, gauge(level)),
    limitCell(high));
}

/**
 * The level's place between its limits.
 * @param {ModuleLevel} level
 */
function gauge({ value, low, high }) {
  if (low === null || high === null || high <= low) {
    return null;
  }

  const share = Math.min(Math.max((value - low) / (high - low), -0.1), 1.1);
  return html("span", { class: "level-gauge", style: `--place: ${share * 100}%` });
}
