// What the last probe measured: heat maps by leaf and rail, and every pair.

import { currentAddress, remember, whenOf } from "../core/address.js";
import { html, update } from "../core/dom.js";
import { get } from "../core/source.js";
import { heatMap } from "../probe/heat.js";
import { WholeList } from "../tables/list.js";
import { Table, pager } from "../tables/table.js";
import { thingLink } from "../things/columns.js";
import { steadyCard } from "../things/page.js";

/** @typedef {import("../probe/heat.js").Matrix} Matrix */
/** @typedef {{pair_count: number, absent: string[], matrices: Matrix[]}} ProbeDocument */

/**
 * @typedef {object} Pair
 * @property {import("../things/documents.js").ThingLink} from
 * @property {import("../things/documents.js").ThingLink} to
 * @property {number} round
 * @property {string} operation
 * @property {boolean} both_ways
 * @property {number} size_bytes
 * @property {number | null} bandwidth_gbps
 * @property {number | null} median_microseconds
 * @property {number | null} p99_microseconds
 * @property {string | null} failure
 */

/** @type {import("../probe/heat.js").Quantity[]} */
const QUANTITIES = [
  { key: "bandwidth", title: "Bandwidth", unit: "Gb/s" },
  { key: "latency", title: "Latency", unit: "µs" },
];

const PAGE_ROWS = 32;

const LEGEND = "▲ A pair is far worse than is usual.  ✕ A pair failed.  – Not measured.  " +
  "A framed cell has mostly such pairs, so the cause is likely to be there.";

/** @type {import("../tables/rows.js").Column<Pair>[]} */
const COLUMNS = [
  { key: "from", heading: "From", value: ({ from }) => from.label, cell: (p) => thingLink(p.from) },
  { key: "to", heading: "To", value: ({ to }) => to.label, cell: (pair) => thingLink(pair.to) },
  {
    key: "failure",
    heading: "Failure",
    shown: "if-known",
    value: (pair) => pair.failure ?? "",
    order: (pair) => pair.failure,
    cell: ({ failure }) => failure && html("span", { class: "badge critical" }, failure),
  },
  { key: "operation", heading: "Operation", value: operationOf },
  { ...numberColumn("round", "Round"), lowIsWorst: true },
  numberColumn("size_bytes", "Bytes"),
  { ...numberColumn("bandwidth_gbps", "Gb/s"), lowIsWorst: true },
  numberColumn("median_microseconds", "Median µs"),
  numberColumn("p99_microseconds", "p99 µs"),
];

/**
 * @param {"round" | "size_bytes" | "bandwidth_gbps" | `${"median" | "p99"}_microseconds`} key
 * @param {string} heading
 * @returns {import("../tables/rows.js").Column<Pair>}
 */
function numberColumn(key, heading) {
  return { key, heading, isNumber: true, value: (pair) => pair[key] };
}

/** @param {{operation: string, both_ways: boolean}} measured */
function operationOf({ operation, both_ways }) {
  return both_ways ? `${operation} both ways` : operation;
}

/** @param {Pair} pair */
function keyOf(pair) {
  return [pair.from.id, pair.to.id, pair.round, operationOf(pair), pair.size_bytes].join(" ");
}

/** @returns {import("../core/view.js").View} */
export function probeView() {
  /** @type {WholeList<Pair>} */
  const pairs = new WholeList("pairs", false);
  const table = new Table({ name: "pairs", noun: "measurement", keyOf, sort: "bandwidth_gbps" });
  const element = html("div", { class: "probe-view" });
  const heatCard = steadyCard();
  const pairsCard = steadyCard();

  /** @type {{when: string, probe: ProbeDocument} | null} */
  let loaded = null;
  let drawnChoice = "";

  async function refresh() {
    const address = currentAddress();
    const when = whenOf(address);

    // A probe's results do not change, but one may be made while there is none.
    if (loaded?.when !== JSON.stringify(when) || loaded.probe.pair_count === 0) {
      loaded = { when: JSON.stringify(when), probe: await get("probe", when) };
      drawnChoice = "";
    }

    const { probe } = loaded;
    if (probe.pair_count === 0) {
      update(element, howToProbe(probe));
      return;
    }

    if (drawnChoice !== JSON.stringify(address.params)) {
      drawnChoice = JSON.stringify(address.params);
      drawHeat(heatCard, probe);
    }
    update(element, heatCard, pairsCard);

    await pairs.load(when);
    await table.show(pairs.items, COLUMNS);
    update(pairsCard, html("h2", {}, "Pairs"), pairs.note(reload), table.element);
  }

  function reload() {
    loaded = null;
    return refresh();
  }

  return { element, refresh };
}

/**
 * @param {HTMLElement} card
 * @param {ProbeDocument} probe
 */
function drawHeat(card, probe) {
  const { params } = currentAddress();
  const names = probe.matrices.map(operationOf);
  const matrix = probe.matrices[Math.max(names.indexOf(params.operation), 0)];

  /** @param {import("../core/address.js").Params} changes */
  const choose = (changes) => {
    remember(changes);
    drawHeat(card, probe);
  };

  const pages = Math.ceil(matrix.rows.length / PAGE_ROWS);
  const page = Math.min(Math.max(Number.parseInt(params.rows) || 1, 1), pages);
  const order = pages > 1 ? markedFirst(matrix) : [...matrix.rows.keys()];
  const rows = order.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS);

  const operations = names.map((name) => html("button", {
    "aria-pressed": String(name === operationOf(matrix)),
    onclick: () => choose({ operation: name, rows: undefined }),
  }, name));

  // The maps are replaced whole, since their cells write to a readout of their own.
  const maps = QUANTITIES.map((quantity) => heatMap(matrix, quantity, rows));
  card.querySelector(".heat-maps")?.remove();

  update(card,
    html("div", { class: "toolbar" },
      html("h1", {}, "Probe"),
      names.length > 1 ? operations : html("span", { class: "badge" }, names[0]),
      pages > 1 && html("span", { class: "faint" }, "Rows with marks come first."),
      html("span", { class: "toolbar table-pager" },
        pager(page, pages, (to) => choose({ rows: String(to) })))),
    absentRanks(probe),
    html("p", { class: "faint small heat-legend" }, LEGEND),
    html("div", { class: "heat-maps" }, maps));
}

/** @param {Matrix} matrix */
function markedFirst(matrix) {
  const weights = matrix.rows.map(() => 0);

  for (const cell of QUANTITIES.flatMap(({ key }) => matrix[key]?.cells ?? [])) {
    const weight = Number(cell.is_mostly_bad) + Number(cell.stands_out || cell.has_failure);
    weights[cell.row] = Math.max(weights[cell.row], weight);
  }

  return [...matrix.rows.keys()].sort((a, b) => weights[b] - weights[a]);
}

/** @param {ProbeDocument} probe */
function absentRanks({ absent }) {
  return absent.length > 0 && html("details", { class: "notice" },
    html("summary", {}, `Not every rank took part: ${absent.length} did not.`),
    absent.map((words) => html("p", {}, words)));
}

/** @param {ProbeDocument} probe */
function howToProbe(probe) {
  return html("section", { class: "card no-probe" },
    html("h1", {}, "Probe"),
    absentRanks(probe),
    html("p", {}, "No probe has measured anything here at this time. Counters cannot see a fault " +
      "while nothing sends, so a probe sends RDMA traffic between pairs of adapters."),
    html("p", {}, "Run one on the hosts of a job, and then open its recording:"),
    html("pre", {}, html("code", {},
      "srun --ntasks-per-node 1 fabtop probe -o probe42\nfabtop serve probe42")));
}
