// The lists of all hosts, switches and cables.

import { currentAddress, whenOf } from "../core/address.js";
import { html, update } from "../core/dom.js";
import { number } from "../core/format.js";
import { WholeList } from "../tables/list.js";
import { Table } from "../tables/table.js";
import { ACTIVITY, ID, LINK, PORT, SIGNAL, STANDING, thingLink } from "../things/columns.js";

/**
 * @template Row
 * @typedef {import("../tables/rows.js").Column<Row>} Column
 */

/**
 * @typedef {{name: string, ports_up: number, firmware: string | null}
 *   & import("../things/documents.js").Activity & import("../things/documents.js").Standing} Device
 */
/** @typedef {Device & {adapters: number, neighbours: string[]}} HostRow */
/** @typedef {{id: string, lid: number | null, hosts: number, temperature: number | null}} Switch */

/** A host's row names this many of its switches. */
const MAX_NEIGHBOURS = 2;

/** @type {Column<Device>} */
const PORTS_UP = {
  key: "ports_up",
  heading: "Ports up",
  isNumber: true,
  lowIsWorst: true,
  value: (row) => row.ports_up,
};

/** @type {Column<Device>} */
const FIRMWARE = {
  key: "firmware",
  heading: "Firmware",
  shown: "if-known",
  value: (row) => row.firmware,
};

/** @type {Column<HostRow>[]} */
const HOSTS = [
  {
    key: "host",
    heading: "Host",
    value: (row) => row.name,
    cell: ({ name }) => thingLink({ view: "host", id: name, label: name }),
  },
  STANDING,
  {
    key: "cabled_to",
    heading: "Cabled to",
    value: (row) => row.neighbours.join(", ") || null,
    cell({ neighbours }) {
      const first = neighbours.slice(0, MAX_NEIGHBOURS).join(", ");
      const more = neighbours.length - MAX_NEIGHBOURS;
      return html("span", { title: neighbours.join(", ") }, first, more > 0 && ` +${more}`);
    },
  },
  { key: "adapters", heading: "Adapters", isNumber: true, value: (row) => row.adapters },
  PORTS_UP,
  ...ACTIVITY,
  FIRMWARE,
];

/** @type {Column<Device & Switch>[]} */
const SWITCHES = [
  {
    key: "switch",
    heading: "Switch",
    value: (row) => row.name,
    cell: ({ id, name }) => thingLink({ view: "switch", id, label: name }),
  },
  STANDING,
  {
    key: "lid",
    heading: "LID",
    isNumber: true,
    lowIsWorst: true,
    shown: "if-known",
    value: (row) => row.lid,
    cell: (row) => row.lid,
  },
  { key: "hosts", heading: "Hosts", isNumber: true, value: (row) => row.hosts },
  PORTS_UP,
  ...ACTIVITY,
  {
    key: "temperature",
    heading: "Temperature",
    isNumber: true,
    shown: "if-known",
    value: (row) => row.temperature,
    cell: (row) => `${number(row.temperature)} °C`,
  },
  FIRMWARE,
  ID,
];

/** @type {Column<import("../things/documents.js").CableRow>[]} */
const CABLES = [
  { ...PORT, key: "from", heading: "From" },
  { key: "to", heading: "To", value: (row) => row.peer },
  STANDING,
  ...LINK,
  ...ACTIVITY,
  ...SIGNAL,
  ID,
];

/**
 * @template Row
 * @param {string} title
 * @param {Column<Row>[]} columns
 * @param {import("../tables/table.js").Options<Row>} options Its name is also its route.
 * @returns {import("../core/view.js").View}
 */
function listView(title, columns, options) {
  /** @type {WholeList<Row>} */
  const list = new WholeList(options.name);
  const table = new Table({ ...options, sort: columns[0].key });
  const element = html("section", { class: "card thing-list" });

  async function refresh() {
    await list.load(whenOf(currentAddress()));
    await table.show(list.items, columns);

    const none = html("p", { class: "unknown" }, `No ${options.name} are known at this time.`);
    update(element, html("h1", {}, title), list.note(refresh),
      list.items.length > 0 ? table.element : none);
  }

  return { element, refresh };
}

export function hostsView() {
  return listView("Hosts", HOSTS, { name: "hosts", noun: "host", keyOf: (row) => row.name });
}

export function switchesView() {
  const names = { name: "switches", noun: "switch", plural: "switches" };
  return listView("Switches", SWITCHES, { ...names, keyOf: (row) => row.id });
}

export function cablesView() {
  return listView("Cables", CABLES, { name: "cables", noun: "cable", keyOf: (row) => row.id });
}
