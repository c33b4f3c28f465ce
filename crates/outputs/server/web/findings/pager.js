// Moving through a list that the server gives a page at a time. The place is in the address.

import { linkWith } from "../core/address.js";
import { html } from "../core/dom.js";
import { number } from "../core/format.js";

/** The single file holds pages of this size, which is `PAGE_SIZE` in `page/contents.rs`. */
const PAGE_SIZE = 50;

/**
 * @template Item
 * @typedef {{offset: number, limit: number, total: number, items: Item[]}} Paged
 */

/**
 * The query for the page that a parameter of the address names. The first is 1.
 * @param {string | undefined} page
 */
export function pageQuery(page) {
  const earlierPages = /^[1-9]\d{0,6}$/.test(page ?? "") ? Number(page) - 1 : 0;
  return { limit: String(PAGE_SIZE), offset: String(earlierPages * PAGE_SIZE) };
}

/**
 * The links to the neighbouring pages, if the list has several.
 * @param {Paged<unknown>} list
 * @param {string} parameter The name under which the address has this list's page.
 */
export function pager(list, parameter) {
  if (list.offset === 0 && list.total <= list.limit) {
    return null;
  }

  const page = list.offset / list.limit + 1;
  const lastPage = Math.max(1, Math.ceil(list.total / list.limit));
  const range = list.items.length === 0
    ? "The list no longer reaches this page"
    : `${number(list.offset + 1)}–${number(list.offset + list.items.length)}`;

  /** @type {(name: string, rel: string, target: number) => HTMLElement} */
  const step = (name, rel, target) => {
    const exists = target >= 1 && target <= lastPage;
    const href = exists && linkWith({ [parameter]: target === 1 ? undefined : String(target) });
    return html("a", { href, rel, class: !exists && "faint" }, name);
  };

  return html("nav", { class: "toolbar page-links", "data-key": "pages", "aria-label": "Pages" },
    step("Previous", "prev", Math.min(page - 1, lastPage)),
    html("span", { class: "faint" }, `${range} of ${number(list.total)}`),
    step("Next", "next", page + 1));
}
