// The ranks of every job, or of one.

import { currentAddress, linkTo, whenOf } from "../core/address.js";
import { html, update } from "../core/dom.js";
import { count, number, percent } from "../core/format.js";
import { RANKS, RANK_TABLE, rankLink } from "../ranks/columns.js";
import { WholeList } from "../tables/list.js";
import { Table } from "../tables/table.js";

/** @typedef {import("../ranks/columns.js").RankRow} RankRow */

/** More jobs than this are left to the table's filter. Those with a straggler come first. */
const MAX_JOBS = 12;
const MAX_STRAGGLERS = 4;

/** A step of the history has no more. It is `MAX_PROCESSES` in the engine. */
const MAX_PROCESSES = 50_000;

/**
 * @param {string} job The id of one job, or "" for all processes.
 * @returns {import("../core/view.js").View}
 */
export function ranksView(job) {
  /** @type {WholeList<RankRow>} */
  const list = new WholeList("ranks");
  const table = new Table(RANK_TABLE);
  const element = html("section", { class: "card thing-list" });

  /** @type {{of: RankRow[], rows: RankRow[]}} The table sorts again only for another array. */
  let chosen = { of: [], rows: [] };

  async function refresh() {
    await list.load(whenOf(currentAddress()));
    if (chosen.of !== list.items) {
      chosen = { of: list.items, rows: list.items.filter((row) => job === "" || row.job === job) };
    }

    const { rows } = chosen;
    await table.show(rows, RANKS);

    const none = html("p", { class: "unknown" }, "No such processes are known at this time.");
    const limit = `Only ${number(MAX_PROCESSES)} processes are kept of any one time.`;
    update(element,
      html("div", { class: "toolbar card-heading" },
        html("h1", {}, job === "" ? "Ranks" : `Ranks of job ${job}`),
        job !== "" && html("a", { href: linkTo("ranks") }, "All jobs")),
      list.note(refresh),
      list.items.length >= MAX_PROCESSES && html("p", { class: "notice" }, limit),
      jobList(rows),
      rows.length > 0 ? table.element : none);
  }

  return { element, refresh };
}

/** @param {RankRow[]} rows */
function jobList(rows) {
  /** @type {Map<string | null, RankRow[]>} */
  const jobs = new Map();
  for (const row of rows) {
    const ofJob = jobs.get(row.job) ?? [];
    ofJob.push(row);
    jobs.set(row.job, ofJob);
  }

  const hasStraggler = (/** @type {RankRow[]} */ ranks) => ranks.some((row) => row.finding);
  const all = [...jobs.values()];
  const shown = [...all.filter(hasStraggler), ...all.filter((ranks) => !hasStraggler(ranks))];
  const more = shown.length - MAX_JOBS;

  return html("ul", { class: "job-list", "data-key": "jobs" },
    shown.slice(0, MAX_JOBS).map(jobSummary),
    more > 0 && html("li", { class: "faint" }, count(more, "more job")));
}

/** @param {RankRow[]} ranks Those of one job. */
function jobSummary(ranks) {
  const { job } = ranks[0];
  const hosts = new Set(ranks.map((row) => row.host));
  const shares = ranks.flatMap((row) => row.mpi_share ?? []).sort((a, b) => a - b);
  const stragglers = ranks.filter((row) => row.finding !== null);
  const more = stragglers.length - MAX_STRAGGLERS;

  return html("li", {},
    job === null ? "With no job’s id" : html("a", { href: linkTo("ranks", job) }, `Job ${job}`),
    `: ${count(ranks.length, "process", "processes")} on ${count(hosts.size, "host")}.`,
    shares.length > 1 && ` The median spent ${percent(shares[shares.length >> 1])} of its time ` +
      `in MPI, the least ${percent(shares[0])} and the most ${percent(shares.at(-1))}.`,
    stragglers.length > 0 && html("span", { class: "raised" }, " ▲ Held up by ",
      stragglers.slice(0, MAX_STRAGGLERS).map((row, index) => [index > 0 && ", ", rankLink(row)]),
      more > 0 && ` and ${number(more)} more`, "."));
}
