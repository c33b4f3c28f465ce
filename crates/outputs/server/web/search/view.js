// Search: every match, and the chosen one in its place on the map.

import { currentAddress, linkTo, linkWith, whenOf } from "../core/address.js";
import { html, update, widget } from "../core/dom.js";
import { SourceError } from "../core/source.js";
import { mapWidget } from "../map/widget.js";
import { find } from "../search/find.js";
import { SearchIndex } from "../search/index.js";
import { WholeList } from "../tables/list.js";
import { Table } from "../tables/table.js";
import { thingLink } from "../things/columns.js";
import { steadyCard } from "../things/page.js";

/** @typedef {import("../search/find.js").Match} Match */

/** @type {Record<string, string>} The map's parameter for each kind of match. */
const PLACES = { host: "host", switch: "node", cable: "port" };

const HINT = "Search for a host or a part of its name, a list such as gpu[001-040],login1, " +
  "a switch, a GUID, a port such as leaf07[12], or a serial.";

/** @type {import("../tables/rows.js").Column<Match>[]} */
const COLUMNS = [
  { key: "name", heading: "Name", value: (match) => match.label, cell: thingLink },
  { key: "kind", heading: "Kind", value: (match) => match.kind },
  { key: "matched", heading: "Matched by", value: (match) => match.why },
  {
    key: "id",
    heading: "Place",
    value: (match) => match.id,
    cell: (match) => html("a", { href: linkWith({ show: keyOf(match) }) }, "Show"),
  },
];

/** @param {Match} match */
function keyOf(match) {
  return `${match.view}/${match.id}`;
}

/** @returns {import("../core/view.js").View} */
export function searchView() {
  /** @type {WholeList<import("../search/index.js").NodeNames>} */
  const names = new WholeList("names", false);
  const table = new Table({ name: "matches", noun: "match", plural: "matches", keyOf });
  const results = steadyCard();
  const place = placeCard();
  const element = html("div", { class: "search-view" });

  let indexed = names.items;
  let index = new SearchIndex();
  /** @type {{query: string, result: Promise<import("../search/find.js").Result>} | null} */
  let last = null;

  async function refresh() {
    const address = currentAddress();
    const query = address.params.q ?? "";

    await names.load(whenOf(address));
    if (indexed !== names.items) {
      index = await SearchIndex.of(names.items);
      indexed = names.items;
      last = null;
    }

    if (last?.query !== query) {
      last = { query, result: find(index, query) };
    }
    const { matches, unmatched, notes } = await last.result;
    await table.show(matches, COLUMNS);

    const misses = unmatched.length > 0 ? [`Nothing matches ${unmatched.join(", ")}.`] : [];
    update(results,
      html("h1", {}, query === "" ? "Search" : `Search for ${query}`),
      names.note(refresh),
      [...misses, ...notes].map((note) => html("p", { class: "notice" }, note)),
      matches.length > 0 ? table.element : html("p", { class: "faint" }, HINT));

    const chosen = matches.find((match) => keyOf(match) === address.params.show) ?? matches.at(0);
    update(element, results, chosen !== undefined && place.element);
    if (chosen !== undefined) {
      await place.refresh(chosen, whenOf(address));
    }
  }

  return { element, refresh };
}

function placeCard() {
  const element = steadyCard();
  const map = mapWidget();

  /**
   * @param {Match} match
   * @param {import("../core/address.js").When} when
   */
  async function refresh(match, when) {
    const focus = { [PLACES[match.view]]: match.id };
    const heading = html("div", { class: "toolbar" },
      html("h2", {}, thingLink(match)),
      html("a", { href: linkTo("map", "", focus) }, "Open the large map"));

    if (!element.hasChildNodes()) {
      update(element, heading, widget(map.element));
    }

    // The matches are of use without their map.
    let failure = null;
    try {
      await map.refresh(when, focus);
    } catch (error) {
      if (!(error instanceof SourceError)) {
        throw error;
      }
      failure = html("p", { class: "unknown" }, `The map could not be loaded. ${error.message}`);
    }

    update(element, heading, widget(map.element), failure);
  }

  return { element, refresh };
}
