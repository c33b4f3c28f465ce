// The shape of each cable, as quadratic curves in the layout's coordinates.

/** @typedef {{x: number, y: number}} Point */

/**
 * A curve from (x1, y1) to (x2, y2), which is pulled towards (cx, cy).
 * @typedef {{x1: number, y1: number, cx: number, cy: number, x2: number, y2: number}} Curve
 */

/** Which way the stub at a cable's first end points, and how far. */
const STUBS = { x: { x: -17, y: 0 }, y: { x: 0, y: -17 }, z: { x: 12, y: -12 } };

const ARC_SHARE = 0.2;
const MAX_ARC = 120;
const LOOP = { width: 4, height: 24 };

/** The distance between cables that join the same two switches. */
const PARALLEL_GAP = 3;

/** An adapter that is farther than this to the side does not hang from that switch. */
const MAX_DROP_OFFSET = 10;

/**
 * @param {Point} from
 * @param {Point} to
 * @param {number} [bend] How far the curve is pulled to the left of its direction.
 * @returns {Curve}
 */
export function between(from, to, bend = 0) {
  const share = bend === 0 ? 0 : bend / (Math.hypot(to.x - from.x, to.y - from.y) || 1);
  const cx = (from.x + to.x) / 2 + (to.y - from.y) * share;
  const cy = (from.y + to.y) / 2 - (to.x - from.x) * share;
  return { x1: from.x, y1: from.y, cx, cy, x2: to.x, y2: to.y };
}

/**
 * @param {import("../map/fabric.js").Wired} fabric
 * @param {number} node
 * @returns {Point}
 */
export function placeOf(fabric, node) {
  return { x: fabric.nodes.x[node], y: fabric.nodes.y[node] };
}

/**
 * A cable from its first end to its second: one curve, or a stub at each end.
 * @param {import("../map/fabric.js").Wired} fabric
 * @param {number} cable
 * @returns {Curve[]}
 */
export function curvesOf(fabric, cable) {
  const course = fabric.cables.course[cable];
  const port = fabric.cables.from[cable];
  const from = placeOf(fabric, fabric.nodeOf[port]);
  const to = placeOf(fabric, fabric.nodeOf[fabric.peer[port]]);
  const spread = PARALLEL_GAP * laneOf(fabric, port);

  if (course === "x" || course === "y" || course === "z") {
    const { x, y } = STUBS[course];
    return [
      between(from, { x: from.x + x, y: from.y + y }, spread),
      between({ x: to.x - x, y: to.y - y }, to, spread),
    ];
  }

  if (course === "arc") {
    const length = Math.hypot(to.x - from.x, to.y - from.y);
    if (length === 0) {
      const { x, y } = from;
      return [between({ x: x - LOOP.width, y }, { x: x + LOOP.width, y }, LOOP.height + spread)];
    }
    return [between(from, to, Math.min(length * ARC_SHARE, MAX_ARC) + spread)];
  }

  const curve = between(from, to, spread);
  if (course === "drop" && Math.abs(to.x - from.x) === MAX_DROP_OFFSET) {
    // It runs down between the two columns of hosts, and turns off at its own.
    curve.cx = from.x;
    curve.cy = to.y + spread;
  }
  return [curve];
}

/**
 * A cable in the direction in which this port sends.
 * @param {import("../map/fabric.js").Wired} fabric
 * @param {number} port
 */
export function curvesFrom(fabric, port) {
  const cable = fabric.cableOf[port];
  const curves = curvesOf(fabric, cable);
  if (fabric.cables.from[cable] === port) {
    return curves;
  }

  return curves.reverse().map((c) => ({ ...c, x1: c.x2, y1: c.y2, x2: c.x1, y2: c.y1 }));
}

/**
 * The place of a port's cable among those between the same nodes, counted from their middle.
 * @param {import("../map/fabric.js").Wired} fabric
 * @param {number} port
 */
function laneOf({ firstPort, nodeOf, peer }, port) {
  const node = nodeOf[port];
  const farNode = nodeOf[peer[port]];

  let lane = 0;
  for (let other = firstPort[node]; other < firstPort[node + 1]; other += 1) {
    if (peer[other] >= 0 && nodeOf[peer[other]] === farNode) {
      lane += Math.sign(port - other) / 2;
    }
  }

  return lane;
}

/**
 * @param {Curve} curve
 * @param {number} t From 0 at its start to 1 at its end.
 * @returns {Point}
 */
export function pointOn({ x1, y1, cx, cy, x2, y2 }, t) {
  const s = 1 - t;
  return {
    x: s * s * x1 + 2 * s * t * cx + t * t * x2,
    y: s * s * y1 + 2 * s * t * cy + t * t * y2,
  };
}

/**
 * The part of a curve between two values of `t`.
 * @param {Curve} curve
 * @param {number} start
 * @param {number} end
 * @returns {Curve}
 */
export function partOf(curve, start, end) {
  const from = pointOn(curve, start);
  const middle = pointOn(curve, (start + end) / 2);
  const to = pointOn(curve, end);

  const cx = 2 * middle.x - (from.x + to.x) / 2;
  const cy = 2 * middle.y - (from.y + to.y) / 2;
  return { x1: from.x, y1: from.y, cx, cy, x2: to.x, y2: to.y };
}

/** @param {Curve} curve */
export function lengthOf({ x1, y1, x2, y2 }) {
  return Math.sqrt((x2 - x1) ** 2 + (y2 - y1) ** 2);
}

/**
 * @param {Curve} curve
 * @param {Point} point
 */
export function distanceTo(curve, point) {
  const pieces = 12;
  let nearest = Infinity;
  let from = pointOn(curve, 0);

  for (let piece = 1; piece <= pieces; piece += 1) {
    const to = pointOn(curve, piece / pieces);
    const dx = to.x - from.x;
    const dy = to.y - from.y;

    const along = ((point.x - from.x) * dx + (point.y - from.y) * dy) / (dx * dx + dy * dy || 1);
    const t = Math.min(Math.max(along, 0), 1);
    const square = (from.x + t * dx - point.x) ** 2 + (from.y + t * dy - point.y) ** 2;
    nearest = Math.min(nearest, square);
    from = to;
  }

  return Math.sqrt(nearest);
}
