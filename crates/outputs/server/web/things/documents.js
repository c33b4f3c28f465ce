// The documents of hosts, switches and cables. The API's description tells what each field means.

import { SourceError, get } from "../core/source.js";

/** @typedef {import("../findings/list.js").FindingSummary} FindingSummary */
/** @typedef {{view: string, id: string, label: string}} ThingLink */

/**
 * @typedef {object} Standing
 * @property {import("../findings/list.js").Severity | null} severity
 * @property {number} blamed
 * @property {number} suffers
 */

/**
 * @typedef {object} Activity
 * @property {number | null} used
 * @property {number | null} stall
 * @property {number | null} errors
 * @property {number} unread
 */

/**
 * @typedef {object} LinkFacts
 * @property {string | null} state
 * @property {string | null} rate
 * @property {number | null} gbps
 * @property {number | null} raw_ber
 * @property {number | null} effective_ber
 * @property {number | null} rx_light_dbm
 * @property {string | null} part
 * @property {string | null} serial
 */

/** @typedef {{id: string, label: string, peer: string | null}} Ends */
/** @typedef {Ends & LinkFacts & Activity & Standing} CableRow */
/** @typedef {CableRow & {neighbour: ThingLink | null}} PortRow */

/**
 * @typedef {object} DeviceHealth
 * @property {number | null} temperature
 * @property {number | null} temperature_limit
 * @property {number[]} fan_speeds
 * @property {number | null} failed_fans
 * @property {number | null} power_supplies
 * @property {number | null} failed_power_supplies
 * @property {number | null} uptime_seconds
 */

/**
 * @typedef {object} NodeFacts
 * @property {string} id
 * @property {string} name
 * @property {string} kind
 * @property {string | null} description
 * @property {string | null} system_guid
 * @property {string[]} port_guids
 * @property {number[]} lids
 * @property {string | null} model
 * @property {string | null} firmware
 * @property {string | null} board
 * @property {string | null} pcie
 * @property {boolean | null} pcie_degraded
 * @property {DeviceHealth} health
 */

/**
 * @typedef {object} ModuleLevel
 * @property {string} name
 * @property {number | null} lane
 * @property {string} unit
 * @property {number} value
 * @property {number | null} low
 * @property {number | null} high
 */

/**
 * @typedef {object} EndFacts
 * @property {string | null} guid
 * @property {number | null} lid
 * @property {string | null} physical_state
 * @property {string | null} best_rate
 * @property {number | null} mtu
 * @property {string | null} fec
 * @property {number | null} symbol_ber
 * @property {string | null} trouble
 * @property {string | null} medium
 * @property {string | null} vendor
 * @property {string | null} firmware
 * @property {number | null} length_metres
 * @property {ModuleLevel[]} levels
 */

/** @typedef {{name: string, unit: string, is_error: boolean}} TotalHeading */

/**
 * @typedef {object} Details
 * @property {string} name
 * @property {boolean} present
 * @property {NodeFacts[]} nodes
 * @property {string[]} absent_adapters
 * @property {ThingLink[]} neighbours
 * @property {PortRow[]} ports
 * @property {import("../ranks/columns.js").RankRow[]} ranks
 * @property {number} rank_count
 * @property {EndFacts[]} ends
 * @property {{counters: TotalHeading[], values: (string | null)[][]}} totals
 * @property {string | null} read_at
 * @property {string | null} no_verdict
 * @property {FindingSummary[]} blamed_by
 * @property {number} blamed_count
 * @property {FindingSummary[]} suffers_from
 * @property {number} suffers_count
 * @property {import("../findings/list.js").EventSummary[]} events
 * @property {number} event_count
 */

/**
 * @param {string} route
 * @param {string} id
 * @param {import("../core/address.js").When} when
 * @returns {Promise<any>} Null if nothing tells of it. The caller states its type.
 */
export async function loadIfKnown(route, id, when) {
  try {
    return await get(route, { ...when, id });
  } catch (error) {
    if (error instanceof SourceError && error.kind === "not-found") {
      return null;
    }
    throw error;
  }
}
