// The slices in a window of an axis: their labels, and where a chart puts them.

import { plain } from "../charts/plotly.js";
import { get } from "../lib/api.js";
import { withoutCommonStart } from "../lib/format.js";

const FEW = 12;
const LONGEST_TICK = 20;
const FINEST_STEP_MS = 10; // a date axis counts in milliseconds
const ZONE = /:\d\d(\.\d+)? ?[+-]\d\d(:?\d\d)?$/;

/** The axes, each with the `key` that asks for it: its number, unless that is another axis's name. */
export async function readAxes(job, signal) {
  const { axes, observed_cell: start } = await get(`${job.links.self}/axes`, {}, signal);
  const key = (axis, at) => (axes.some(({ name }) => name === String(at)) ? axis.name : at);
  return { axes: axes.map((axis, at) => ({ ...axis, key: key(axis, at) })), start };
}

export function readSlices(job, { key }, { start, width }, signal) {
  return get(`${job.links.self}/labels`, { axis: key, offset: start, limit: width }, signal);
}

/** Names where a plane or fibre lies, from the labels of the axes that it does not run along. */
export function describePlace(axes, labels, ...free) {
  const describe = (label, axis) => (Number.isNaN(Number(label)) ? label : `${axes[axis].name} = ${label}`);
  return labels
    .map(describe)
    .filter((_, axis) => !free.includes(axis))
    .join(" · ");
}

export function numberedSlices({ start, width }) {
  const indices = Array.from({ length: width }, (_, at) => start + at);
  return { indices, labels: indices.map(String) };
}

/** Each slice's position, and the Plotly axis that just holds them all, and names about `ticks` of them. */
export function placeSlices({ name }, { indices, labels, labelled, instants }, ticks) {
  const nticks = Math.max(4, Math.round(ticks));
  if (instants && labels.length > FEW && isEven(instants)) {
    const dates = (moments) => moments.map((moment) => new Date(moment).toISOString().slice(0, -1));
    const title = ZONE.test(labels[0]) ? `${name} (UTC)` : undefined;
    return { positions: dates(instants), axis: { type: "date", range: dates(edges(instants)), nticks, title } };
  }
  if (!labelled && labels.length > FEW) {
    const positions = labels.map(Number);
    return { positions, axis: { type: "linear", range: edges(positions), nticks, tickformat: "d" } };
  }
  // Plotly knows a slice by its index, so labels that are alike once cut short stay apart.
  const positions = indices.map((index) => `#${index}`);
  const names = withoutCommonStart(labels, LONGEST_TICK).map((label) => plain(label, LONGEST_TICK));
  const labelalias = Object.fromEntries(positions.map((position, at) => [position, names[at]]));
  const dtick = labels.length <= Math.max(FEW, nticks) ? 1 : undefined;
  const range = [-0.5, positions.length - 0.5];
  return { positions, axis: { type: "category", categoryarray: positions, range, labelalias, nticks, dtick } };
}

/** On a date axis, a cell is painted halfway to its neighbours, which is wrong where they are far. Months pass. */
function isEven(instants) {
  const steps = instants.slice(1).map((instant, at) => instant - instants[at]);
  return Math.min(...steps) >= Math.max(FINEST_STEP_MS, Math.max(...steps) / 1.25);
}

/** Half a step beyond each end. */
function edges(places) {
  return [1.5 * places[0] - 0.5 * places[1], 1.5 * places.at(-1) - 0.5 * places.at(-2)];
}
