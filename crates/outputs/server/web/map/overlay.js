// What lies over the cables: the selection, and a congestion tree.

import { curvesFrom, curvesOf, lengthOf, partOf, placeOf } from "../map/curves.js";
import { GRADES, gradeOf, ROOT } from "../map/scale.js";

/** @typedef {import("../map/data.js").Picture} Picture */
/** @typedef {import("../map/pen.js").Pen} Pen */
/** @typedef {import("../map/selection.js").Selection} Selection */
/** @typedef {import("../map/strands.js").Strand} Strand */

/** A tree's branches come nearest to the root first, so the outermost are left out. */
export const MAX_BRANCHES = 600;

const MAX_SELECTED_CABLES = 400;
const MIN_ARROW_PIXELS = 14;

/**
 * The cables that `paintTree` draws.
 * @param {import("../map/fabric.js").Fabric} fabric
 * @param {Selection} selection
 */
export function cablesOfTree(fabric, { mark }) {
  return new Set(mark?.tree.slice(0, MAX_BRANCHES).map((port) => fabric.cableOf[port]));
}

/**
 * @param {Picture} picture
 * @param {number[]} ports
 * @returns {Strand[]}
 */
function strandsAt({ fabric }, ports) {
  return ports.flatMap((port) => {
    const cables = [fabric.cableOf[port]];
    const [curve, stub] = curvesOf(fabric, cables[0]);

    /** @type {Strand[]} */
    const strands = [{ curve, cables, part: stub ? "first" : "whole" }];
    if (stub) {
      strands.push({ curve: stub, cables, part: "second" });
    }
    return strands;
  });
}

/**
 * Draws each direction of these ports' cables on the half that sends.
 * @param {Pen} pen
 * @param {Picture} picture
 * @param {number[]} ports
 */
export function paintSelectedCables(pen, picture, ports) {
  const { fabric, values, loads } = picture;
  const cabled = ports.filter((port) => fabric.peer[port] >= 0).slice(0, MAX_SELECTED_CABLES);
  const strands = strandsAt(picture, cabled);
  const isFew = cabled.length <= 8;

  pen.use({ colour: "map-halo", width: isFew ? 10 : 4 });
  for (const { curve } of strands) {
    pen.stroke(curve);
  }

  for (const port of cabled.flatMap((near) => [near, fabric.peer[near]])) {
    const [curve, stub] = curvesFrom(fabric, port);
    const half = stub ? curve : partOf(curve, 0, 0.5);
    const grade = gradeOf(loads.figure, values[port]);

    pen.use(grade === 0 ? { colour: "accent", width: isFew ? 1.6 : 1 } : GRADES[grade]);
    pen.stroke(half);
    if (isFew && lengthOf(half) * pen.camera.scale >= MIN_ARROW_PIXELS) {
      pen.arrow(half, 0.7, 6);
    }
  }

  return strands;
}

/**
 * Draws the cables on which traffic waits, with arrows that follow it to the root.
 * @param {Pen} pen
 * @param {Picture} picture
 * @param {Selection} selection
 */
export function paintTree(pen, picture, { mark }) {
  const { fabric, values, loads } = picture;
  if (mark === undefined || mark.tree.length === 0) {
    return [];
  }

  const senders = [...mark.ports, ...mark.tree.slice(0, MAX_BRANCHES)];
  const cabled = senders.filter((port) => fabric.peer[port] >= 0);

  // A large tree is drawn thinner, so that its branches stay apart.
  const thinning = Math.min(Math.max(Math.sqrt(40 / cabled.length), 0.26, pen.camera.scale / 3), 1);

  for (const port of cabled.toReversed()) {
    const isRoot = mark.ports.includes(port);
    const grade = gradeOf(loads.figure, values[port]);
    const colour = grade === 0 ? "map-node" : GRADES[grade].colour;
    const branch = { ...GRADES[grade], colour, width: GRADES[grade].width * thinning };
    pen.use(isRoot ? ROOT : branch);

    for (const curve of curvesFrom(fabric, port)) {
      pen.stroke(curve);
      if (lengthOf(curve) * pen.camera.scale >= MIN_ARROW_PIXELS / (isRoot ? 1 : thinning)) {
        pen.arrow(curve, 0.6, isRoot ? 9 : 3 + 4 * thinning);
      }
    }
  }

  return strandsAt(picture, cabled);
}

/**
 * @param {Pen} pen
 * @param {import("../map/fabric.js").Fabric} fabric
 * @param {Selection} selection
 */
export function paintRings(pen, fabric, { kind, nodes, ports }) {
  const { camera, context } = pen;
  pen.use({ colour: "accent", width: 2 });

  for (const node of kind === "port" ? [fabric.nodeOf[ports[0]]] : nodes) {
    const point = camera.toScreen(placeOf(fabric, node));
    const radius = 1.4 * camera.radius(fabric.nodes.is_switch[node]) + 2;

    if (nodes.length > MAX_SELECTED_CABLES) {
      context.fillRect(point.x - radius / 2, point.y - radius / 2, radius, radius);
    } else if (camera.shows(point)) {
      pen.circle(point, radius);
      context.stroke();
    }
  }
}
