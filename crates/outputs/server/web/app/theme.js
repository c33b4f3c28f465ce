// The choice of light or dark, which this browser remembers.

import { html } from "../core/dom.js";

const STORAGE_KEY = "fabtop-theme";
const THEMES = { system: "Auto", light: "Light", dark: "Dark" };

export function themeChooser() {
  const options = Object.entries(THEMES).map(([value, name]) => html("option", { value }, name));
  const chooser = html("select", { id: "theme", "aria-label": "Theme", title: "Theme" }, options);

  const apply = () => {
    document.documentElement.dataset.theme = chooser.value;
    dispatchEvent(new Event("themechange"));
  };

  chooser.value = storedTheme();
  chooser.onchange = () => {
    apply();
    storeTheme(chooser.value);
  };

  apply();
  return chooser;
}

function storedTheme() {
  try {
    const theme = localStorage.getItem(STORAGE_KEY) ?? "";
    return Object.hasOwn(THEMES, theme) ? theme : "system";
  } catch {
    return "system";
  }
}

/** @param {string} theme */
function storeTheme(theme) {
  try {
    localStorage.setItem(STORAGE_KEY, theme);
  } catch {
    // Where storage is forbidden, the choice lasts until the page is loaded again.
  }
}
