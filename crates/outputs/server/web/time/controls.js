// Says which time is shown, and has the buttons and fields that change it.

import { DAY, HOUR, MINUTE, localOf, spanInWords, zoneAt } from "../charts/scale.js";
import { html, update, widget } from "../core/dom.js";
import { duration } from "../core/format.js";
import { isOffline } from "../core/source.js";
import { pick } from "../time/pick.js";
import { step, zoomOut } from "../time/steps.js";

/** @typedef {import("../time/pick.js").Picked} Picked */
/** @typedef {import("../time/history.js").History} History */

const PRESETS = [
  { label: "5 min", length: 5 * MINUTE },
  { label: "15 min", length: 15 * MINUTE },
  { label: "1 h", length: HOUR },
  { label: "6 h", length: 6 * HOUR },
  { label: "24 h", length: DAY },
  { label: "7 days", length: 7 * DAY },
];

export function timeControls() {
  const element = html("div", { class: "time-controls" });
  const chooser = timeChooser();

  /**
   * @param {Picked} picked
   * @param {History | null} history It is null if it could not be loaded.
   */
  function show(picked, history) {
    const isPast = picked.from !== undefined || picked.to !== undefined;
    const extent = history?.extent ?? null;
    const canPick = !isOffline && history !== null && extent !== null;
    chooser.show(picked, history);

    update(
      element,
      html("span", { class: "time-shown", role: "status" }, whatIsShown(picked, history)),
      html("span", { class: "time-zone faint" }, zoneAt(picked.to ?? extent?.to ?? Date.now())),
      (canPick || isPast) && button("present", presentName(history), "", isPast ? {} : null),
      canPick && [
        button("earlier", "←", "Earlier", step(picked, history, -1)),
        button("later", "→", "Later", step(picked, history, 1)),
        button("zoom-out", "Zoom out", "", zoomOut(picked, history)),
        chooser.element,
      ],
    );
  }

  return { element, show };
}

/** @param {History | null} history */
function presentName(history) {
  return history?.live === false ? "All" : "Now";
}

/**
 * @param {Picked} picked
 * @param {History | null} history
 */
function whatIsShown({ from, to }, history) {
  const say = (/** @type {string} */ state, /** @type {string} */ words) => [
    html("b", { class: "badge" }, state),
    ` ${words}`,
  ];

  if (from !== undefined) {
    const end = to ?? history?.extent?.to ?? Date.now();
    return say("Past", `${spanInWords({ from, to: end })} (${duration((end - from) / 1000)})`);
  }
  if (to !== undefined) {
    return say("Past", `as it was at ${spanInWords({ from: to, to })}`);
  }

  if (history?.extent && !history.live) {
    return say("All", spanInWords(history.extent));
  }
  return history?.live ? say("Now", "") : [];
}

/**
 * A button that leads nowhere is not `disabled`, since that would take the keyboard's focus away.
 * @param {string} name
 * @param {string} text
 * @param {string} label What a sign means, or "" for words.
 * @param {Picked | null} target
 */
function button(name, text, label, target) {
  const attributes = {
    "data-key": name,
    "aria-label": label || null,
    "aria-disabled": String(target === null),
    title: label || null,
    onclick: () => target !== null && pick(target),
  };
  return html("button", attributes, text);
}

/** The presets, and the fields for exact times. */
function timeChooser() {
  const from = html("input", { type: "datetime-local", step: 1, name: "from" });
  const to = html("input", { type: "datetime-local", step: 1, name: "to", required: true });
  const presets = html("div", { class: "presets" });
  const summary = html("summary", {}, "Pick a time");

  const form = html(
    "form",
    { onsubmit: submit, oninput: () => from.setCustomValidity("") },
    presets,
    html("label", {}, "From", from),
    html("label", {}, "To", to),
    html("p", { class: "faint" }, "Leave the start empty to see one moment."),
    html("button", {}, "Show"),
  );
  const element = widget(html("details", { class: "time-chooser" }, summary, form));

  element.onkeydown = (event) => {
    if (event.key === "Escape") {
      close();
    }
  };
  addEventListener("pointerdown", (event) => {
    element.open &&= event.composedPath().includes(element);
  });

  function close() {
    element.open = false;
    summary.focus();
  }

  /** @param {Picked} picked */
  function choose(picked) {
    close();
    pick(picked);
  }

  /** @param {SubmitEvent} event */
  function submit(event) {
    event.preventDefault();
    const start = from.value === "" ? undefined : Date.parse(from.value);
    const end = Date.parse(to.value);

    if (start !== undefined && start >= end) {
      from.setCustomValidity("The start must be before the end.");
      from.reportValidity();
    } else {
      choose({ from: start, to: end });
    }
  }

  /**
   * @param {Picked} picked
   * @param {History | null} history
   */
  function show(picked, history) {
    const end = history?.extent?.to ?? Date.now();

    /** @param {number} length */
    const chooseLast = (length) => {
      // Readings have gone on while the past was shown. The server's clock may not be the reader's.
      const to = history?.live ? end + Date.now() - history.loadedAt : end;
      choose({ from: to - length, to });
    };

    const buttons = PRESETS.map(({ label, length }) =>
      html("button", { type: "button", onclick: () => chooseLast(length) }, label),
    );
    update(presets, html("span", {}, "The last"), buttons);

    // What the reader is typing must not be overwritten.
    if (!element.open) {
      const isMoment = picked.from === undefined && picked.to !== undefined;
      from.value = isMoment ? "" : fieldOf(picked.from ?? history?.span?.from ?? end);
      to.value = fieldOf(picked.to ?? end);
    }
  }

  return { element, show };
}

/** @param {number} time */
function fieldOf(time) {
  return localOf(time).slice(0, "2026-03-01T14:05:09".length);
}
