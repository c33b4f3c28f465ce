// The names on the map. What is written first has the right of way.

import { lengthOf, placeOf, pointOn } from "../map/curves.js";

/** @typedef {import("../map/fabric.js").Fabric} Fabric */
/** @typedef {import("../map/pen.js").Pen} Pen */

/** The scales from which names are written, in pixels a step. */
const MIN_SWITCH_SCALE = 0.9;
const MIN_HOST_SCALE = 3.2;
const MIN_ADAPTER_SCALE = 6;
const MIN_PORT_SCALE = 5;

/** A switch that is a host too, as on TofuD, has a long name and close neighbours. */
const MIN_ROUTER_SCALE = 3.5;

/** Each name that is tried costs a measurement, even if it finds no room. */
const MAX_TRIES = 400;

/** A port's number stands this far along its cable. */
const PORT_PIXELS = 46;

/**
 * @param {Pen} pen
 * @param {import("../map/data.js").Group[]} groups
 */
export function labelGroups(pen, groups) {
  const { camera } = pen;
  const named = groups.filter(({ kind, label }) => kind !== "leaf" && label !== "");

  for (const group of named.filter(({ width }) => width * camera.scale > 40).slice(0, MAX_TRIES)) {
    // The name stays in sight while its group does.
    const corner = camera.toScreen(group);
    const point = { x: Math.max(corner.x, 0) + 2, y: Math.max(corner.y, 0) + 9 };
    const maxWidth = Math.max(corner.x + group.width * camera.scale - point.x, 60);

    const isBold = group.kind !== "tier";
    const style = { colour: "faint", isBold, maxWidth };
    if (!pen.label(group.label, point, { sides: ["right"], ...style })) {
      pen.label(group.label, { ...point, y: point.y - 16 }, { sides: ["right"], ...style });
    }
  }
}

/**
 * @param {Pen} pen
 * @param {Fabric} fabric
 * @param {number[]} nodes
 * @param {boolean} areSelected Then they are named at any scale.
 */
export function labelNodes(pen, fabric, nodes, areSelected) {
  const { camera, named } = pen;
  const { is_switch, name, host } = fabric.nodes;

  const showsRouters = camera.scale >= MIN_ROUTER_SCALE;
  const switches = nodes.filter((node) => is_switch[node] && (showsRouters || host[node] === null));
  const adapters = nodes.filter((node) => !is_switch[node]);
  const wanted = areSelected ? nodes : [
    ...(camera.scale >= MIN_SWITCH_SCALE ? switches : []),
    ...(camera.scale >= MIN_HOST_SCALE ? adapters : []),
  ];

  for (const node of wanted.slice(0, MAX_TRIES)) {
    const point = camera.toScreen(placeOf(fabric, node));
    if (named.has(node) || !camera.shows(point)) {
      continue;
    }
    named.add(node);

    const gap = camera.radius(is_switch[node]) + 2;
    const colour = areSelected || is_switch[node] ? "text" : "faint";

    if (is_switch[node]) {
      pen.label(name[node], point, { sides: ["above", "below", "right"], gap, colour });
    } else if (areSelected && camera.scale < MIN_HOST_SCALE) {
      pen.label(name[node], point, { sides: ["below", "right", "left"], gap, colour });
    } else {
      // Until there is room for an adapter's name, its host's must do.
      const text = camera.scale < MIN_ADAPTER_SCALE ? host[node] ?? name[node] : name[node];
      pen.label(text, point, { sides: ["below"], gap, colour });
    }
  }
}

/**
 * Writes the port's number at each end of a cable, and at a stub's tip where it leads.
 * @param {Pen} pen
 * @param {Fabric} fabric
 * @param {import("../map/strands.js").Strand[]} strands
 * @param {boolean} areSelected
 */
export function labelPorts(pen, fabric, strands, areSelected) {
  const { camera } = pen;
  const isFew = areSelected && strands.length <= 16;
  if (camera.scale < (isFew ? 1 : MIN_PORT_SCALE)) {
    return;
  }

  for (const { curve, cables, part } of strands.slice(-MAX_TRIES)) {
    const from = fabric.cables.from[cables[0]];
    const to = fabric.cables.to[cables[0]];
    if (part === "bundle" || pen.numbered.has(`${from} ${part}`)) {
      continue;
    }
    pen.numbered.add(`${from} ${part}`);

    const write = (/** @type {string} */ text, /** @type {number} */ t) => {
      const point = camera.toScreen(pointOn(curve, t));
      return pen.label(text, point, { sides: ["on"], colour: "accent", isBold: areSelected });
    };
    const along = Math.min(PORT_PIXELS / (lengthOf(curve) * camera.scale), 0.3);

    if (part === "first") {
      write(`${fabric.ports[from]} to ${fabric.nodes.name[fabric.nodeOf[to]]}`, 1);
    } else if (part === "second") {
      write(`${fabric.ports[to]} to ${fabric.nodes.name[fabric.nodeOf[from]]}`, 0);
    } else if (fabric.cables.course[cables[0]] === "drop") {
      // Cables to hosts part only near the hosts, so the switch's port is written there.
      write(fabric.ports[from], 0.85) || write(fabric.ports[from], 0.7);
    } else {
      write(fabric.ports[from], along) || write(fabric.ports[from], 1.5 * along);
      write(fabric.ports[to], 1 - along) || write(fabric.ports[to], 1 - 1.5 * along);
    }
  }
}
