// The lines of the map. A strand is one cable, or a bundle where they are too many to tell apart.

import { between, curvesOf, lengthOf, placeOf } from "../map/curves.js";

/** @typedef {import("../map/curves.js").Curve} Curve */
/** @typedef {import("../map/curves.js").Point} Point */
/** @typedef {import("../map/data.js").Box} Box */

/**
 * @typedef {object} Strand
 * @property {Curve} curve
 * @property {number[]} cables
 * @property {"whole" | "first" | "second" | "bundle"} part A stub is the first or second end.
 */

/**
 * Cables of one kind, drawn in ever coarser ways. The first way has a strand for each.
 * @typedef {{minScale: number, ways: Strand[][]}} Family
 */

/** Below this many pixels a step, a host's own colour stands for its cable. */
const MIN_DROP_SCALE = 0.75;

/** What one family may draw in a frame. More would be slow, and an even grey. */
const MAX_STRANDS = 1800;
const MAX_INK_PIXELS = 170_000;

/** On a small screen, cables are bundled once their ink would cover this share of it. */
const MAX_INK_SHARE = 0.4;

/** So many cables are prepared before the browser gets a turn. */
const CABLES_PER_TASK = 3000;

/**
 * @param {import("../map/fabric.js").Wired} fabric
 * @returns {Promise<Family[]>}
 */
export async function strandsOf(fabric) {
  const newFamily = () => ({
    /** @type {Strand[]} */
    single: [],
    /** @type {Map<number, Strand>} */
    byNode: new Map(),
    /** @type {Map<number, Strand>} */
    byTier: new Map(),
  });
  const drops = newFamily();
  const uplinks = newFamily();
  const trunks = newFamily();

  const { tier, y } = fabric.nodes;
  const tierWidth = (/** @type {number} */ node) => fabric.groups[tier[node] ?? -1]?.width ?? 0;
  const middle = fabric.height / 2;
  const stride = fabric.groups.length + y.length;

  for (let cable = 0; cable < fabric.cables.from.length; cable += 1) {
    if (cable % CABLES_PER_TASK === 0 && y.length > CABLES_PER_TASK / 5) {
      await new Promise((resolve) => setTimeout(resolve));
    }

    const course = fabric.cables.course[cable];
    let near = fabric.nodeOf[fabric.cables.from[cable]];
    let far = fabric.nodeOf[fabric.cables.to[cable]];

    // The far end is the one that is drawn together with others: in a tier, or else the wider.
    if (tierWidth(near) > tierWidth(far)) {
      [near, far] = [far, near];
    }
    const nearTier = tier[near];
    const farTier = tier[far];

    const isLocal = course === "drop" || (nearTier !== null && nearTier === farTier);
    const betweenSwitches = nearTier === null ? uplinks : trunks;
    const family = isLocal ? drops : betweenSwitches;

    const [curve, stub] = curvesOf(fabric, cable);
    const cables = [cable];
    family.single.push({ curve, cables, part: stub ? "first" : "whole" });
    if (stub) {
      family.single.push({ curve: stub, cables, part: "second" });
    }

    if (isLocal || stub || farTier === null) {
      continue;
    }

    const farBox = fabric.groups[farTier];
    join(family.byNode, near * stride + farTier, cable, () => {
      const from = placeOf(fabric, near);
      return between(from, nearestIn(farBox, from));
    });

    if (nearTier !== null) {
      const key = Math.min(nearTier, farTier) * stride + Math.max(nearTier, farTier);
      join(family.byTier, key, cable, () => bridge(fabric.groups[nearTier], farBox, middle));
    }
  }

  return [trunks, uplinks, drops].map((family) => {
    const ways = [family.single];

    // Cables that cannot be bundled are kept in every way.
    for (const bundles of [family.byNode, family.byTier].filter(({ size }) => size > 0)) {
      const isBundled = new Uint8Array(fabric.cables.from.length);
      for (const bundle of bundles.values()) {
        bundle.cables.forEach((cable) => (isBundled[cable] = 1));
      }
      ways.push([...bundles.values(), ...family.single.filter((s) => !isBundled[s.cables[0]])]);
    }

    return { minScale: family === drops ? MIN_DROP_SCALE : 0, ways };
  });
}

/**
 * @param {Map<number, Strand>} bundles
 * @param {number} key
 * @param {number} cable
 * @param {() => Curve} makeCurve
 */
function join(bundles, key, cable, makeCurve) {
  const bundle = bundles.get(key);
  if (bundle === undefined) {
    bundles.set(key, { curve: makeCurve(), cables: [cable], part: "bundle" });
  } else {
    bundle.cables.push(cable);
  }
}

/**
 * A line between two tiers. Those of one row are joined by an arc.
 * @param {Box} near
 * @param {Box} far
 * @param {number} middle The height towards which an arc bends.
 */
function bridge(near, far, middle) {
  const from = { x: near.x + near.width / 2, y: near.y + near.height / 2 };
  const to = { x: far.x + far.width / 2, y: far.y + far.height / 2 };

  if (from.y === to.y && near.width > 2 * near.height) {
    return between(from, to, (Math.sign(from.y - middle) * (to.x - from.x)) / 5);
  }

  // Bundles meet a wide tier at different places, so that those of one column stay apart.
  const meeting = nearestIn(far, { x: (2 * from.x + to.x) / 3, y: from.y });
  return between(nearestIn(near, { x: from.x, y: to.y }), meeting);
}

/**
 * @param {Box} box
 * @param {Point} point
 */
function nearestIn(box, point) {
  return {
    x: Math.min(Math.max(point.x, box.x), box.x + box.width),
    y: Math.min(Math.max(point.y, box.y), box.y + box.height),
  };
}

/**
 * The strands to draw: of each family the finest way that fits the budget, or else the worst.
 * @param {Family[]} families
 * @param {Box} sight
 * @param {number} scale
 * @param {(strand: Strand) => number} valueOf
 */
export function chooseStrands(families, sight, scale, valueOf) {
  /** @type {Strand[]} */
  let strands = [];
  let isPartial = false;

  const inkOf = (/** @type {Strand} */ { curve }) => Math.min(lengthOf(curve), sight.width) * scale;
  const screenPixels = sight.width * sight.height * scale ** 2;
  const legibleInk = Math.min(screenPixels * MAX_INK_SHARE, MAX_INK_PIXELS);

  for (const family of families.filter(({ minScale }) => scale >= minScale)) {
    /** @type {Strand[]} */
    let seen = [];
    let fits = false;

    for (const way of family.ways) {
      const maxInk = way === family.ways.at(-1) ? MAX_INK_PIXELS : legibleInk;
      seen = way.filter((strand) => isInSight(strand, sight));
      fits = seen.length <= MAX_STRANDS && seen.reduce((n, s) => n + inkOf(s), 0) <= maxInk;
      if (fits) {
        break;
      }
    }

    if (!fits) {
      const loaded = seen.filter((strand) => valueOf(strand) > 0);
      const ranked = loaded.map((strand) => ({ strand, value: valueOf(strand) }));
      ranked.sort((a, b) => b.value - a.value);

      let ink = 0;
      seen = ranked.slice(0, MAX_STRANDS).map(({ strand }) => strand);
      seen = seen.filter((strand) => (ink += inkOf(strand)) <= MAX_INK_PIXELS);
      isPartial = true;
    }

    strands = strands.concat(seen);
  }

  return { strands, isPartial };
}

/**
 * A cable that only passes through is left out where it is long, since it tells nothing here.
 * @param {Strand} strand
 * @param {Box} sight
 */
function isInSight({ curve }, { x, y, width, height }) {
  const { x1, y1, cx, cy, x2, y2 } = curve;
  const right = x + width;
  const bottom = y + height;

  if (Math.max(x1, cx, x2) < x || Math.min(x1, cx, x2) > right) {
    return false;
  }
  if (Math.max(y1, cy, y2) < y || Math.min(y1, cy, y2) > bottom) {
    return false;
  }

  const hasFirstEnd = x1 >= x && x1 <= right && y1 >= y && y1 <= bottom;
  const hasSecondEnd = x2 >= x && x2 <= right && y2 >= y && y2 <= bottom;
  return hasFirstEnd || hasSecondEnd || lengthOf(curve) < Math.max(width, 400);
}
