// A small map for other views. It leaves the wheel to the page, and a click opens the large one.

import { linkTo, queryOf } from "../core/address.js";
import { html, update } from "../core/dom.js";
import { SourceError } from "../core/source.js";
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
     * @returns {Promise<boolean>} Whether there are cables to show.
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

      return picture.fabric.cables.from.length > 0;
    },

    close: () => surface.close(),
  };
}

/** The small map in a card, which is hidden without cables. Its failure costs only itself. */
export function mapCard() {
  const map = mapWidget();
  const failure = html("div", { class: "unknown" });
  const element = html("section", { class: "card", hidden: true }, failure, map.element);

  return {
    element,
    close: map.close,

    /**
     * @param {import("../core/address.js").When} when
     * @param {{finding?: string}} [focus]
     */
    async refresh(when, focus) {
      try {
        element.hidden = !(await map.refresh(when, focus));
        update(failure);
      } catch (error) {
        if (!(error instanceof SourceError)) {
          throw error;
        }
        element.hidden = false;
        update(failure, `The map could not be loaded. ${error.message}`);
      }
    },
  };
}
