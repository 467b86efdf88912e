// Light or dark: the system's choice, until the user makes their own.

import { h } from "./dom.js";
import { iconButton } from "./icons.js";

const KEY = "tensorfill-theme";
const COLORS = ["text", "muted", "line", "grid", "surface", "sunken", "accent", "band", "no-value", "poor"];
const SERIES = 8;
const system = matchMedia("(prefers-color-scheme: dark)");
const page = document.documentElement;
let colors;

export function themeButton() {
  system.addEventListener("change", apply);
  apply();
  return iconButton("theme", "Switch between light and dark", () => {
    const chosen = page.style.colorScheme === "dark" ? "light" : "dark";
    if (chosen === systemTheme()) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, chosen);
    apply();
  });
}

/** The style sheet's colours, resolved for Plotly, which cannot read CSS variables. */
export function palette() {
  colors ??= {
    ...Object.fromEntries(COLORS.map((name) => [name, resolve(name)])),
    series: Array.from({ length: SERIES }, (_, at) => resolve(`series-${at}`)),
  };
  return colors;
}

function systemTheme() {
  return system.matches ? "dark" : "light";
}

function apply() {
  page.style.colorScheme = localStorage.getItem(KEY) ?? systemTheme();
  colors = null;
  dispatchEvent(new Event("themechange"));
}

function resolve(name) {
  const probe = document.body.appendChild(h("span", { style: { color: `var(--${name})` } }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
