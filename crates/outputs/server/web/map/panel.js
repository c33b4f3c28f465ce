// What is selected on the map, in words and links. All of the map can be reached from here.

import { linkTo, linkWith } from "../core/address.js";
import { html } from "../core/dom.js";
import { count } from "../core/format.js";
import { valueOfNode } from "../map/data.js";
import { portId, portName, portsOf } from "../map/fabric.js";
import { SIGNS, valueText } from "../map/scale.js";
import { NO_SELECTION } from "../map/selection.js";

/** @typedef {import("../map/data.js").Picture} Picture */
/** @typedef {import("../map/data.js").Mark} Mark */
/** @typedef {import("../core/dom.js").Leaf} Leaf */

const MAX_ROWS = 150;
const WORST_PORTS = 8;

/**
 * @param {Picture} picture
 * @param {import("../map/selection.js").Selection} selection
 * @returns {Leaf[]}
 */
export function panel(picture, { kind, nodes, ports, mark, missing }) {
  const others = missing.length > 5 ? ` and ${missing.length - 5} more` : "";
  const absent = `Not on the map at this time: ${missing.slice(0, 5).join(", ")}${others}.`;
  const notice = missing.length > 0 && html("p", { class: "unknown" }, absent);

  if (kind === "none") {
    return [notice, ...summary(picture)];
  }

  let body;
  if (kind === "port") {
    body = cable(picture, ports[0]);
  } else if (mark !== undefined) {
    body = finding(picture, mark);
  } else {
    body = nodes.length === 1 ? oneNode(picture, nodes[0]) : severalNodes(picture, nodes);
  }

  const involved = new Set(ports.flatMap((port) => [port, picture.fabric.peer[port]]));
  const marks = picture.loads.marks.filter((other) => {
    const isHere = other.ports.some((port) => involved.has(port));
    return other !== mark && (isHere || other.nodes.some((node) => nodes.includes(node)));
  });

  const close = html("p", { class: "map-close" }, selecting({}, "Clear"));
  return [close, notice, ...body, ...list("Findings here", marks, (m) => markRow(picture, m))];
}

/**
 * A link that selects something else, and flies there.
 * @param {import("../core/address.js").Params} params
 * @param {string} text
 */
function selecting(params, text) {
  return html("a", { href: linkWith({ ...NO_SELECTION, at: undefined, ...params }) }, text);
}

/**
 * @template Item
 * @param {string} title
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} rowOf
 */
function list(title, items, rowOf) {
  if (items.length === 0) {
    return [];
  }

  const rest = `The first ${MAX_ROWS} of ${items.length} are listed. Search finds the others.`;
  return [
    html("h3", {}, title),
    html("ul", {}, items.slice(0, MAX_ROWS).map(rowOf)),
    items.length > MAX_ROWS && html("p", { class: "faint" }, rest),
  ];
}

/**
 * @param {string} key
 * @param {Leaf[]} name
 * @param {string} note
 */
function row(key, name, note) {
  const figure = html("span", { class: note === "not read" ? "unknown" : "faint" }, note);
  return html("li", { "data-key": key }, html("span", {}, name), figure);
}

/**
 * @param {Picture} picture
 * @param {number} port
 */
function portRow({ fabric, loads, values }, port) {
  const id = portId(fabric, port);
  const link = selecting({ port: id }, portName(fabric, port));
  return row(id, [link], valueText(loads.figure, values[port]));
}

/**
 * @param {Picture} picture
 * @param {number} node
 */
function nodeRow(picture, node) {
  const { id, name } = picture.fabric.nodes;
  const worst = valueText(picture.loads.figure, valueOfNode(picture, node));
  return row(id[node], [selecting({ node: id[node] }, name[node])], worst);
}

/**
 * @param {Picture} picture
 * @param {Mark} mark
 */
function markRow(picture, mark) {
  const state = mark.is_cleared ? "cleared" : mark.severity;
  const sign = html("b", { class: `map-sign map-${state}`, title: state }, [
    mark.is_cleared ? "✓" : SIGNS[mark.severity],
  ]);

  const link = selecting({ finding: mark.id }, placeName(picture, mark));
  return row(mark.id, [sign, link], mark.check);
}

/**
 * @param {Picture} picture
 * @param {Mark} mark
 */
function placeName({ fabric }, { ports, nodes }) {
  const total = ports.length + nodes.length;
  if (total === 0) {
    return "No place on the map";
  }

  const first = ports.length > 0 ? portName(fabric, ports[0]) : fabric.nodes.name[nodes[0]];
  return total === 1 ? first : `${first} and ${total - 1} more`;
}

/** @param {Picture} picture */
function summary(picture) {
  const { fabric, loads, values } = picture;
  const switches = fabric.nodes.is_switch.filter(Boolean).length;

  /** @type {number[]} */
  let worst = [];
  for (let port = 0; port < values.length; port += 1) {
    if (values[port] > (worst.length < WORST_PORTS ? 0 : values[worst[WORST_PORTS - 1]])) {
      worst = [...worst, port].sort((a, b) => values[b] - values[a]).slice(0, WORST_PORTS);
    }
  }

  const sizes = [
    count(switches, "switch", "switches"),
    count(fabric.nodes.id.length - switches, "adapter"),
    count(fabric.cables.from.length, "cable"),
  ];

  return [
    html("h2", {}, "The fabric"),
    html("p", { class: "faint" }, sizes.join(", ")),
    ...list("Findings", loads.marks, (mark) => markRow(picture, mark)),
    ...list(`Ports with the most ${loads.figure}`, worst, (port) => portRow(picture, port)),
  ];
}

/**
 * @param {Picture} picture
 * @param {number} node
 */
function pageLink({ fabric }, node) {
  const { id, host, is_switch } = fabric.nodes;
  if (is_switch[node]) {
    return html("a", { href: linkTo("switch", id[node]) }, "Open the switch's page");
  }

  const name = host[node];
  return name !== null && html("a", { href: linkTo("host", name) }, "Open the host's page");
}

/**
 * @param {Picture} picture
 * @param {number} node
 */
function oneNode(picture, node) {
  const { fabric, loads, values } = picture;
  const { id, name } = fabric.nodes;

  const neighbourRow = (/** @type {number} */ port) => {
    const far = fabric.peer[port] < 0 ? -1 : fabric.nodeOf[fabric.peer[port]];
    const near = selecting({ port: portId(fabric, port) }, `[${fabric.ports[port]}]`);
    const neighbour = far < 0 ? "no known cable" : selecting({ node: id[far] }, name[far]);
    return row(fabric.ports[port], [near, " → ", neighbour], valueText(loads.figure, values[port]));
  };

  return [
    html("h2", {}, name[node]),
    html("p", { class: "faint" }, id[node]),
    html("p", {}, pageLink(picture, node)),
    ...list("Ports and neighbours", portsOf(fabric, node), neighbourRow),
  ];
}

/**
 * @param {Picture} picture
 * @param {number[]} nodes
 */
function severalNodes(picture, nodes) {
  const { fabric } = picture;
  const hosts = [...new Set(nodes.map((node) => fabric.nodes.host[node]))];
  const host = hosts.length === 1 ? hosts[0] : null;

  const peers = nodes.flatMap((node) => portsOf(fabric, node)).map((port) => fabric.peer[port]);
  const neighbours = new Set(peers.filter((peer) => peer >= 0).map((peer) => fabric.nodeOf[peer]));

  return [
    html("h2", {}, host ?? count(nodes.length, "device")),
    host !== null && html("p", {}, pageLink(picture, nodes[0])),
    ...list("Selected", nodes, (node) => nodeRow(picture, node)),
    ...list("Neighbours", [...neighbours], (node) => nodeRow(picture, node)),
  ];
}

/**
 * @param {Picture} picture
 * @param {number} port
 */
function cable(picture, port) {
  const { fabric } = picture;
  const ends = [port, fabric.peer[port]].filter((end) => end >= 0);
  const href = linkTo("cable", portId(fabric, port));

  return [
    html("h2", {}, ends.map((end) => portName(fabric, end)).join(" ↔ ")),
    html("p", {}, html("a", { href }, `Open the ${ends.length > 1 ? "cable" : "port"}'s page`)),
    ...list("Each direction, by its sender", ends, (end) => portRow(picture, end)),
    ...list("Devices, by their worst cable", ends, (end) => nodeRow(picture, fabric.nodeOf[end])),
  ];
}

/**
 * @param {Picture} picture
 * @param {Mark} mark
 */
function finding(picture, mark) {
  return [
    html("h2", {}, placeName(picture, mark)),
    html("p", { class: "faint" }, `${mark.check}, ${mark.is_cleared ? "cleared" : mark.severity}`),
    html("p", {}, html("a", { href: linkTo("finding", mark.id) }, "Open the finding")),
    ...list("Ports at fault", mark.ports, (port) => portRow(picture, port)),
    ...list("Devices at fault", mark.nodes, (node) => nodeRow(picture, node)),
    ...list("Ports that wait for it", mark.tree, (port) => portRow(picture, port)),
  ];
}
