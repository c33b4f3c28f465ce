// How fabtop itself is doing.

import { get } from "../core/source.js";

/**
 * @typedef {object} Source
 * @property {string} name
 * @property {boolean} up
 * @property {number} values_age_seconds
 * @property {number} read_seconds
 * @property {number} unread_values
 */

/**
 * @typedef {object} Status
 * @property {string} input
 * @property {boolean} simulated
 * @property {boolean} live
 * @property {boolean} has_processes
 * @property {number} checks_behind_seconds
 * @property {Source[]} sources
 * @property {{name: string, failure: string | null}[]} outputs
 * @property {string[]} problems The first few.
 * @property {number} problem_count
 * @property {boolean} voids_verdict Whether a problem could hide a fault.
 * @property {Record<string, number>} left_out What a single file had no room for, by route.
 * @property {string[]} job_verdict In the single file of a job, the verdict for its owner.
 */

/** @type {Promise<Status> | null} */
let pending = null;

/**
 * Those who ask at the same time share one request.
 * @returns {Promise<Status>}
 */
export function loadStatus() {
  pending ??= get("status").finally(() => {
    pending = null;
  });
  return pending;
}
