// How values look. Each grade has a width as well as a colour, and what is unread is dashed.

import { html, svg } from "../core/dom.js";
import { count } from "../core/format.js";
import { MAX_VALUE, UNREAD } from "../map/data.js";

/** @typedef {import("../map/data.js").Figure} Figure */

/** Each figure's name, what it means, and the lowest value of each grade. */
export const FIGURES = {
  stall: { name: "Stall", meaning: "Peak time waiting to send", steps: [0, 1, 10, 30, 60] },
  use: { name: "Use", meaning: "Peak use of the link", steps: [0, 10, 40, 70, 90] },
  errors: { name: "Errors", meaning: "Errors counted", steps: [0, 1, 10, 100, 1000] },
};

/** The grades in the order in which they are drawn. The colours are in `map.css`. */
export const GRADES = [
  { colour: "map-0", width: 1, dash: [] },
  { colour: "map-unread", width: 1, dash: [3, 3] },
  { colour: "map-1", width: 1.4, dash: [] },
  { colour: "map-2", width: 2, dash: [] },
  { colour: "map-3", width: 2.8, dash: [] },
  { colour: "map-4", width: 3.8, dash: [] },
];

export const UNREAD_GRADE = 1;

/** The cable at the root of a congestion tree. */
export const ROOT = { colour: "text", width: 4.5, dash: [] };

/** A sign for each severity, so that colour is not alone. */
export const SIGNS = { critical: "!!", warning: "!", info: "i" };

/**
 * @param {string | undefined} name
 * @returns {Figure}
 */
export function figureNamed(name) {
  return name === "use" || name === "errors" ? name : "stall";
}

/**
 * The index in `GRADES`.
 * @param {Figure} figure
 * @param {number} value
 */
export function gradeOf(figure, value) {
  if (value === UNREAD) {
    return UNREAD_GRADE;
  }

  const { steps } = FIGURES[figure];
  let step = steps.length - 1;
  while (value < steps[step]) {
    step -= 1;
  }

  return step === 0 ? 0 : step + 1;
}

/**
 * @param {Figure} figure
 * @param {number} value
 */
export function valueText(figure, value) {
  if (value === UNREAD) {
    return "not read";
  }
  if (figure === "errors") {
    return count(value, "error") + (value === MAX_VALUE ? " or more" : "");
  }

  return `${value}% ${figure}`;
}

/** @param {Figure} figure */
export function scaleKeys(figure) {
  const { steps, meaning } = FIGURES[figure];
  const unit = figure === "errors" ? "" : "%";

  const keys = steps.map((lowest, step) => {
    const next = steps.at(step + 1);
    let text = `${lowest}${unit} or more`;
    if (next !== undefined) {
      text = next === lowest + 1 ? `${lowest}${unit}` : `${lowest}–${next - 1}${unit}`;
    }
    return key(GRADES[gradeOf(figure, lowest)], text);
  });

  return [html("strong", {}, meaning), ...keys, key(GRADES[UNREAD_GRADE], "not read")];
}

/**
 * @param {{colour: string, width: number, dash: number[]}} look
 * @param {string} text
 */
export function key({ colour, width, dash }, text) {
  const line = svg("path", {
    d: "M0 5H20",
    style: `stroke: var(--${colour})`,
    "stroke-width": width,
    "stroke-dasharray": dash.join(" ") || null,
  });

  return html("span", {}, svg("svg", { width: 20, height: 10, "aria-hidden": "true" }, line), text);
}
