// What the benchmark `page` measures from inside the browser.

/* exported awaitCounters, bytesOfRefresh, longestTasks */

const PATIENCE_MS = 180_000;

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

async function until(what, holds) {
  const deadline = performance.now() + PATIENCE_MS;

  while (!(await holds())) {
    if (performance.now() > deadline) {
      throw new Error(`${what} never came`);
    }
    await pause(10);
  }
}

/** Waits until most ports have a figure. */
async function awaitCounters() {
  await until("a first window", async () => {
    await pause(1000);
    const { values } = await (await fetch("api/v1/loads?figure=use")).json();
    return values.replaceAll("!", "").length > values.length / 2;
  });
}

/** The milliseconds from the start of the page's load until an element has been painted. */
async function timeUntil(selector) {
  await until(selector, () => document.querySelector(selector));
  await painted();
  return performance.now();
}

/** The largest answer to each request that the page repeats, added up, with headers. */
async function bytesOfRefresh() {
  await pause(3000);
  performance.clearResourceTimings();
  await pause(10_000);

  const largest = new Map();
  for (const { name, transferSize } of performance.getEntriesByType("resource")) {
    const route = new URL(name).pathname;
    largest.set(route, Math.max(largest.get(route) ?? 0, transferSize));
  }

  return [...largest.values()].reduce((sum, bytes) => sum + bytes, 0);
}

/** The longest task of each interaction. The browser reports none of under 50 ms. */
async function longestTasks() {
  const tasks = [];
  const find = (selector) => document.querySelector(selector);

  async function during(what, act) {
    let milliseconds = 0;
    const observer = new PerformanceObserver((list) => {
      milliseconds = Math.max(milliseconds, ...list.getEntries().map((task) => task.duration));
    });

    observer.observe({ type: "longtask" });
    await act();
    await pause(2500);
    observer.disconnect();
    tasks.push({ what, milliseconds });
  }

  async function open(address, drawn) {
    const before = find("main > *");
    location.hash = `#/${address}`;
    await until(address, () => find("main > *") !== before && find(drawn));
  }

  async function repeat(times, makeEvent) {
    for (let time = 0; time < times; time += 1) {
      find("main canvas").dispatchEvent(makeEvent());
      await painted();
    }
  }

  const wheel = (deltaY) => () => new WheelEvent("wheel", { deltaY, clientX: 450, clientY: 500 });
  const arrow = (key) => () => new KeyboardEvent("keydown", { key });

  await timeUntil(".extent-figures");
  await during("opening the map", () => open("map", ".map-view canvas[data-version]"));
  await during("zooming the map in and out", async () => {
    await repeat(20, wheel(-80));
    await repeat(20, wheel(80));
  });
  await during("panning the map", async () => {
    for (let level = 0; level < 4; level += 1) {
      await repeat(6, arrow("ArrowRight"));
      await repeat(6, arrow("ArrowLeft"));
      await repeat(1, wheel(-350));
    }
  });

  await during("searching", async () => {
    find("#search").value = "node";
    find("#search").form.requestSubmit();
    await until("the matches", () => !find(".map-view") && find("main a[href*='host']"));
  });

  for (const table of ["hosts", "cables"]) {
    await during(`opening the ${table}`, () => open(table, "main tbody a"));
    await during(`sorting the ${table}`, async () => {
      const headings = () => document.querySelectorAll("main thead th :is(a, button)");
      await until("the headings", () => headings().length > 0);

      for (let column = 0; column < headings().length; column += 1) {
        headings()[column].click();
        await pause(500);
      }
    });
  }

  return tasks;
}
