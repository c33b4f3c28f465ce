// The map's own view. Its figure, selection and camera are all in the address.

import { spanInWords } from "../charts/scale.js";
import { currentAddress, linkWith, queryOf, remember, whenOf } from "../core/address.js";
import { html, update } from "../core/dom.js";
import { parsePosition } from "../map/camera.js";
import { loadPicture } from "../map/data.js";
import { panel } from "../map/panel.js";
import { figureNamed, FIGURES } from "../map/scale.js";
import { boxOf, NO_SELECTION, select } from "../map/selection.js";
import { Surface } from "../map/surface.js";

/** @typedef {import("../core/address.js").Params} Params */

/** Browsers limit how often a page may change its address. */
const REMEMBER_AFTER_MS = 200;

/** @type {import("../core/view.js").OpenView} */
export function openMap() {
  const bar = html("div", { class: "map-bar" });
  const aside = html("aside", { class: "card map-panel", "aria-label": "Selection" });
  const surface = new Surface({ takesWheel: true, onSelect, onMove });
  const main = html("section", { class: "card map-main" }, bar, surface.element);

  /** @type {import("../map/data.js").Picture | undefined} */
  let picture;
  let pictureTime = "";
  /** Where the camera was last sent or left, so that a refresh does not move it. */
  let followed = "";
  let timer = 0;

  /** @param {Params} params */
  function onSelect(params) {
    clearTimeout(timer);
    location.hash = linkWith({ ...NO_SELECTION, ...params, at: String(surface.camera) });
    present();
  }

  /** @param {string | undefined} at */
  function onMove(at) {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (currentAddress().view === "map") {
        remember({ at });
        followed = destination(currentAddress().params);
        present();
      }
    }, REMEMBER_AFTER_MS);
  }

  /** Draws what the address says now, which may be newer than the request for the picture. */
  function present() {
    const { view, params } = currentAddress();
    if (picture === undefined || view !== "map") {
      return;
    }

    const selection = select(picture, params);
    surface.show(picture, selection);
    update(aside, panel(picture, selection));
    update(bar, toolbar(picture.loads));

    if (followed !== destination(params)) {
      followed = destination(params);
      clearTimeout(timer);
      surface.flyTo(parsePosition(params.at) ?? boxOf(picture.fabric, selection) ?? "all");
    }
  }

  return {
    element: html("div", { class: "map-view" }, main, aside),

    async refresh(address) {
      const { figure, finding } = address.params;
      const when = whenOf(address);

      try {
        picture = await loadPicture(when, figureNamed(figure), finding);
      } catch (error) {
        if (pictureTime !== queryOf(when)) {
          picture = undefined;
          surface.clear();
          update(aside);
          update(bar);
        }
        throw error;
      }

      pictureTime = queryOf(when);
      present();
    },

    close() {
      clearTimeout(timer);
      surface.close();
    },
  };
}

/**
 * The part of an address that decides where the camera is.
 * @param {Params} params
 */
function destination({ at, node, host, port, finding }) {
  return at ?? `fit${queryOf({ node, host, port, finding })}`;
}

/** @param {import("../map/data.js").Loads} loads */
function toolbar({ figure, start, end }) {
  const choices = Object.entries(FIGURES).map(([choice, { name }]) => {
    const href = linkWith({ figure: choice });
    return html("a", { href, "aria-current": choice === figure && "true" }, name);
  });

  const isTimed = start !== null && end !== null;
  const span = isTimed && spanInWords({ from: Date.parse(start), to: Date.parse(end) });
  return [
    html("h1", {}, "Map"),
    html("nav", { class: "map-figures", "aria-label": "Figure" }, choices),
    html("span", { class: "faint" }, span),
  ];
}
