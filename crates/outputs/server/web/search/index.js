// The hosts, switches and ports that can be searched for, with all that they are called.

import { forEachSliced } from "../tables/slices.js";

/**
 * @typedef {object} NodeNames
 * @property {string} id
 * @property {string} name
 * @property {string} kind
 * @property {string | null} host
 * @property {string | null} description
 * @property {string[]} guids
 * @property {{key: string, suffix: string, serial: string | null}[]} ports
 */

/**
 * @typedef {object} Thing
 * @property {string} view
 * @property {string} id
 * @property {string} label
 * @property {string} kind
 */

/**
 * @typedef {object} Device A host or a switch.
 * @property {Thing} thing
 * @property {Set<string>} names In lower case.
 * @property {string[]} guids
 */

/** @typedef {{thing: Thing, serial: string, lower: string}} Module */

export class SearchIndex {
  /** @type {Device[]} */
  devices = [];
  /** @type {Module[]} */
  modules = [];
  /** @type {Map<string, Device[]>} By each of their names and GUIDs, in lower case. */
  devicesByName = new Map();
  /** @type {Map<string, NodeNames[]>} By their names and ids, in lower case. */
  nodesByName = new Map();

  /** @type {Map<string, Device>} */
  #hosts = new Map();

  /** @param {NodeNames[]} nodes */
  static async of(nodes) {
    const index = new SearchIndex();
    await forEachSliced(nodes, (node) => index.#add(node));
    return index;
  }

  /** @param {NodeNames} node */
  #add(node) {
    const device = this.#deviceOf(node);
    const isGuid = node.id.startsWith("0x");

    // Schedulers use short names, where a host may give its domain.
    const names = [node.host, node.host?.split(".")[0], node.name, node.description];
    for (const name of isGuid ? names : [...names, node.id]) {
      const lower = name?.toLowerCase();
      if (lower && !lower.startsWith("0x") && !device.names.has(lower)) {
        device.names.add(lower);
        append(this.devicesByName, lower, device);
      }
    }

    for (const guid of isGuid ? [node.id, ...node.guids] : node.guids) {
      device.guids.push(guid);
      append(this.devicesByName, guid, device);
    }

    for (const name of new Set([node.name, node.id])) {
      append(this.nodesByName, name.toLowerCase(), node);
    }

    for (const port of node.ports) {
      if (port.serial !== null) {
        const { serial } = port;
        this.modules.push({ thing: portThing(node, port), serial, lower: serial.toLowerCase() });
      }
    }
  }

  /** @param {NodeNames} node */
  #deviceOf({ id, name, kind, host }) {
    const known = host === null ? undefined : this.#hosts.get(host);
    if (known !== undefined) {
      return known;
    }

    const thing = host === null
      ? { view: "switch", id, label: name, kind }
      : { view: "host", id: host, label: host, kind: "host" };
    /** @type {Device} */
    const device = { thing, names: new Set(), guids: [] };

    this.devices.push(device);
    if (host !== null) {
      this.#hosts.set(host, device);
    }
    return device;
  }
}

/**
 * @param {NodeNames} node
 * @param {NodeNames["ports"][number]} port
 * @returns {Thing}
 */
export function portThing(node, { key, suffix }) {
  return { view: "cable", id: `${node.id}:${key}`, label: node.name + suffix, kind: "port" };
}

/**
 * @template Item
 * @param {Map<string, Item[]>} lists
 * @param {string} key
 * @param {Item} item
 */
function append(lists, key, item) {
  const list = lists.get(key) ?? [];
  list.push(item);
  lists.set(key, list);
}
