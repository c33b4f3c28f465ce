// A frame that is painted out of sight, over as many tasks as it needs, so that none blocks keys.

import { Camera } from "../map/camera.js";
import { Pen } from "../map/pen.js";

/** @typedef {import("../map/paint.js").Painted} Painted */

/** A task paints for this long. Turning its strokes into pixels takes about as long again. */
const PAINTING_MS = 12;

export class Sketch {
  #canvas = document.createElement("canvas");
  #context = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
  #shownCanvas;
  #steps;
  #timer = 0;

  /**
   * @param {HTMLCanvasElement} shownCanvas
   * @param {Camera} camera It may move on while the frame is painted.
   * @param {(pen: Pen) => Generator<void, Painted>} paint
   */
  constructor(shownCanvas, camera, paint) {
    this.#canvas.width = Math.round(camera.width * devicePixelRatio);
    this.#canvas.height = Math.max(Math.round(camera.height * devicePixelRatio), 1);

    this.#context.scale(devicePixelRatio, devicePixelRatio);
    this.#context.textAlign = "center";
    this.#context.textBaseline = "middle";

    const stillCamera = Object.assign(new Camera(), camera);
    this.#shownCanvas = shownCanvas;
    this.#steps = paint(new Pen(this.#context, stillCamera, shownCanvas));
  }

  /**
   * Paints the rest, and shows the frame.
   * @param {(painted: Painted) => void} onShown
   */
  finish(onShown) {
    const deadline = performance.now() + PAINTING_MS;

    let step = this.#steps.next();
    while (!step.done && performance.now() < deadline) {
      step = this.#steps.next();
    }

    if (step.done) {
      this.#show();
      onShown(step.value);
      return;
    }

    // Reading a canvas makes its pixels, which would otherwise all be made in the last task.
    this.#context.drawImage(this.#canvas, 0, 0, 1, 1, 0, 0, 1, 1);
    this.#timer = setTimeout(() => this.finish(onShown));
  }

  abandon() {
    clearTimeout(this.#timer);
  }

  #show() {
    // Setting the size also clears the canvas.
    this.#shownCanvas.width = this.#canvas.width;
    this.#shownCanvas.height = this.#canvas.height;
    this.#shownCanvas.getContext("2d")?.drawImage(this.#canvas, 0, 0);
  }
}
