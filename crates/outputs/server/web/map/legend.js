// The key below the map, which also says what the map leaves out.

import { html } from "../core/dom.js";
import { count } from "../core/format.js";
import { UNREAD } from "../map/data.js";
import { portName } from "../map/fabric.js";
import { MAX_BRANCHES } from "../map/overlay.js";
import { key, ROOT, scaleKeys } from "../map/scale.js";

/**
 * @param {import("../map/paint.js").Painted} painted
 * @param {import("../map/selection.js").Selection} selection
 */
export function legend({ picture, strands, isPartial }, { mark }) {
  const { fabric, loads, values } = picture;
  const keys = scaleKeys(loads.figure);
  const notes = [];

  if (fabric.nodes.id.length === 0) {
    notes.push("This input names no device, so there is nothing to draw.");
  } else if (values.every((value) => value === UNREAD)) {
    notes.push("No port has a reading of this, so only the cabling is shown.");
  }

  if (mark !== undefined && mark.tree.length > 0) {
    const root = mark.ports.length > 0 ? portName(fabric, mark.ports[0]) : "a port that is gone";
    notes.push(`Arrows follow the waiting traffic to its root, ${root}.`);
    keys.push(key(ROOT, "root"));

    if (mark.tree.length > MAX_BRANCHES) {
      notes.push(`The nearest ${MAX_BRANCHES} of ${count(mark.tree.length, "port")} have one.`);
    }
  }

  if (isPartial) {
    notes.push("Only the worst cables are drawn. Zoom in for all.");
  } else if (strands.some(({ part }) => part === "bundle")) {
    notes.push("A bundle of cables shows its worst.");
  } else if (strands.length > 0) {
    notes.push("Each half of a cable shows the port at its end.");
  }

  if (strands.some(({ part }) => part === "first")) {
    notes.push("Stubs wrap around, or lead to another plane.");
  }

  const text = notes.join(" ");
  return [...keys, html("p", { class: "faint", title: text }, text)];
}
