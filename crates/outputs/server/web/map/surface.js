// The canvas with its buttons, tooltip and legend, for the map's own view and for others.

import { html, update, widget } from "../core/dom.js";
import { Camera } from "../map/camera.js";
import { listen, ZOOM_STEP } from "../map/gestures.js";
import { legend } from "../map/legend.js";
import { paint } from "../map/paint.js";
import { nearestNode, pick } from "../map/pick.js";
import { Sketch } from "../map/sketch.js";

/** @typedef {import("../map/curves.js").Point} Point */
/** @typedef {import("../map/data.js").Box} Box */
/** @typedef {Point & {scale: number}} Position */

/**
 * @typedef {object} Options
 * @property {boolean} takesWheel
 * @property {(params: import("../core/address.js").Params) => void} onSelect
 * @property {(position: string | undefined) => void} [onMove] The reader moved, or fitted all.
 */

const FLIGHT_MS = 350;
const KEYS = "Arrows pan, + and − zoom, 0 shows all, and Enter selects the node in the middle.";

export class Surface {
  camera = new Camera();

  #canvas = html("canvas", { tabindex: 0, role: "application", "aria-label": `Map. ${KEYS}` });
  #tooltip = html("div", { class: "map-tooltip", hidden: true });
  #legend = html("div", { class: "map-legend" });
  #resizes = new ResizeObserver(() => this.#redraw());
  #themes = new MutationObserver(() => this.#redraw());
  #closing = new AbortController();
  #frame = 0;
  /** Whether something has changed since the last frame was begun. */
  #isStale = false;

  /** @type {Sketch | undefined} The frame that is being painted. */
  #sketch;

  /** @type {{picture: import("../map/data.js").Picture,
   *   selection: import("../map/selection.js").Selection} | undefined} */
  #shown;
  /** @type {import("../map/paint.js").Painted | undefined} */
  #painted;
  /** @type {Box | Position | "all" | undefined} What to keep in sight, until the reader moves. */
  #goal = "all";
  /** @type {Position & {time: number} | undefined} Where a flight to the goal began. */
  #takeOff;

  /** @param {Options} options */
  constructor({ takesWheel, onSelect, onMove }) {
    const { camera } = this;

    const moved = () => {
      this.#goal = undefined;
      this.#tooltip.hidden = true;
      this.#redraw();
      onMove?.(String(camera));
    };
    const fitted = () => {
      this.flyTo("all");
      onMove?.(undefined);
    };
    const zoom = (/** @type {number} */ factor) => {
      camera.zoom(factor);
      moved();
    };

    listen(this.#canvas, camera, takesWheel, {
      moved,
      fitted,
      hovered: (point) => this.#hover(point),
      clicked: (point) => onSelect(this.#pick(point)?.params ?? {}),
    });

    this.#canvas.addEventListener("keydown", ({ key }) => {
      if (key === "Escape") {
        onSelect({});
      } else if (key === "Enter" && this.#painted !== undefined) {
        const middle = { x: camera.width / 2, y: camera.height / 2 };
        const { node } = nearestNode(this.#painted, camera, middle);
        onSelect({ node: this.#painted.picture.fabric.nodes.id[node] });
      }
    });

    const buttons = html(
      "div",
      { class: "map-buttons" },
      html("button", { "aria-label": "Zoom in", onclick: () => zoom(ZOOM_STEP) }, "+"),
      html("button", { "aria-label": "Zoom out", onclick: () => zoom(1 / ZOOM_STEP) }, "−"),
      html("button", { "aria-label": "Show all", onclick: fitted }, "All"),
    );
    const keys = html("div", { class: "map-keys" }, KEYS);
    const stage = html("div", { class: "map-stage" }, this.#canvas, keys, buttons, this.#tooltip);
    this.element = widget(html("div", { class: "map-surface" }, stage, this.#legend));

    const { signal } = this.#closing;
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.addEventListener("change", () => this.#redraw(), { signal });
    this.#themes.observe(document.documentElement, { attributes: true });
    this.#resizes.observe(this.#canvas);
  }

  /**
   * @param {import("../map/data.js").Picture} picture
   * @param {import("../map/selection.js").Selection} selection
   */
  show(picture, selection) {
    this.#shown = { picture, selection };
    this.#redraw();
  }

  /** Shows nothing, since what was drawn is not of the time that was asked for. */
  clear() {
    this.#abandonSketch();
    this.#shown = undefined;
    this.#painted = undefined;
    this.#canvas.width = 0;
    update(this.#legend);
  }

  /** @param {Box | Position | "all"} goal */
  flyTo(goal) {
    const { x, y, scale } = this.camera;
    const isStill = !this.#painted || matchMedia("(prefers-reduced-motion: reduce)").matches;

    this.#goal = goal;
    this.#takeOff = isStill ? undefined : { x, y, scale, time: performance.now() };
    this.#redraw();
  }

  close() {
    this.#abandonSketch();
    cancelAnimationFrame(this.#frame);
    this.#closing.abort();
    this.#resizes.disconnect();
    this.#themes.disconnect();
  }

  #redraw() {
    this.#isStale = true;

    if (this.#sketch === undefined) {
      cancelAnimationFrame(this.#frame);
      this.#frame = requestAnimationFrame(() => this.#draw());
    }
  }

  #draw() {
    const { camera } = this;
    const canvas = this.#canvas;
    if (this.#shown === undefined || canvas.clientWidth === 0) {
      return;
    }

    const { picture, selection } = this.#shown;
    camera.width = canvas.clientWidth;
    camera.height = canvas.clientHeight;
    camera.world = { x: 0, y: 0, width: picture.fabric.width, height: picture.fabric.height };

    const hasLanded = this.#fly();
    const position = hasLanded ? String(camera) : "";
    this.#isStale = !hasLanded;

    this.#sketch = new Sketch(canvas, camera, (pen) => paint(pen, picture, selection));
    this.#sketch.finish((painted) => {
      this.#sketch = undefined;
      this.#painted = painted;
      update(this.#legend, legend(painted, selection));

      canvas.dataset.version = picture.fabric.version;
      canvas.dataset.at = position;
      if (this.#isStale) {
        this.#redraw();
      }
    });
  }

  #abandonSketch() {
    this.#sketch?.abandon();
    this.#sketch = undefined;
  }

  /** Moves the camera towards its goal, and returns whether it is there. */
  #fly() {
    const { camera } = this;
    const goal = this.#goal === "all" ? camera.world : this.#goal;
    if (goal === undefined) {
      return true;
    }

    const to = "scale" in goal ? goal : camera.fitting(goal);
    const from = this.#takeOff;
    const progress = from === undefined ? 1 : (performance.now() - from.time) / FLIGHT_MS;
    if (from === undefined || progress >= 1) {
      camera.moveTo(to);
      return true;
    }

    // What is interpolated is the width in sight, so that the goal never leaves the screen.
    const eased = 1 - (1 - progress) ** 3;
    const mix = (/** @type {number} */ a, /** @type {number} */ b) => a + (b - a) * eased;
    const scale = 1 / mix(1 / from.scale, 1 / to.scale);
    camera.moveTo({ x: mix(from.x, to.x), y: mix(from.y, to.y), scale });
    return false;
  }

  /** @param {Point} point */
  #pick(point) {
    return this.#painted && pick(this.#painted, this.camera, point);
  }

  /** @param {Point | undefined} point */
  #hover(point) {
    const target = point && this.#pick(point);
    const tooltip = this.#tooltip;

    tooltip.hidden = target === undefined;
    this.#canvas.style.cursor = target === undefined ? "" : "pointer";
    if (point === undefined || target === undefined) {
      return;
    }

    update(tooltip, target.lines.map((line) => html("div", {}, line)));
    const left = Math.min(point.x + 14, this.camera.width - tooltip.offsetWidth);
    const isLow = point.y + 16 + tooltip.offsetHeight > this.camera.height;
    const top = isLow ? point.y - tooltip.offsetHeight - 10 : point.y + 16;
    tooltip.style.translate = `${Math.max(left, 0)}px ${top}px`;
  }
}
