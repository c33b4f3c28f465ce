// One frame of the map, from the groups at the back to the names in front.

import { lengthOf, partOf, placeOf } from "../map/curves.js";
import { valueOfNode, worse } from "../map/data.js";
import { labelGroups, labelNodes, labelPorts } from "../map/labels.js";
import { cablesOfTree, paintRings, paintSelectedCables, paintTree } from "../map/overlay.js";
import { paintPins } from "../map/pins.js";
import { GRADES, gradeOf, UNREAD_GRADE } from "../map/scale.js";
import { beyondRoot, involvedNodes } from "../map/selection.js";
import { chooseStrands } from "../map/strands.js";

/** @typedef {import("../map/data.js").Picture} Picture */
/** @typedef {import("../map/pen.js").Pen} Pen */
/** @typedef {import("../map/strands.js").Strand} Strand */

/**
 * What a frame showed, which is all that can be clicked.
 * @typedef {object} Painted
 * @property {Picture} picture
 * @property {number[]} nodes
 * @property {Strand[]} strands
 * @property {import("../map/pins.js").Pin[]} pins
 * @property {boolean} isPartial Whether only the worst cables were drawn.
 */

/** How much is left of the cables that a selection does not concern. */
const DIMMED = 0.45;

/** A cable that is longer on the screen shows each direction on the half that sends. */
const MIN_HALVED_PIXELS = 24;

const MIN_LEAF_FRAME_SCALE = 0.5;
const MIN_ROUND_RADIUS = 2.5;
const NODES_PER_STEP = 2000;

/** @type {WeakMap<Picture, Uint8Array>} */
const nodeGrades = new WeakMap();

/**
 * Paints in steps, between which the caller may give the browser a turn.
 * @param {Pen} pen
 * @param {Picture} picture
 * @param {import("../map/selection.js").Selection} selection
 * @returns {Generator<void, Painted>}
 */
export function* paint(pen, picture, selection) {
  const { camera, context } = pen;
  const { fabric } = picture;
  const sight = camera.sight();

  const groups = fabric.groups.filter((group) => overlap(group, sight));
  paintGroups(pen, groups);

  const valueOf = (/** @type {Strand} */ strand) => valueOfStrand(picture, strand);
  const { strands, isPartial } = chooseStrands(fabric.families, sight, camera.scale, valueOf);
  yield;

  context.globalAlpha = selection.kind === "none" ? 1 : DIMMED;
  paintStrands(pen, picture, strands, cablesOfTree(fabric, selection));
  context.globalAlpha = 1;
  yield;

  const selected = paintSelectedCables(pen, picture, selection.ports);
  const branches = paintTree(pen, picture, selection);
  yield;

  const nodes = yield* paintNodes(pen, picture);
  paintRings(pen, fabric, selection);
  const pins = paintPins(pen, picture, selection);
  yield;

  labelGroups(pen, groups);
  for (const node of camera.scale < MIN_LEAF_FRAME_SCALE ? [] : nodes) {
    const radius = camera.radius(fabric.nodes.is_switch[node]);
    pen.reserveAround(camera.toScreen(placeOf(fabric, node)), radius - 1);
  }

  labelNodes(pen, fabric, beyondRoot(fabric, selection), true);
  if (selection.kind !== "none") {
    labelNodes(pen, fabric, involvedNodes(fabric, selection), true);
  }
  labelPorts(pen, fabric, selected, true);
  yield;

  labelNodes(pen, fabric, nodes, false);
  labelPorts(pen, fabric, strands, false);

  return { picture, nodes, strands: [...selected, ...branches, ...strands], pins, isPartial };
}

/**
 * @param {Picture} picture
 * @param {Strand} strand
 */
export function valueOfStrand({ fabric, values }, { cables }) {
  let worst = 0;
  for (const cable of cables) {
    const from = values[fabric.cables.from[cable]];
    worst = worse(worst, worse(from, values[fabric.cables.to[cable]]));
  }

  return worst;
}

/**
 * @param {import("../map/data.js").Box} a
 * @param {import("../map/data.js").Box} b
 */
function overlap(a, b) {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

/**
 * @param {Pen} pen
 * @param {import("../map/data.js").Group[]} groups
 */
function paintGroups(pen, groups) {
  const { context, camera } = pen;
  pen.use({ colour: "line", width: 1 });
  context.fillStyle = pen.colour("map-group");

  for (const group of groups) {
    if (group.kind === "leaf" && camera.scale < MIN_LEAF_FRAME_SCALE) {
      continue;
    }

    const { x, y } = camera.toScreen(group);
    const width = Math.round(group.width * camera.scale);
    const height = Math.round(group.height * camera.scale);

    context.fillRect(Math.round(x), Math.round(y), width, height);
    if (group.kind !== "leaf" && group.kind !== "tier") {
      context.strokeRect(Math.round(x) + 0.5, Math.round(y) + 0.5, width, height);
    }
  }
}

/**
 * @param {Pen} pen
 * @param {Picture} picture
 * @param {Strand[]} strands
 * @param {Set<number>} drawnApart Cables that would seem to be two if they coloured a bundle too.
 */
function paintStrands(pen, picture, strands, drawnApart) {
  const { fabric, values, loads } = picture;

  /** @type {import("../map/curves.js").Curve[][]} */
  const byGrade = GRADES.map(() => []);

  for (const strand of strands) {
    const { curve, part, cables } = strand;
    const first = gradeOf(loads.figure, values[fabric.cables.from[cables[0]]]);
    const second = gradeOf(loads.figure, values[fabric.cables.to[cables[0]]]);

    const isLong = lengthOf(curve) * pen.camera.scale >= MIN_HALVED_PIXELS;
    if (part === "first" || part === "second") {
      byGrade[part === "first" ? first : second].push(curve);
    } else if (part === "whole" && isLong && first !== second) {
      byGrade[first].push(partOf(curve, 0, 0.5));
      byGrade[second].push(partOf(curve, 0.5, 1));
    } else {
      const others = drawnApart.size === 0 ? cables : cables.filter((c) => !drawnApart.has(c));
      const worst = valueOfStrand(picture, { ...strand, cables: others });
      byGrade[gradeOf(loads.figure, worst)].push(curve);
    }
  }

  // Many lines are drawn thinner, so that they stay lines.
  const thinning = Math.min(Math.max(Math.sqrt(250 / strands.length), 0.5), 1);

  for (const [grade, curves] of byGrade.entries()) {
    pen.use({ ...GRADES[grade], width: GRADES[grade].width * thinning });
    for (const curve of curves) {
      pen.stroke(curve);
    }
  }
}

/**
 * Draws switches as squares and adapters as dots, each in the colour of its worst cable.
 * @param {Pen} pen
 * @param {Picture} picture
 * @returns {Generator<void, number[]>}
 */
function* paintNodes(pen, picture) {
  const { context, camera } = pen;
  const { fabric } = picture;
  const grades = gradesOfNodes(picture);
  yield;

  /** @type {number[][]} */
  const byGrade = GRADES.map(() => []);
  for (let node = 0; node < grades.length; node += 1) {
    if (camera.shows(camera.toScreen(placeOf(fabric, node)))) {
      byGrade[grades[node]].push(node);
    }
  }

  for (const [grade, nodes] of byGrade.entries()) {
    pen.use({ colour: grade === 0 ? "map-node" : GRADES[grade].colour, width: 1.2 });

    for (const [index, node] of nodes.entries()) {
      if (index % NODES_PER_STEP === 0) {
        yield;
      }

      const point = camera.toScreen(placeOf(fabric, node));
      const isSwitch = fabric.nodes.is_switch[node];
      const radius = camera.radius(isSwitch);
      const size = 2 * radius;

      if (radius < MIN_ROUND_RADIUS) {
        context.fillRect(point.x - radius, point.y - radius, size, size);
        continue;
      }

      if (isSwitch) {
        context.beginPath();
        context.roundRect(point.x - radius, point.y - radius, size, size, radius / 3);
      } else {
        pen.circle(point, radius);
      }

      // What is unread is hollow.
      if (grade === UNREAD_GRADE) {
        context.fillStyle = pen.colour("card");
        context.fill();
        context.stroke();
        context.fillStyle = context.strokeStyle;
      } else {
        context.fill();
      }
    }
  }

  return byGrade.flat();
}

/** @param {Picture} picture */
function gradesOfNodes(picture) {
  let grades = nodeGrades.get(picture);
  if (grades === undefined) {
    grades = new Uint8Array(picture.fabric.nodes.id.length);
    for (let node = 0; node < grades.length; node += 1) {
      grades[node] = gradeOf(picture.loads.figure, valueOfNode(picture, node));
    }
    nodeGrades.set(picture, grades);
  }

  return grades;
}
