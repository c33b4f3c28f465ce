// A small map for other views. It leaves the wheel to the page, and a click opens the large one.

import { linkTo, queryOf } from "../core/address.js";
import { loadPicture } from "../map/data.js";
import { boxOf, select } from "../map/selection.js";
import { Surface } from "../map/surface.js";

/** The checks whose findings show better in another figure than the stall. */
const ERROR_CHECKS = /^link-(errors|flapping)/;

export function mapWidget() {
  /** @type {string | undefined} What the camera was last fitted to. */
  let fitted;

  const surface = new Surface({
    takesWheel: false,
    onSelect(params) {
      if (Object.keys(params).length > 0) {
        location.hash = linkTo("map", "", params);
      }
    },
  });
  surface.element.classList.add("map-widget");

  return {
    element: surface.element,

    /**
     * @param {import("../core/address.js").When} when
     * @param {{finding?: string, node?: string, host?: string, port?: string}} [focus]
     */
    async refresh(when, focus = {}) {
      const figure = ERROR_CHECKS.test(focus.finding ?? "") ? "errors" : "stall";
      const picture = await loadPicture(when, figure, focus.finding).catch((error) => {
        surface.clear();
        throw error;
      });

      const selection = select(picture, focus);
      surface.show(picture, selection);

      const goal = picture.fabric.version + queryOf(focus);
      if (fitted !== goal) {
        fitted = goal;
        surface.flyTo(boxOf(picture.fabric, selection) ?? "all");
      }
    },

    close: () => surface.close(),
  };
}
