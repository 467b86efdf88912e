// Several jobs side by side: which did best, and their curves, one over another.

import { curves } from "../charts/curves.js";
import { loadPlotly } from "../charts/plotly.js";
import { swatch } from "../charts/tooltip.js";
import { get, unlessGone } from "../lib/api.js";
import { fill, h, section, setTitle } from "../lib/dom.js";
import { counted, jobName, parameters, percent } from "../lib/format.js";
import { emptyState, notice } from "../lib/notices.js";
import { patiently, sleep, untilVisible } from "../lib/waiting.js";
import { follow, newRun } from "./follow.js";
import { standings } from "./standings.js";
import { COLUMNS, jobTable } from "./table.js";

export const MOST_COMPARED = 8; // as many as there are colours that all can tell apart
const MOST_STREAMS = 4; // of a browser's six connections to a server
const POLL_MS = 1000;
const FIGURES = [
  ["ratio", "Ratio", "How much the fit still moves in an iteration."],
  ["change", "Change in X", "How much the estimates still move."],
  ["train_rmse", "Training error", "Each on its own model’s scale. It does not say which job is best."],
];
const UNLIKE =
  "These jobs differ in their data or in the cells that they were tested on. " +
  "Only the errors of jobs with the same test can be compared.";

export async function comparePage({ root, query, signal }) {
  setTitle("Compare");
  const ids = [...new Set(query.getAll("job"))].slice(0, MOST_COMPARED);
  if (ids.length === 0) return fill(root, emptyState("Nothing to compare", "Tick some jobs in the list first."));
  loadPlotly();
  const read = (id) => patiently(() => get(`/v1/jobs/${encodeURIComponent(id)}`, {}, signal), signal);
  const found = await Promise.all(ids.map((id) => read(id).catch(unlessGone)));
  let runs = found.filter(Boolean).map(newRun);
  let ranking;

  const place = (job) => ids.indexOf(job.id);
  const table = comparisonTable(place, (job) => ranking.get(job.id));
  const overlay = ([figure, title, hint]) => ({
    title,
    hint,
    log: true,
    series: (colors) =>
      runs.map(({ job, events }) => ({
        name: distinctName(job, runs),
        color: colors.series[place(job)],
        events,
        y: (event) => event[figure],
      })),
  });
  const charts = curves(FIGURES.map(overlay), { signal });
  const [remarks, grid] = [h(".stack"), h(".grid.three", charts.elements)];
  fill(root, h("h1", "Compare"), remarks, h(".card.flush", table.element), section("Curves", charts.control, grid));

  function show() {
    const [jobs, gone] = [runs.map(({ job }) => job), ids.length - runs.length];
    ranking = standings(jobs);
    const texts = [
      gone > 0 && `Left out: ${counted(gone, "job")} that could not be found. A deleted job is gone for good.`,
      [...ranking.values()].some(({ test }) => test !== "A") && UNLIKE,
    ].filter(Boolean);
    if (remarks.textContent !== texts.join("")) fill(remarks, ...texts.map((text) => notice("warning", text)));
    remarks.hidden = texts.length === 0;
    table.show(jobs);
    charts.update();
  }
  show();

  const unlessDeleted = (run, work) =>
    work.catch((error) => {
      unlessGone(error);
      runs = runs.filter((other) => other !== run);
      show();
    });
  // Finished jobs go first, because their streams end at once.
  const patience = ({ job }) => ["running", "queued"].indexOf(job.status);
  const waiting = new Set(runs);
  async function followInTurn() {
    while (waiting.size > 0) {
      const [run] = [...waiting].sort((a, b) => patience(a) - patience(b));
      waiting.delete(run);
      await unlessDeleted(run, follow(run, show, signal));
    }
  }
  /** The jobs that have no stream yet still show their status. */
  async function poll() {
    while (waiting.size > 0) {
      await sleep(POLL_MS).then(untilVisible);
      const keep = (run) => (job) => waiting.has(run) && (run.job = job);
      for (const run of waiting) await unlessDeleted(run, read(run.job.id).then(keep(run)));
      show();
    }
  }
  await Promise.all([...Array.from({ length: MOST_STREAMS }, followInTurn), poll()]);
}

function comparisonTable(place, standing) {
  const { name, status, method, error, time } = COLUMNS;
  const best = (job) => standing(job)?.isBest && h("span.badge.good", "Best");
  return jobTable({
    tick: { title: "", text: (job) => job.id, draw: (job) => swatch({ color: `var(--series-${place(job)})` }) },
    name,
    status,
    method,
    parameters: { title: "Parameters", text: describeParameters },
    test: { title: "Test", text: (job) => standing(job)?.test ?? "–" },
    error,
    share: {
      title: "Of the mean’s",
      text: (job) => JSON.stringify(standing(job) ?? null),
      draw: (job) => [percent(standing(job)?.error), " ", best(job)],
    },
    time,
  });
}

const describeParameters = (job) => parameters(job) || "defaults";

/** A job that is run again keeps its name, so a shared name gets the first thing that sets this job apart. */
function distinctName(job, runs) {
  const twins = runs.map((run) => run.job).filter((other) => other !== job && jobName(other) === jobName(job));
  if (twins.length === 0) return jobName(job);
  const marks = [({ method }) => method, describeParameters, ({ id }) => id.slice(0, 8)];
  const mark = marks.find((of) => twins.every((twin) => of(twin) !== of(job))) ?? marks.at(-1);
  return `${job.name} (${mark(job)})`;
}
