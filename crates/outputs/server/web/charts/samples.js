// Samples that each stand for a stretch of time, and the gaps between them.

/** @typedef {import("../charts/scale.js").Span} Span */
/** @typedef {import("../charts/scale.js").TimeScale} TimeScale */
/** @typedef {(number | null)[]} Values One for each column. Null is unknown. */

/** A sample that is narrower than this many pixels could be missed by the eye or the pointer. */
export const NARROW = 4;

/**
 * The column at a time, or one within a few pixels of it. It is -1 in a gap.
 * @param {Span[]} columns
 * @param {number} time
 * @param {TimeScale} scale
 */
export function columnAt(columns, time, scale) {
  let nearest = -1;
  let least = NARROW * scale.perPixel;

  for (const [index, column] of columns.entries()) {
    const distance = Math.max(column.from - time, time - column.to, 0);
    if (distance < least) {
      nearest = index;
      least = distance;
    }
  }

  return nearest;
}

/**
 * @typedef {Span & {value: number}} Sample
 */

/**
 * The stretches of samples that follow each other with no gap.
 * @param {Span[]} columns
 * @param {Values} values
 */
export function runsOf(columns, values) {
  /** @type {Sample[][]} */
  const runs = [];
  let end = -Infinity;

  for (const [index, column] of columns.entries()) {
    const value = values[index] ?? null;
    if (value === null) {
      continue;
    }

    if (column.from > end) {
      runs.push([]);
    }
    runs[runs.length - 1].push({ ...column, value });
    end = column.to;
  }

  return runs;
}

/**
 * The parts of a span that none of these columns covers.
 * @param {Span} span
 * @param {Span[]} known In order of time.
 */
export function gapsOf(span, known) {
  const gaps = [];
  let from = span.from;

  for (const column of known) {
    if (column.from > from && from < span.to) {
      gaps.push({ from, to: Math.min(column.from, span.to) });
    }
    from = Math.max(from, column.to);
  }

  if (from < span.to) {
    gaps.push({ from, to: span.to });
  }
  return gaps;
}

/**
 * The outline of a run. Each value is level over its column, since it was measured over all of it.
 * @param {Sample[]} run
 * @param {TimeScale} scale
 * @param {(value: number) => number} y
 */
export function stepsOf(run, scale, y) {
  let path = `M${scale.x(run[0].from)},${y(run[0].value)}`;
  for (const sample of run) {
    path += `V${y(sample.value)}H${scale.x(sample.to)}`;
  }
  return path;
}

/**
 * The area between a run and the level of 0.
 * @param {Sample[]} run
 * @param {TimeScale} scale
 * @param {(value: number) => number} y
 */
export function areaOf(run, scale, y) {
  return `${stepsOf(run, scale, y)}V${y(0)}H${scale.x(run[0].from)}Z`;
}

/**
 * The largest of the values that are known.
 * @param {Values} values
 */
export function peakOf(values) {
  const known = values.filter((value) => value !== null);
  return known.length === 0 ? null : known.reduce((a, b) => Math.max(a, b));
}
