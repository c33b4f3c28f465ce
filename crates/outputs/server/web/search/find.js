// What a query matches.

import { count } from "../core/format.js";
import { fits, patternOf, sizeOf, termsOf } from "../search/hostlist.js";
import { portThing } from "../search/index.js";
import { naturalKey } from "../tables/rows.js";
import { breathe, forEachSliced, sortSliced } from "../tables/slices.js";

/** @typedef {import("../search/index.js").SearchIndex} SearchIndex */
/** @typedef {import("../search/index.js").Thing & {why: string, isExact: boolean}} Match */

/**
 * @typedef {object} Result
 * @property {Match[]} matches Exact ones come first.
 * @property {string[]} unmatched The terms that matched nothing.
 * @property {string[]} notes
 */

const GUID_DIGITS = 16;

/** Fewer digits with no `0x` before them are more likely a part of a name. */
const MIN_BARE_DIGITS = 6;

/**
 * @param {SearchIndex} index
 * @param {string} query
 * @returns {Promise<Result>}
 */
export async function find(index, query) {
  const whole = query.trim().toLowerCase();
  if (whole === "") {
    return { matches: [], unmatched: [], notes: [] };
  }

  // A name may hold spaces, commas and brackets, so the whole query is tried before its terms.
  const found = [exactMatches(index, whole), await partialMatches(index, whole)];
  const isLiteral = found.some((matches) => matches.length > 0);
  const unmatched = [];
  const notes = [];

  for (const term of isLiteral ? [] : termsOf(whole)) {
    const pattern = patternOf(term);
    let matches = exactMatches(index, term);

    if (matches.length === 0 && pattern !== null) {
      matches = await listMatches(index, pattern);
      const missing = sizeOf(pattern) - matches.length;
      if (matches.length > 0 && missing > 0) {
        notes.push(`${count(missing, "name")} in ${term} matched nothing.`);
      }
    } else if (matches.length === 0) {
      matches = await partialMatches(index, term);
    }

    if (matches.length === 0) {
      unmatched.push(term);
    }
    found.push(matches);
    await breathe();
  }

  return { matches: await ranked(found.flat()), unmatched, notes };
}

/** @param {Match[]} matches */
async function ranked(matches) {
  /** @type {Map<string, {match: Match, order: string}>} */
  const distinct = new Map();

  await forEachSliced(matches, (match) => {
    const key = `${match.view} ${match.id}`;
    if (!distinct.has(key)) {
      distinct.set(key, { match, order: (match.isExact ? "0" : "1") + naturalKey(match.label) });
    }
  });

  const ordered = await sortSliced([...distinct.values()], (a, b) => a.order < b.order ? -1 : 1);
  return ordered.map(({ match }) => match);
}

/**
 * The digits of a GUID, as `ibstat`, `ibnetdiscover`, sysfs or a GID spells it.
 * @param {string} term
 */
function guidDigits(term) {
  const bare = term.replace(/^(0x|[shr]-)/, "");
  if (!/^[0-9a-f:-]+$/.test(bare)) {
    return null;
  }

  // A GID ends in its port's GUID, and may drop the zeros that begin each group.
  const groups = bare.split(":");
  const isGrouped = groups.length === 4 || groups[0] === "fe80" || groups[0] === "fec0";
  const digits = isGrouped
    ? groups.slice(-4).map((group) => group.padStart(4, "0")).join("")
    : bare.replace(/[:-]/g, "");

  const minDigits = term.startsWith("0x") ? 1 : MIN_BARE_DIGITS;
  return digits.length >= minDigits && digits.length <= GUID_DIGITS ? digits : null;
}

/**
 * @param {SearchIndex} index
 * @param {string} term
 * @returns {Match[]}
 */
function exactMatches(index, term) {
  const digits = guidDigits(term);
  const guid = digits === null ? "" : `0x${digits.padStart(GUID_DIGITS, "0")}`;

  /** @type {(name: string, why: string) => Match[]} */
  const named = (name, why) =>
    (index.devicesByName.get(name) ?? []).map(({ thing }) => ({ ...thing, why, isExact: true }));

  return [...named(guid, `GUID ${guid}`), ...named(term, "name"), ...portMatches(index, term)];
}

/**
 * A port by its label or its id, as in `leaf07[12]`, `leaf07[12](1/6/2)` or `0x…:12`.
 * @param {SearchIndex} index
 * @param {string} term
 */
function portMatches(index, term) {
  const matches = [];

  for (const divider of term.matchAll(/[[:]/g)) {
    const rest = term.slice(divider.index);

    for (const node of index.nodesByName.get(term.slice(0, divider.index)) ?? []) {
      for (const port of node.ports) {
        const spellings = [port.suffix, `[${port.key}]`, `:${port.key}`];
        if (spellings.some((spelling) => spelling.toLowerCase() === rest)) {
          matches.push({ ...portThing(node, port), why: "port", isExact: true });
        }
      }
    }
  }

  return matches;
}

/**
 * @param {SearchIndex} index
 * @param {string} term
 */
async function partialMatches(index, term) {
  const digits = guidDigits(term);
  /** @type {Match[]} */
  const matches = [];

  await forEachSliced(index.devices, ({ thing, names, guids }) => {
    const name = [...names].find((name) => name.includes(term));
    const guid = guids.find((guid) =>
      term.startsWith("0x") ? guid.startsWith(term) : digits !== null && guid.includes(digits));

    if (name !== undefined) {
      const why = name === thing.label.toLowerCase() ? "part of the name" : `part of ${name}`;
      matches.push({ ...thing, why, isExact: false });
    } else if (guid !== undefined) {
      matches.push({ ...thing, why: `GUID ${guid}`, isExact: false });
    }
  });

  await forEachSliced(index.modules, ({ thing, serial, lower }) => {
    if (lower.includes(term)) {
      matches.push({ ...thing, why: `serial ${serial}`, isExact: lower === term });
    }
  });

  return matches;
}

/**
 * @param {SearchIndex} index
 * @param {import("../search/hostlist.js").Pattern} pattern
 */
async function listMatches(index, pattern) {
  /** @type {Match[]} */
  const matches = [];

  await forEachSliced(index.devices, ({ thing, names }) => {
    if ([...names].some((name) => fits(pattern, name))) {
      matches.push({ ...thing, why: "in the list", isExact: true });
    }
  });

  return matches;
}
