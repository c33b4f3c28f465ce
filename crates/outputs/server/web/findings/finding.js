// One finding: what is wrong, what to do, and why fabtop thinks so.

import { loadStatus } from "../app/status.js";
import { portCharts } from "../charts/ports.js";
import { linkTo, whenOf } from "../core/address.js";
import { html, update } from "../core/dom.js";
import { moment } from "../core/format.js";
import { SourceError, get } from "../core/source.js";
import { copyButton } from "../findings/copy.js";
import { evidenceCard } from "../findings/evidence.js";
import { severityBadge } from "../findings/list.js";
import { pageQuery } from "../findings/pager.js";
import { episodesCard, hostsCard, repairsCard, victimsCard } from "../findings/parts.js";
import { peaksNote } from "../findings/peaks.js";
import { mapCard } from "../map/widget.js";
import { rankCharts } from "../ranks/charts.js";
import { thingLink } from "../things/columns.js";

/** @typedef {import("../core/address.js").Address} Address */

/**
 * @template Item
 * @typedef {import("../findings/pager.js").Paged<Item>} Paged
 */

/**
 * @typedef {object} Particulars
 * @property {boolean} in_report
 * @property {string | null} cleared_at
 * @property {"low" | "medium" | "high"} confidence
 * @property {string[]} details
 * @property {string} advice
 * @property {string} text
 * @property {{id: string, label: string}[]} charted
 * @property {import("../things/documents.js").ThingLink | null} rank
 * @property {Paged<import("../findings/parts.js").Repair>} repairs
 * @property {Paged<import("../findings/parts.js").Victim>} victims
 * @property {Paged<string>} hosts
 * @property {Paged<import("../findings/parts.js").Episode>} episodes
 * @property {import("../findings/evidence.js").Evidence[]} evidence
 */

/** @typedef {import("../findings/list.js").FindingSummary & Particulars} Finding */

const LISTS = /** @type {const} */ (["repairs", "victims", "hosts", "episodes"]);

const CONFIDENCE = {
  low: "unsure: other explanations fit as well",
  medium: "likely, not certain",
  high: "high confidence",
};

/** @type {import("../core/view.js").OpenView} */
export function openFinding(id) {
  const head = html("div");
  const left = html("div");
  const right = html("div");
  const columns = html("div", { class: "two-columns" }, left, right);
  const charts = portCharts();
  const chartCard = html("section", { class: "card", hidden: true },
    html("h2", {}, "Over time"), charts.element);
  const straggler = rankCharts();
  const rankHeading = html("h2");
  const rankCard = html("section", { class: "card finding-rank", hidden: true },
    rankHeading, straggler.element);
  const map = mapCard();
  const peaks = map.element.appendChild(html("div"));
  const element = html("div", { class: "finding" },
    head, rankCard, map.element, columns, chartCard);

  /** @param {Address} address */
  async function refresh(address) {
    const finding = await load(id, address);
    const since = await fateOf(id, address);

    columns.hidden = finding === null;
    map.element.hidden ||= finding === null;
    chartCard.hidden = finding === null || finding.charted.length === 0;
    rankCard.hidden = finding === null || finding.rank === null;
    if (finding === null) {
      update(head, missingCard(id, since));
      return;
    }

    update(head, stateNotice(finding) ?? since, headCard(finding));

    // A list of ports is long, so the evidence then stands beside it.
    const evidence = evidenceCard(finding.evidence);
    const hasVictims = finding.victims.total > 0;
    update(left, victimsCard(finding), !hasVictims && evidence);
    update(right, repairsCard(finding), hostsCard(finding), episodesCard(finding),
      hasVictims && evidence);

    update(peaks, finding.episodes.total > 0 && peaksNote(await loadStatus(), whenOf(address)));
    if (finding.rank !== null) {
      update(rankHeading, "The straggler: ", thingLink(finding.rank));
      await straggler.refresh(finding.rank, whenOf(address));
    }
    await map.refresh(whenOf(address), { finding: id });
    if (finding.charted.length > 0) {
      await charts.refresh(finding.charted, whenOf(address));
    }
  }

  return { element, refresh, close: map.close };
}

/**
 * @param {string} id
 * @param {import("../core/address.js").When} when
 * @param {string} [page]
 * @returns {Promise<Finding | null>}
 */
async function loadPage(id, when, page) {
  try {
    return await get("finding", { id, ...when, ...pageQuery(page) });
  } catch (error) {
    if (error instanceof SourceError && error.kind === "not-found") {
      return null;
    }
    throw error;
  }
}

/**
 * The finding, with each list at the page that the address names.
 * @param {string} id
 * @param {Address} address
 */
async function load(id, address) {
  const first = await loadPage(id, whenOf(address));
  if (first === null) {
    return null;
  }

  /** @param {string} parameter */
  const at = async (parameter) => {
    const page = address.params[parameter];
    return page === undefined ? first : await loadPage(id, whenOf(address), page) ?? first;
  };

  const finding = { ...first };
  for (const name of LISTS) {
    Object.assign(finding, { [name]: (await at(name))[name] });
  }

  finding.evidence = [];
  for (const field of first.evidence) {
    const { evidence } = await at(`of-${field.name}`);
    finding.evidence.push(evidence.find(({ name }) => name === field.name) ?? field);
  }

  return finding;
}

/**
 * What has become of the finding, for a reader who looks at the past.
 * @param {string} id
 * @param {Address} address
 */
async function fateOf(id, address) {
  const { from, to } = whenOf(address);
  if (from === undefined && to === undefined) {
    return null;
  }

  // This is only a remark, so the view does not fail for the lack of it.
  const latest = await loadPage(id, {}).catch(() => undefined);
  if (latest === undefined) {
    return null;
  }

  let words = "This finding is not in the latest report.";
  if (latest?.state === "cleared") {
    words = `This finding has cleared since. It was last seen at ${moment(latest.last_seen)}.`;
  } else if (latest?.in_report) {
    words = `In the latest report, this finding is ${latest.state}.`;
  }
  return notice(words);
}

/** @param {...import("../core/dom.js").Child} words */
function notice(...words) {
  return html("p", { class: "notice finding-state", "data-key": "state" }, ...words);
}

/** @param {Finding} finding */
function stateNotice({ id, state, in_report, cleared_at, last_seen }) {
  const seen = last_seen !== null && [" It was last seen at ",
    html("a", { href: linkTo("finding", id, { from: undefined, to: last_seen }) },
      moment(last_seen)), "."];

  if (state === "cleared" || cleared_at !== null) {
    return notice(html("strong", {}, "This finding has cleared."), seen);
  }
  if (!in_report) {
    return notice("This finding is no longer reported. This is how it last was.", seen);
  }
  if (state === "unobserved") {
    return notice("This can no longer be checked, and may still hold.", seen);
  }
  return null;
}

/**
 * @param {string} id
 * @param {HTMLElement | null} since
 */
function missingCard(id, since) {
  return [since, html("section", { class: "card" },
    html("h1", {}, "No such finding at this time"),
    html("p", {}, "Nothing is known of ", html("code", {}, id),
      ". It may have cleared long ago, or not have begun yet. ",
      html("a", { href: linkTo("overview") }, "Go to the overview.")))];
}

/** @param {Finding} finding */
function headCard(finding) {
  const facts = [finding.check, CONFIDENCE[finding.confidence]];
  if (finding.first_seen !== null) {
    facts.push(`seen from ${moment(finding.first_seen)} to ${moment(finding.last_seen)}`);
  }

  return html("section", { class: "card finding-head", "data-key": "head" },
    html("div", { class: "toolbar card-heading" },
      html("div", {},
        severityBadge(finding.severity), " ",
        html("span", { class: "faint" }, facts.join(" · "))),
      html("div", { class: "toolbar" },
        html("a", { href: linkTo("map", "", { finding: finding.id }) }, "Show on the map"),
        copyButton("Copy as text", finding.text))),
    html("h1", {}, finding.location),
    html("p", { class: "summary" }, finding.summary),
    html("div", { class: "faint" }, finding.details.map((line) => html("p", {}, line))),
    html("p", { class: "advice" }, html("strong", {}, "Next: "), advice(finding)));
}

/** @param {Finding} finding */
function advice(finding) {
  const ends = finding.repairs.items.flatMap((repair) => repair.ends);
  const names = [finding.location, ...finding.hosts.items, ...ends.map((end) => end.device)];

  // A device could otherwise pass off a part of its name as a command.
  if (names.some((name) => name.includes("`"))) {
    return finding.advice;
  }

  return finding.advice.split(/`([^`]+)`/).map((part, index) => index % 2 === 0
    ? part
    : html("span", { class: "command" }, html("code", {}, part), copyButton("Copy", part)));
}
