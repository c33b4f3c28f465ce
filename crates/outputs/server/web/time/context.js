// The stretch of time that the timeline and the charts show for what the reader has picked.

import { HOUR } from "../charts/scale.js";
import { isOffline } from "../core/source.js";
import { loadHistory } from "../time/history.js";
import { pickedOf, whenAt } from "../time/pick.js";

/** @typedef {import("../core/address.js").When} When */
/** @typedef {import("../time/history.js").History} History */
/** @typedef {import("../time/pick.js").Picked} Picked */

/** How far charts reach to either side of a moment. A recording is read again for them. */
const CHART_REACH = HOUR;

/** @type {History | null} What the timeline last showed. */
let shown = null;

/**
 * A span fills the timeline. A moment is shown amid what came before and after it.
 * @param {Picked} picked
 */
export async function loadTimeline(picked) {
  if (isOffline) {
    shown = await loadHistory({});
  } else if (picked.from === undefined && picked.to !== undefined) {
    shown = await loadAround(picked.to);
  } else {
    shown = await loadHistory(picked);
  }
  return shown;
}

/**
 * The time for which charts are loaded.
 * @param {When} when
 * @returns {Promise<When>}
 */
export async function chartedTime(when) {
  const { from, to: moment } = pickedOf(when);
  if (isOffline || from !== undefined || moment === undefined) {
    return when;
  }

  const { span } = await loadAround(moment);
  if (span === null) {
    return when;
  }
  return whenAt({
    from: Math.max(span.from, moment - CHART_REACH),
    to: Math.min(span.to, moment + CHART_REACH),
  });
}

/** @param {number} moment */
async function loadAround(moment) {
  const holdsMoment = (/** @type {History} */ { span }) =>
    span !== null && span.from <= moment && moment <= span.to;

  // What the reader has just clicked on must not move, but past its end there may be more by now.
  if (shown !== null && holdsMoment(shown) && moment !== shown.extent?.to) {
    return shown;
  }

  const all = await loadHistory({});
  const span = shown?.span ?? all.span;
  if (span === null || holdsMoment(all)) {
    return all;
  }

  const half = Math.ceil((span.to - span.from) / 2);
  return await loadHistory({ from: moment - half, to: moment + half });
}
