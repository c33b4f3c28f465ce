// The time that the reader has picked, between the address and numbers.

import { linkWith } from "../core/address.js";

/** @typedef {{from?: number, to?: number}} Picked In milliseconds. With neither, the present. */

/**
 * What an address picks. A time that cannot be read is left for the server to explain.
 * @param {import("../core/address.js").When} when
 * @returns {Picked}
 */
export function pickedOf(when) {
  const read = (/** @type {string | undefined} */ text) => {
    const time = Date.parse(text ?? "");
    return Number.isNaN(time) ? undefined : time;
  };

  return { from: read(when.from), to: read(when.to) };
}

/**
 * @param {Picked} picked
 * @returns {import("../core/address.js").When}
 */
export function whenAt({ from, to }) {
  const write = (/** @type {number | undefined} */ time) =>
    time === undefined ? undefined : new Date(time).toISOString().replace(".000Z", "Z");

  return { from: write(from), to: write(to) };
}

/**
 * Shows this view at another time, as a step that Back undoes.
 * @param {Picked} picked
 */
export function pick(picked) {
  location.hash = linkWith(whenAt(picked));
}

/** @typedef {{start: string, end: string}} Interval Two times as documents give them. */

/**
 * A document's time, rounded up to a millisecond, so that picking it takes in its reading.
 * @param {string} time
 */
export function endOf(time) {
  const hasMoreDigits = /\.\d{3}0*[1-9]/.test(time);
  return Date.parse(time) + (hasMoreDigits ? 1 : 0);
}

/**
 * @param {Interval} interval
 * @returns {import("../charts/scale.js").Span}
 */
export function spanOf({ start, end }) {
  return { from: Date.parse(start), to: endOf(end) };
}
