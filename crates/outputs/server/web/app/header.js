// The bar at the top: what is watched, the way to each view, and the search box.

import { themeChooser } from "../app/theme.js";
import { linkTo } from "../core/address.js";
import { html, update } from "../core/dom.js";
import { isOffline } from "../core/source.js";

/** @typedef {import("../app/status.js").Status} Status */
/** @typedef {{isPresent: boolean, isStale: boolean}} Showing */

/** Each entry leads to its first view, and is marked in all of them. */
const SECTIONS = [
  { name: "Overview", views: ["overview", "finding"] },
  { name: "Map", views: ["map"] },
  { name: "Hosts", views: ["hosts", "host"] },
  { name: "Switches", views: ["switches", "switch"] },
  { name: "Cables", views: ["cables", "cable"] },
  { name: "Ranks", views: ["ranks", "rank"], needsProcesses: true },
  { name: "Events", views: ["events"] },
  { name: "Probe", views: ["probe"] },
];

export function pageHeader() {
  const identity = html("div", { class: "identity" });
  const navigation = html("nav", { "aria-label": "Views" });
  const box = searchBox();

  const search = html("form", { role: "search" }, box);
  search.onsubmit = (event) => {
    event.preventDefault();
    location.hash = linkTo("search", "", { q: box.value.trim() });
  };

  let view = "";
  let hasProcesses = false;

  function drawNavigation() {
    const sections = SECTIONS.filter(({ needsProcesses }) => hasProcesses || !needsProcesses);

    update(navigation, sections.map(({ name, views }) => html("a", {
      href: linkTo(views[0]),
      "aria-current": views.includes(view) && "page",
      "data-key": name,
    }, name)));
  }

  return {
    element: html("header", { id: "top" }, identity, navigation, search, themeChooser()),
    isSearching: () => document.activeElement === box,

    /** @param {import("../core/address.js").Address} address */
    follow(address) {
      box.value = address.view === "search" ? address.params.q ?? "" : "";
      if (address.view !== "search") {
        box.blur();
      }

      view = address.view;
      drawNavigation();
    },

    /**
     * @param {Status | null} status
     * @param {Showing} showing
     */
    draw(status, showing) {
      const mode = status === null ? null : modeOf(status, showing);

      if (status !== null && status.has_processes !== hasProcesses) {
        hasProcesses = status.has_processes;
        drawNavigation();
      }

      // The badge says this.
      const input = status?.simulated ? status.input.replace(/^SIMULATED: /, "") : status?.input;

      update(identity,
        html("strong", { class: "brand" }, "fabtop"),
        html("span", { class: "input", title: input }, input),
        status?.simulated && html("span", { class: "badge simulated" }, "Simulated"),
        mode !== null && html("span", { class: `badge mode ${mode.toLowerCase()}` }, mode));
    },
  };
}

/**
 * @param {Status} status
 * @param {Showing} showing
 */
function modeOf(status, showing) {
  if (isOffline) {
    return "File";
  }
  if (!status.live) {
    return "Stored";
  }
  if (!showing.isPresent) {
    return "Past";
  }
  return showing.isStale ? "Stale" : "Live";
}

function searchBox() {
  const box = html("input", {
    id: "search",
    type: "search",
    placeholder: "Host, switch, GUID, serial  ( / )",
    "aria-label": "Search for hosts, switches, GUIDs and serials",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    spellcheck: "false",
  });

  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.matches("input, textarea");

    if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      box.focus();
      box.select();
    }
  });

  return box;
}
