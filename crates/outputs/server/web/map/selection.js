// What the address has selected, in terms of one layout.

import { boxAround } from "../map/camera.js";
import { placeOf } from "../map/curves.js";
import { findPort, portsOf } from "../map/fabric.js";

/**
 * @typedef {object} Selection
 * @property {"none" | "nodes" | "port" | "finding"} kind
 * @property {number[]} nodes The nodes that are ringed.
 * @property {number[]} ports The ports whose cables stand out.
 * @property {string[]} missing What was asked for, and is not on this map.
 * @property {import("../map/data.js").Mark} [mark] The finding whose tree is drawn.
 */

/** The parameters that select. `host` and `node` may be lists, with commas between. */
export const NO_SELECTION = {
  node: undefined,
  host: undefined,
  port: undefined,
  finding: undefined,
};

/**
 * @param {import("../map/data.js").Picture} picture
 * @param {import("../core/address.js").Params} params
 * @returns {Selection}
 */
export function select({ fabric, loads }, { node, host, port, finding }) {
  /** @type {Selection} */
  const none = { kind: "none", nodes: [], ports: [], missing: [] };

  if (port !== undefined) {
    const found = findPort(fabric, port);
    return found < 0 ? { ...none, missing: [port] } : { ...none, kind: "port", ports: [found] };
  }

  const names = node ?? host;
  if (names !== undefined) {
    const column = node === undefined ? fabric.nodes.host : fabric.nodes.id;
    const { nodes, missing } = match(column, names);
    const ports = nodes.flatMap((found) => portsOf(fabric, found));
    return { kind: nodes.length > 0 ? "nodes" : "none", nodes, ports, missing };
  }

  if (finding !== undefined) {
    const mark = loads.marks.find(({ id }) => id === finding);
    if (mark === undefined) {
      return { ...none, missing: [`The finding ${finding}`] };
    }
    return { kind: "finding", nodes: mark.nodes, ports: mark.ports, missing: [], mark };
  }

  return { ...none, mark: loads.marks.find(({ tree }) => tree.length > 0) };
}

/**
 * @param {(string | null)[]} column
 * @param {string} names One name, which may have commas of its own, or a list.
 */
function match(column, names) {
  const wanted = new Set(column.includes(names) ? [names] : names.split(","));
  const missing = new Set(wanted);
  const nodes = [];

  for (const [node, name] of column.entries()) {
    if (name !== null && wanted.has(name)) {
      nodes.push(node);
      missing.delete(name);
    }
  }

  return { nodes, missing: [...missing] };
}

/**
 * The selected nodes, and both ends of every cable that stands out.
 * @param {import("../map/fabric.js").Fabric} fabric
 * @param {Selection} selection
 */
export function involvedNodes(fabric, { nodes, ports, mark }) {
  const involved = new Set(nodes);

  for (const port of [...ports, ...(mark?.tree ?? [])]) {
    involved.add(fabric.nodeOf[port]);
    if (fabric.peer[port] >= 0) {
      involved.add(fabric.nodeOf[fabric.peer[port]]);
    }
  }

  return [...involved];
}

/**
 * The nodes to which the root of the drawn tree sends.
 * @param {import("../map/fabric.js").Fabric} fabric
 * @param {Selection} selection
 */
export function beyondRoot(fabric, { mark }) {
  if (mark === undefined || mark.tree.length === 0) {
    return [];
  }

  const peers = mark.ports.map((port) => fabric.peer[port]).filter((peer) => peer >= 0);
  return peers.map((peer) => fabric.nodeOf[peer]);
}

/**
 * The box that shows a selection with its neighbours, or nothing where all should be shown.
 * @param {import("../map/fabric.js").Fabric} fabric
 * @param {Selection} selection
 */
export function boxOf(fabric, selection) {
  const nodes = selection.kind === "none" ? [] : involvedNodes(fabric, selection);
  return nodes.length === 0 ? undefined : boxAround(nodes.map((node) => placeOf(fabric, node)));
}
