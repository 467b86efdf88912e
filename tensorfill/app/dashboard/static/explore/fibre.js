// A fibre as a line, with its observed points, its suspects and the interval of each estimate.

import { chart } from "../charts/chart.js";
import { crosshair, plain } from "../charts/plotly.js";
import { number, percent } from "../lib/format.js";
import { describeCell, levelsAt } from "./cells.js";
import { LEVEL } from "./scene.js";
import { describePlace, placeSlices } from "./slices.js";
import { placeInWindow } from "./view.js";

export function fibreChart({ job, axes, signal, moveTo }) {
  let scene;
  let suspects = new Map(); // from a cell to what was expected of it
  const expectedAt = (at) => suspects.get(String(scene.view.cell.with(scene.view.across.axis, scene.across.indices[at])));

  function build({ colors, width }) {
    if (!scene) return null;
    const { view, fibre } = scene;
    const { positions: x, axis } = placeSlices(axes[view.across.axis], scene.across, width / 100);
    const silent = { x, hoverinfo: "skip" };
    const edge = (ends) => ({
      ...silent,
      y: ends.map((end, at) => (fibre.observed[at] && !view.denoise ? fibre.values[at] : end)),
      mode: "lines",
      line: { width: 0 },
    });
    const band = fibre.lower
      ? [edge(fibre.lower), { ...edge(fibre.upper), fill: "tonexty", fillcolor: colors.band }]
      : [];
    const points = fibre.given.map((value, at) => (fibre.observed[at] ? value : null));
    const marker = { color: colors.text, size: Math.max(2.5, Math.min(7, width / x.length)) };
    const doubted = points.map((value, at) => (expectedAt(at) === undefined ? null : value));
    const ring = { color: colors.poor, size: 11, symbol: "circle-open", line: { width: 2 } };
    const levels = view.across.axis !== job.report.quantity_axis && levelsAt(job, view.cell, view.denoise);
    const chosen = x[placeInWindow(view, "across")];
    const rule = { type: "line", x0: chosen, x1: chosen, yref: "paper", y0: 0, y1: 1, layer: "below" };
    return {
      traces: [
        ...band,
        { x, y: fibre.values, mode: "lines", line: { color: colors.accent, width: 1.75 } },
        { ...silent, y: points, mode: "markers", marker, cliponaxis: false },
        { ...silent, y: doubted, mode: "markers", marker: ring, cliponaxis: false },
      ],
      layout: {
        hovermode: "x",
        margin: { l: 40, r: 8, t: 8, b: 24 },
        xaxis: { ...axis, showgrid: false, showline: true, ...crosshair(colors) },
        yaxis: levels ? { tickvals: [...levels.keys()], ticktext: levels.map((text) => plain(text)) } : { nticks: 6 },
        shapes: [{ ...rule, line: { color: colors.muted, width: 1, dash: "3px,3px" } }],
      },
      legend: [
        { name: "Observed", color: colors.text, mark: "dot" },
        { name: view.denoise ? "Denoised" : "Filled", color: colors.accent },
        ...(fibre.lower ? [{ name: `${percent(LEVEL)} interval`, color: colors.band, mark: "area" }] : []),
        ...(doubted.some((value) => value != null) ? [{ name: "Suspect", color: colors.poor, mark: "dot" }] : []),
      ],
      view: JSON.stringify([view.across, view.cell.with(view.across.axis, null)]),
    };
  }

  function tip([{ pointIndex }]) {
    const { kind, value, interval } = describeCell(job, scene, pointIndex);
    const expected = expectedAt(pointIndex);
    const rows = [
      { name: kind, value },
      interval && { name: `${percent(LEVEL)} interval`, value: interval },
      expected !== undefined && { name: "Suspect: expected", value: number(expected, 4) },
    ];
    return { title: scene.across.labels[pointIndex], rows: rows.filter(Boolean) };
  }

  const onClick = ({ pointIndex }) => moveTo({ [scene.view.across.axis]: scene.across.indices[pointIndex] });
  const self = chart({ title: "Fibre", size: "short", signal, build, tip, onClick });

  function show(next) {
    scene = next;
    const { axis } = scene.view.across;
    self.retitle(`${describePlace(axes, scene.labels, axis)}, along ${axes[axis].name}`);
    self.draw();
  }

  function mark({ indices, expected }) {
    suspects = new Map(indices.map((cell, at) => [String(cell), expected[at]]));
    self.draw();
  }
  return { element: self.element, show, mark };
}
