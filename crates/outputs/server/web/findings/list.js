// Findings and events as rows that lead to their own views.

import { linkTo } from "../core/address.js";
import { html } from "../core/dom.js";
import { count, moment } from "../core/format.js";
import { isOffline } from "../core/source.js";

/** @typedef {"critical" | "warning" | "info"} Severity */
/** @typedef {"open" | "unobserved" | "cleared"} State */

/**
 * @typedef {object} FindingSummary
 * @property {string} id
 * @property {string} check
 * @property {Severity} severity
 * @property {State} state
 * @property {string} location
 * @property {string} summary
 * @property {number} host_count
 * @property {string | null} first_seen
 * @property {string | null} last_seen
 */

/**
 * @typedef {object} EventSummary
 * @property {string} time
 * @property {string} kind
 * @property {string} location
 * @property {string} summary
 * @property {string | null} finding The id of the finding that changed.
 * @property {Severity | null} severity
 * @property {string | null} port The id of its first port.
 */

const NO_EVENTS = isOffline ? "This file holds no events." : "No change has been seen.";

/** Each severity has a shape as well as a colour. */
const MARKS = { critical: "◆", warning: "▲", info: "●" };

/** @param {Severity} severity */
export function severityBadge(severity) {
  const mark = html("span", { "aria-hidden": "true" }, MARKS[severity]);
  return html("span", { class: `badge ${severity}` }, mark, " ", severity);
}

/**
 * @param {FindingSummary[]} findings
 * @param {string} [whenEmpty]
 */
export function findingList(findings, whenEmpty = "There are no findings.") {
  if (findings.length === 0) {
    return html("p", { class: "faint" }, whenEmpty);
  }
  return html("ol", { class: "finding-list" }, findings.map(findingRow));
}

/** @param {FindingSummary} finding */
function findingRow(finding) {
  const facts = [finding.check];
  if (finding.host_count > 0) {
    facts.push(count(finding.host_count, "host"));
  }
  if (finding.state === "open" && finding.first_seen !== null) {
    facts.push(`since ${moment(finding.first_seen)}`);
  } else if (finding.last_seen !== null) {
    facts.push(`last seen ${moment(finding.last_seen)}`);
  }

  return html("li", { "data-key": finding.id },
    severityBadge(finding.severity),
    html("div", {},
      html("a", { href: linkTo("finding", finding.id) }, finding.location),
      finding.state !== "open" && [" ", html("span", { class: "badge" }, finding.state)],
      html("p", {}, finding.summary),
      html("p", { class: "faint small" }, facts.join(" · "))));
}

/**
 * @param {EventSummary[]} events
 * @param {string} [whenEmpty]
 */
export function eventList(events, whenEmpty = NO_EVENTS) {
  if (events.length === 0) {
    return html("p", { class: "faint" }, whenEmpty);
  }
  return html("ol", { class: "event-list" }, events.map(eventRow));
}

/** @param {EventSummary} event */
function eventRow(event) {
  const key = `${event.time} ${event.kind} ${event.finding ?? event.location}`;
  const then = !isOffline && linkTo("overview", "", { from: undefined, to: event.time });
  const time = html("time", { datetime: event.time }, moment(event.time));

  return html("li", { "data-key": key },
    html("a", { class: "when", href: then, title: then && "Show the fabric as it was" }, time),
    html("span", { class: "kind" }, event.kind.replaceAll("-", " ")),
    html("div", {},
      event.severity !== null && [severityBadge(event.severity), " "],
      subjectOf(event),
      html("p", { class: "faint" }, event.summary)));
}

/** @param {EventSummary} event */
function subjectOf(event) {
  if (event.finding !== null) {
    return html("a", { href: linkTo("finding", event.finding) }, event.location);
  }
  if (event.port !== null) {
    return html("a", { href: linkTo("cable", event.port) }, event.location);
  }
  return event.location;
}
