// The page of a host, and of a switch or a router.

import { html, update } from "../core/dom.js";
import { count, duration, number } from "../core/format.js";
import { RANKS_OF_ONE_HOST, RANK_TABLE } from "../ranks/columns.js";
import { Table } from "../tables/table.js";
import { ACTIVITY, ID, LINK, PORT, SIGNAL, STANDING, thingLink } from "../things/columns.js";
import { alarm, factList, rest, steadyCard, thingView } from "../things/page.js";

/** @typedef {import("../things/documents.js").Details} Details */
/** @typedef {import("../things/documents.js").PortRow} PortRow */
/** @typedef {import("../things/documents.js").DeviceHealth} DeviceHealth */

/** @type {import("../tables/rows.js").Column<PortRow>[]} */
const PORTS = [
  PORT,
  {
    key: "peer",
    heading: "Cabled to",
    value: (row) => row.peer ?? (row.state === "down" ? "" : null),
    cell: ({ neighbour, peer }) => neighbour && thingLink({ ...neighbour, label: peer ?? "" }),
  },
  STANDING,
  ...LINK,
  ...ACTIVITY,
  ...SIGNAL,
  ID,
];

/** @type {Record<string, string>} */
const TITLES = { switch: "Switch", router: "Router", adapter: "Adapter" };

/** @param {string} name */
export function hostView(name) {
  const place = { host: name };
  return thingView(name, { route: "host", title: () => "Host", place, cards: deviceCards() });
}

/** @param {string} id */
export function switchView(id) {
  /** @param {Details} details */
  const title = (details) => TITLES[details.nodes[0].kind];
  return thingView(id, { route: "switch", title, place: { node: id }, cards: deviceCards() });
}

function deviceCards() {
  /** @type {Table<PortRow>} */
  const table = new Table({ name: "ports", noun: "port", keyOf: (row) => row.id, pageRows: 24 });
  const portsCard = steadyCard();
  const ranks = new Table({ ...RANK_TABLE, pageRows: 16 });
  const ranksCard = steadyCard();

  /** @param {Details} details */
  return async (details) => {
    await table.show(details.ports, PORTS);
    update(portsCard, html("h2", {}, "Ports"), table.element);

    await ranks.show(details.ranks, RANKS_OF_ONE_HOST);
    update(ranksCard, html("h2", {}, "Ranks"), ranks.element,
      rest(details.rank_count - details.ranks.length, "more rank", "ranks"));

    const identity = html("section", { class: "card", "data-key": "identity" },
      details.absent_adapters.map((name) =>
        html("p", { class: "notice" }, `The adapter ${name} has no RDMA device.`)),
      html("div", { class: "thing-columns" }, details.nodes.map(nodeFacts)));

    // Of some hosts only the processes are known.
    const hasDevices = details.nodes.length + details.absent_adapters.length > 0;
    return [
      ...(hasDevices ? [identity, portsCard] : []),
      ...(details.rank_count > 0 ? [ranksCard] : []),
    ];
  };
}

/** @param {import("../things/documents.js").NodeFacts} node */
function nodeFacts(node) {
  const { health } = node;

  return html("div", {}, html("h2", {}, node.name), factList({
    [node.id.startsWith("0x") ? "Node GUID" : "Id"]: html("code", {}, node.id),
    "Port GUID": node.port_guids.length > 0 && html("code", {}, node.port_guids.join(" ")),
    "System GUID": node.system_guid && html("code", {}, node.system_guid),
    LID: node.lids.join(", "),
    Description: node.description !== node.name && node.description,
    Model: node.model,
    Firmware: node.firmware,
    Board: node.board,
    PCIe: node.pcie && (node.pcie_degraded ? alarm(node.pcie) : node.pcie),
    Temperature: temperature(health),
    Fans: fans(health),
    "Power supplies": supplies(health),
    Uptime: health.uptime_seconds !== null && duration(health.uptime_seconds),
  }));
}

/** @param {DeviceHealth} health */
function temperature({ temperature: degrees, temperature_limit: limit }) {
  if (degrees === null || limit === null) {
    return degrees !== null && `${number(degrees)} °C`;
  }

  const words = `${number(degrees)} °C, with a limit of ${number(limit)} °C`;
  return degrees >= limit ? alarm(words) : words;
}

/** @param {DeviceHealth} health */
function fans({ fan_speeds: speeds, failed_fans: failed }) {
  const words = speeds.length === 0 ? "" : `${speeds.map(number).join(" · ")} rpm`;
  return failed ? alarm(`${count(failed, "fan")} failed. ${words}`) : words;
}

/** @param {DeviceHealth} health */
function supplies({ power_supplies: fitted, failed_power_supplies: failed }) {
  return failed ? alarm(`${failed} of ${number(fitted)} failed`) : fitted;
}
