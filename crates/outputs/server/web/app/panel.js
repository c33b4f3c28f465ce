// Runs one view's refreshes, so that they never overlap and no failure is lost.

import { Stopwatch } from "../app/freshness.js";
import { currentAddress } from "../core/address.js";
import { html } from "../core/dom.js";
import { SourceError } from "../core/source.js";

export class Panel {
  /** @type {SourceError | null} Why the last refresh failed, if it did. */
  failure = null;

  /** @type {Promise<void> | null} */
  #running = null;
  #sinceAsked = new Stopwatch();
  #isClosed = false;
  #addressChanges = 0;
  #drawnChange = 0;
  #view;
  #onSettled;

  /**
   * @param {import("../core/view.js").View} view
   * @param {() => void} onSettled Is called after each refresh.
   */
  constructor(view, onSettled) {
    this.#view = view;
    this.#onSettled = onSettled;
    this.element = html("div", { class: "panel" }, view.element);
  }

  get isBusy() {
    return this.#running !== null;
  }

  /** For how long the refresh that is under way has run. */
  waitingSeconds() {
    return this.isBusy ? this.#sinceAsked.seconds() : 0;
  }

  /** Draws a new address, as soon as any refresh that is under way has ended. */
  follow() {
    this.#addressChanges += 1;
    this.element.setAttribute("aria-busy", "true");
    return this.refresh();
  }

  /** Draws the same address anew, unless that is under way. */
  refresh() {
    this.#running ??= this.#run().finally(() => {
      this.#running = null;
      this.#onSettled();
    });
    return this.#running;
  }

  close() {
    this.#isClosed = true;
    this.#view.close?.();
  }

  async #run() {
    let change;
    do {
      change = this.#addressChanges;
      await this.#attempt();
    } while (change !== this.#addressChanges && !this.#isClosed);

    if (this.failure === null) {
      this.#drawnChange = change;
    }

    // What was drawn for another address must not pass for this one's.
    this.element.classList.toggle("is-void", this.#drawnChange !== change);
    this.element.removeAttribute("aria-busy");
  }

  async #attempt() {
    this.#sinceAsked = new Stopwatch();

    try {
      await this.#view.refresh(currentAddress());
      this.failure = null;
    } catch (error) {
      if (error instanceof SourceError) {
        this.failure = error;
      } else {
        reportError(error);
        this.failure = new SourceError("refused", `This view could not be drawn: ${error}`);
      }
    }
  }
}
