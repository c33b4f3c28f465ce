// Loads the timeline's document, and turns its times into numbers.

import { get } from "../core/source.js";
import { endOf, spanOf, whenAt } from "../time/pick.js";

/** @typedef {import("../charts/scale.js").Span} Span */
/** @typedef {import("../time/pick.js").Interval} Interval */
/** @typedef {import("../time/pick.js").Picked} Picked */

/**
 * @typedef {object} TimelineDocument
 * @property {boolean} live
 * @property {Interval | null} range
 * @property {Interval | null} span
 * @property {(Interval & {stall: number | null})[]} steps
 * @property {TimelineFinding[]} findings
 * @property {number} findings_left_out
 * @property {{time: string, location: string, summary: string, count: number}[]} events
 * @property {number} events_left_out
 * @property {string[]} notes
 */

/**
 * @typedef {object} TimelineFinding
 * @property {string} id
 * @property {string} check
 * @property {string} severity
 * @property {string} location
 * @property {Interval[]} spans
 */

/** @typedef {Span & {id: string, severity: string, words: string, picked: Picked}} Episode */
/** @typedef {{time: number, words: string, count: number}} Happening */

/**
 * @typedef {object} History
 * @property {boolean} live
 * @property {number} loadedAt
 * @property {Span | null} extent All that can be explored.
 * @property {Span | null} span What the rest covers.
 * @property {Span[]} columns
 * @property {(number | null)[]} stall The worst in each column.
 * @property {Episode[]} episodes
 * @property {Happening[]} events
 * @property {string[]} notes
 */

/**
 * @param {Picked} picked
 * @returns {Promise<History>}
 */
export async function loadHistory(picked) {
  /** @type {TimelineDocument} */
  const timeline = await get("timeline", whenAt(picked));

  return {
    live: timeline.live,
    loadedAt: Date.now(),
    extent: timeline.range && spanOf(timeline.range),
    span: timeline.range && timeline.span && spanOf(timeline.span),
    columns: timeline.steps.map(spanOf),
    stall: timeline.steps.map((step) => step.stall),
    episodes: timeline.findings.flatMap((finding) => episodesOf(finding, timeline)),
    events: timeline.events.map(({ time, location, summary, count }) => ({
      time: endOf(time),
      words: location === "" ? summary : `${location}: ${summary}`,
      count,
    })),
    notes: notesOf(timeline),
  };
}

/**
 * @param {TimelineFinding} finding
 * @param {TimelineDocument} timeline
 * @returns {Episode[]}
 */
function episodesOf({ id, check, severity, location, spans }, { live, range }) {
  return spans.map((interval) => {
    const span = spanOf(interval);
    const goesOn = live && interval.end === range?.end;
    const past = span.from < span.to ? span : { to: span.to };

    return { ...span, id, severity, words: `${check} at ${location}`, picked: goesOn ? {} : past };
  });
}

/** @param {TimelineDocument} timeline */
function notesOf(timeline) {
  const notes = [...timeline.notes];

  if (timeline.findings_left_out > 0) {
    notes.push(`Lesser findings that are not drawn: ${timeline.findings_left_out}.`);
  }
  if (timeline.events_left_out > 0) {
    notes.push(`Older events that are no longer kept: ${timeline.events_left_out}.`);
  }
  return notes;
}
