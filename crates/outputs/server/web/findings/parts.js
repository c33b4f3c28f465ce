// The lists of a finding: where to go, who suffers, and when.

import { linkTo, linkWith } from "../core/address.js";
import { html } from "../core/dom.js";
import { count, duration, moment, percent } from "../core/format.js";
import { isOffline } from "../core/source.js";
import { pager } from "../findings/pager.js";

/** @typedef {import("../findings/finding.js").Finding} Finding */

/**
 * @typedef {object} RepairEnd
 * @property {string} device
 * @property {string | null} id
 * @property {boolean} is_switch
 * @property {string | null} host
 * @property {string | null} port
 * @property {string | null} label
 * @property {string | null} rack
 */

/**
 * @typedef {object} Repair
 * @property {string | null} fault
 * @property {RepairEnd[]} ends
 * @property {string | null} parts
 * @property {string[]} cable_labels
 */

/** @typedef {{id: string, label: string, depth: number | null, stall: number | null}} Victim */
/** @typedef {{start: string, end: string, peak_stall: number, victims: number}} Episode */

/** A deeper tree would leave no room for names on a phone. */
const MAX_INDENT = 8;

/**
 * @param {"repairs" | "victims" | "hosts" | "episodes"} name
 * @param {Finding} finding
 * @param {string} heading
 * @param {HTMLElement[]} rows
 */
function listCard(name, finding, heading, rows) {
  return finding[name].total > 0 && html("section", { class: `card ${name}`, "data-key": name },
    html("h2", {}, heading),
    html("ul", {}, rows),
    pager(finding[name], name));
}

/** @param {Finding} finding */
export function repairsCard(finding) {
  const rows = finding.repairs.items.map((repair) => html("li", {},
    repair.ends.map((end, index) => [index > 0 && " ↔ ", repairEnd(end)]),
    repair.fault !== null && html("p", {}, repair.fault),
    repair.parts !== null && html("p", { class: "faint" }, repair.parts),
    repair.cable_labels.length > 0 &&
      html("p", { class: "faint" }, `Labelled ${repair.cable_labels.join(", ")}.`)));

  return listCard("repairs", finding, "Where", rows);
}

/** @param {RepairEnd} end */
function repairEnd(end) {
  const port = `port ${end.port}${end.label === null ? "" : ` (${end.label})`}`;
  const cable = end.id !== null && linkTo("cable", `${end.id}:${end.port}`);

  return html("span", {},
    html("a", { href: deviceLink(end) }, end.device),
    end.port !== null && [", ", html("a", { href: cable }, port)],
    end.rack !== null && html("span", { class: "faint" }, ` in ${end.rack}`));
}

/** @param {RepairEnd} end */
function deviceLink({ id, host, is_switch }) {
  if (host !== null) {
    return linkTo("host", host);
  }
  return id !== null && is_switch ? linkTo("switch", id) : null;
}

/** @param {Finding} finding */
export function victimsCard(finding) {
  const { items, total } = finding.victims;
  const isTree = items.some((victim) => victim.depth !== null);
  const heading = isTree
    ? `Congestion tree: ${count(total, "port waits", "ports wait")} for the root`
    : count(total, "port suffers", "ports suffer");

  const rows = items.map(victimRow);
  const root = finding.charted[0];
  if (isTree && root !== undefined && finding.victims.offset === 0) {
    rows.unshift(html("li", { "data-key": "root" },
      html("a", { href: linkTo("cable", root.id) }, html("strong", {}, root.label)),
      html("span", { class: "faint" }, "root")));
  }

  return listCard("victims", finding, heading, rows);
}

/** @param {Victim} victim */
function victimRow({ id, label, depth, stall }) {
  const indent = depth === null ? 0 : Math.min(depth + 1, MAX_INDENT);
  const style = `--indent: ${indent}; --stall: ${stall ?? 0}`;
  const figure = stall === null
    ? html("span", { class: "unknown" }, "not read")
    : html("span", { class: "stall" }, `stalled ${percent(stall)}`);

  return html("li", { "data-key": id, class: depth !== null && "branch", style },
    html("a", { href: linkTo("cable", id) }, label),
    depth !== null && figure);
}

/** @param {Finding} finding */
export function hostsCard(finding) {
  const rows = finding.hosts.items.map((host) =>
    html("li", { "data-key": host }, html("a", { href: linkTo("host", host) }, host)));

  return listCard("hosts", finding, `${count(finding.hosts.total, "host")} affected`, rows);
}

/** @param {Finding} finding */
export function episodesCard(finding) {
  const rows = finding.episodes.items.map(({ start, end, peak_stall, victims }) => {
    const length = duration((Date.parse(end) - Date.parse(start)) / 1000);
    const href = !isOffline && linkWith({ from: start, to: end, episodes: undefined });

    return html("li", { "data-key": start },
      html("a", { href }, `${moment(start)} for ${length}`), " ",
      html("span", { class: "faint" }, `${count(victims, "port")}, up to ${percent(peak_stall)}`));
  });

  return listCard("episodes", finding, count(finding.episodes.total, "episode"), rows);
}
