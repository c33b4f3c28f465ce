// The answer to "is it fine?". A "fine" that is old or partial does not look fine.

import { html } from "../core/dom.js";
import { count, number } from "../core/format.js";

/** @typedef {import("../findings/overview.js").Overview} Overview */
/** @typedef {import("../app/status.js").Status} Status */

/** @typedef {{tone: string, mark: string, headline: string}} Look */

/**
 * @param {Overview} overview
 * @param {Status} status
 */
export function verdictCard(overview, status) {
  const doubts = [...overview.no_verdict];
  if (status.voids_verdict && doubts.length === 0) {
    doubts.push("some of the input could not be read, and that could hide a fault");
  }

  const { tone, mark, headline } = lookOf(overview, doubts);
  const lead = overview.verdict === "faults" ? "There may be more: " : "The reason: ";

  // The frame marks the body as stale, which needs no answer from the server.
  return html("section", { class: `card verdict ${tone}`, "data-key": "verdict" },
    html("span", { class: "mark when-fresh", "aria-hidden": "true" }, mark),
    html("span", { class: "mark when-stale", "aria-hidden": "true" }, "?"),
    html("div", {},
      html("h1", { "data-title": headline },
        html("span", { class: "when-stale" }, "Not known now. Last seen: "),
        headline),
      doubts.length > 0 && html("p", {}, `${lead}${doubts.join("; ")}.`),
      html("p", { class: "faint" }, tally(overview))));
}

/**
 * @param {Overview} overview
 * @param {string[]} doubts
 * @returns {Look}
 */
function lookOf(overview, doubts) {
  const faults = [];
  if (overview.critical > 0) {
    faults.push(count(overview.critical, "critical finding"));
  }
  if (overview.warnings > 0) {
    faults.push(count(overview.warnings, "warning"));
  }

  if (overview.critical > 0) {
    return { tone: "critical", mark: "◆", headline: faults.join(" and ") };
  }
  if (overview.warnings > 0) {
    return { tone: "warning", mark: "▲", headline: faults.join(" and ") };
  }
  if (doubts.length > 0) {
    return { tone: "unjudged", mark: "?", headline: "No verdict" };
  }
  if (overview.reservation !== null) {
    return { tone: "partial", mark: "○", headline: `No faults found, but ${overview.reservation}` };
  }
  return { tone: "fine", mark: "✓", headline: "No faults found" };
}

/** @param {Overview} overview */
function tally(overview) {
  const parts = [`${count(overview.judged.length, "check")} ran`];
  const { ports, ports_read } = overview.extent;

  if (overview.skipped > 0) {
    parts.push(`${number(overview.skipped)} skipped`);
  }
  if (ports > 0) {
    parts.push(`${number(ports_read)} of ${count(ports, "port")} read`);
  }
  if (overview.info > 0) {
    parts.push(`${count(overview.info, "finding")} for information`);
  }
  if (overview.silenced > 0) {
    parts.push(`${count(overview.silenced, "finding")} silenced`);
  }

  return parts.join(" · ");
}
