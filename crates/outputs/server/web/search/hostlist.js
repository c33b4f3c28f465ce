// Slurm's host lists. Names are tested against a list, which is never expanded, however long it is.

/** @typedef {{first: number, last: number, width: number}} Run Numbers padded to one width. */
/** @typedef {(string | Run[])[]} Pattern Literal text and brackets, in turn. */

/**
 * Splits a list at the commas and white space that are outside brackets.
 * @param {string} list
 */
export function termsOf(list) {
  const terms = [""];
  let isInBrackets = false;

  for (const letter of list) {
    if (letter === "[" || letter === "]") {
      isInBrackets = letter === "[";
    }

    if (!isInBrackets && /[\s,]/.test(letter)) {
      terms.push("");
    } else {
      terms[terms.length - 1] += letter;
    }
  }

  return [...new Set(terms.filter(Boolean))];
}

/**
 * @param {string} term
 * @returns {Pattern | null} Null unless it has brackets, and ranges in all of them.
 */
export function patternOf(term) {
  /** @type {Pattern} */
  const pattern = [];

  for (const [index, piece] of term.split(/\[([^[\]]*)\]/).entries()) {
    const part = index % 2 === 0 ? piece : runsOf(piece);
    if (part === null) {
      return null;
    }
    pattern.push(part);
  }

  return pattern.length > 1 ? pattern : null;
}

/** @param {string} text */
function runsOf(text) {
  const runs = [];

  for (const range of text.split(",")) {
    const [, first, last = first] = range.trim().match(/^(\d+)(?:-(\d+))?$/) ?? [];
    if (first === undefined || Number(first) > Number(last)) {
      return null;
    }
    runs.push({ first: Number(first), last: Number(last), width: first.length });
  }

  return runs;
}

/**
 * How many names it stands for.
 * @param {Pattern} pattern
 */
export function sizeOf(pattern) {
  let size = 1;
  for (const part of pattern) {
    if (typeof part !== "string") {
      size *= part.reduce((sum, run) => sum + run.last - run.first + 1, 0);
    }
  }
  return size;
}

/**
 * @param {Pattern} pattern
 * @param {string} name
 */
export function fits(pattern, name) {
  // Brackets may follow each other, so every way of dividing the digits is followed at once.
  let places = [0];

  for (const part of pattern) {
    places = [...new Set(places.flatMap((place) => placesAfter(part, name, place)))];
    if (places.length === 0) {
      return false;
    }
  }

  return places.includes(name.length);
}

/**
 * @param {string | Run[]} part
 * @param {string} name
 * @param {number} start
 */
function placesAfter(part, name, start) {
  if (typeof part === "string") {
    return name.startsWith(part, start) ? [start + part.length] : [];
  }

  const places = [];
  for (let end = start + 1; /\d/.test(name.charAt(end - 1)); end += 1) {
    const digits = name.slice(start, end);
    const value = Number(digits);

    const isInRun = part.some(({ first, last, width }) =>
      value >= first && value <= last && String(value).padStart(width, "0") === digits);
    if (isInRun) {
      places.push(end);
    }
  }
  return places;
}
