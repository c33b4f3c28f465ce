// Every view, by its name in the address.

/** @type {Map<string, import("../core/view.js").OpenView>} */
export const VIEWS = new Map([
  // overview, finding, events

  // map, search

  // hosts, host, switches, switch, cables, cable, probe
]);
