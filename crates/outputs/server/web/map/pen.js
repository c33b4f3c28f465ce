// Drawing on the canvas in the theme's colours, with labels that keep clear of each other.

import { BUTTONS } from "../map/camera.js";
import { pointOn } from "../map/curves.js";

/** @typedef {import("../map/curves.js").Curve} Curve */
/** @typedef {import("../map/curves.js").Point} Point */
/** @typedef {import("../map/data.js").Box} Box */

const FONT = "11px system-ui, sans-serif";
const LINE_HEIGHT = 13;
const OUTLINE_WIDTH = 3;
const MAX_LABELS = 320;
const MAX_LABEL_LENGTH = 44;

/** The screen is divided into squares of this size, each of which is free or taken. */
const SQUARE = 2;

/** A pen lasts for one frame. */
export class Pen {
  /** @type {Set<number>} The nodes whose names have been tried. */
  named = new Set();
  /** @type {Set<string>} The strands whose ports' numbers have been tried. */
  numbered = new Set();

  /** @type {Map<string, string>} */
  #colours = new Map();
  #labelCount = 0;
  #columns;
  #taken;
  #themed;

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {import("../map/camera.js").Camera} camera
   * @param {HTMLElement} themed An element of the page, from which colours are read.
   */
  constructor(context, camera, themed) {
    this.#themed = themed;
    this.context = context;
    this.camera = camera;
    this.#columns = Math.ceil(camera.width / SQUARE) + 1;
    this.#taken = new Uint8Array(this.#columns * (Math.ceil(camera.height / SQUARE) + 1));
    this.#reserve({ x: camera.width - BUTTONS.width, y: 0, ...BUTTONS });
  }

  /**
   * The value of a colour of the style sheet. Only a property resolves `light-dark()`.
   * @param {string} name
   */
  colour(name) {
    let colour = this.#colours.get(name);
    if (colour === undefined) {
      this.#themed.style.color = `var(--${name})`;
      colour = getComputedStyle(this.#themed).color;
      this.#colours.set(name, colour);
    }

    return colour;
  }

  /** @param {{colour: string, width: number, dash?: number[]}} style */
  use({ colour, width, dash = [] }) {
    this.context.strokeStyle = this.colour(colour);
    this.context.fillStyle = this.colour(colour);
    this.context.lineWidth = width;
    this.context.setLineDash(dash);
  }

  /**
   * Each curve is a path of its own, since software fills one path of many crossings slowly.
   * @param {Curve} curve
   */
  stroke({ x1, y1, cx, cy, x2, y2 }) {
    const { context, camera } = this;
    const from = camera.toScreen({ x: x1, y: y1 });
    const pull = camera.toScreen({ x: cx, y: cy });
    const to = camera.toScreen({ x: x2, y: y2 });

    context.beginPath();
    context.moveTo(from.x, from.y);
    if (2 * cx === x1 + x2 && 2 * cy === y1 + y2) {
      context.lineTo(to.x, to.y);
    } else {
      context.quadraticCurveTo(pull.x, pull.y, to.x, to.y);
    }
    context.stroke();
  }

  /**
   * An arrow's head on a curve, which points towards its end.
   * @param {Curve} curve
   * @param {number} t
   * @param {number} size
   */
  arrow(curve, t, size) {
    const { context, camera } = this;
    const at = camera.toScreen(pointOn(curve, t));
    const ahead = camera.toScreen(pointOn(curve, t + 0.01));
    const angle = Math.atan2(ahead.y - at.y, ahead.x - at.x);

    context.beginPath();
    for (const turn of [0, 2.4, -2.4]) {
      context.lineTo(at.x + size * Math.cos(angle + turn), at.y + size * Math.sin(angle + turn));
    }
    context.fill();
  }

  /**
   * Begins a path that is a circle on the screen.
   * @param {Point} centre
   * @param {number} radius
   */
  circle({ x, y }, radius) {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
  }

  /**
   * Keeps labels off a part of the screen.
   * @param {Point} centre
   * @param {number} radius
   */
  reserveAround({ x, y }, radius) {
    this.#reserve({ x: x - radius, y: y - radius, width: 2 * radius, height: 2 * radius });
  }

  /** @param {Box} box */
  #reserve({ x, y, width, height }) {
    const left = Math.max(Math.floor(x / SQUARE), 0);
    const top = Math.max(Math.round(y / SQUARE), 0);
    const right = Math.min(Math.ceil((x + width) / SQUARE), this.#columns);

    for (let row = top; row < Math.round((y + height) / SQUARE); row += 1) {
      this.#taken.fill(1, row * this.#columns + left, row * this.#columns + Math.max(right, left));
    }
  }

  /** @param {Box} box */
  #isFree({ x, y, width, height }) {
    if (x < 0 || y < 0 || x + width > this.camera.width || y + height > this.camera.height) {
      return false;
    }

    for (let row = Math.round(y / SQUARE); row < Math.round((y + height) / SQUARE); row += 1) {
      for (let column = Math.floor(x / SQUARE); column * SQUARE < x + width; column += 1) {
        if (this.#taken[row * this.#columns + column] === 1) {
          return false;
        }
      }
    }

    return true;
  }

  /**
   * Writes text on the first side of a point that has room. Returns whether there was any.
   * @param {string} whole
   * @param {Point} point On the screen.
   * @param {{sides: ("above" | "below" | "left" | "right" | "on")[], gap?: number,
   *   colour?: string, isBold?: boolean, maxWidth?: number}} style
   */
  label(whole, point, { sides, gap = 0, colour = "text", isBold = false, maxWidth = Infinity }) {
    const { context } = this;
    if (this.#labelCount >= MAX_LABELS) {
      return false;
    }

    const text = whole.length > MAX_LABEL_LENGTH ? `${whole.slice(0, MAX_LABEL_LENGTH)}…` : whole;
    const font = isBold ? `bold ${FONT}` : FONT;
    if (context.font !== font) {
      context.font = font;
    }

    const width = context.measureText(text).width + 3;
    const across = width / 2 + gap;
    const down = LINE_HEIGHT / 2 + gap;
    const offsets = {
      on: [0, 0],
      above: [0, -down],
      below: [0, down],
      left: [-across, 0],
      right: [across, 0],
    };

    for (const side of width <= maxWidth ? sides : []) {
      const x = point.x + offsets[side][0];
      const y = point.y + offsets[side][1];
      const box = { x: x - width / 2, y: y - LINE_HEIGHT / 2, width, height: LINE_HEIGHT };

      if (this.#isFree(box)) {
        this.#reserve(box);
        this.#labelCount += 1;

        // An outline keeps the text legible, and hides less of the cables than a box would.
        this.use({ colour: "card", width: OUTLINE_WIDTH });
        context.lineJoin = "round";
        context.strokeText(text, x, y + 0.5);

        context.fillStyle = this.colour(colour);
        context.fillText(text, x, y + 0.5);
        return true;
      }
    }

    return false;
  }
}
