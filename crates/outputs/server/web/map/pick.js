// What lies under the pointer, among what the last frame drew.

import { count } from "../core/format.js";
import { distanceTo, placeOf } from "../map/curves.js";
import { valueOfNode } from "../map/data.js";
import { portId, portName } from "../map/fabric.js";
import { PIN_RADIUS } from "../map/pins.js";
import { valueOfStrand } from "../map/paint.js";
import { valueText } from "../map/scale.js";

/** @typedef {import("../map/curves.js").Point} Point */
/** @typedef {import("../map/paint.js").Painted} Painted */
/** @typedef {import("../map/camera.js").Camera} Camera */

/**
 * @typedef {object} Target
 * @property {string[]} lines What it is, in words.
 * @property {import("../core/address.js").Params} params What selects it, by lasting ids.
 */

const REACH_PIXELS = 6;

/**
 * @param {Painted} painted
 * @param {Camera} camera
 * @param {Point} point On the screen.
 * @returns {Target | undefined}
 */
export function pick(painted, camera, point) {
  const { picture, pins, strands } = painted;

  const pin = pins.find(({ x, y }) => Math.hypot(x - point.x, y - point.y) <= PIN_RADIUS);
  if (pin !== undefined) {
    const { id, check, severity, is_cleared } = pin.mark;
    const lines = [pin.name, `${check}, ${is_cleared ? "cleared" : severity}`];
    return { lines, params: { finding: id } };
  }

  const { node, pixels } = nearestNode(painted, camera, point);
  if (node >= 0 && pixels <= camera.radius(picture.fabric.nodes.is_switch[node]) + 3) {
    return nodeTarget(picture, node);
  }

  const place = camera.toWorld(point);
  let reach = REACH_PIXELS / camera.scale;
  let nearest;
  for (const strand of strands) {
    const distance = distanceTo(strand.curve, place);
    if (distance < reach) {
      reach = distance;
      nearest = strand;
    }
  }

  return nearest && strandTarget(picture, nearest, place);
}

/**
 * @param {Painted} painted
 * @param {Camera} camera
 * @param {Point} point
 */
export function nearestNode({ picture, nodes }, camera, point) {
  const place = camera.toWorld(point);
  let node = -1;
  let least = Infinity;

  for (const candidate of nodes) {
    const { x, y } = placeOf(picture.fabric, candidate);
    const square = (x - place.x) ** 2 + (y - place.y) ** 2;
    if (square < least) {
      least = square;
      node = candidate;
    }
  }

  return { node, pixels: Math.sqrt(least) * camera.scale };
}

/**
 * @param {import("../map/data.js").Picture} picture
 * @param {number} node
 * @returns {Target}
 */
function nodeTarget(picture, node) {
  const { id, name } = picture.fabric.nodes;
  const worst = valueText(picture.loads.figure, valueOfNode(picture, node));
  return { lines: [name[node], id[node], `Worst cable: ${worst}`], params: { node: id[node] } };
}

/**
 * A cable is selected by its nearer end, and a bundle by its worst port.
 * @param {import("../map/data.js").Picture} picture
 * @param {import("../map/strands.js").Strand} strand
 * @param {Point} place
 * @returns {Target}
 */
function strandTarget(picture, strand, place) {
  const { fabric, values, loads } = picture;
  const { curve, cables, part } = strand;
  const ends = cables.flatMap((cable) => [fabric.cables.from[cable], fabric.cables.to[cable]]);

  let port = ends[part === "second" ? 1 : 0];
  const lines = [];

  if (part === "bundle") {
    const worst = valueOfStrand(picture, strand);
    port = ends.find((end) => values[end] === worst) ?? port;
    lines.push(`${count(cables.length, "cable")}, of which the worst is:`);
  } else if (part === "whole") {
    const toFirst = Math.hypot(curve.x1 - place.x, curve.y1 - place.y);
    const toSecond = Math.hypot(curve.x2 - place.x, curve.y2 - place.y);
    port = ends[toSecond < toFirst ? 1 : 0];
  }

  const peer = fabric.peer[port];
  lines.push(`${portName(fabric, port)} ↔ ${portName(fabric, peer)}`);
  for (const end of [port, peer]) {
    lines.push(`${portName(fabric, end)}: ${valueText(loads.figure, values[end])}`);
  }

  return { lines, params: { port: portId(fabric, port) } };
}
