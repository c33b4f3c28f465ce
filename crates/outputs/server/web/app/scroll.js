// Reload and Back return to the place. The browser cannot do that, since views are drawn late.

const SETTLE_MS = 150;

/** Notes the scroll position in each entry of the history. */
export function keepScrollPositions() {
  const save = () => history.replaceState({ scroll: scrollY }, "");
  let timer = 0;

  history.scrollRestoration = "manual";
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(save, SETTLE_MS);
  });

  // A link may be followed before the scrolling has settled.
  addEventListener("click", save, { capture: true });
  addEventListener("hashchange", () => clearTimeout(timer));
}

/** @returns {number | null} */
export function savedScrollPosition() {
  return history.state?.scroll ?? null;
}
