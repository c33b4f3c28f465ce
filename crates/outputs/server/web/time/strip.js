// The timeline's drawing: the worst stall behind, and findings' episodes and events as links.

import { AXIS_HEIGHT, hatching, momentMark, timeAxis } from "../charts/axes.js";
import { NARROW, areaOf, gapsOf, runsOf } from "../charts/samples.js";
import { dateOf, spanInWords } from "../charts/scale.js";
import { linkTo } from "../core/address.js";
import { html, svg } from "../core/dom.js";
import { UNKNOWN, count, percent } from "../core/format.js";
import { isOffline } from "../core/source.js";
import { whenAt } from "../time/pick.js";

/** @typedef {import("../charts/scale.js").Span} Span */
/** @typedef {import("../charts/scale.js").TimeScale} TimeScale */
/** @typedef {import("../time/history.js").History} History */
/** @typedef {import("../time/history.js").Episode} Episode */
/** @typedef {import("../time/history.js").Happening} Happening */
/** @typedef {import("../time/pick.js").Picked} Picked */

const LEFT = 50;
const LANES = 3;
const LANE_HEIGHT = 7;
const EVENT_Y = 6;
const FIRST_LANE = 13;
const TOP = FIRST_LANE + LANES * LANE_HEIGHT;
const BOTTOM = TOP + 26;
const DATE_HEIGHT = 12;

/** Events closer than this many pixels share a mark. */
const EVENT_ROOM = 10;
const MAX_TIP_LINES = 4;
const SEVERITIES = ["critical", "warning", "info"];

/**
 * @param {History} history
 * @param {Span} span
 * @param {Picked} picked
 * @returns {import("../charts/plot.js").Drawing}
 */
export function strip(history, span, picked) {
  const hasDates = dateOf(span.from) !== dateOf(span.to);
  const episodes = count(history.episodes.length, "episode");
  const events = count(totalOf(history.events), "event");
  let perPixel = 0;

  return {
    label: `Timeline with ${episodes} and ${events}, to which Up and Down lead`,
    span,
    columns: history.columns,
    left: LEFT,
    bottom: BOTTOM,
    height: BOTTOM + AXIS_HEIGHT - (hasDates ? 0 : DATE_HEIGHT),
    picksMoments: true,
    tip: (time, column, isActive) => isActive && tip(history, time, column, perPixel),
    draw(scale, width) {
      perPixel = scale.perPixel;
      return [
        timeAxis(scale, 0, BOTTOM, width),
        backdrop(history, scale),
        svg("g", {}, episodeMarks(history.episodes, scale)),
        svg("g", {}, eventMarks(history.events, scale)),
        momentMark(picked.from === undefined ? picked.to : undefined, scale, BOTTOM),
      ];
    },
  };
}

/**
 * @param {History} history
 * @param {TimeScale} scale
 */
function backdrop({ columns, stall }, scale) {
  const y = (/** @type {number} */ share) => BOTTOM - Math.min(share, 1) * (BOTTOM - TOP);
  const area = runsOf(columns, stall).map((run) => areaOf(run, scale, y));
  const known = columns.filter((_, index) => stall[index] !== null);
  const bounds = [TOP, BOTTOM].map((level) => `M${LEFT},${level}H${scale.right}`);
  const label = (/** @type {string} */ words, /** @type {number} */ y) =>
    svg("text", { class: "row-label", x: LEFT - 5, y, "aria-hidden": "true" }, words);

  return svg(
    "g",
    {},
    label("events", EVENT_Y + 3),
    label("findings", FIRST_LANE + 12),
    label("stall", BOTTOM - 9),
    hatching(gapsOf(scale.span, columns), scale, 0, TOP, ""),
    hatching(gapsOf(scale.span, known), scale, TOP, BOTTOM, UNKNOWN),
    svg("path", { class: "bounds", d: bounds.join("") }),
    svg("path", { class: "backdrop", d: area.join("") }),
  );
}

/**
 * The gravest episodes get lanes first. Where there are too many, the rest lie behind them.
 * @param {Episode[]} episodes
 * @param {TimeScale} scale
 */
function episodeMarks(episodes, scale) {
  const rank = (/** @type {Episode} */ episode) => SEVERITIES.indexOf(episode.severity);

  /** @type {{left: number, right: number}[][]} */
  const lanes = Array.from({ length: LANES }, () => []);
  const marks = [];

  for (const episode of episodes.toSorted((a, b) => rank(a) - rank(b))) {
    const left = Math.min(scale.x(episode.from), scale.right - NARROW);
    const right = Math.max(scale.x(episode.to), left + NARROW);

    const isFree = (/** @type {(typeof lanes)[number]} */ lane) =>
      lane.every((other) => other.right < left || other.left > right);
    const lane = lanes.some(isFree) ? lanes.findIndex(isFree) : LANES - 1;
    lanes[lane].push({ left, right });

    const y = FIRST_LANE + lane * LANE_HEIGHT;
    const bar = svg("rect", { x: left, y, width: right - left, height: LANE_HEIGHT - 2, rx: 1 });
    const href = linkTo("finding", episode.id, isOffline ? {} : whenAt(episode.picked));
    const label = `${describe(episode)}, ${spanInWords(episode)}`;
    marks.push(mark(`episode ${episode.severity}`, href, label, bar));
  }

  return marks.reverse();
}

/**
 * @param {Happening[]} events Oldest first.
 * @param {TimeScale} scale
 */
function eventMarks(events, scale) {
  /** @type {Happening[][]} */
  const groups = [];
  for (const event of events) {
    const group = groups.at(-1);
    if (group !== undefined && scale.x(event.time) - scale.x(group[0].time) < EVENT_ROOM) {
      group.push(event);
    } else {
      groups.push([event]);
    }
  }

  return groups.map((group) => {
    const span = { from: group[0].time, to: group[group.length - 1].time };
    const total = totalOf(group);
    const what = total === 1 ? group[0].words : count(total, "event");
    const size = total === 1 ? 4 : 5.5;

    const d = `M${scale.x(span.from)},${EVENT_Y}m0,${-size}l${size},${size}l${-size},${size}`;
    const diamond = svg("path", { d: `${d}l${-size},${-size}z` });

    const href = linkTo("events", "", isOffline ? {} : whenAt({ to: span.to }));
    return mark("event", href, `${what}, ${spanInWords(span)}`, diamond);
  });
}

/**
 * There may be hundreds, so Tab passes them by. The keys Up and Down reach them.
 * @param {string} kind
 * @param {string} href
 * @param {string} label
 * @param {SVGElement} shape
 */
function mark(kind, href, label, shape) {
  return svg("a", { class: `mark ${kind}`, href, "aria-label": label, tabindex: -1 }, shape);
}

/** @param {Happening[]} events */
function totalOf(events) {
  return events.reduce((sum, event) => sum + event.count, 0);
}

/** @param {Happening} event */
function describeEvent(event) {
  return `◆ ${event.words}${event.count > 1 ? ` (and ${event.count - 1} more)` : ""}`;
}

/** @param {Episode} episode */
function describe(episode) {
  return `${episode.severity}: ${episode.words}`;
}

/**
 * @param {History} history
 * @param {number} time
 * @param {number} index The column at that time, or -1.
 * @param {number} perPixel
 */
function tip(history, time, index, perPixel) {
  const column = history.columns[index] ?? { from: time, to: time };
  const isNear = (/** @type {Span} */ span, /** @type {number} */ pixels) =>
    span.from - pixels * perPixel <= time && time <= span.to + pixels * perPixel;

  const episodes = history.episodes.filter((episode) => isNear(episode, NARROW));
  const events = history.events.filter(({ time }) => isNear({ from: time, to: time }, EVENT_ROOM));
  const lines = [...episodes.map(describe), ...events.map(describeEvent)];
  const more = lines.length - MAX_TIP_LINES;

  return [
    html("time", {}, spanInWords(column)),
    html("div", { class: "tip-row" }, "Worst stall", html("b", {}, percent(history.stall[index]))),
    lines.slice(0, MAX_TIP_LINES).map((line) => html("div", {}, line)),
    more > 0 && html("div", { class: "faint" }, `and ${more} more`),
  ];
}
