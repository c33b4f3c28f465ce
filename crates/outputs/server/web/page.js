// @ts-check
"use strict";

/**
 * @typedef {number | null} Figure
 * @typedef {[string, string, Figure, Figure, Figure, Figure, Figure]} Port Label, id, cell, peer, use, stall, errors.
 * @typedef {{severity: string, check: string, location: string, lines: string[], ports: number[], victims: number[]}} Finding
 * @typedef {Record<string, Figure[]>} Series
 * @typedef {{title: string, extent: string, caveats: string[], peaks: boolean, finding_count: number,
 *   findings: Finding[], times: string[], apps: Series, ports: Port[],
 *   cells: {x: number, y: number, name: string, hosts: boolean}[]}} FabricMap
 */

const WIDTH = 1200;
const HEIGHT = 340;
const REFRESH_MS = 5000;

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {{map: FabricMap, histories: Record<number, Series>} | null} */
const embedded = JSON.parse(byId("data")?.textContent ?? "null");
/** @type {FabricMap} */
let map;
/** Kept by name, since places change with the topology. */
const chosen = { finding: "", port: "" };

/** @type {(parent: Element, tag: string, attributes?: Record<string, string | number>, text?: string) => Element} */
function add(parent, tag, attributes = {}, text = "") {
  const drawn = tag === "svg" || parent instanceof SVGElement;
  const element = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return parent.appendChild(element);
}

/** @param {string} id */
function emptied(id) {
  byId(id).replaceChildren();
  return byId(id);
}

/** @param {Finding} finding */
const heading = (finding) => `${finding.severity.toUpperCase()} ${finding.check}  ${finding.location}`;

/** @param {Finding | undefined} finding */
function chooseFinding(finding) {
  chosen.finding = finding ? heading(finding) : "";
  drawFindings();
  drawMap();
  const port = finding?.ports[0] ?? finding?.victims[0];
  if (port !== undefined) choosePort(port);
}

function drawFindings() {
  const list = emptied("findings");
  const shown = map.findings.length < map.finding_count ? `, of which the first ${map.findings.length} are shown` : "";
  byId("count").textContent = map.finding_count ? `Findings: ${map.finding_count}${shown}` : "No findings";
  for (const finding of map.findings) {
    const button = add(list, "button", { class: finding.severity + (heading(finding) === chosen.finding ? " chosen" : "") });
    add(button, "b", {}, heading(finding));
    add(button, "div", {}, finding.lines.join("\n"));
    button.addEventListener("click", () => chooseFinding(finding));
  }
}

function drawMap() {
  const svg = emptied("map");
  const figure = byId("figure").value;
  const column = 4 + ["use", "stall", "errors"].indexOf(figure);
  const value = (/** @type {number} */ port) => Number(map.ports[port][column] ?? -1);
  const heat = (/** @type {number} */ port) => (figure === "errors" ? Math.sign(value(port)) : value(port) / 100);
  const colour = (/** @type {number} */ port) => (heat(port) < 0.05 ? "#888" : `hsl(${55 - 55 * heat(port)} 90% 48%)`);
  const point = (/** @type {number} */ cell) => [map.cells[cell].x * WIDTH, map.cells[cell].y * HEIGHT];
  const ends = (/** @type {number} */ port) => [map.ports[port][2], map.ports[map.ports[port][3] ?? port][2]];
  /** @type {(element: Element, port: number, name: string) => void} */
  const link = (element, port, name) => {
    add(element, "title", {}, name);
    element.addEventListener("click", () => choosePort(port));
  };
  /** @type {(port: number, style: Record<string, string | number>) => void} */
  const line = (port, style) => {
    const [from, to] = ends(port);
    if (from === null || to === null || from === to) return;
    const [[x1, y1], [x2, y2]] = [point(from), point(to)];
    link(add(svg, "line", { x1, y1, x2, y2, ...style }), port, `${map.ports[port][0]}: ${figure} ${map.ports[port][column] ?? "unknown"}`);
  };
  // One line stands for all links between two cells, and one cell for all its ports: each shows the worst.
  /** @type {Map<string | Figure, number>[]} */
  const [links, cells] = [new Map(), new Map()];
  /** @type {(worst: Map<string | Figure, number>, key: string | Figure, port: number) => unknown} */
  const rank = (worst, key, port) => value(port) >= value(worst.get(key) ?? port) && worst.set(key, port);
  map.ports.forEach((row, port) => {
    rank(links, ends(port).sort().join(), port);
    rank(cells, row[2], port);
  });
  const quiet = Math.min(0.35, 150 / links.size);
  for (const port of [...links.values()].sort((a, b) => value(a) - value(b))) {
    line(port, { stroke: colour(port), opacity: heat(port) < 0.05 ? quiet : 0.9, "stroke-width": heat(port) < 0.05 ? 1 : 1.5 });
  }
  for (const finding of map.findings.filter((one) => one.severity !== "info")) {
    const width = heading(finding) === chosen.finding ? 3 : 1.5;
    for (const port of finding.victims.slice(0, 500)) line(port, { class: "victim", stroke: colour(port), "stroke-width": width });
    for (const port of finding.ports) line(port, { class: "root", stroke: "#8e24d8", "stroke-width": width + 3 });
  }
  const roots = map.findings.find((one) => heading(one) === chosen.finding)?.ports.flatMap(ends) ?? [];
  map.cells.forEach((cell, at) => {
    const [[x, y], port, size] = [point(at), cells.get(at), cell.hosts ? 9 : 13];
    const stroke = roots.includes(at) ? "#8e24d8" : "none";
    const box = { x: x - size / 2, y: y - size / 2, width: size, height: size, rx: cell.hosts ? 5 : 2, stroke, "stroke-width": 3 };
    if (port !== undefined) link(add(svg, "rect", { ...box, fill: colour(port) }), port, cell.name);
    if (roots.slice(0, 4).includes(at) || (!cell.hosts && map.cells.length <= 80 && cell.name.length < 14)) {
      add(svg, "text", { x, y: y + (cell.hosts ? 20 : -11), "text-anchor": "middle" }, cell.name);
    }
  });
  byId("legend").textContent = `Yellow to red: ${map.peaks ? "peak" : "latest"} ${figure}. Purple: at fault. Round: hosts.`;
}

/** @type {(name: string, values: Figure[], least: number) => void} */
function drawChart(name, values, least) {
  const svg = add(byId("charts"), "svg", { viewBox: "0 0 380 130", role: "img", "aria-label": name });
  const known = values.filter((value) => value !== null);
  const [low, high] = [Math.min(0, ...known), Math.max(least, ...known)];
  const x = (/** @type {number} */ at) => 8 + (364 * at) / values.length;
  const step = (/** @type {Figure} */ value, /** @type {number} */ at) =>
    value === null ? "" : `${(values[at - 1] ?? null) === null ? "M" : "L"}${x(at)} ${108 - (82 * (value - low)) / (high - low)}H${x(at + 1)}`;
  add(svg, "path", { d: values.map(step).join(""), fill: "none", stroke: "var(--info)", "stroke-width": 2 });
  add(svg, "text", { x: 8, y: 15 }, known.length ? `${name}: peak ${Math.max(...known).toLocaleString()}` : `${name}: unknown`);
  add(svg, "text", { x: 8, y: 124 }, map.times[0]?.slice(0, 19) ?? "");
  add(svg, "text", { x: 372, y: 124, "text-anchor": "end" }, `${map.times.at(-1)?.slice(11, 19) ?? ""} UTC`);
}

/** @param {string} route */
async function fetched(route) {
  const response = await fetch(new URL(route, location.origin + location.pathname));
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

/** @param {number} port */
async function choosePort(port) {
  const [label, id, , peer, use, stall, errors] = map.ports[port];
  chosen.port = id;
  /** @type {Series | undefined} */
  const past = embedded ? embedded.histories[port] : await fetched(`api/v1/history/${encodeURIComponent(id)}`).catch(() => undefined);
  if (chosen.port !== id) return;
  byId("port").textContent = label + (peer === null ? "" : ` -> ${map.ports[peer][0]}`) + (past ? "" : " (its past is not kept)");
  emptied("charts");
  drawChart("Use, %", past?.use ?? [use], 100);
  drawChart("Stall, %", past?.stall ?? [stall], 100);
  drawChart("Errors", past?.errors ?? [errors], 1);
  for (const [name, values] of Object.entries(map.apps).slice(0, 24)) drawChart(name, values, 1e-9);
}

function search() {
  const [list, words] = [emptied("matches"), byId("search").value.toLowerCase()];
  map.ports.forEach(([label, id], port) => {
    if (!words || list.childElementCount >= 24 || !`${label} ${id}`.toLowerCase().includes(words)) return;
    add(list, "button", {}, label).addEventListener("click", () => choosePort(port));
  });
}

async function refresh() {
  try {
    map = embedded?.map ?? (await fetched("api/v1/map"));
    byId("title").textContent = `fabtop: ${map.title}`;
    byId("extent").textContent = map.extent;
    byId("caveats").textContent = map.caveats.join("\n");
    const port = map.ports.findIndex((row) => row[1] === chosen.port);
    if (port < 0) chooseFinding(map.findings[0]);
    else await Promise.all([drawFindings(), drawMap(), choosePort(port)]);
  } catch (error) {
    byId("extent").textContent = `No answer from fabtop, so this may be out of date (${error}).`;
  }
  if (!embedded) setTimeout(refresh, REFRESH_MS);
}

byId("figure").addEventListener("change", drawMap);
byId("search").addEventListener("input", search);
refresh();
