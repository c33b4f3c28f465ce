// A map of all of stored input shows on one picture what happened at different times.

import { html } from "../core/dom.js";
import { isOffline } from "../core/source.js";

const REMEDY = isOffline
  ? "To see one time alone, give this file's input to “fabtop serve”."
  : "Pick a time in the timeline to see it alone.";

/**
 * @param {import("../app/status.js").Status} status
 * @param {import("../core/address.js").When} when
 */
export function peaksNote(status, { from, to }) {
  if (status.live || from !== undefined || to !== undefined) {
    return null;
  }

  return html("p", { class: "faint small peaks" },
    "The colours cover the whole input, so what they show need not have happened at once. ",
    REMEDY);
}
