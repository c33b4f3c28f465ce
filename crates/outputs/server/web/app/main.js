// Shows the view that the address names, and keeps it fresh.

import { Freshness } from "../app/freshness.js";
import { pageHeader } from "../app/header.js";
import { Panel } from "../app/panel.js";
import { keepScrollPositions, savedScrollPosition } from "../app/scroll.js";
import { loadStatus } from "../app/status.js";
import { isUnknownTime } from "../app/unknown.js";
import { VIEWS } from "../app/views.js";
import { currentAddress, linkTo, queryOf, whenOf } from "../core/address.js";
import { html, update } from "../core/dom.js";
import { timeline } from "../time/timeline.js";

/** @typedef {import("../core/address.js").Address} Address */

const REFRESH_MS = 2000;
const TICK_MS = 500;

const UNKNOWN_TIME = "Nothing is known of this time. Pick one that has readings.";

const header = pageHeader();
const freshness = new Freshness();
const alerts = html("div", { id: "alerts" });
const time = new Panel(timeline(), drawFrame);
const timeBar = html("div", { id: "time" }, time.element);
const main = html("main", { tabindex: -1 });

/** @type {Panel | null} */
let view = null;
let shown = currentAddress();
let isAskingStatus = false;
let isTimeUnknown = false;

/** @param {Address} address */
function isPresent(address) {
  const { from, to } = whenOf(address);
  return from === undefined && to === undefined;
}

/** Whether what is shown can change. Until the server has said, it may. */
function isFollowing() {
  return freshness.status?.live !== false && isPresent(shown);
}

/** @returns {import("../core/view.js").View} */
function unknownView() {
  const element = html("section", { class: "card" },
    html("h1", {}, "There is no such page"),
    html("p", {}, "The address may be cut short. ",
      html("a", { href: linkTo("overview") }, "Go to the overview.")));

  return { element, refresh: async () => {} };
}

/** @param {boolean} isFirst Whether the page has just been loaded. */
async function navigate(isFirst) {
  const address = currentAddress();
  const position = savedScrollPosition();
  const isOtherView = address.view !== shown.view || address.id !== shown.id;
  const isOtherTime = JSON.stringify(whenOf(address)) !== JSON.stringify(whenOf(shown));
  shown = address;

  // An answer about the earlier time may be on its way. It lands in a view that nobody sees.
  if (view === null || isOtherView || (isOtherTime && view.isBusy)) {
    view?.close();
    view = new Panel((VIEWS.get(address.view) ?? unknownView)(address.id), drawFrame);
    main.replaceChildren(view.element);
  }

  header.follow(address);
  if (isFirst || isOtherTime) {
    void time.follow();
    void checkTime();
  }
  if (isOtherView) {
    scrollTo(0, 0);
    if (!header.isSearching()) {
      main.focus({ preventScroll: true });
    }
  }

  const panel = view;
  await panel.follow();

  if (panel === view && position !== null && (isFirst || isOtherView)) {
    scrollTo(0, position);
  }
}

async function checkTime() {
  const when = whenOf(shown);
  isTimeUnknown = false;

  const isUnknown = await isUnknownTime(when);
  if (queryOf(when) === queryOf(whenOf(shown))) {
    isTimeUnknown = isUnknown;
    drawFrame();
  }
}

async function askStatus() {
  if (isAskingStatus) {
    return;
  }

  isAskingStatus = true;
  try {
    freshness.heard(await loadStatus());
  } catch {
    // The silence is what the reader is told of, once it has lasted.
  }
  isAskingStatus = false;
  drawFrame();
}

function refresh() {
  if (document.hidden) {
    return;
  }

  if (isFollowing() || freshness.status === null) {
    void askStatus();
  }
  if (isFollowing() || view?.failure?.kind === "no-answer") {
    void view?.refresh();
  }
  if (isFollowing() || time.element.querySelector(".time-missing") !== null) {
    void time.refresh();
  }
}

function drawFrame() {
  const warnings = isFollowing() ? freshness.warnings(view?.waitingSeconds() ?? 0) : [];
  const failure = view?.failure ?? null;
  const isStale = warnings.length > 0 || failure !== null;

  // A server that is gone fails the view too, and one line says enough.
  const isExplained = failure?.kind === "no-answer" && freshness.isSilent() && isFollowing();

  // The overview's verdict says so itself.
  const isBlank = isTimeUnknown && shown.view !== "overview";
  main.hidden = isBlank;

  update(alerts,
    isBlank && html("p", { class: "notice unknown-time" }, UNKNOWN_TIME),
    warnings.map((warning) => html("p", { class: "notice stale" }, warning)),
    failure !== null && !isExplained &&
      html("p", { class: "notice failure", role: "alert" }, failure.message));

  document.body.classList.toggle("is-stale", isStale);
  header.draw(freshness.status, { isPresent: isPresent(shown), isStale: warnings.length > 0 });

  const heading = main.querySelector("h1");
  const name = heading?.dataset.title ?? heading?.textContent ?? shown.view;
  const parts = [warnings.length > 0 && "Stale", name, freshness.status?.input, "fabtop"];
  const title = parts.filter(Boolean).join(" · ");
  if (document.title !== title) {
    document.title = title;
  }
}

const skip = html("button", { class: "skip", onclick: () => main.focus() }, "Skip to the content");
document.body.append(skip, header.element, alerts, timeBar, main);

keepScrollPositions();
addEventListener("hashchange", () => {
  void navigate(false);
  void askStatus();
});
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, REFRESH_MS);
setInterval(drawFrame, TICK_MS);

void askStatus();
void navigate(true);
