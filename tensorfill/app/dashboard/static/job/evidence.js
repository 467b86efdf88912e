// What the verdict rests on: predicted against actual, the intervals' coverage, and the singular values.

import { chart } from "../charts/chart.js";
import { logAxis } from "../charts/plotly.js";
import { readSlices } from "../explore/slices.js";
import { fill, h, select } from "../lib/dom.js";
import { describeSize, number, percent, sentence } from "../lib/format.js";
import { reporting } from "../lib/notices.js";
import { quantityTable } from "./quantities.js";

/** `described` is a promise of the axes, which only the names of quantities wait for. */
export function evidence(job, described, signal) {
  const { holdout, singular_values: values } = job.report;
  const spectrum = values && singularValues(values, describeSize(job.report), signal);
  // A report from another version may lack any of these.
  if (!(holdout?.sample && holdout.quantities && holdout.calibration)) return spectrum;
  const [chooser, byQuantity] = [h("span"), h("div")];
  const scatter = predictedAgainstActual(holdout, chooser, signal);
  if (holdout.quantities.length > 0) {
    reporting(async () => {
      const axis = (await described).axes[job.report.quantity_axis];
      const width = Math.min(holdout.quantities.at(-1).index + 1, 10_000);
      const { labels } = await readSlices(job, axis, { start: 0, width }, signal);
      const named = holdout.quantities.map((scores) => ({
        ...scores,
        name: labels[scores.index] ?? `${scores.index}`,
      }));
      const sampled = new Set(holdout.sample.quantity);
      const plotted = named.flatMap(({ name, index }, at) => (sampled.has(index) ? [[at, name]] : []));
      const onchange = (event) => scatter.choose(named[event.target.value]);
      fill(chooser, select([["", "All"], ...plotted], { ariaLabel: "Quantity", onchange }));
      fill(byQuantity, quantityTable(named, job.report.quantities));
    })();
  } else if (job.report.quantities?.length === 1) {
    fill(byQuantity, quantityTable([{ ...holdout, ...job.report.quantities[0] }], job.report.quantities));
  }
  return [h(".grid.three", scatter.element, coverage(holdout.calibration, signal), spectrum), byQuantity];
}

function diagonal(low, high, colors) {
  const line = { color: colors.muted, width: 1, dash: "4px,3px" };
  return { x: [low, high], y: [low, high], mode: "lines", line, hoverinfo: "skip" };
}

function predictedAgainstActual(holdout, tools, signal) {
  let quantity, cells;
  function build({ colors }) {
    cells = sampledCells(holdout, quantity);
    const [x, y] = [cells.map((cell) => cell.x), cells.map((cell) => cell.y)];
    const marker = { color: colors.series[0], size: 5, opacity: x.length > 100 ? 0.35 : 0.8 };
    const unit = holdout.quantities.length > 0 && !quantity ? ", standardised" : "";
    return {
      traces: [diagonal(Math.min(...x, ...y), Math.max(...x, ...y), colors), { x, y, mode: "markers", marker }],
      layout: { xaxis: { title: `Actual${unit}`, nticks: 7 }, yaxis: { title: "Predicted", nticks: 6 } },
      view: quantity?.index,
    };
  }
  const tip = ([{ pointIndex }]) => ({
    title: "A held-out cell",
    rows: [
      { name: "Actual", value: number(cells[pointIndex].actual, 4) },
      { name: "Predicted", value: number(cells[pointIndex].predicted, 4) },
    ],
  });
  const hint = "Cells that the fit never saw.";
  const { element, draw } = chart({
    title: "Predicted against actual",
    hint,
    size: "short",
    tools,
    signal,
    build,
    tip,
  });
  function choose(chosen) {
    quantity = chosen;
    draw();
  }
  return { element, choose };
}

/** One quantity's cells in its own units, or else all cells, with each quantity brought to the same spread. */
function sampledCells({ sample, quantities }, chosen) {
  const cellsOf = (index) =>
    sample.actual.flatMap((actual, at) => {
      const predicted = sample.predicted[at];
      return sample.quantity?.[at] === index ? { actual, predicted, x: actual, y: predicted } : [];
    });
  if (chosen || quantities.length === 0) return cellsOf(chosen?.index);
  return quantities.flatMap(({ index, mean_rmse: spread }) => {
    const cells = cellsOf(index);
    const mean = cells.reduce((sum, { actual }) => sum + actual, 0) / cells.length;
    return cells.map((cell) => ({ ...cell, x: (cell.x - mean) / (spread || 1), y: (cell.y - mean) / (spread || 1) }));
  });
}

function coverage(calibration, signal) {
  const [x, y] = [calibration.map(({ level }) => level), calibration.map(({ covered }) => covered)];
  const axis = (title) => ({ title, tickformat: ".0%", nticks: 7 });
  return chart({
    title: "Interval coverage",
    hint: "Honest intervals lie on the diagonal.",
    size: "short",
    signal,
    build: ({ colors }) => ({
      traces: [
        diagonal(Math.min(...x, ...y) - 0.05, 1, colors),
        { x, y, mode: "lines+markers", line: { color: colors.series[0], width: 1.75 }, marker: { size: 7 } },
      ],
      layout: { xaxis: axis("Promised"), yaxis: axis("Covered") },
    }),
    tip: ([point]) => ({
      title: `${percent(point.x)} intervals`,
      rows: [{ name: "Covered", value: percent(point.y) }],
    }),
  }).element;
}

function singularValues(values, size, signal) {
  const x = values.map((_, at) => at + 1);
  const marker = { size: values.length > 40 ? 3 : 6 };
  return chart({
    title: "Singular values",
    hint: `The strength of each pattern.${size ? ` ${sentence(size)}.` : ""}`,
    size: "short",
    signal,
    build: ({ colors }) => ({
      traces: [{ x, y: values, mode: "lines+markers", line: { color: colors.series[0], width: 1.75 }, marker }],
      layout: {
        hovermode: "x",
        xaxis: { title: "Pattern", showgrid: false, showline: true, dtick: values.length < 10 ? 1 : undefined },
        yaxis: values[0] > 0 ? logAxis(values) : {},
      },
    }),
    tip: ([point]) => ({ title: `Pattern ${point.x}`, rows: [{ name: "Singular value", value: number(point.y) }] }),
  }).element;
}
