// Whether what is shown is still true. The server's clock is never compared with the browser's.

import { duration } from "../core/format.js";

/** Two refreshes may go unanswered before the reader is told. */
const SILENT_SECONDS = 5;

/** A view of a large fabric may take a moment, and so may its checks. */
const SLOW_SECONDS = 6;

/** The time since it was made. */
export class Stopwatch {
  #steady = performance.now();
  #wall = Date.now();

  seconds() {
    // The steady clock stops while a laptop sleeps, and the wall clock may be set back.
    return Math.max(performance.now() - this.#steady, Date.now() - this.#wall) / 1000;
  }
}

export class Freshness {
  /** @type {import("../app/status.js").Status | null} */
  status = null;
  #sinceHeard = new Stopwatch();

  /** @param {import("../app/status.js").Status} status */
  heard(status) {
    this.status = status;
    this.#sinceHeard = new Stopwatch();
  }

  isSilent() {
    return this.#sinceHeard.seconds() > SILENT_SECONDS;
  }

  /**
   * Each reason for which the present may differ from what is shown, as a sentence.
   * @param {number} waitingSeconds For how long the view has waited for its documents.
   */
  warnings(waitingSeconds) {
    const elapsed = this.#sinceHeard.seconds();
    if (this.isSilent()) {
      return [`What you see is ${duration(elapsed)} old. The server has not answered since.`];
    }

    const warnings = [];
    for (const source of this.status?.sources ?? []) {
      if (!source.up) {
        warnings.push(sourceWarning(source, elapsed));
      }
    }

    const behind = this.status?.checks_behind_seconds ?? 0;
    if (behind > SLOW_SECONDS) {
      warnings.push(`The checks are ${duration(behind + elapsed)} behind the readings.`);
    }
    if (waitingSeconds > SLOW_SECONDS) {
      warnings.push(`This view has waited ${duration(waitingSeconds)} for the server's answer.`);
    }

    return warnings;
  }
}

/**
 * @param {import("../app/status.js").Source} source
 * @param {number} elapsed The seconds since the server told of it.
 */
function sourceWarning(source, elapsed) {
  const age = duration(source.values_age_seconds + elapsed);
  return `The source “${source.name}” has given no values for ${age}.`;
}
