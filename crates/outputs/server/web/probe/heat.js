// One quantity of a probe as a grid of cells, with its scale.

import { html } from "../core/dom.js";
import { number } from "../core/format.js";
import { thingLink } from "../things/columns.js";

/**
 * @typedef {object} Cell
 * @property {number} row
 * @property {number} column
 * @property {number | null} median
 * @property {number | null} worst
 * @property {boolean} stands_out
 * @property {boolean} is_mostly_bad
 * @property {boolean} has_failure
 */

/** @typedef {{size_bytes: number, cells: Cell[]}} Layer */

/**
 * @typedef {object} Matrix
 * @property {string} operation
 * @property {boolean} both_ways
 * @property {string} axes
 * @property {{name: string, link: import("../things/documents.js").ThingLink | null}[]} rows
 * @property {string[]} columns
 * @property {Layer | null} bandwidth
 * @property {Layer | null} latency
 */

/** @typedef {{key: "bandwidth" | "latency", title: string, unit: string}} Quantity */

/** @type {Record<string, string>} */
const CORNERS = {
  "leaf-by-rail": "Leaf / rail",
  "host-by-rail": "Host / rail",
  "sender-by-receiver": "Sender / receiver",
};

/** @type {Record<string, {down: number, right: number}>} */
const MOVES = {
  ArrowUp: { down: -1, right: 0 },
  ArrowDown: { down: 1, right: 0 },
  ArrowLeft: { down: 0, right: -1 },
  ArrowRight: { down: 0, right: 1 },
};

/** The scale of latency spans at least this factor, so that a few more hops look no worse. */
const MIN_LATENCY_FACTOR = 4;

/**
 * @param {Matrix} matrix
 * @param {Quantity} quantity
 * @param {number[]} rows The indices of the rows to draw.
 */
export function heatMap(matrix, quantity, rows) {
  const layer = matrix[quantity.key];
  if (layer === null) {
    return html("p", { class: "unknown" }, `${quantity.title} was not measured.`);
  }

  const scale = scaleOf(layer, quantity);
  const readout = html("p", { class: "heat-readout" }, "Point at a cell, or use the arrow keys.");

  const drawn = new Set(rows);
  const cells = new Map(layer.cells
    .filter((cell) => drawn.has(cell.row))
    .map((cell) => [`${cell.row} ${cell.column}`, cell]));

  /** @type {(row: number, column: number) => HTMLElement} */
  const cellAt = (row, column) => {
    const cell = cells.get(`${row} ${column}`);
    const words = `${matrix.rows[row].name}, ${matrix.columns[column]}: ${tell(cell, quantity)}`;
    const show = () => readout.replaceChildren(words);
    const median = cell?.median ?? null;

    return html("td", {
      class: classOf(cell),
      style: median !== null && `--heat: ${scale.heat(median).toFixed(3)}`,
      tabindex: row === rows[0] && column === 0 ? 0 : -1,
      "aria-label": words,
      title: words,
      onfocus: show,
      onpointerenter: show,
    }, cellText(cell));
  };

  const body = rows.map((row) => {
    const { name, link } = matrix.rows[row];
    return html("tr", {},
      html("th", { scope: "row" }, link === null ? name : thingLink(link)),
      matrix.columns.map((_, column) => cellAt(row, column)));
  });
  const headings = [CORNERS[matrix.axes], ...matrix.columns];

  return html("div", { class: `heat ${quantity.key}` },
    html("h2", {}, `${quantity.title} in ${quantity.unit} `,
      html("span", { class: "faint" }, `median, messages of ${number(layer.size_bytes)} B`)),
    html("p", { class: "toolbar small heat-scale" },
      `${number(scale.best)} ${quantity.unit}`,
      html("span", { class: "heat-ramp" }),
      `${number(scale.worst)} ${quantity.unit}`),
    readout,
    html("div", { class: "scrolls" }, html("table", { onkeydown: moveFocus },
      html("thead", {}, html("tr", {}, headings.map((text) => html("th", { scope: "col" }, text)))),
      html("tbody", {}, body))));
}

/**
 * The scale never shrinks to the values' own range, where noise would look like a fault.
 * @param {Layer} layer
 * @param {Quantity} quantity
 */
function scaleOf(layer, quantity) {
  const medians = layer.cells.flatMap((cell) => cell.median ?? []);
  const highest = medians.reduce((a, b) => Math.max(a, b), 0);
  const lowest = medians.reduce((a, b) => Math.min(a, b), highest);

  const best = quantity.key === "bandwidth" ? highest : lowest;
  const worst = quantity.key === "bandwidth" ? 0 : Math.max(highest, lowest * MIN_LATENCY_FACTOR);

  /** @param {number} value */
  const heat = (value) => best === worst ? 0 : (value - best) / (worst - best);
  return { best, worst, heat };
}

/** @param {Cell | undefined} cell */
function classOf(cell) {
  if (cell === undefined) {
    return "unmeasured";
  }
  if (cell.median === null) {
    return "failed bad";
  }
  return cell.is_mostly_bad && "bad";
}

/** @param {Cell | undefined} cell */
function cellText(cell) {
  if (cell === undefined) {
    return "–";
  }

  const value = cell.median === null ? "failed" : number(cell.median);
  return [cell.has_failure && "✕", cell.stands_out && "▲", value].filter(Boolean).join(" ");
}

/**
 * @param {Cell | undefined} cell
 * @param {Quantity} quantity
 */
function tell(cell, { unit }) {
  if (cell === undefined) {
    return "not measured.";
  }
  if (cell.median === null) {
    return "every pair failed.";
  }

  return `median ${number(cell.median)} ${unit}, worst ${number(cell.worst)} ${unit}.` +
    (cell.stands_out ? " A pair is far worse than is usual." : "") +
    (cell.has_failure ? " A pair failed." : "");
}

/** @param {KeyboardEvent} event */
function moveFocus(event) {
  const cell = event.target;
  if (!Object.hasOwn(MOVES, event.key) || !(cell instanceof HTMLTableCellElement)) {
    return;
  }

  const { down, right } = MOVES[event.key];
  const row = cell.closest("tr")?.rowIndex ?? 0;
  const next = cell.closest("table")?.rows[row + down]?.cells[cell.cellIndex + right];

  event.preventDefault();
  if (next?.tagName === "TD") {
    cell.tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  }
}
