// How fabtop's own sources and outputs are doing.

import { html } from "../core/dom.js";
import { count, duration, number } from "../core/format.js";

/** @typedef {import("../app/status.js").Status} Status */

/** @param {Status} status */
export function healthCard(status) {
  const rows = status.sources.map(sourceRow);
  for (const { name, failure } of status.outputs) {
    rows.push(row(name, failure === null ? "working" : "failing", failure ?? ""));
  }

  const unlisted = status.problem_count - status.problems.length;
  const isWhole = !status.live && status.problem_count === 0;

  return html("section", { class: "card health", "data-key": "health" },
    html("h2", {}, status.live ? "fabtop itself, now" : "How it was read"),
    html("ul", {}, rows),
    isWhole && html("p", { class: "faint" }, "It is stored, and was read without a problem."),
    html("ul", { class: "problems" }, status.problems.map((problem) => html("li", {}, problem))),
    unlisted > 0 && html("p", { class: "faint" }, `${count(unlisted, "more problem")}: see `,
      status.live
        ? html("a", { href: "api/v1/findings" }, "the whole report")
        : html("code", {}, "fabtop diagnose --json"),
      "."));
}

/** @param {import("../app/status.js").Source} source */
function sourceRow(source) {
  if (!source.up) {
    return row(source.name, "silent", `no values for ${duration(source.values_age_seconds)}`);
  }

  const unread = source.unread_values > 0 ? `, ${number(source.unread_values)} values unread` : "";
  return row(source.name, "working", `a reading takes ${duration(source.read_seconds)}${unread}`);
}

/**
 * @param {string} name
 * @param {"working" | "failing" | "silent"} state
 * @param {string} remark
 */
function row(name, state, remark) {
  const tone = state === "working" ? "fine" : "critical";

  return html("li", { "data-key": name },
    html("strong", {}, name), " ",
    html("span", { class: `badge ${tone}` }, state), " ",
    html("span", { class: "faint" }, remark));
}

/**
 * What a single file had no room for.
 * @param {Status} status
 */
export function leftOutNotice(status) {
  const kinds = Object.entries(status.left_out);
  if (kinds.length === 0) {
    return null;
  }

  const amounts = kinds.map(([route, amount]) => `${route} (${number(amount)})`).join(", ");
  return html("p", { class: "notice left-out", "data-key": "left-out" },
    `To stay small, this file puts the worst findings first, and leaves out details: ${amounts}. `,
    html("code", {}, "fabtop serve"), " shows all of a recording or of dumps.");
}
