// A layout with the indices that drawing and picking need. Nodes and ports are numbers here.

import { strandsOf } from "../map/strands.js";

/**
 * @typedef {object} Wiring
 * @property {Int32Array} firstPort Where each node's ports begin, and then where the last end.
 * @property {Int32Array} nodeOf The node of each port.
 * @property {Int32Array} peer The far end of each port, or -1.
 * @property {Int32Array} cableOf The cable of each port, or -1.
 */

/** @typedef {import("../map/data.js").Layout & Wiring} Wired */
/** @typedef {Wired & {families: import("../map/strands.js").Family[]}} Fabric */

/**
 * @param {import("../map/data.js").Layout} layout
 * @returns {Promise<Fabric>}
 */
export async function indexFabric(layout) {
  const { nodes, ports, cables } = layout;

  const firstPort = new Int32Array(nodes.id.length + 1);
  const nodeOf = new Int32Array(ports.length);
  for (let node = 0; node < nodes.id.length; node += 1) {
    firstPort[node + 1] = firstPort[node] + nodes.port_count[node];
    nodeOf.fill(node, firstPort[node], firstPort[node + 1]);
  }

  const peer = new Int32Array(ports.length).fill(-1);
  const cableOf = new Int32Array(ports.length).fill(-1);
  for (let cable = 0; cable < cables.from.length; cable += 1) {
    const from = cables.from[cable];
    const to = cables.to[cable];
    peer[from] = to;
    peer[to] = from;
    cableOf[from] = cable;
    cableOf[to] = cable;
  }

  const wired = { ...layout, firstPort, nodeOf, peer, cableOf };
  return { ...wired, families: await strandsOf(wired) };
}

/**
 * @param {Wired} fabric
 * @param {number} node
 */
export function portsOf(fabric, node) {
  const first = fabric.firstPort[node];
  return Array.from({ length: fabric.nodes.port_count[node] }, (_, index) => first + index);
}

/**
 * The id that outlives this layout, as in `0x1000:5`.
 * @param {Wired} fabric
 * @param {number} port
 */
export function portId(fabric, port) {
  return `${fabric.nodes.id[fabric.nodeOf[port]]}:${fabric.ports[port]}`;
}

/**
 * The name for people, as in `leaf06[5]`. An adapter's only port has the adapter's name.
 * @param {Wired} fabric
 * @param {number} port
 */
export function portName(fabric, port) {
  const { name, is_switch, port_count } = fabric.nodes;
  const node = fabric.nodeOf[port];

  const isOnlyPort = !is_switch[node] && port_count[node] === 1;
  return isOnlyPort ? name[node] : `${name[node]}[${fabric.ports[port]}]`;
}

/**
 * The port with this id, or -1. Both parts of an id may hold colons.
 * @param {Wired} fabric
 * @param {string} id
 */
export function findPort(fabric, id) {
  for (const [node, nodeId] of fabric.nodes.id.entries()) {
    if (id.startsWith(nodeId)) {
      const port = portsOf(fabric, node).find((candidate) => portId(fabric, candidate) === id);
      if (port !== undefined) {
        return port;
      }
    }
  }

  return -1;
}
