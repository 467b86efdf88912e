// A plane as two heat maps that zoom together: what was observed, beside the same with its gaps filled.

import { chart } from "../charts/chart.js";
import { isTouch } from "../charts/plotly.js";
import { ALL_DIGITS, number } from "../lib/format.js";
import { levelsAt } from "./cells.js";
import { shading } from "./shading.js";
import { describePlace, placeSlices } from "./slices.js";
import { placeInWindow } from "./view.js";

const SIDE_BY_SIDE_FROM = 680;
// Each panel's share of the chart.
const SIDE_BY_SIDE = [
  { x: [0, 0.482], y: [0, 1] },
  { x: [0.518, 1], y: [0, 1] },
];
const STACKED = [
  { x: [0, 1], y: [0.54, 1] },
  { x: [0, 1], y: [0, 0.46] },
];
const COLORBAR = { thickness: 8, outlinewidth: 0, xpad: 4, ypad: 0, x: 1.005, exponentformat: "e" };
const HINT = `Gaps are grey. ${isTouch ? "Tap a cell to look it up." : "Click a cell to look it up, or drag to zoom."}`;

export function planeChart({ job, axes, signal, moveTo }) {
  let scene;
  const build = (frame) => scene && heatMaps(scene, axes, job.report.quantity_axis, frame);

  function tip([point]) {
    const { plane, view } = scene;
    const [y, x] = point.pointIndex;
    const isGiven = plane.observed[y][x] && (point.curveNumber === 0 || !view.denoise);
    const cell = view.cell.with(view.across.axis, scene.across.indices[x]).with(view.down.axis, scene.down.indices[y]);
    const name = isGiven ? "Observed" : view.denoise ? "Denoised" : "Filled";
    const value = (isGiven ? plane.given : plane.values)[y][x];
    const level = levelsAt(job, cell, name === "Denoised")?.[value];
    return {
      title: `${scene.down.labels[y]} · ${scene.across.labels[x]}`,
      rows: [{ name, value: level ?? number(value, isGiven ? ALL_DIGITS : 5) }],
    };
  }

  function onClick({ pointIndex: [y, x] }) {
    moveTo({ [scene.view.across.axis]: scene.across.indices[x], [scene.view.down.axis]: scene.down.indices[y] });
  }

  const self = chart({ title: "Plane", hint: HINT, size: "tall", signal, build, tip, onClick });

  function show(next) {
    scene = next;
    const { across, down } = scene.view;
    const place = describePlace(axes, scene.labels, across.axis, down.axis);
    self.retitle(`${place ? `${place}, by` : "By"} ${axes[down.axis].name} and ${axes[across.axis].name}`);
    self.draw();
  }
  return { element: self.element, show };
}

function heatMaps(scene, axes, quantityAxis, { colors, width }) {
  const { view, plane } = scene;
  const isWide = width >= SIDE_BY_SIDE_FROM;
  const across = placeSlices(axes[view.across.axis], scene.across, width / (isWide ? 170 : 90));
  const down = placeSlices(axes[view.down.axis], scene.down, scene.down.instants ? 8 : isWide ? 26 : 12);

  const { shade, limits, colorbar } = shading(plane, view, quantityAxis);
  const shadeGiven = (value, y, x) => (plane.observed[y][x] ? shade(value, y, x) : null);
  const heatMap = (rows, paint) => ({
    type: "heatmap",
    x: across.positions,
    y: down.positions,
    z: rows.map((row, y) => row.map((value, x) => paint(value, y, x))),
    coloraxis: "coloraxis",
  });
  const traces = [heatMap(plane.given, shadeGiven), { ...heatMap(plane.values, shade), xaxis: "x2", yaxis: "y2" }];

  const xaxis = { ...across.axis, showgrid: false };
  const yaxis = { ...down.axis, showgrid: false, range: down.axis.range.toReversed() };
  const [first, second] = isWide ? SIDE_BY_SIDE : STACKED;
  const cell = [across.positions[placeInWindow(view, "across")], down.positions[placeInWindow(view, "down")]];
  const layout = {
    margin: { l: 8, r: 8, t: 24, b: 24 },
    plot_bgcolor: colors["no-value"],
    xaxis: { ...xaxis, domain: first.x, showticklabels: isWide },
    yaxis: { ...yaxis, domain: first.y },
    xaxis2: { ...xaxis, domain: second.x, matches: "x", anchor: "y2" },
    yaxis2: { ...yaxis, domain: second.y, matches: "y", anchor: "x2", showticklabels: !isWide },
    coloraxis: { colorscale: "Viridis", ...limits, colorbar: { ...COLORBAR, ...colorbar } },
    annotations: [
      panelTitle("Observed", first, colors),
      panelTitle(view.denoise ? "Denoised" : "Filled", second, colors),
    ],
    shapes: [...ring(cell, "x", "y"), ...ring(cell, "x2", "y2")],
  };
  return { traces, layout, view: JSON.stringify([view.across, view.down]) };
}

function panelTitle(text, { x, y }, colors) {
  const anchors = { xref: "paper", yref: "paper", xanchor: "left", yanchor: "bottom", showarrow: false };
  return { text, x: x[0], y: y[1], yshift: 2, font: { size: 12, weight: 600, color: colors.text }, ...anchors };
}

/** Marks the chosen cell, in black and white so that it shows on any colour. */
function ring([xanchor, yanchor], xref, yref) {
  const place = { xref, yref, xanchor, yanchor, xsizemode: "pixel", ysizemode: "pixel" };
  const circle = (color, width) => ({ type: "circle", ...place, x0: -6, x1: 6, y0: -6, y1: 6, line: { color, width } });
  return [circle("black", 4), circle("white", 2)];
}
