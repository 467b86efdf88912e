// What the explorer is looking at: a cell, the plane and the fibre through it, and a window on each of their axes.
// A view is never changed: each function gives a new one.

import { clampWindow, firstWindow, holds, USUAL_WIDTH } from "./window.js";

export const WIDTHS = { across: [50, 100, 250, 500, 1000, 2500], down: [50, 100, 250] };
const ROLES = ["across", "down"];

/** The view in the address, where that makes sense for these axes, and otherwise the one around `start`. */
export function firstView(shape, quantityAxis, start, query) {
  const numbers = (name) => (query.get(name) ?? "").split(",").map((part) => (/^\d+$/.test(part) ? Number(part) : NaN));
  const given = numbers("cell");
  const isChosen = given.length === shape.length && given.every((index, axis) => index < shape[axis]);
  const asked = ROLES.map(numbers);
  const isPlane = asked.every(([axis]) => axis < shape.length) && asked[0][0] !== asked[1][0];
  const [across, down] = isPlane ? asked.map(([axis]) => axis) : longestAxes(shape, quantityAxis);
  const view = withPlane(
    { shape, cell: isChosen ? given : start, isChosen, denoise: query.has("denoise") },
    across,
    down,
  );
  ROLES.forEach((role, at) => {
    const [axis, from, width] = asked[at];
    if (!isPlane || !WIDTHS[role].some((known) => Math.min(known, shape[axis]) === width)) return;
    const span = clampWindow(shape[axis], from, width);
    if (holds(span, view.cell[axis])) view[role] = { axis, ...span };
  });
  return view;
}

export function viewQuery(view) {
  const [across, down] = ROLES.map((role) => `${view[role].axis},${view[role].start},${view[role].width}`);
  return { cell: view.cell.join(","), across, down, denoise: view.denoise ? "true" : null };
}

/** The two longest axes. Quantities go down, since a line across different units would mean nothing. */
function longestAxes(shape, quantityAxis) {
  const [first, second] = [...shape.keys()].sort((a, b) => shape[b] - shape[a]);
  return first === quantityAxis ? [second, first] : [first, second];
}

export function withPlane(view, across, down) {
  const span = (axis) => ({ axis, ...firstWindow(view.shape[axis], view.cell[axis], USUAL_WIDTH) });
  return { ...view, across: span(across), down: span(down) };
}

/** The windows follow the cell. */
export function withCell(view, cell) {
  const [across, down] = ROLES.map((role) => {
    const { axis, width } = view[role];
    return holds(view[role], cell[axis]) ? view[role] : { axis, ...firstWindow(view.shape[axis], cell[axis], width) };
  });
  return { ...view, cell, across, down, isChosen: true };
}

/** The cell follows a window that moves. One that changes its width closes in on the cell. */
export function withWindow(view, role, span) {
  const { axis, width } = view[role];
  if (span.width !== width) span = firstWindow(view.shape[axis], view.cell[axis], span.width);
  const index = holds(span, view.cell[axis]) ? view.cell[axis] : span.start + Math.floor(span.width / 2);
  return { ...view, cell: view.cell.with(axis, index), [role]: { axis, ...span }, isChosen: true };
}

export const placeInWindow = (view, role) => view.cell[view[role].axis] - view[role].start;

/** The API's `index` for the cell, with these windows as ranges. */
export function selector(view, ...spans) {
  const parts = view.cell.map(String);
  for (const { axis, start, width } of spans) parts[axis] = `${start}:${start + width}`;
  return parts.join(",");
}

/** A cell worth a first look: the middle of the longest gap in a row that is at least half observed. */
export function tellingCell(view, observed) {
  let [longest, cell] = [0, view.cell];
  observed.forEach((row, down) => {
    if (2 * row.filter(Boolean).length < row.length) return;
    let run = 0;
    row.forEach((isObserved, across) => {
      run = isObserved ? 0 : run + 1;
      if (run <= longest) return;
      longest = run;
      cell = view.cell
        .with(view.down.axis, view.down.start + down)
        .with(view.across.axis, view.across.start + across - Math.floor(run / 2));
    });
  });
  return cell;
}
