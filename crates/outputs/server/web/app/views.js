// Every view, by its name in the address.

import { openEvents } from "../findings/events.js";
import { openFinding } from "../findings/finding.js";
import { openOverview } from "../findings/overview.js";
import { openMap } from "../map/view.js";
import { probeView } from "../probe/view.js";
import { ranksView } from "../ranks/list.js";
import { rankView } from "../ranks/rank.js";
import { searchView } from "../search/view.js";
import { cableView } from "../things/cable.js";
import { hostView, switchView } from "../things/device.js";
import { cablesView, hostsView, switchesView } from "../things/lists.js";

/** @type {Map<string, import("../core/view.js").OpenView>} */
export const VIEWS = new Map([
  ["overview", openOverview],
  ["finding", openFinding],
  ["events", openEvents],

  ["map", openMap],

  ["hosts", hostsView],
  ["host", hostView],
  ["switches", switchesView],
  ["switch", switchView],
  ["cables", cablesView],
  ["cable", cableView],
  ["probe", probeView],
  ["search", searchView],

  ["ranks", ranksView],
  ["rank", rankView],
]);
