// Which part of the layout is on the screen.

/** @typedef {import("../map/curves.js").Point} Point */
/** @typedef {import("../map/data.js").Box} Box */

/** Scales are in pixels for one step of the layout, in which hosts are ten steps apart. */
const MAX_SCALE = 14;
const MAX_FITTED_SCALE = 4.5;
const MARGIN_PIXELS = 20;

/** The corner that the buttons for zooming cover, in pixels. */
export const BUTTONS = { width: 34, height: 94 };

/** A narrower screen cannot spare a margin for the buttons. */
const MIN_WIDTH_FOR_MARGIN = 480;

export class Camera {
  /** The point of the layout that is in the middle. */
  x = 0;
  y = 0;
  scale = 1;

  /** The size of the screen, in CSS pixels. */
  width = 0;
  height = 0;

  /** @type {Box} All that there is to see. */
  world = { x: 0, y: 0, width: 1, height: 1 };

  /** @param {Point} point */
  toScreen({ x, y }) {
    return {
      x: (x - this.x) * this.scale + this.width / 2,
      y: (y - this.y) * this.scale + this.height / 2,
    };
  }

  /** @param {Point} point */
  toWorld({ x, y }) {
    return {
      x: (x - this.width / 2) / this.scale + this.x,
      y: (y - this.height / 2) / this.scale + this.y,
    };
  }

  /**
   * The radius of a node on the screen.
   * @param {boolean} isSwitch
   */
  radius(isSwitch) {
    return isSwitch ? Math.min(1 + 4 * this.scale, 9) : Math.min(0.3 + 2.4 * this.scale, 5.5);
  }

  /** @returns {Box} */
  sight() {
    const corner = this.toWorld({ x: 0, y: 0 });
    return { ...corner, width: this.width / this.scale, height: this.height / this.scale };
  }

  /** @param {Point} point On the screen. */
  shows({ x, y }) {
    return x >= 0 && y >= 0 && x <= this.width && y <= this.height;
  }

  /**
   * The position that shows all of a box.
   * @param {Box} box
   */
  fitting(box) {
    const margin = this.width < MIN_WIDTH_FOR_MARGIN ? 0 : BUTTONS.width + 4;
    const across = Math.max(this.width - 2 * margin, 1) / box.width;
    const down = Math.max(this.height - 2 * MARGIN_PIXELS, 1) / box.height;
    const scale = Math.min(across, down, MAX_FITTED_SCALE);
    return { x: box.x + box.width / 2, y: box.y + box.height / 2, scale };
  }

  /**
   * Moves as near to a position as is possible without losing sight of the fabric.
   * @param {Point & {scale: number}} position
   */
  moveTo({ x, y, scale }) {
    this.scale = this.#allowed(scale);
    this.x = Math.min(Math.max(x, 0), this.world.width);
    this.y = Math.min(Math.max(y, 0), this.world.height);
  }

  /**
   * @param {number} dx How far the map moves to the right, in pixels.
   * @param {number} dy
   */
  pan(dx, dy) {
    const { x, y, scale } = this;
    this.moveTo({ x: x - dx / scale, y: y - dy / scale, scale });
  }

  /**
   * @param {number} factor
   * @param {Point} [fixed] The point of the screen that stays where it is.
   */
  zoom(factor, fixed = { x: this.width / 2, y: this.height / 2 }) {
    const anchor = this.toWorld(fixed);
    this.scale = this.#allowed(this.scale * factor);

    const moved = this.toScreen(anchor);
    this.pan(fixed.x - moved.x, fixed.y - moved.y);
  }

  /** @param {number} scale */
  #allowed(scale) {
    return Math.min(Math.max(scale, this.fitting(this.world).scale * 0.7), MAX_SCALE);
  }

  /** The position as the address has it. */
  toString() {
    return `${Math.round(this.x)}_${Math.round(this.y)}_${this.scale.toPrecision(3)}`;
  }
}

/** @param {string | undefined} text What `Camera.toString` gave. */
export function parsePosition(text) {
  const [x, y, scale] = (text ?? "").split("_").map(Number);
  return [x, y, scale].every(Number.isFinite) ? { x, y, scale } : undefined;
}

/**
 * The box around some points, with room for their names.
 * @param {Point[]} points
 * @returns {Box}
 */
export function boxAround(points) {
  const room = 24;
  const x = points.reduce((least, point) => Math.min(least, point.x), Infinity) - room;
  const y = points.reduce((least, point) => Math.min(least, point.y), Infinity) - room;
  const right = points.reduce((most, point) => Math.max(most, point.x), -Infinity) + room;
  const bottom = points.reduce((most, point) => Math.max(most, point.y), -Infinity) + room;

  return { x, y, width: right - x, height: bottom - y };
}
