// Steps through a list that comes a page at a time, newest first.

import { h } from "./dom.js";
import { count } from "./format.js";
import { iconButton } from "./icons.js";

export function pager(onStep) {
  const place = h("span.muted");
  const [back, on] = [iconButton("left", "Newer", () => onStep(-1)), iconButton("right", "Older", () => onStep(1))];
  const element = h("nav.pager", { ariaLabel: "Pages" }, place, back, on);
  function show({ offset, limit, total }) {
    place.textContent = `${count(offset + 1)}–${count(Math.min(offset + limit, total))} of ${count(total)}`;
    [element.hidden, back.disabled, on.disabled] = [total === 0, offset === 0, offset + limit >= total];
  }
  return { element, show };
}
