// What the pages of a host, a switch and a cable have in common.

import { portCharts } from "../charts/ports.js";
import { linkTo, whenOf } from "../core/address.js";
import { html, update, widget } from "../core/dom.js";
import { count, moment } from "../core/format.js";
import { eventList, findingList } from "../findings/list.js";
import { naturalKey } from "../tables/rows.js";
import { thingLink } from "../things/columns.js";
import { loadIfKnown } from "../things/documents.js";
import { totalsTable } from "../things/totals.js";

/** @typedef {import("../things/documents.js").Details} Details */

/**
 * @typedef {object} Kind
 * @property {string} route
 * @property {(details: Details) => string} title What it is, such as "Router".
 * @property {import("../core/address.js").Params} place Its parameters on the map.
 * @property {(details: Details) => Promise<HTMLElement[]>} cards What only this kind has.
 */

/** A card that stays on the page, so that it can hold widgets. */
export function steadyCard() {
  return widget(html("section", { class: "card" }));
}

/**
 * @param {string} id
 * @param {Kind} kind
 * @returns {import("../core/view.js").View}
 */
export function thingView(id, kind) {
  const element = html("div", { class: "thing" });
  const charts = portCharts();
  const totals = totalsTable();
  const chartCard = steadyCard();
  const totalsCard = steadyCard();

  /** @param {import("../core/address.js").Address} address */
  async function refresh(address) {
    const when = whenOf(address);

    /** @type {Details | null} */
    const details = await loadIfKnown(kind.route, id, when);

    if (details === null || !details.present) {
      update(element, absence(id, kind.route, details),
        details !== null && [findingsCard(details), eventsCard(details)]);
      return;
    }

    const cards = await kind.cards(details);
    await totals.show(details);

    const hasCounters = details.totals.counters.length > 0;
    const asOf = details.read_at === null ? "" : ` at ${moment(details.read_at)}`;
    update(totalsCard,
      html("h2", {}, `Counters’ totals${hasCounters ? asOf : ""}`),
      hasCounters ? totals.element : html("p", { class: "unknown" }, "No counters were read."));
    update(chartCard, html("h2", {}, "History"), charts.element);

    update(element, heading(details, kind), findingsCard(details), cards,
      details.ports.length > 0 && [chartCard, totalsCard], eventsCard(details));
    await charts.refresh(chartedPorts(details), when);
  }

  return { element, refresh };
}

/**
 * Ports with findings come first. The order does not follow traffic, so lines keep their colours.
 * @param {Details} details
 */
function chartedPorts({ ports }) {
  /** @param {import("../things/documents.js").PortRow} port */
  const rank = (port) =>
    [port.blamed > 0, port.suffers > 0, port.state !== "down", true].indexOf(true);

  return [...ports].sort((a, b) => rank(a) - rank(b));
}

/**
 * @param {Details} details
 * @param {Kind} kind
 */
function heading(details, kind) {
  const neighbours = [...details.neighbours]
    .sort((a, b) => naturalKey(a.label) < naturalKey(b.label) ? -1 : 1)
    .map((neighbour) => html("li", {}, thingLink(neighbour)));
  const lead = kind.route === "cable" ? "At" : "Cabled to";

  return html("section", { class: "card thing-heading", "data-key": "heading" },
    html("div", { class: "toolbar" },
      html("span", { class: "badge" }, kind.title(details)),
      html("h1", {}, details.name),
      html("a", { href: linkTo("map", "", kind.place) }, "Show on the map")),
    neighbours.length === 0
      ? html("p", { class: "unknown" }, "No cable of it is known.")
      : html("ul", { class: "neighbours" }, html("li", { class: "faint" }, lead), neighbours));
}

/**
 * @param {string} id
 * @param {string} noun
 * @param {Details | null} details
 */
function absence(id, noun, details) {
  const words = details === null
    ? `No such ${noun} is known at this time. It may have gone, or the name may be wrong. `
    : `This ${noun} is not in the fabric at this time. Pick an earlier time to see it as it was. `;

  return html("section", { class: "card", "data-key": "absence" },
    html("h1", {}, id),
    html("p", { class: "notice thing-absent" }, words,
      html("a", { href: linkTo("search", "", { q: id }) }, "Search for it.")));
}

/** @param {Details} details */
function findingsCard(details) {
  const { blamed_by, blamed_count, suffers_from, suffers_count, no_verdict } = details;

  return html("section", { class: "card", "data-key": "findings" },
    html("div", { class: "thing-blamed" },
      blamed_count > 0 && html("h2", {}, "Findings that blame it"),
      blamed_count === 0 && no_verdict !== null
        ? html("p", { class: "unknown" }, `There is no verdict: ${no_verdict}`)
        : findingList(blamed_by, "No finding blames it."),
      rest(blamed_count - blamed_by.length, "more finding", "overview")),
    suffers_count > 0 && html("div", { class: "thing-suffers" },
      html("h2", {}, "Findings that affect it"),
      findingList(suffers_from),
      rest(suffers_count - suffers_from.length, "more finding", "overview")));
}

/** @param {Details} details */
function eventsCard({ events, event_count }) {
  return html("section", { class: "card", "data-key": "events" },
    html("h2", {}, "Events"),
    eventList(events),
    rest(event_count - events.length, "earlier event", "events"));
}

/**
 * @param {number} amount
 * @param {string} noun
 * @param {string} view The view that lists them all.
 */
export function rest(amount, noun, view) {
  return amount > 0 && html("p", {}, html("a", { href: linkTo(view) }, count(amount, noun)));
}

/**
 * Names with their values. What is not known is left out.
 * @param {Record<string, import("../core/dom.js").Leaf>} facts
 */
export function factList(facts) {
  const known = Object.entries(facts).filter(([, value]) => value || value === 0);

  return html("dl", { class: "thing-facts" },
    known.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

/**
 * Words that tell of a fault, with a mark that needs no colour.
 * @param {string} words
 */
export function alarm(words) {
  return html("span", { class: "raised" }, `▲ ${words}`);
}
