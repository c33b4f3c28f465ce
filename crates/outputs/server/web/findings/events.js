// Every change of the fabric and of its findings.

import { linkWith, whenOf } from "../core/address.js";
import { html, update, widget } from "../core/dom.js";
import { number } from "../core/format.js";
import { get, isOffline } from "../core/source.js";
import { eventList } from "../findings/list.js";
import { pageQuery, pager } from "../findings/pager.js";

/** @typedef {import("../findings/list.js").EventSummary} EventSummary */

/**
 * @typedef {object} Changes
 * @property {Record<string, number>} kinds
 * @property {import("../findings/pager.js").Paged<EventSummary>} events
 */

/** @type {import("../core/view.js").OpenView} */
export function openEvents() {
  const element = html("section", { class: "card events" });
  const box = html("input", { type: "search", "aria-label": "Filter", placeholder: "Filter" });

  // A file holds no answers to words that nobody has typed yet.
  const form = widget(html("form", { hidden: isOffline }, box));
  form.onsubmit = (event) => event.preventDefault();
  box.oninput = () => location.replace(linkWith({ q: box.value || undefined, page: undefined }));

  /** @param {import("../core/address.js").Address} address */
  async function refresh(address) {
    const { kind, q, page } = address.params;
    if (document.activeElement !== box) {
      box.value = q ?? "";
    }

    /** @type {Changes} */
    const changes = await get("changes", { ...whenOf(address), ...pageQuery(page), kind, q });
    const isFiltered = kind !== undefined || q !== undefined;

    update(element,
      html("h1", { "data-key": "title" }, "Events"),
      form,
      kindLinks(changes.kinds, kind),
      eventList(changes.events.items, isFiltered ? "No event fits the filter." : undefined),
      pager(changes.events, "page"));
  }

  return { element, refresh };
}

/**
 * @param {Record<string, number>} kinds
 * @param {string | undefined} chosen
 */
function kindLinks(kinds, chosen) {
  /** @type {(kind: string | undefined, amount: number) => HTMLElement} */
  const link = (kind, amount) => html("a", {
    href: linkWith({ kind, page: undefined }),
    "data-key": kind ?? "all",
    "aria-current": kind === chosen && "true",
  }, `${kind?.replaceAll("-", " ") ?? "all"} ${number(amount)}`);

  const total = Object.values(kinds).reduce((sum, amount) => sum + amount, 0);
  return html("nav", { class: "toolbar kinds", "aria-label": "Kinds", "data-key": "kinds" },
    link(undefined, total),
    Object.entries(kinds).map(([kind, amount]) => link(kind, amount)));
}
