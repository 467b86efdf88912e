// CP's or Tucker's own components, in a chart for each axis.

import { chart } from "../charts/chart.js";
import { crosshair } from "../charts/plotly.js";
import { numberedSlices, placeSlices, readSlices } from "../explore/slices.js";
import { firstWindow, windowControl } from "../explore/window.js";
import { get } from "../lib/api.js";
import { fill, h, labelled, section, select } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { notice, reporting } from "../lib/notices.js";
import { patiently, turns } from "../lib/waiting.js";

const FIRST_FEW = 4;
const GROUP = 8; // as many as there are colours
const MOST_COMPONENTS = 96;
const WIDTH = 1000;
const MOST_BARS = 12;

export function components(job, axes, signal) {
  if (!["cp", "tucker"].includes(job.method)) return null;
  const shown = { first: 0, count: FIRST_FEW };
  const charts = factorsOf(axes, job.report.fold).map((factor, at) => factorChart(job, factor, at, shown, signal));
  const loadAll = () => Promise.all(charts.map(({ load }) => load()));
  const choose = reporting((group) => {
    Object.assign(shown, group);
    return loadAll();
  });
  const [tools, elements] = [h("span"), charts.map(({ element }) => element)];
  const body = h("div", h(`.grid.${charts.length % 3 ? "two" : "three"}`, elements));
  loadAll().then(
    (ranks) => fill(tools, groupChooser(Math.min(MOST_COMPONENTS, Math.max(...ranks)), choose)),
    (error) => fill(body, notice("error", error.message)),
  );
  return section("Components", tools, body);
}

/** The first few are easiest to read. The rest come in groups. */
function groupChooser(rank, onChoose) {
  if (rank <= FIRST_FEW) return null;
  const groups = [{ first: 0, count: FIRST_FEW }];
  for (let first = 0; first < rank; first += GROUP) groups.push({ first, count: Math.min(GROUP, rank - first) });
  const name = (group) => (group.count > 1 ? `${group.first + 1} to ` : "") + (group.first + group.count);
  const choices = groups.map((group, at) => [at, name(group)]);
  return labelled("Show", select(choices, { onchange: ({ target }) => onChoose(groups[target.value]) }));
}

/** The model has a factor for each axis, or for each part of an axis that was folded. */
function factorsOf(axes, fold) {
  return axes.flatMap((axis, position) => {
    const parts = fold?.[position];
    if (!parts) return axis;
    return parts.map((size, at) => ({ name: `${axis.name}, part ${at + 1} of ${parts.map(count).join(" × ")}`, size }));
  });
}

function factorChart(job, factor, position, shown, signal) {
  const nextTurn = turns(signal);
  let [span, data, lines] = [firstWindow(factor.size, 0, WIDTH), null, []];
  const mover = windowControl(
    factor,
    [WIDTH],
    reporting((moved) => {
      span = moved;
      return load();
    }),
  );

  async function load() {
    const turn = nextTurn();
    mover.show(span);
    const query = { count: shown.first + shown.count, offset: span.start, limit: span.width };
    const read = () =>
      Promise.all([
        get(`${job.links.self}/components/${position}`, query, turn),
        "key" in factor ? readSlices(job, factor, span, turn) : numberedSlices(span),
      ]);
    const [answer, slices] = await patiently(read, turn);
    data = { ...answer, slices };
    self.draw();
    return answer.rank;
  }

  function build({ colors, width }) {
    if (!data) return null;
    const { positions, axis } = placeSlices(factor, data.slices, width / 80);
    lines = data.components.slice(shown.first).map((y, at) => {
      const weight = data.weights ? ` (weight ${number(data.weights[shown.first + at])})` : "";
      return { name: `${shown.first + at + 1}${weight}`, color: colors.series[at], y };
    });
    const style = (color) =>
      positions.length <= MOST_BARS
        ? { type: "bar", marker: { color } }
        : { mode: "lines", line: { color, width: 1.5 } };
    const layout = {
      hovermode: "x",
      xaxis: { ...axis, showgrid: false, ...crosshair(colors) },
      yaxis: { nticks: 6, zeroline: true, zerolinecolor: colors.line },
    };
    const traces = lines.map(({ y, color }) => ({ x: positions, y, ...style(color) }));
    return { traces, layout, legend: lines, view: data.slices.indices[0] };
  }

  const tip = ([{ pointIndex }]) => ({
    title: data.slices.labels[pointIndex],
    rows: lines.map((line) => ({ ...line, name: `Component ${line.name}`, value: number(line.y[pointIndex]) })),
  });
  const self = chart({ title: factor.name, signal, build, tip });
  self.element.append(mover.element);
  return { element: self.element, load };
}
