// More answers than a cell's value: suspects, the gaps that stand out, and the total of what is on screen.

import { get, post } from "../lib/api.js";
import { fill, h, select, table } from "../lib/dom.js";
import { ALL_DIGITS, count, counted, number, percent } from "../lib/format.js";
import { button } from "../lib/icons.js";
import { isAbort, loading, notice } from "../lib/notices.js";
import { patiently, turns } from "../lib/waiting.js";
import { describeEstimate, levelsAt } from "./cells.js";
import { LEVEL } from "./scene.js";
import { describePlace } from "./slices.js";
import { selector } from "./view.js";

const QUESTIONS = [
  ["suspects", "Suspect readings"],
  ["highest", "Highest gaps"],
  ["lowest", "Lowest gaps"],
  ["uncertain", "Most uncertain gaps"],
  ["total", "Total on screen"],
];
const LISTED = 10;
const MOST_SUSPECTS = 1000;
const FEW_CELLS = 500_000; // with more, suspects are looked for only when the user asks
const INTERVAL = `${percent(LEVEL)} interval`;

export function questionPanel(context, onSuspects) {
  const { job, signal } = context;
  const [nextTurn, body, tally] = [turns(signal), h("div"), h("span.muted")];
  const question = select(QUESTIONS, { ariaLabel: "Question", onchange: load });
  const summary = h("summary", "Suspects, rankings and totals", tally);
  const element = h("details.questions", { ontoggle: load }, summary, h(".stack", h(".tools", question), body));
  let scene, suspects, shown;

  function readSuspects() {
    // Not aborted on leaving the page, which would make the server end a process and start another.
    suspects ??= patiently(() => get(job.links.suspects, { most: MOST_SUSPECTS }), signal).then((found) => {
      fill(tally, found.count > 0 && counted(found.count, "suspect"));
      onSuspects(found);
      return found;
    });
    return suspects;
  }

  /** What the answer depends on, and the function that gives it. */
  function plan() {
    const [by, { view }, axis] = [question.value, scene, job.report.quantity_axis];
    if (by === "suspects") return [by, async () => suspectList(context, await readSuspects())];
    if (by === "total") return [JSON.stringify(view), (ask) => totals(context, scene, ask)];
    const fixed = axis == null ? {} : { [context.axes[axis].key]: view.cell[axis] };
    const asked = { by, fixed, k: LISTED, level: LEVEL };
    return [JSON.stringify(asked), async (ask) => ranking(context, await ask(job.links.top, asked))];
  }

  async function load() {
    if (!element.open || !scene) return;
    const [key, answer] = plan();
    if (key === shown) return;
    const turn = nextTurn();
    shown = key;
    fill(body, loading());
    const ask = (path, asked) => patiently(() => post(path, asked, { signal: turn }), turn);
    const content = await answer(ask).catch((error) => !isAbort(error) && notice("warning", error.message));
    if (!turn.aborted) fill(body, content);
  }

  // A failure is shown once the list is opened.
  if (job.report.holdout && job.observed <= FEW_CELLS) readSuspects().catch(() => {});
  function show(next) {
    scene = next;
    load();
  }
  return { element, show };
}

function cellLink({ axes, moveTo }, { indices, labels }, at) {
  return button(null, describePlace(axes, labels[at]), () => moveTo(indices[at]), "link");
}

function suspectList(context, found) {
  if (found.count === 0) return h("p.muted", "The other cells contradict no reading.");
  const text = (at, value, digits) => levelsAt(context.job, found.indices[at])?.[value] ?? number(value, digits);
  const rows = found.values.map((value, at) => [
    cellLink(context, found, at),
    text(at, value, ALL_DIGITS),
    text(at, found.expected[at], 4),
  ]);
  const extent = found.count > rows.length ? `The worst ${count(rows.length)} of ${count(found.count)} ` : "The ";
  const about = `${extent}readings that the other cells contradict. Download can replace them.`;
  return [h("p.muted", about), table(["Cell", "Observed", "Expected"], rows)];
}

function ranking(context, found) {
  if (found.values.length === 0) return h("p.muted", "There are no gaps to rank.");
  const rows = found.values.map((estimate, at) => {
    const { value, interval } = describeEstimate(estimate, found.lower?.[at], found.upper?.[at]);
    return [cellLink(context, found, at), value, interval ?? "–"];
  });
  return table(["Cell", "Filled", INTERVAL], rows);
}

/** Of the fibre and the plane, unless that would add up different quantities. */
async function totals({ job, axes }, { view, labels, across }, ask) {
  if (levelsAt(job, view.cell)) return h("p.muted", "A category has no total.");
  const parts = [[view.across], [view.across, view.down]].filter((spans) =>
    spans.every(({ axis }) => axis !== job.report.quantity_axis),
  );
  if (parts.length === 0) return h("p.muted", "These are different quantities. Choose another axis as Across.");
  const row = async (spans) => {
    const { values, lower, upper } = await ask(job.links.total, { index: selector(view, ...spans), level: LEVEL });
    const { value, interval } = describeEstimate(values[0], lower[0], upper[0]);
    const place = describePlace(axes, labels, ...spans.map(({ axis }) => axis));
    const others = spans.slice(1).map(({ axis, width }) => `${count(width)} of ${axes[axis].name}`);
    return [[place, ...others].filter(Boolean).join(" · "), value, interval];
  };
  const about = `Observed and filled cells, from ${across.labels[0]} to ${across.labels.at(-1)}.`;
  return [h("p.muted", about), table(["Cells", "Total", INTERVAL], await Promise.all(parts.map(row)))];
}
