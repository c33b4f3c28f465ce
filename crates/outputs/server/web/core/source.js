// Where documents come from: the server, or the file itself when the page is one file.

import { queryOf } from "../core/address.js";

const TIMEOUT_MS = 30_000;
const BAD_QUERY = "Failed to deserialize query string: ";
const LEFT_OUT = "This file does not hold that. To see all, give its input to “fabtop serve”.";

/** @type {Record<string, unknown> | null} Each embedded document, by its route and query. */
const embedded = JSON.parse(document.getElementById("data")?.textContent ?? "null");

/** Whether the page is one file, with no server behind it. */
export const isOffline = embedded !== null;

/** A document that could not be had. The message is a sentence for the reader. */
export class SourceError extends Error {
  /**
   * @param {"not-found" | "left-out" | "refused" | "no-answer"} kind
   * @param {string} message
   */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

/**
 * Gets a document of `/api/v1`. The caller states its type.
 * @param {string} route
 * @param {import("../core/address.js").Params} [params]
 * @returns {Promise<any>}
 */
export async function get(route, params = {}) {
  const request = route + queryOf(params);
  if (embedded === null) {
    return await download(request);
  }

  if (!Object.hasOwn(embedded, request)) {
    throw new SourceError("left-out", LEFT_OUT);
  }
  return embedded[request];
}

/** @param {string} request */
async function download(request) {
  let response;
  let text;

  // A relative URL would inherit a token in the page's address, and `fetch` refuses that.
  const url = new URL(`api/v1/${request}`, location.origin + location.pathname);

  try {
    response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    text = await response.text();
  } catch {
    throw new SourceError("no-answer", "The server does not answer.");
  }

  if (!response.ok) {
    const kind = response.status === 404 ? "not-found" : "refused";
    const reason = text.trim().replace(BAD_QUERY, "The address has a bad value for ");
    throw new SourceError(kind, reason || `The server answered ${response.status}.`);
  }
  return JSON.parse(text);
}
