// The charts of some ports, with applications' counters beside them.

import { Chart, MAX_LINES, swatch } from "../charts/chart.js";
import { ERRORS, RECEIVED, SENT, STALL, USE, measureIn } from "../charts/measures.js";
import { peakOf } from "../charts/samples.js";
import { loadSeries } from "../charts/series.js";
import { linkTo } from "../core/address.js";
import { html, update, widget } from "../core/dom.js";
import { count } from "../core/format.js";
import { SourceError } from "../core/source.js";
import { pickedOf, spanOf } from "../time/pick.js";

/** @typedef {import("../charts/samples.js").Values} Values */
/** @typedef {import("../core/address.js").When} When */
/** @typedef {{id: string, label: string}} Port */
/** @typedef {import("../charts/series.js").Figure} Figure */
/** @typedef {import("../charts/series.js").SeriesDocument} SeriesDocument */

/** @type {{figure: Figure, measure: import("../charts/chart.js").Measure}[]} */
const FIGURES = [
  { figure: "use", measure: USE },
  { figure: "stall", measure: STALL },
  { figure: "errors", measure: ERRORS },
  { figure: "sent", measure: SENT },
  { figure: "received", measure: RECEIVED },
];

/** More applications' counters than this are drawn only if the reader asks. */
const FIRST_APPS = 4;

/** Its element is a widget. Its `refresh` shows a failure to load, and does not throw it. */
export function portCharts() {
  const element = widget(html("div", { class: "port-charts" }));
  const grid = widget(html("div", { class: "chart-grid" }));
  const charts = FIGURES.map(() => new Chart());

  /** @type {Map<string, Chart>} */
  let appCharts = new Map();
  let showsAllApps = false;
  let requests = 0;

  /**
   * @param {Port[]} ports Those that matter most come first, since only a few are drawn.
   * @param {When} when
   */
  async function refresh(ports, when) {
    requests += 1;
    const request = requests;
    const series = await loadSeries(ports.slice(0, MAX_LINES).map((port) => port.id), when);
    if (request !== requests) {
      return;
    }

    if (series instanceof SourceError) {
      drawFailure(series);
    } else {
      draw(ports, series, when);
    }
  }

  /** @param {SourceError} failure */
  function drawFailure(failure) {
    const missing = failure.kind === "left-out" ? "left out" : "could not be loaded";
    const data = { span: { from: 0, to: 0 }, columns: [], lines: [], missing };

    for (const [index, { measure }] of FIGURES.entries()) {
      charts[index].show(measure, data);
    }

    const words = `The history is unknown. ${failure.message}`;
    update(grid, charts.slice(0, 3).map((chart) => chart.element));
    update(element, grid, html("p", { class: "chart-note unknown" }, words));
  }

  /**
   * @param {Port[]} ports
   * @param {SeriesDocument} series
   * @param {When} when
   */
  function draw(ports, series, when) {
    const notes = series.notes.map((note) => html("p", { class: "chart-note faint" }, note));
    if (series.span === null) {
      const words = "There is no history to chart. That takes two readings with their times.";
      update(element, html("p", { class: "chart-note unknown" }, words));
      return;
    }

    const picked = pickedOf(when);
    const shown = ports.slice(0, MAX_LINES);
    const times = {
      span: spanOf(series.span),
      columns: series.steps.map(spanOf),
      moment: picked.from === undefined ? picked.to : undefined,
    };

    for (const [index, { figure, measure }] of FIGURES.entries()) {
      const lines = shown.map(({ label }, port) => ({
        label,
        values: series.ports[port]?.[figure] ?? series.steps.map(() => null),
      }));
      charts[index].show(measure, { ...times, lines });
    }

    // Counters that never moved say least.
    const apps = [
      ...series.apps.filter((app) => !isIdle(app.values)),
      ...series.apps.filter((app) => isIdle(app.values)),
    ];
    const earlier = appCharts;
    appCharts = new Map();

    for (const { name, unit, values } of showsAllApps ? apps : apps.slice(0, FIRST_APPS)) {
      const chart = earlier.get(name + unit) ?? new Chart();
      const measure = { ...measureIn(name, unit), unit: `${unit} of all applications` };
      chart.show(measure, { ...times, lines: [{ label: name, values }] });
      appCharts.set(name + unit, chart);
    }

    const toggleApps = () => {
      showsAllApps = !showsAllApps;
      draw(ports, series, when);
    };
    const offer = showsAllApps ? "fewer" : `all ${count(apps.length, "counter")}`;

    const drawn = [...(shown.length > 0 ? charts : []), ...appCharts.values()];
    update(grid, drawn.map((chart) => chart.element));
    update(
      element,
      legend(ports, series),
      grid,
      apps.length > FIRST_APPS &&
        html("button", { onclick: toggleApps }, `Show ${offer} of applications`),
      notes,
    );
  }

  return { element, refresh };
}

/** @param {Values} values */
function isIdle(values) {
  return values.every((value) => value === null || value === 0);
}

/**
 * @param {Port[]} ports
 * @param {SeriesDocument} series
 */
function legend(ports, series) {
  const entries = ports.slice(0, MAX_LINES).map(({ id, label }, index) => {
    const figures = series.ports[index];
    const isUnread = FIGURES.every(({ figure }) => peakOf(figures?.[figure] ?? []) === null);
    const reason = figures === null ? " left out of this file" : " no readings";

    return html(
      "li",
      {},
      ports.length > 1 && swatch(index),
      html("a", { href: linkTo("cable", id) }, label),
      isUnread && html("span", { class: "unknown" }, reason),
    );
  });

  const rest = ports.length - entries.length;
  const more = rest > 0 && html("li", { class: "faint" }, `${count(rest, "more port")} not drawn`);
  return html("ul", { class: "chart-legend", "data-key": "legend" }, entries, more);
}
