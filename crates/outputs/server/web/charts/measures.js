// What each chart measures, and how its values are written.

import { number } from "../core/format.js";

/** @typedef {import("../charts/chart.js").Measure} Measure */

const PREFIXES = ["", "k", "M", "G", "T", "P", "E"];

/**
 * A number of at most three digits, and the SI prefix that goes with it.
 * @param {number} value
 */
function scaled(value) {
  const rounded = Number(value.toPrecision(3));
  const power = Math.floor(Math.log10(Math.max(Math.abs(rounded), 1)) / 3);
  const index = Math.min(power, PREFIXES.length - 1);

  return { digits: number(rounded / 1000 ** index), prefix: PREFIXES[index] };
}

/** @param {number} value */
function short(value) {
  const { digits, prefix } = scaled(value);
  return digits + prefix;
}

/** @param {number} share */
function exactPercent(share) {
  return share > 0 && share < 0.001 ? "<0.1%" : `${number(Math.round(share * 1000) / 10)}%`;
}

/**
 * @param {string} title
 * @param {string} unit
 * @param {number} reach
 * @returns {Measure}
 */
function shareMeasure(title, unit, reach) {
  return { title, unit, reach, exact: exactPercent, short: exactPercent };
}

/**
 * A measure in a unit such as `bytes/s` or `events/s`.
 * @param {string} title
 * @param {string} unit
 * @returns {Measure}
 */
export function measureIn(title, unit) {
  const exact = (/** @type {number} */ value) => {
    if (!/^bytes\b/.test(unit)) {
      return `${number(value)} ${unit}`.trim();
    }

    const { digits, prefix } = scaled(value);
    return `${digits} ${prefix}${unit.replace("bytes", "B")}`;
  };

  return { title, unit, exact, short };
}

export const USE = shareMeasure("Utilisation", "% of the link's rate", 1);
export const STALL = shareMeasure("Stall", "% of the time", 0.2);
export const IN_MPI = shareMeasure("In MPI", "% of the time", 0.2);
export const SENT = measureIn("Sent", "bytes/s");
export const RECEIVED = measureIn("Received", "bytes/s");

/** @type {Measure} */
export const ERRORS = { ...measureIn("Errors", "count in each step"), whole: true, exact: number };
