// Where stepping and zooming out lead. Null means that there is nowhere to go.

/** @typedef {import("../time/pick.js").Picked} Picked */
/** @typedef {import("../time/history.js").History} History */

/**
 * A span moves by half its length, and a moment to the next reading.
 * @param {Picked} picked
 * @param {History} history
 * @param {1 | -1} direction
 * @returns {Picked | null}
 */
export function step(picked, { extent, span, columns }, direction) {
  if (extent === null) {
    return null;
  }

  const to = picked.to ?? extent.to;
  if (picked.from !== undefined) {
    const room = direction < 0 ? picked.from - extent.from : extent.to - to;
    const shift = direction * Math.min(Math.ceil((to - picked.from) / 2), room);
    return room > 0 ? { from: picked.from + shift, to: to + shift } : null;
  }

  const ends = columns.map((column) => column.to);
  const next = direction < 0 ? ends.findLast((end) => end < to) : ends.find((end) => end > to);
  if (next !== undefined) {
    return { to: next };
  }

  // The readings go on beyond what the timeline shows.
  if (span !== null && direction < 0 && span.from > extent.from) {
    return { to: Math.min(to, span.from) - 1 };
  }
  if (span !== null && direction > 0 && span.to < extent.to) {
    return { to: Math.max(to, span.to) + 1 };
  }
  return null;
}

/**
 * Twice what the timeline shows, within the time of which anything is known.
 * @param {Picked} picked
 * @param {History} history
 * @returns {Picked | null}
 */
export function zoomOut(picked, { extent, span, live }) {
  if (extent === null || span === null) {
    return null;
  }

  const length = 2 * (span.to - span.from);
  if (length < extent.to - extent.from) {
    const centred = Math.round(span.from - length / 4);
    const from = Math.max(extent.from, Math.min(centred, extent.to - length));
    return { from, to: from + length };
  }

  const isMoment = picked.from === undefined && picked.to !== undefined;
  if (span.from <= extent.from && span.to >= extent.to && !isMoment) {
    return null;
  }
  return live ? extent : {};
}
