// The charts of one process.

import { Chart, swatch } from "../charts/chart.js";
import { IN_MPI, measureIn } from "../charts/measures.js";
import { peakOf } from "../charts/samples.js";
import { html, update, widget } from "../core/dom.js";
import { count } from "../core/format.js";
import { SourceError, get } from "../core/source.js";
import { chartedTime } from "../time/context.js";
import { pickedOf, spanOf } from "../time/pick.js";

/** @typedef {import("../charts/samples.js").Values} Values */
/** @typedef {import("../core/address.js").When} When */
/** @typedef {import("../time/pick.js").Interval} Interval */
/** @typedef {{id: string, label: string}} Process */

/**
 * @typedef {object} RankSeries
 * @property {Interval | null} span
 * @property {Interval[]} steps
 * @property {Values} mpi_share
 * @property {Values} others_mpi_share
 * @property {{name: string, unit: string, values: Values}[]} counters
 * @property {string[]} notes
 */

/** More counters than this are drawn only if the reader asks. */
const FIRST_COUNTERS = 6;

const OTHERS = "the median of its job’s other ranks";

/** Its element is a widget. Its `refresh` shows a failure to load, and does not throw it. */
export function rankCharts() {
  const element = widget(html("div", { class: "rank-charts" }));
  const grid = widget(html("div", { class: "chart-grid" }));
  const shareChart = new Chart();

  /** @type {Map<string, Chart>} */
  let charts = new Map();
  let showsAll = false;

  /**
   * @param {Process} process
   * @param {When} when
   */
  async function refresh(process, when) {
    try {
      const series = await get("rank-series", { id: process.id, ...(await chartedTime(when)) });
      draw(process, series, when);
    } catch (error) {
      if (!(error instanceof SourceError)) {
        throw error;
      }
      update(element, unknown(`The history is unknown. ${error.message}`));
    }
  }

  /**
   * @param {Process} process
   * @param {RankSeries} series
   * @param {When} when
   */
  function draw(process, series, when) {
    const { span, counters } = series;
    const usesMpi = peakOf(series.mpi_share) !== null;
    if (span === null || (!usesMpi && counters.length === 0)) {
      update(element, unknown("None of its counters was seen to move. That takes two readings."));
      return;
    }

    const picked = pickedOf(when);
    const times = {
      span: spanOf(span),
      columns: series.steps.map(spanOf),
      moment: picked.from === undefined ? picked.to : undefined,
    };

    const shares = [{ label: process.label, values: series.mpi_share }];
    if (peakOf(series.others_mpi_share) !== null) {
      shares.push({ label: OTHERS, values: series.others_mpi_share });
    }
    shareChart.show(IN_MPI, { ...times, lines: shares });

    const earlier = charts;
    charts = new Map();
    for (const { name, unit, values } of showsAll ? counters : counters.slice(0, FIRST_COUNTERS)) {
      const chart = earlier.get(name) ?? new Chart();
      chart.show(measureIn(name, unit), { ...times, lines: [{ label: name, values }] });
      charts.set(name, chart);
    }

    const toggle = () => {
      showsAll = !showsAll;
      draw(process, series, when);
    };
    const offer = showsAll ? "fewer counters" : `all ${count(counters.length, "counter")}`;

    update(grid, [...charts.values()].map((chart) => chart.element));
    update(element,
      usesMpi && shares.length > 1 && html("ul", { class: "chart-legend", "data-key": "legend" },
        shares.map(({ label }, index) => html("li", {}, swatch(index), label))),
      usesMpi && shareChart.element,
      grid,
      counters.length > FIRST_COUNTERS && html("button", { onclick: toggle }, `Show ${offer}`),
      series.notes.map((note) => html("p", { class: "chart-note faint" }, note)));
  }

  return { element, refresh };
}

/** @param {string} words */
function unknown(words) {
  return html("p", { class: "chart-note unknown" }, words);
}
