// Where values and times fall on an axis, and the round ones among them that get a tick.

/** @typedef {{from: number, to: number}} Span Both ends are in milliseconds since 1970. */
/** @typedef {{value: number, label: string, date?: string}} Tick */

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const TIME_STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].map((seconds) => seconds * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 7, 14, 28, 91, 364].map((days) => days * DAY),
];

const PIXELS_PER_TIME_TICK = 76;
const VALUE_TICKS = 4;

/** The part of a drawing that lies between two pixels and shows a span. */
export class TimeScale {
  /**
   * @param {Span} span
   * @param {number} left
   * @param {number} right
   */
  constructor(span, left, right) {
    // One instant still needs room around it.
    this.span = span.to > span.from ? span : { from: span.to - SECOND, to: span.to + SECOND };
    this.length = this.span.to - this.span.from;
    this.left = left;
    this.right = Math.max(right, left + 1);
  }

  /** @param {number} time */
  x(time) {
    const share = clamp((time - this.span.from) / this.length, 0, 1);
    return Math.round((this.left + share * (this.right - this.left)) * 10) / 10;
  }

  /** @param {number} x */
  timeAt(x) {
    const share = clamp((x - this.left) / (this.right - this.left), 0, 1);
    return Math.round(this.span.from + share * this.length);
  }

  /** @param {number} time */
  shows(time) {
    return time >= this.span.from && time <= this.span.to;
  }

  /** The time that one pixel stands for. */
  get perPixel() {
    return this.length / (this.right - this.left);
  }

  /**
   * Round times on the reader's clock. If the span crosses days, each day's first tick has a date.
   * @returns {Tick[]}
   */
  ticks() {
    const least = this.perPixel * PIXELS_PER_TIME_TICK;
    const step = TIME_STEPS.find((step) => step >= least) ?? Math.ceil(least / DAY) * DAY;
    const ticks = [];

    let lastDate = dateOf(this.span.from) === dateOf(this.span.to) ? dateOf(this.span.to) : "";
    for (const value of roundTimes(this.span, step)) {
      const date = dateOf(value);
      if (step >= DAY) {
        ticks.push({ value, label: date });
      } else {
        ticks.push({ value, label: clockOf(value, step), date: date === lastDate ? "" : date });
      }
      lastDate = date;
    }

    return ticks;
  }
}

/**
 * The multiples of a step on the reader's clock, which may be put back or forward within the span.
 * @param {Span} span
 * @param {number} step
 */
function roundTimes(span, step) {
  const times = [];

  if (step < HOUR) {
    const shift = offsetAt(span.from);
    const first = Math.ceil((span.from + shift) / step) * step - shift;
    for (let time = first; time <= span.to; time += step) {
      times.push(time);
    }
    return times;
  }

  const first = Math.ceil((span.from + offsetAt(span.from)) / step) * step;
  for (let clock = first; clock <= span.to + offsetAt(span.to); clock += step) {
    const time = clock - offsetAt(clock - offsetAt(clock));
    if (time + offsetAt(time) === clock && time >= span.from && time <= span.to) {
      times.push(time);
    }
  }
  return times;
}

/**
 * Round values from 0, or below it, up to one that is no less than `high`.
 * @param {number} low
 * @param {number} high
 * @param {boolean} whole Whether only whole numbers make sense.
 */
export function roundValues(low, high, whole) {
  const bottom = Math.min(low, 0);
  const top = Math.max(high, 0);
  const least = (top - bottom || 1) / VALUE_TICKS;

  const power = 10 ** Math.floor(Math.log10(least));
  const factor = [1, 2, 5].find((factor) => factor * power >= least) ?? 10;
  const step = whole ? Math.max(factor * power, 1) : factor * power;

  const first = Math.floor(bottom / step);
  const last = Math.max(Math.ceil(top / step), first + 1);
  const values = [];
  for (let index = first; index <= last; index += 1) {
    values.push(Number((index * step).toPrecision(12)));
  }
  return values;
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/**
 * How far the reader's clock is ahead of UTC.
 * @param {number} time
 */
function offsetAt(time) {
  return -new Date(time).getTimezoneOffset() * MINUTE;
}

/**
 * A time on the reader's clock, as in `2026-03-01T14:05:09.250`.
 * @param {number} time
 */
export function localOf(time) {
  return new Date(time + offsetAt(time)).toISOString().slice(0, -1);
}

/** @param {number} time */
export function dateOf(time) {
  return localOf(time).slice(0, "2026-03-01".length);
}

/**
 * The time of day, with as many digits as tell times apart that lie `step` from each other.
 * @param {number} time
 * @param {number} step
 */
export function clockOf(time, step) {
  const clock = localOf(time).slice("2026-03-01T".length);
  if (step < SECOND) {
    const idleDigits = Math.floor(Math.log10(Math.max(step, 1)));
    return clock.slice(0, clock.length - idleDigits);
  }
  return clock.slice(0, step < MINUTE ? "14:05:09".length : "14:05".length);
}

/**
 * A span in words, with its date said once if it lies within a day.
 * @param {Span} span
 */
export function spanInWords({ from, to }) {
  const step = to > from && to - from < SECOND ? 1 : SECOND;
  const start = `${dateOf(from)} ${clockOf(from, step)}`;
  if (from === to) {
    return start;
  }

  const date = dateOf(from) === dateOf(to) ? "" : `${dateOf(to)} `;
  return `${start} to ${date}${clockOf(to, step)}`;
}

/**
 * The reader's time zone, as in `Asia/Tokyo (UTC+09:00)`.
 * @param {number} time
 */
export function zoneAt(time) {
  const format = new Intl.DateTimeFormat("en", { timeZoneName: "longOffset" });
  const name = format.resolvedOptions().timeZone;
  const offset = format.formatToParts(time).find((part) => part.type === "timeZoneName");

  return name === "UTC" ? name : `${name} (${offset?.value.replace("GMT", "UTC")})`;
}
