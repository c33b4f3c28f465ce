// All the pages of a route. A short list follows the fabric, and a long one is loaded once.

import { loadStatus } from "../app/status.js";
import { html } from "../core/dom.js";
import { moment, number } from "../core/format.js";
import { SourceError, get } from "../core/source.js";

/** @typedef {import("../core/address.js").When} When */

// A single file has its pages in these sizes, which `page/things.rs` repeats.
const FIRST_ITEMS = 150;
const LATER_ITEMS = 4000;

/** A fabric that keeps changing while it is listed is taken as it comes after this many tries. */
const MAX_TRIES = 3;

/** @template Item */
export class WholeList {
  /** @type {Item[]} */
  items = [];

  #total = 0;
  #isSteady = true;
  #isLive = false;
  #loadedAt = 0;
  /** @type {string | null} The time for which it was loaded. */
  #when = null;
  #loads = 0;
  #route;
  #followsIfShort;

  /**
   * @param {string} route
   * @param {boolean} [followsIfShort]
   */
  constructor(route, followsIfShort = true) {
    this.#route = route;
    this.#followsIfShort = followsIfShort;
  }

  get #follows() {
    return this.#followsIfShort && this.#total <= FIRST_ITEMS;
  }

  /** Has the next `load` ask the server again. */
  forget() {
    this.#when = null;
  }

  /** @param {When} when */
  async load(when) {
    const wanted = JSON.stringify(when);
    const isPresent = when.from === undefined && when.to === undefined;
    if (wanted === this.#when && !(this.#follows && this.#isLive)) {
      return;
    }

    this.#loads += 1;
    const load = this.#loads;
    const began = Date.now();
    const isLive = isPresent && (this.#when === wanted || (await loadStatus()).live);

    let answer = await this.#download(when);
    for (let tries = 1; tries < MAX_TRIES && !answer.isSteady; tries += 1) {
      answer = await this.#download(when);
    }

    if (load === this.#loads) {
      this.items = answer.items;
      this.#total = answer.total;
      this.#isSteady = answer.isSteady;
      this.#isLive = isLive;
      this.#loadedAt = began;
      this.#when = wanted;
    }
  }

  /** @param {When} when */
  async #download(when) {
    /** @type {(offset: number, limit: number) => Promise<{total: number, items: Item[]}>} */
    const page = (offset, limit) =>
      get(this.#route, { ...when, offset: String(offset), limit: String(limit) });

    const first = await page(0, FIRST_ITEMS);
    const answer = { total: first.total, items: first.items, isSteady: true };

    try {
      for (let offset = FIRST_ITEMS; offset < answer.total; offset += LATER_ITEMS) {
        const later = await page(offset, LATER_ITEMS);
        answer.isSteady &&= later.total === answer.total;
        answer.total = later.total;
        answer.items = answer.items.concat(later.items);
      }
    } catch (error) {
      if (!(error instanceof SourceError && error.kind === "left-out")) {
        throw error;
      }
    }

    return answer;
  }

  /**
   * What the reader must know of the list's age and gaps.
   * @param {() => Promise<void>} redraw Loads and draws the view.
   */
  note(redraw) {
    const { length } = this.items;
    let gap = null;
    if (!this.#isSteady) {
      gap = "The fabric kept changing while this was loaded, so rows may be missing or doubled.";
    } else if (length < this.#total) {
      gap = `This file had room for only ${number(length)} of ${number(this.#total)} entries. ` +
        "fabtop serve shows all.";
    }

    // A failure shows at the page's next refresh, which then tries again.
    const onclick = () => {
      this.forget();
      redraw().catch(() => this.forget());
    };

    return html("div", { class: "list-note" },
      gap !== null && html("p", { class: "notice" }, gap),
      this.#isLive && !this.#follows && html("p", { class: "toolbar faint" },
        `As of ${moment(this.#loadedAt)}.`,
        html("button", { onclick }, "Load again")));
  }
}
