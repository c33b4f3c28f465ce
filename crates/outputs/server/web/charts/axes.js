// The axis of time and the hatching of gaps, which charts and the timeline share.

import { clamp } from "../charts/scale.js";
import { svg } from "../core/dom.js";

/** @typedef {import("../charts/scale.js").Span} Span */
/** @typedef {import("../charts/scale.js").TimeScale} TimeScale */

const CHARACTER_WIDTH = 6.4;
const HATCH_STEP = 7;

/** The room that the labels of times and dates need below a drawing. */
export const AXIS_HEIGHT = 30;

/**
 * @param {TimeScale} scale
 * @param {number} top
 * @param {number} bottom
 * @param {number} width Of the whole drawing, within which the labels must stay.
 */
export function timeAxis(scale, top, bottom, width) {
  const halfOf = (/** @type {string} */ words) => (words.length * CHARACTER_WIDTH) / 2;
  const middleOf = (/** @type {string} */ words, /** @type {number} */ x) =>
    clamp(x, halfOf(words), width - halfOf(words));

  const ticks = [];
  let takenUpTo = -Infinity;

  for (const { value, label, date } of scale.ticks()) {
    const x = scale.x(value);
    const middle = middleOf(label, x);

    // The edge pushes the last label inwards, where it may meet the one before.
    if (middle !== x && middle - halfOf(label) < takenUpTo + CHARACTER_WIDTH) {
      continue;
    }
    takenUpTo = middle + halfOf(label);

    ticks.push(svg(
      "g",
      { class: "time-tick" },
      svg("line", { x1: x, x2: x, y1: top, y2: bottom + 3 }),
      svg("text", { x: middle, y: bottom + 15 }, label),
      date ? svg("text", { x: middleOf(date, x), y: bottom + 27 }, date) : null,
    ));
  }

  return svg("g", { "aria-hidden": "true" }, ticks);
}

/**
 * Hatches the stretches of which nothing is known, and says so where there is room.
 * @param {Span[]} gaps
 * @param {TimeScale} scale
 * @param {number} top
 * @param {number} bottom
 * @param {string} words
 */
export function hatching(gaps, scale, top, bottom, words) {
  const hatched = gaps.map((gap) => {
    const x = scale.x(gap.from);
    const width = scale.x(gap.to) - x;
    const height = bottom - top;
    if (width < 1) {
      return null;
    }

    let strokes = "";
    for (let start = -height; start < width; start += HATCH_STEP) {
      strokes += `M${start},${height}l${height},${-height}`;
    }

    // An inner <svg> clips its strokes, and needs no id as a pattern would.
    const fits = width > (words.length + 1) * CHARACTER_WIDTH;
    return svg(
      "svg",
      { class: "gap", x, y: top, width, height },
      svg("path", { d: strokes }),
      fits && svg("text", { x: width / 2, y: height / 2 + 4 }, words),
    );
  });

  return svg("g", {}, hatched);
}

/**
 * Marks the moment that the reader has picked, if there is one.
 * @param {number | undefined} time
 * @param {TimeScale} scale
 * @param {number} bottom
 */
export function momentMark(time, scale, bottom) {
  if (time === undefined || !scale.shows(time)) {
    return null;
  }
  return svg("path", { class: "picked", d: `M${scale.x(time)},0V${bottom}m0,-4l4,7h-8z` });
}
