// One chart: a few lines with one unit, over time.

import { AXIS_HEIGHT, hatching, momentMark, timeAxis } from "../charts/axes.js";
import { Plot } from "../charts/plot.js";
import { NARROW, areaOf, gapsOf, peakOf, runsOf, stepsOf } from "../charts/samples.js";
import { roundValues, spanInWords } from "../charts/scale.js";
import { html, svg, update, widget } from "../core/dom.js";
import { UNKNOWN } from "../core/format.js";

/** @typedef {import("../charts/scale.js").Span} Span */
/** @typedef {import("../charts/scale.js").TimeScale} TimeScale */
/** @typedef {{label: string, values: import("../charts/samples.js").Values}} Line */

/**
 * @typedef {object} Measure
 * @property {string} title
 * @property {string} unit What the values count, in words.
 * @property {(value: number) => string} exact A value as the cursor shows it.
 * @property {(value: number) => string} short A value as the axis shows it.
 * @property {number} [reach] The axis goes at least this far, so that noise does not look large.
 * @property {boolean} [whole] Whether the values are whole numbers.
 */

/**
 * @typedef {object} ChartData
 * @property {Span} span
 * @property {Span[]} columns
 * @property {Line[]} lines
 * @property {number} [moment] The one that the reader has picked.
 * @property {string} [missing] Why there is no data at all.
 */

const LEFT = 42;
const TOP = 8;
const BOTTOM = 112;

/** Each line has a colour, a dash and a shape. Any one of them tells it from the others. */
const SHAPES = [
  "M-3,0a3,3 0 1,0 6,0a3,3 0 1,0 -6,0",
  "M-3,-3h6v6h-6z",
  "M0,-4l4,7h-8z",
  "M0,-4l4,4l-4,4l-4,-4z",
  "M0,4l4,-7h-8z",
  "M-4,-1h3v-3h2v3h3v2h-3v3h-2v-3h-3z",
  "M4,0l-7,4v-8z",
  "M-4,0l7,4v-8z",
];

export const MAX_LINES = SHAPES.length;
const SHAPES_PER_LINE = 4;

export class Chart {
  #caption = html("figcaption");
  #plot = new Plot();

  element = widget(html("figure", { class: "chart" }, this.#caption, this.#plot.element));

  /**
   * @param {Measure} measure
   * @param {ChartData} data
   */
  show(measure, data) {
    const peak = peakOf(data.lines.map((line) => peakOf(line.values)));
    const summary = peak === null ? UNKNOWN : `peak ${measure.exact(peak)}`;

    this.element.dataset.title = measure.title;
    update(
      this.#caption,
      html("b", {}, measure.title),
      html("span", { class: "faint" }, measure.unit),
      html("span", { class: peak === null ? "peak unknown" : "peak" }, summary),
    );

    this.#plot.show({
      label: `${measure.title}, ${measure.unit}, ${summary}`,
      span: data.span,
      columns: data.columns,
      left: LEFT,
      height: BOTTOM + AXIS_HEIGHT,
      bottom: BOTTOM,
      draw: (scale, width) => draw(measure, data, scale, width),
      tip: (time, column, isActive) => tip(measure, data, time, column, isActive),
    });
  }
}

/**
 * The sign by which a line is known.
 * @param {number} index
 */
export function swatch(index) {
  return svg(
    "svg",
    { class: `swatch line-${index}`, width: 30, height: 10, "aria-hidden": "true" },
    svg("path", { class: "stroke", d: "M0,5H30" }),
    shape(index, 15, 5),
  );
}

/**
 * @param {number} index
 * @param {number} x
 * @param {number} y
 */
function shape(index, x, y) {
  return svg("path", { class: "shape", d: SHAPES[index], transform: `translate(${x},${y})` });
}

/**
 * @param {Measure} measure
 * @param {ChartData} data
 * @param {TimeScale} scale
 * @param {number} width
 */
function draw(measure, data, scale, width) {
  const { columns, lines } = data;
  const known = columns.filter((_, index) => lines.some((line) => line.values[index] !== null));
  const gaps = gapsOf(scale.span, known);

  // With no value there is no scale, and a line at 0 would look like a reading.
  if (known.length === 0) {
    return [
      hatching(gaps, scale, TOP, BOTTOM, data.missing ?? UNKNOWN),
      data.missing === undefined && timeAxis(scale, BOTTOM, BOTTOM, width),
    ];
  }

  const values = lines.flatMap((line) => line.values).filter((value) => value !== null);
  const least = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b), measure.reach ?? 0);
  const ticks = roundValues(least, most, measure.whole ?? false);

  const low = ticks[0];
  const range = ticks[ticks.length - 1] - low;
  const y = (/** @type {number} */ value) =>
    Math.round((BOTTOM - ((value - low) / range) * (BOTTOM - TOP)) * 10) / 10;

  const valueAxis = ticks.map((value) =>
    svg(
      "g",
      { class: "value-tick", "aria-hidden": "true" },
      svg("line", { x1: scale.left, x2: scale.right, y1: y(value), y2: y(value) }),
      svg("text", { x: scale.left - 5, y: y(value) + 4 }, measure.short(value)),
    ),
  );

  // The first line matters most, so it is drawn on top.
  return [
    timeAxis(scale, TOP, BOTTOM, width),
    svg("g", {}, valueAxis),
    hatching(gaps, scale, TOP, BOTTOM, UNKNOWN),
    lines.map((_, index) => drawLine(data, index, scale, y)).reverse(),
    momentMark(data.moment, scale, BOTTOM),
  ];
}

/**
 * @param {ChartData} data
 * @param {number} index
 * @param {TimeScale} scale
 * @param {(value: number) => number} y
 */
function drawLine({ columns, lines }, index, scale, y) {
  const runs = runsOf(columns, lines[index].values);
  const isAlone = lines.length === 1;
  const shapes = [];

  for (const run of runs) {
    const start = scale.x(run[0].from);
    if (scale.x(run[run.length - 1].to) - start < NARROW) {
      shapes.push(shape(index, start, y(Math.max(...run.map((sample) => sample.value)))));
    }
  }

  // Lines often lie on each other, so each has its shapes at times of its own.
  for (let turn = 0; turn < SHAPES_PER_LINE && !isAlone; turn += 1) {
    const share = (turn + (index + 0.5) / lines.length) / SHAPES_PER_LINE;
    const time = scale.span.from + share * scale.length;
    const sample = runs.flat().find(({ from, to }) => from <= time && time <= to);
    if (sample !== undefined) {
      shapes.push(shape(index, scale.x(time), y(sample.value)));
    }
  }

  const area = isAlone ? runs.map((run) => areaOf(run, scale, y)).join("") : "";
  return svg(
    "g",
    { class: `line line-${index}` },
    svg("path", { class: "area", d: area }),
    svg("path", { class: "stroke", d: runs.map((run) => stepsOf(run, scale, y)).join("") }),
    shapes,
  );
}

/**
 * The values at the cursor. Only the chart that is pointed at also gives the time and the names.
 * @param {Measure} measure
 * @param {ChartData} data
 * @param {number} time
 * @param {number} column
 * @param {boolean} isActive
 */
function tip(measure, { columns, lines, missing }, time, column, isActive) {
  if (missing !== undefined) {
    return null;
  }

  const isAlone = lines.length === 1;
  const rows = lines.map((line, index) => {
    const value = line.values[column] ?? null;
    const words = value === null ? UNKNOWN : measure.exact(value);

    return html(
      "div",
      { class: "tip-row" },
      !isAlone && swatch(index),
      !isAlone && isActive && html("span", {}, line.label),
      html("b", { class: value === null && "unknown" }, words),
    );
  });

  const when = spanInWords(columns[column] ?? { from: time, to: time });
  return [isActive && html("time", {}, when), rows];
}
