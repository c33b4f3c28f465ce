// The rows of ranks, and the columns in which they are listed.

import { measureIn } from "../charts/measures.js";
import { linkTo } from "../core/address.js";
import { html } from "../core/dom.js";
import { duration } from "../core/format.js";
import { meter, thingLink } from "../things/columns.js";

/**
 * @typedef {object} RankRow
 * @property {string} id
 * @property {string} name
 * @property {string | null} job
 * @property {number | null} rank
 * @property {string} host
 * @property {number} pid
 * @property {string} command
 * @property {import("../time/pick.js").Interval} seen
 * @property {number | null} mpi_share
 * @property {number | null} mpi_seconds
 * @property {number | null} mpi_bytes
 * @property {number | null} mpi_calls
 * @property {import("../findings/list.js").FindingSummary | null} finding
 */

/** @typedef {import("../tables/rows.js").Column<RankRow>} Column */

/** An amount of bytes in words. */
export const bytes = measureIn("Bytes", "bytes").exact;

/** @param {RankRow} row */
export function rankLink(row) {
  return thingLink({ view: "rank", id: row.id, label: row.name });
}

/** @param {RankRow} row */
export function hostLink({ host }) {
  return thingLink({ view: "host", id: host, label: host });
}

/** @param {RankRow} row */
function standing({ finding }) {
  if (finding === null) {
    return "";
  }
  return finding.state === "cleared" ? "was a straggler" : "straggler";
}

/** @type {Column} */
const HOST = { key: "host", heading: "Host", value: (row) => row.host, cell: hostLink };

/** @type {Column[]} */
export const RANKS = [
  {
    key: "rank",
    heading: "Rank",
    lowIsWorst: true,
    value: (row) => row.rank ?? "",
    order: (row) => row.rank,
    cell: ({ id, rank }) => thingLink({ view: "rank", id, label: String(rank ?? "none") }),
  },
  { key: "job", heading: "Job", shown: "if-known", value: (row) => row.job },
  HOST,
  {
    key: "findings",
    heading: "Findings",
    value: standing,
    order: (row) => Number(row.finding !== null),
    cell: (row) => row.finding !== null && html("a", {
      class: `badge straggler ${row.finding.severity}`,
      href: linkTo("finding", row.finding.id),
    }, `▲ ${standing(row)}`),
  },
  {
    key: "mpi_share",
    heading: "Share in MPI",
    isNumber: true,
    lowIsWorst: true,
    shown: "if-known",
    value: (row) => row.mpi_share,
    cell: (row) => meter(row.mpi_share, "use"),
  },
  {
    key: "mpi_seconds",
    heading: "Time in MPI",
    isNumber: true,
    lowIsWorst: true,
    shown: "if-known",
    value: (row) => row.mpi_seconds,
    cell: (row) => duration(row.mpi_seconds ?? 0),
  },
  {
    key: "mpi_bytes",
    heading: "Sent",
    isNumber: true,
    shown: "if-known",
    value: (row) => row.mpi_bytes,
    cell: (row) => bytes(row.mpi_bytes ?? 0),
  },
  {
    key: "mpi_calls",
    heading: "Calls",
    isNumber: true,
    shown: "if-known",
    value: (row) => row.mpi_calls,
  },
  { key: "command", heading: "Program", value: (row) => row.command },
  { key: "pid", heading: "Pid", isNumber: true, value: (row) => row.pid, cell: (row) => row.pid },
];

export const RANKS_OF_ONE_HOST = RANKS.filter((column) => column !== HOST);

/** @type {import("../tables/table.js").Options<RankRow>} */
export const RANK_TABLE = {
  name: "ranks",
  noun: "process",
  plural: "processes",
  keyOf: (row) => row.id,
};
