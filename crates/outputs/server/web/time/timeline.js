// The one timeline, which stands above every view.

import { Plot } from "../charts/plot.js";
import { currentAddress, whenOf } from "../core/address.js";
import { html, update, widget } from "../core/dom.js";
import { SourceError } from "../core/source.js";
import { loadTimeline } from "../time/context.js";
import { timeControls } from "../time/controls.js";
import { pickedOf } from "../time/pick.js";
import { strip } from "../time/strip.js";

/** @typedef {import("../time/history.js").History} History */

/** @returns {import("../core/view.js").View} */
export function timeline() {
  const element = html("section", { class: "timeline", "aria-label": "Time" });
  const controls = timeControls();
  const plot = new Plot();
  const caption = html("p", { class: "mark-caption faint", hidden: true });

  widget(controls.element);
  widget(plot.element);
  widget(caption);
  plot.element.addEventListener("keydown", (event) => walkMarks(plot.element, event));
  plot.element.addEventListener("focusout", () => (caption.hidden = true));
  plot.element.addEventListener("focusin", () => {
    caption.textContent = plot.element.querySelector(".mark:focus-visible")?.ariaLabel ?? "";
    caption.hidden = caption.textContent === "";
  });

  /** @type {History | null} */
  let history = null;

  /** @param {import("../core/address.js").Address} address */
  async function refresh(address) {
    const picked = pickedOf(whenOf(address));
    const isPast = picked.from !== undefined || picked.to !== undefined;
    element.classList.toggle("is-past", isPast);
    controls.show(picked, history);

    try {
      history = await loadTimeline(picked);
    } catch (error) {
      if (!(error instanceof SourceError)) {
        throw error;
      }

      const words = `The timeline could not be loaded. ${error.message}`;
      update(element, controls.element, html("p", { class: "time-missing unknown" }, words));
      return;
    }

    // The reader has moved on, and another refresh follows.
    if (JSON.stringify(whenOf(currentAddress())) !== JSON.stringify(whenOf(address))) {
      return;
    }

    controls.show(picked, history);
    if (history.span === null) {
      const words = history.live ? "Waiting for readings." : "This input has no past to look at.";
      update(element, isPast && controls.element, html("p", { class: "faint" }, words));
    } else {
      plot.show(strip(history, history.span, picked));
      const notes = history.notes.join(" ");
      const footnote = notes !== "" && html("p", { class: "faint small" }, notes);
      update(element, controls.element, plot.element, caption, footnote);
    }
  }

  return { element, refresh };
}

/**
 * Moves the focus from mark to mark, in order of time.
 * @param {HTMLElement} plot
 * @param {KeyboardEvent} event
 */
function walkMarks(plot, event) {
  if (event.key === "Escape") {
    plot.focus();
  }
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") {
    return;
  }

  const marks = [...plot.querySelectorAll("a")];
  marks.sort((a, b) => a.getBoundingClientRect().left - b.getBoundingClientRect().left);

  const current = marks.findIndex((mark) => mark === document.activeElement);
  const next = event.key === "ArrowDown" ? current + 1 : Math.max(current, 0) - 1;
  marks.at(next % marks.length)?.focus();
  event.preventDefault();
}
