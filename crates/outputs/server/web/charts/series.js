// Loads the figures of some ports and of all applications.

import { SourceError, get, isOffline } from "../core/source.js";
import { chartedTime } from "../time/context.js";

/** @typedef {import("../charts/samples.js").Values} Values */
/** @typedef {import("../core/address.js").When} When */
/** @typedef {import("../time/pick.js").Interval} Interval */
/** @typedef {"use" | "stall" | "errors" | "sent" | "received"} Figure */

/**
 * @typedef {object} SeriesDocument
 * @property {Interval | null} span
 * @property {Interval[]} steps
 * @property {(Record<Figure, Values> | null)[]} ports Null where a single file had no room.
 * @property {{name: string, unit: string, values: Values}[]} apps
 * @property {string[]} notes
 */

/**
 * @param {string[]} ids
 * @param {When} when
 * @returns {Promise<SeriesDocument | SourceError>}
 */
export async function loadSeries(ids, when) {
  const escaped = ids.map((id) => id.replaceAll("%", "%25").replaceAll(",", "%2C"));

  try {
    if (isOffline) {
      return await assemble(ids, when);
    }
    return await get("series", { ports: escaped.join(","), ...(await chartedTime(when)) });
  } catch (error) {
    if (error instanceof SourceError) {
      return error;
    }
    throw error;
  }
}

/**
 * A single file has the steps once, and each port by itself.
 * @param {string[]} ids
 * @param {When} when
 * @returns {Promise<SeriesDocument>}
 */
async function assemble(ids, when) {
  const shared = await get("series", when);
  const ports = await Promise.all(ids.map((port) => get("series", { port }).catch(() => null)));

  return { ...shared, ports };
}
