// A drawing over time that follows its width, shares one cursor with all others, and picks times.

import { NARROW, columnAt } from "../charts/samples.js";
import { TimeScale, clamp } from "../charts/scale.js";
import { html, svg, update } from "../core/dom.js";
import { isOffline } from "../core/source.js";
import { pick } from "../time/pick.js";

/** @typedef {import("../charts/scale.js").Span} Span */
/** @typedef {import("../core/dom.js").Child} Child */

/**
 * @typedef {object} Drawing
 * @property {string} label What it shows, for those who cannot see it.
 * @property {Span} span
 * @property {Span[]} columns The stretches between which the keys move.
 * @property {number} left The margin for the labels of values.
 * @property {number} height
 * @property {number} bottom Where the axis of time lies.
 * @property {(scale: TimeScale, width: number) => Child} draw
 * @property {(time: number, column: number, isActive: boolean) => Child} tip
 * @property {boolean} [picksMoments] Whether a click picks a moment.
 */

const RIGHT_MARGIN = 6;
const TIP_DISTANCE = 10;

/** @type {WeakMap<Element, Plot>} */
const plots = new WeakMap();

/** @typedef {{time: number, owner: Plot}} Cursor */

/** @type {Cursor | null} */
let cursor = null;

/** @param {Cursor | null} place */
function moveCursor(place) {
  cursor = place;
  for (const element of document.querySelectorAll(".plot")) {
    plots.get(element)?.drawCursor();
  }
}

export class Plot {
  #content = svg("g");
  #line = svg("line", { class: "cursor", visibility: "hidden" });
  #brush = svg("rect", { class: "brush" });
  #svg = svg("svg", {}, this.#content, this.#brush, this.#line);
  #tip = html("div", { class: "plot-tip", hidden: true });

  element = html("div", { class: "plot", tabindex: 0, role: "group" }, this.#svg, this.#tip);

  /** @type {Drawing | null} */
  #drawing = null;
  #scale = new TimeScale({ from: 0, to: 0 }, 0, 0);
  #width = 0;

  /** @type {number | null} The time at which a drag began. */
  #anchor = null;
  #pressedX = 0;

  constructor() {
    const element = this.element;
    plots.set(element, this);

    element.onpointerdown = (event) => this.#press(event);
    element.onpointermove = (event) => this.#point(event);
    element.onpointerup = (event) => this.#release(event);
    element.onpointercancel = () => this.#leave();
    element.onblur = () => this.#leave();
    element.onkeydown = (event) => this.#key(event);

    // A finger leaves as soon as it is lifted, and the values must stay to be read.
    element.onpointerleave = (event) => event.pointerType === "touch" || this.#leave();

    // Drawing changes sizes, which an observer may not do in its own turn.
    const observer = new ResizeObserver(([entry]) => {
      this.#width = entry.contentRect.width;
      requestAnimationFrame(() => this.#draw());
    });
    observer.observe(element);
  }

  /** @param {Drawing} drawing */
  show(drawing) {
    this.#drawing = drawing;
    this.#svg.setAttribute("height", String(drawing.height));

    const keys = "The arrow keys move the cursor, Shift selects a span, and Enter picks it.";
    this.element.setAttribute("aria-label", `${drawing.label}. ${keys}`);
    this.#draw();
  }

  #draw() {
    const drawing = this.#drawing;
    if (drawing === null || this.#width === 0) {
      return;
    }

    this.#scale = new TimeScale(drawing.span, drawing.left, this.#width - RIGHT_MARGIN);
    update(this.#content, drawing.draw(this.#scale, this.#width));
    this.drawCursor();
  }

  drawCursor() {
    const drawing = this.#drawing;
    const time = cursor !== null && this.#scale.shows(cursor.time) ? cursor.time : null;
    if (drawing === null || time === null) {
      setAll(this.#line, { visibility: "hidden" });
      setAll(this.#brush, { width: 0 });
      this.#tip.hidden = true;
      return;
    }

    const x = this.#scale.x(time);
    const start = this.#scale.x(this.#anchor ?? time);
    setAll(this.#line, { x1: x, x2: x, y2: drawing.bottom, visibility: "visible" });
    setAll(this.#brush, { x: Math.min(x, start), width: Math.abs(x - start) });
    setAll(this.#brush, { height: drawing.bottom });

    const isActive = cursor?.owner === this;
    this.#tip.setAttribute("aria-live", isActive ? "polite" : "off");
    update(this.#tip, drawing.tip(time, columnAt(drawing.columns, time, this.#scale), isActive));
    this.#tip.hidden = !this.#tip.hasChildNodes();

    const tipWidth = this.#tip.offsetWidth;
    const left = x > this.#width / 2 ? x - TIP_DISTANCE - tipWidth : x + TIP_DISTANCE;
    this.#tip.style.translate = `${Math.round(clamp(left, 0, this.#width - tipWidth))}px`;
  }

  /** @param {PointerEvent} event */
  #timeOf(event) {
    return this.#scale.timeAt(event.clientX - this.element.getBoundingClientRect().left);
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (event.button === 0 && !isOffline) {
      this.#anchor = this.#timeOf(event);
      this.#pressedX = event.clientX;
    }
    this.#point(event);
  }

  /** @param {PointerEvent} event */
  #point(event) {
    // The pointer is captured only once it drags, since a captured click would not follow a link.
    if (event.buttons === 1 && this.#isDrag(event)) {
      this.element.setPointerCapture(event.pointerId);
    }
    moveCursor({ time: this.#timeOf(event), owner: this });
  }

  /** @param {PointerEvent} event */
  #isDrag(event) {
    return this.#anchor !== null && Math.abs(event.clientX - this.#pressedX) > NARROW;
  }

  /** @param {PointerEvent} event */
  #release(event) {
    const time = this.#timeOf(event);
    const isOnLink = event.target instanceof Element && event.target.closest("a") !== null;

    if (this.#isDrag(event)) {
      this.#pick(time);
    } else if (this.#anchor !== null && this.#drawing?.picksMoments && !isOnLink) {
      this.#anchor = null;
      this.#pick(time);
    }
    this.#anchor = null;
  }

  /**
   * Picks the span from the anchor to this time, or with no anchor this moment.
   * @param {number} time
   */
  #pick(time) {
    const anchor = this.#anchor ?? time;
    const columns = this.#drawing?.columns ?? [];

    if (anchor === time) {
      // A moment is judged by the readings up to it, so it must take in the one pointed at.
      const column = columns[columnAt(columns, time, this.#scale)];
      pick({ to: column?.to ?? time });
    } else {
      // Times need no more digits than a pixel can tell apart.
      const grain = 10 ** clamp(Math.floor(Math.log10(this.#scale.perPixel)), 0, 3);
      const from = Math.floor(Math.min(anchor, time) / grain) * grain;
      pick({ from, to: Math.ceil(Math.max(anchor, time) / grain) * grain });
    }
    this.#leave();
  }

  #leave() {
    this.#anchor = null;
    if (cursor?.owner === this) {
      moveCursor(null);
    }
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (event.target !== this.element || event.altKey || event.ctrlKey || event.metaKey) {
      return;
    }

    const time = cursor?.time;
    const stop = this.#stopAfter(event.key, time);

    if (stop !== undefined) {
      this.#anchor = event.shiftKey ? (this.#anchor ?? time ?? stop) : null;
      moveCursor({ time: stop, owner: this });
    } else if (event.key === "Enter" && time !== undefined && !isOffline) {
      this.#pick(time);
    } else if (event.key === "Escape") {
      this.#leave();
    } else {
      return;
    }
    event.preventDefault();
  }

  /**
   * The middle of the column to which a key leads from this time.
   * @param {string} key
   * @param {number | undefined} time
   */
  #stopAfter(key, time) {
    const { from, to } = this.#scale.span;
    const columns = this.#drawing?.columns ?? [];
    const stops = columns.map((column) => clamp((column.from + column.to) / 2, from, to));

    switch (key) {
      case "ArrowLeft":
        return stops.findLast((stop) => stop < (time ?? Infinity)) ?? stops[0];
      case "ArrowRight":
        return stops.find((stop) => stop > (time ?? -Infinity)) ?? stops.at(-1);
      case "Home":
        return stops[0];
      case "End":
        return stops.at(-1);
      default:
        return undefined;
    }
  }
}

/**
 * @param {Element} element
 * @param {Record<string, string | number>} attributes
 */
function setAll(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, String(value));
  }
}
