// What the page asks of each view.

/**
 * A view is made when its name or its id enters the address, and lives until either changes.
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {(address: import("../core/address.js").Address) => Promise<void>} refresh
 *   Loads and draws. It is called at once, when the address's parameters change, and every few
 *   seconds while the present is shown. Calls never overlap. The page shows what it throws.
 * @property {() => void} [close]
 */

/** @typedef {(id: string) => View} OpenView */

export {};
