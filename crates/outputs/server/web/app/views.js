// Every view, by its name in the address.

import { openEvents } from "../findings/events.js";
import { openFinding } from "../findings/finding.js";
import { openOverview } from "../findings/overview.js";
import { openMap } from "../map/view.js";

/** @type {Map<string, import("../core/view.js").OpenView>} */
export const VIEWS = new Map([
  ["overview", openOverview],
  ["finding", openFinding],
  ["events", openEvents],

  // map, search
  ["map", openMap],

  // hosts, host, switches, switch, cables, cable, probe
]);
