// Line icons on a 24 x 24 grid, and buttons that carry them.

import { h } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const PATHS = {
  again: "M4 12a8 8 0 1 0 2.5-5.8L4 8.5M4 4v4.5h4.5",
  alert: "M12 4 2.5 20h19zM12 10v4.5M12 17.4v.1",
  check: "m5 12.5 4.5 4.5L19 7.5",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  download: "M12 4v11M7 10.5l5 5 5-5M4 20h16",
  left: "m14.5 6-6 6 6 6",
  plus: "M12 5v14M5 12h14",
  right: "m9.5 6 6 6-6 6",
  stop: "M6.5 6.5h11v11h-11z",
  swap: "M4 8h15l-4-4M20 16H5l4 4",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  trash: "M4 7h16M9.5 7V4h5v3M6 7l1 13h10l1-13",
  upload: "M12 16V5M7 9.5l5-5 5 5M4 20h16",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(SVG, tag));
  path.setAttribute("d", PATHS[name]);
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  svg.append(path);
  return svg;
}

export function button(name, text, onclick, className = "") {
  return h("button", { type: "button", className, onclick }, name && icon(name), text);
}

export function iconButton(name, text, onclick) {
  const kind = ["left", "right"].includes(name) ? ".stepper" : "";
  return h(`button.quiet.square${kind}`, { type: "button", ariaLabel: text, title: text, onclick }, icon(name));
}

/** A double click counts once, except on an arrow. By its second click, another button may be under the pointer. */
export function ignoreSecondClicks() {
  function onClick(event) {
    if (event.detail < 2 || !event.target.closest("button:not(.stepper), a")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", onClick, { capture: true });
}
