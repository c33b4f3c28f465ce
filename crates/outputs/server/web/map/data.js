// The map's two documents, which are only ever handed out as a pair of one version.

import { get, isOffline, SourceError } from "../core/source.js";
import { indexFabric } from "../map/fabric.js";

/** @typedef {"stall" | "use" | "errors"} Figure */
/** @typedef {"line" | "drop" | "arc" | "x" | "y" | "z"} Course */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/** @typedef {Box & {kind: "subnet" | "pod" | "rail" | "leaf" | "tier", label: string}} Group */

/**
 * @typedef {object} Layout
 * @property {string} version
 * @property {number} width
 * @property {number} height
 * @property {{id: string[], name: string[], host: (string | null)[], is_switch: boolean[],
 *   x: number[], y: number[], port_count: number[], tier: (number | null)[]}} nodes
 * @property {string[]} ports
 * @property {{from: number[], to: number[], course: Course[]}} cables
 * @property {Group[]} groups
 */

/**
 * @typedef {object} Mark
 * @property {string} id
 * @property {string} check
 * @property {"info" | "warning" | "critical"} severity
 * @property {boolean} is_cleared
 * @property {number[]} ports
 * @property {number[]} nodes
 * @property {number[]} tree
 */

/**
 * @typedef {object} Loads
 * @property {string} version
 * @property {Figure} figure
 * @property {string | null} start
 * @property {string | null} end
 * @property {string} values
 * @property {Mark[]} marks
 */

/**
 * @typedef {object} Picture
 * @property {import("../map/fabric.js").Fabric} fabric
 * @property {Loads} loads
 * @property {Int32Array} values The figure of each port.
 */

/** The value of a port that was not read. */
export const UNREAD = -1;

/** The highest value, which stands for all above it too. */
export const MAX_VALUE = 50_000;

const CODE_OF_ZERO = 35;
const MAX_ATTEMPTS = 3;

/** @type {import("../map/fabric.js").Fabric | undefined} The last layout, for all views. */
let known;

/**
 * @param {import("../core/address.js").When} when
 * @param {Figure} figure
 * @param {string} [finding] The finding whose tree is wanted. The single file has all trees.
 * @returns {Promise<Picture>}
 */
export async function loadPicture(when, figure, finding) {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt += 1) {
    /** @type {Loads} */
    const loads = await get("loads", { ...when, figure, finding: isOffline ? undefined : finding });

    let fabric = known;
    if (fabric?.version !== loads.version) {
      fabric = await indexFabric(await get("layout", { ...when }));
      known = fabric;
    }

    if (fabric.version === loads.version) {
      return { fabric, loads, values: decode(loads.values) };
    }
  }

  throw new SourceError("refused", "The cabling keeps changing, so the map could not be drawn.");
}

/** @param {string} text */
function decode(text) {
  const values = new Int32Array(text.length);
  for (let port = 0; port < text.length; port += 1) {
    values[port] = Math.max(text.charCodeAt(port) - CODE_OF_ZERO, UNREAD);
  }

  return values;
}

/**
 * The worse of two values. What is unread outranks zero, so that no bundle hides it.
 * @param {number} a
 * @param {number} b
 */
export function worse(a, b) {
  const highest = Math.max(a, b);
  return highest > 0 ? highest : Math.min(a, b);
}

/**
 * The worst value on a node's ports and their far ends. A port without a cable counts only if
 * it was read.
 * @param {Picture} picture
 * @param {number} node
 */
export function valueOfNode({ fabric, values }, node) {
  let worst;

  for (let port = fabric.firstPort[node]; port < fabric.firstPort[node + 1]; port += 1) {
    const peer = fabric.peer[port];
    if (peer >= 0) {
      worst = worse(worst ?? 0, worse(values[port], values[peer]));
    } else if (values[port] !== UNREAD) {
      worst = worse(worst ?? 0, values[port]);
    }
  }

  return worst ?? UNREAD;
}
