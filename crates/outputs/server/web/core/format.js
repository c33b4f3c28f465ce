// Numbers and times in words. What is unknown says so, and is never 0.

export const UNKNOWN = "unknown";

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number | null | undefined} value */
export function number(value) {
  if (value === null || value === undefined) {
    return UNKNOWN;
  }
  if (value !== 0 && Math.abs(value) < 0.001) {
    return value.toExponential(1);
  }

  return Math.abs(value) >= 1000 ? WHOLE.format(value) : ROUGH.format(value);
}

/** @param {number | null | undefined} share From 0 to 1. */
export function percent(share) {
  if (share === null || share === undefined) {
    return UNKNOWN;
  }
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`;
}

/**
 * @param {number} amount
 * @param {string} noun
 * @param {string} [plural]
 */
export function count(amount, noun, plural = `${noun}s`) {
  return `${WHOLE.format(amount)} ${amount === 1 ? noun : plural}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) {
    return `${number(seconds * 1000)} ms`;
  }
  if (seconds < 90) {
    return `${Math.round(seconds)} s`;
  }
  if (seconds < 90 * 60) {
    return `${Math.round(seconds / 60)} min`;
  }
  if (seconds < 48 * 3600) {
    return `${number(Math.round(seconds / 360) / 10)} h`;
  }
  return `${number(Math.round(seconds / 8640) / 10)} days`;
}

/**
 * A date and a time in the reader's zone, as in `2026-03-01 14:05:09`.
 * @param {string | number | null | undefined} time RFC 3339, or milliseconds since 1970.
 */
export function moment(time) {
  if (time === null || time === undefined) {
    return UNKNOWN;
  }

  // Sweden writes dates as ISO 8601 does.
  return new Date(time).toLocaleString("sv-SE");
}
