// The first view: is it fine, what is wrong, and what changed?

import { loadStatus } from "../app/status.js";
import { linkTo, whenOf } from "../core/address.js";
import { html, update } from "../core/dom.js";
import { duration, moment, number } from "../core/format.js";
import { get } from "../core/source.js";
import { healthCard, leftOutNotice } from "../findings/health.js";
import { eventList, findingList } from "../findings/list.js";
import { pageQuery, pager } from "../findings/pager.js";
import { peaksNote } from "../findings/peaks.js";
import { verdictCard } from "../findings/verdict.js";
import { mapCard } from "../map/widget.js";

/** @typedef {import("../findings/list.js").FindingSummary} FindingSummary */

/**
 * @typedef {object} Extent
 * @property {string | null} shape
 * @property {number} switches
 * @property {number} adapters
 * @property {number} links
 * @property {number} subnets
 * @property {number} ports
 * @property {number} ports_read
 * @property {number} processes
 * @property {string | null} start
 * @property {string | null} end
 */

/**
 * @typedef {object} Overview
 * @property {"fine" | "faults" | "no-verdict"} verdict
 * @property {string[]} no_verdict
 * @property {string | null} reservation
 * @property {boolean} is_known
 * @property {number} critical
 * @property {number} warnings
 * @property {number} info
 * @property {number} silenced
 * @property {string[]} judged
 * @property {number} skipped
 * @property {string[]} caveats
 * @property {Extent} extent
 * @property {import("../findings/pager.js").Paged<FindingSummary>} findings
 * @property {import("../findings/list.js").EventSummary[]} events
 */

/** @type {import("../core/view.js").OpenView} */
export function openOverview() {
  const head = html("div");
  const findings = html("div");
  const right = html("div");
  const map = mapCard();
  const peaks = map.element.appendChild(html("div"));
  const columns = html("div", { class: "two-columns" },
    html("div", {}, findings, map.element), right);
  const element = html("div", { class: "overview" }, head, columns);

  /** @param {import("../core/address.js").Address} address */
  async function refresh(address) {
    /** @type {Promise<Overview>} */
    const loading = get("overview", { ...whenOf(address), ...pageQuery(address.params.page) });
    const [overview, status] = await Promise.all([loading, loadStatus()]);

    update(head, jobCard(status.job_verdict), verdictCard(overview, status), leftOutNotice(status));
    columns.hidden = !overview.is_known;
    update(peaks, overview.findings.total > 1 && overview.extent.start !== null &&
      peaksNote(status, whenOf(address)));
    update(findings, findingsCard(overview));
    update(right, extentCard(overview.extent), healthCard(status), changesCard(overview),
      coverageCard(overview));

    await map.refresh(whenOf(address));
  }

  return { element, refresh, close: map.close };
}

/** @param {string[]} sentences */
function jobCard([answer, ...details]) {
  return answer !== undefined && html("section", { class: "card", "data-key": "job" },
    html("h2", {}, answer),
    html("ul", {}, details.map((detail) => html("li", {}, detail))));
}

/** @param {Overview} overview */
function findingsCard({ findings, judged }) {
  const nothing = judged.length > 0 ? "The checks that ran found nothing." : "No check could run.";

  return html("section", { class: "card" },
    html("h2", {}, "Findings, worst first"),
    findingList(findings.items, findings.total > 0 ? "" : nothing),
    pager(findings, "page"));
}

/** @param {Overview} overview */
function coverageCard({ caveats, judged }) {
  return html("section", { class: "card coverage" },
    html("h2", {}, "What was and was not seen"),
    html("ul", { class: "faint" }, caveats.map((caveat) => html("li", {}, caveat))),
    judged.length > 0 && html("details", { "data-key": "judged" },
      html("summary", {}, "The checks that ran"),
      html("p", { class: "faint" }, judged.join(", "))));
}

/** @param {Overview} overview */
function changesCard({ events }) {
  return html("section", { class: "card" },
    html("div", { class: "toolbar card-heading" },
      html("h2", {}, "Latest changes"),
      html("a", { href: linkTo("events") }, "All events")),
    eventList(events));
}

/** @param {Extent} extent */
function extentCard(extent) {
  /** @type {(amount: number, name: string, view: string) => HTMLElement} */
  const figure = (amount, name, view) =>
    html("a", { href: linkTo(view) }, html("strong", {}, number(amount)), " ", name);

  const hasOnlyProcesses = extent.processes > 0 && extent.switches + extent.adapters === 0;

  return html("section", { class: "card extent" },
    html("div", { class: "toolbar card-heading" },
      html("h2", {}, hasOnlyProcesses ? "The input" : "The fabric"),
      !hasOnlyProcesses && html("a", { href: linkTo("map") }, "Map")),
    html("div", { class: "extent-figures" },
      !hasOnlyProcesses && [
        figure(extent.switches, "switches", "switches"),
        figure(extent.adapters, "adapters", "hosts"),
        figure(extent.links, "cables", "cables"),
      ],
      extent.processes > 0 && figure(extent.processes, "processes", "ranks")),
    hasOnlyProcesses && html("p", {}, "It has applications’ counters, and nothing of the fabric."),
    extent.shape !== null && html("p", {}, extent.shape),
    extent.subnets > 1 && html("p", {}, `${number(extent.subnets)} subnets`),
    html("p", { class: "faint" }, judgedSpan(extent)));
}

/** @param {Extent} extent */
function judgedSpan({ start, end }) {
  if (start === null || end === null) {
    return "No counters were judged over time.";
  }

  const seconds = (Date.parse(end) - Date.parse(start)) / 1000;
  return `Counters were judged for ${duration(seconds)}, up to ${moment(end)}.`;
}
