// A pin for each place of each finding, at every zoom.

import { placeOf } from "../map/curves.js";
import { portName } from "../map/fabric.js";
import { SIGNS } from "../map/scale.js";

/** @typedef {import("../map/data.js").Mark} Mark */
/** @typedef {import("../map/data.js").Picture} Picture */
/** @typedef {import("../map/pen.js").Pen} Pen */

/** @typedef {import("../map/curves.js").Point & {mark: Mark, node: number, name: string}} Pin */

export const PIN_RADIUS = 8;

const MAX_NAMED_PINS = 150;

/** How much is left of the other findings' pins while one finding is selected. */
const ASIDE_OPACITY = 0.45;

/** A pin stands above its node, and pins of one place stand side by side. */
const PIN_LIFT = 14;
const MAX_PINS_ABREAST = 3;

/**
 * Pins every finding's places, and names as many as there is room for, the worst first.
 * @param {Pen} pen
 * @param {Picture} picture
 * @param {import("../map/selection.js").Selection} selection
 */
export function paintPins(pen, picture, { kind, mark: chosen }) {
  const { context } = pen;
  const pins = pinsOf(pen.camera, picture, chosen);
  const isAside = (/** @type {Pin} */ pin) => kind === "finding" && pin.mark !== chosen;
  context.font = "bold 11px system-ui, sans-serif";

  for (const pin of pins.toReversed()) {
    const { severity, is_cleared } = pin.mark;
    pen.use({ colour: is_cleared ? "faint" : severity, width: 1 });
    context.globalAlpha = isAside(pin) ? ASIDE_OPACITY : 1;

    context.beginPath();
    context.arc(pin.x, pin.y, PIN_RADIUS, 0.75 * Math.PI, 0.25 * Math.PI);
    context.lineTo(pin.x, pin.y + PIN_LIFT);
    context.closePath();
    context.fill();
    context.strokeStyle = pen.colour("card");
    context.stroke();

    context.fillStyle = pen.colour("card");
    context.fillText(is_cleared ? "✓" : SIGNS[severity], pin.x, pin.y + 0.5);
    pen.reserveAround(pin, PIN_RADIUS - 1);
  }

  context.globalAlpha = 1;

  for (const pin of pins.slice(0, MAX_NAMED_PINS)) {
    const colour = pin.mark.is_cleared || isAside(pin) ? "faint" : pin.mark.severity;
    const style = { gap: PIN_RADIUS + 4, colour, isBold: !isAside(pin) };

    // The pin's name holds its node's, which need not be written again.
    if (pen.label(pin.name, pin, { sides: ["right", "left", "above"], ...style })) {
      pen.named.add(pin.node);
    }
  }

  return pins;
}

/**
 * @param {import("../map/camera.js").Camera} camera
 * @param {Picture} picture
 * @param {Mark | undefined} chosen
 */
function pinsOf(camera, { fabric, loads }, chosen) {
  /** @type {Pin[]} */
  const pins = [];
  /** @type {Map<string, number>} How many pins stand on each part of the screen. */
  const crowds = new Map();

  const others = loads.marks.filter((mark) => mark !== chosen);
  for (const mark of chosen === undefined ? others : [chosen, ...others]) {
    const places = [
      ...mark.ports.map((port) => ({ node: fabric.nodeOf[port], port })),
      ...mark.nodes.map((node) => ({ node, port: -1 })),
    ];
    const marked = new Set();

    for (const { node, port } of places) {
      const point = camera.toScreen(placeOf(fabric, node));
      const square = `${Math.round(point.x / PIN_LIFT)} ${Math.round(point.y / PIN_LIFT)}`;
      const crowd = crowds.get(square) ?? 0;
      if (!camera.shows(point) || marked.has(square) || crowd >= MAX_PINS_ABREAST) {
        continue;
      }

      marked.add(square);
      crowds.set(square, crowd + 1);

      const name = port < 0 ? fabric.nodes.name[node] : portName(fabric, port);
      const y = point.y - PIN_LIFT - camera.radius(fabric.nodes.is_switch[node]);
      pins.push({ x: point.x + crowd * PIN_LIFT, y, mark, node, name });
    }
  }

  return pins;
}
