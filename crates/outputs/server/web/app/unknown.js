// A time without readings has no hosts, cables or events, and that must not read as "none".

import { get, isOffline } from "../core/source.js";

/**
 * Whether the server knows nothing of a time. If it cannot say, the view reports the failure.
 * @param {import("../core/address.js").When} when
 */
export async function isUnknownTime(when) {
  if (isOffline || (when.from === undefined && when.to === undefined)) {
    return false;
  }

  try {
    /** @type {import("../findings/overview.js").Overview} */
    const overview = await get("overview", { ...when, limit: "0" });
    return !overview.is_known;
  } catch {
    return false;
  }
}
