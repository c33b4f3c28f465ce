// Buttons that copy text.

import { html } from "../core/dom.js";

const FEEDBACK_MS = 1500;

/**
 * @param {string} name
 * @param {string} text
 */
export function copyButton(name, text) {
  /** @param {MouseEvent} event */
  const onclick = async (event) => {
    const place = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
    tell(await copy(text) ? "Copied" : "The browser refused to copy", place);
  };

  return html("button", { class: "copy", type: "button", onclick }, name);
}

/** @param {string} text */
async function copy(text) {
  if (isSecureContext) {
    return await navigator.clipboard.writeText(text).then(() => true, () => false);
  }

  // A page that came over plain HTTP has no `navigator.clipboard`.
  const field = html("textarea", { class: "copy-source", readonly: true }, text);
  const focused = document.activeElement;
  document.body.append(field);
  field.select();

  const isCopied = document.execCommand("copy");
  field.remove();
  if (focused instanceof HTMLElement) {
    focused.focus();
  }
  return isCopied;
}

/**
 * The note stands outside the view, where no refresh removes it.
 * @param {string} words
 * @param {DOMRect} button
 */
function tell(words, button) {
  const style = `top: ${button.bottom + 4}px; right: ${innerWidth - button.right}px`;
  const note = html("div", { class: "copy-note", role: "status", style }, words);

  document.body.append(note);
  setTimeout(() => note.remove(), FEEDBACK_MS);
}
