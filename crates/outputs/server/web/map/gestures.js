// Moving the map by wheel, drag, pinch and keys.

/** @typedef {import("../map/curves.js").Point} Point */

/**
 * @typedef {object} Reactions
 * @property {() => void} moved
 * @property {(point: Point) => void} clicked
 * @property {(point: Point | undefined) => void} hovered
 * @property {() => void} fitted
 */

export const ZOOM_STEP = 1.6;

const CLICK_SLACK_PIXELS = 5;
const WHEEL_PIXELS_PER_DOUBLING = 300;
const PIXELS_PER_WHEEL_LINE = 30;
const KEY_PIXELS = 60;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {import("../map/camera.js").Camera} camera
 * @param {boolean} takesWheel Without it, the wheel scrolls the page unless Ctrl is held.
 * @param {Reactions} react
 */
export function listen(canvas, camera, takesWheel, react) {
  /** @type {Map<number, Point>} */
  const pressed = new Map();
  let travelled = 0;

  const pointOf = (/** @type {MouseEvent} */ event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  };

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button === 0) {
      travelled = pressed.size === 0 ? 0 : Infinity;
      pressed.set(event.pointerId, pointOf(event));
      canvas.setPointerCapture(event.pointerId);
    }
  });

  canvas.addEventListener("pointermove", (event) => {
    const now = pointOf(event);
    const before = pressed.get(event.pointerId);
    if (before === undefined) {
      react.hovered(now);
      return;
    }

    const other = [...pressed.values()].find((point) => point !== before);
    pressed.set(event.pointerId, now);
    travelled += distance(before, now);
    if (travelled < CLICK_SLACK_PIXELS) {
      return;
    }

    if (other === undefined) {
      camera.pan(now.x - before.x, now.y - before.y);
    } else {
      camera.zoom((distance(now, other) || 1) / (distance(before, other) || 1), other);
    }
    react.moved();
  });

  canvas.addEventListener("pointerup", (event) => {
    if (pressed.delete(event.pointerId) && travelled < CLICK_SLACK_PIXELS) {
      react.clicked(pointOf(event));
    }
  });
  canvas.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId));
  canvas.addEventListener("pointerleave", () => react.hovered(undefined));

  const onWheel = (/** @type {WheelEvent} */ event) => {
    if (takesWheel || event.ctrlKey) {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === 0 ? 1 : PIXELS_PER_WHEEL_LINE);
      camera.zoom(2 ** (-pixels / WHEEL_PIXELS_PER_DOUBLING), pointOf(event));
      react.moved();
    }
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });

  /** @type {Map<string, () => void>} */
  const moves = new Map([
    ["ArrowLeft", () => camera.pan(KEY_PIXELS, 0)],
    ["ArrowRight", () => camera.pan(-KEY_PIXELS, 0)],
    ["ArrowUp", () => camera.pan(0, KEY_PIXELS)],
    ["ArrowDown", () => camera.pan(0, -KEY_PIXELS)],
    ["+", () => camera.zoom(ZOOM_STEP)],
    ["=", () => camera.zoom(ZOOM_STEP)],
    ["-", () => camera.zoom(1 / ZOOM_STEP)],
  ]);

  canvas.addEventListener("keydown", (event) => {
    const move = moves.get(event.key);
    if (event.ctrlKey || event.metaKey || event.altKey) {
      return;
    }

    if (move !== undefined) {
      event.preventDefault();
      move();
      react.moved();
    } else if (event.key === "0") {
      react.fitted();
    }
  });
}

/**
 * @param {Point} a
 * @param {Point} b
 */
function distance(a, b) {
  return Math.hypot(a.x - b.x, a.y - b.y);
}
