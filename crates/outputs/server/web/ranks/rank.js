// The page of one rank, or of another process that has counters.

import { linkTo, whenOf } from "../core/address.js";
import { html, update } from "../core/dom.js";
import { duration, moment, number, percent } from "../core/format.js";
import { findingList } from "../findings/list.js";
import { rankCharts } from "../ranks/charts.js";
import { bytes, hostLink } from "../ranks/columns.js";
import { loadIfKnown } from "../things/documents.js";
import { factList, steadyCard } from "../things/page.js";

/** @typedef {import("../ranks/columns.js").RankRow} RankRow */

/** @type {import("../core/view.js").OpenView} */
export function rankView(id) {
  const element = html("div", { class: "thing" });
  const charts = rankCharts();
  const chartCard = steadyCard();

  /** @param {import("../core/address.js").Address} address */
  async function refresh(address) {
    const when = whenOf(address);

    /** @type {RankRow | null} */
    const row = await loadIfKnown("rank", id, when);

    update(chartCard, html("h2", {}, "History"), charts.element);
    update(element, row === null ? absence(id) : [heading(row), findingCard(row)], chartCard);
    await charts.refresh({ id, label: row?.name ?? id }, when);
  }

  return { element, refresh };
}

/** @param {RankRow} row */
function heading(row) {
  const { job, mpi_seconds: seconds } = row;

  return html("section", { class: "card thing-heading", "data-key": "heading" },
    html("div", { class: "toolbar" },
      html("span", { class: "badge" }, row.rank === null ? "Process" : "Rank"),
      html("h1", {}, row.name)),
    factList({
      Job: job !== null && html("a", { href: linkTo("ranks", job) }, job),
      Host: hostLink(row),
      Program: `${row.command} (pid ${row.pid})`,
      Seen: `from ${moment(row.seen.start)} to ${moment(row.seen.end)}`,
      "Time in MPI": seconds !== null && `${duration(seconds)}, or ${percent(row.mpi_share)}`,
      Sent: row.mpi_bytes !== null && bytes(row.mpi_bytes),
      Calls: row.mpi_calls !== null && number(row.mpi_calls),
    }));
}

/** @param {RankRow} row */
function findingCard({ finding }) {
  return finding !== null && html("section", { class: "card thing-blamed", "data-key": "findings" },
    html("h2", {}, "The finding that names it"),
    findingList([finding]));
}

/** @param {string} id */
function absence(id) {
  return html("section", { class: "card", "data-key": "absence" },
    html("h1", {}, id),
    html("p", { class: "notice thing-absent" },
      "No such process is known at this time. It may have ended, or not have begun yet. ",
      html("a", { href: linkTo("ranks") }, "See all ranks.")));
}
