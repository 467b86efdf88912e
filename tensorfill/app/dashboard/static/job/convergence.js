// How the fit is settling: the latest figures, and their curves.

import { curves } from "../charts/curves.js";
import { isUnfinished } from "../jobs/status.js";
import { fill, h, section, tiles } from "../lib/dom.js";
import { count, counted, describeSize, duration, number, percent, sentence } from "../lib/format.js";

const MOST_RANKS = 8;

export function convergence(run, signal) {
  const line = (name, color, figure, mark) => ({ name, color, mark, events: run.events, y: (event) => event[figure] });
  const ratio = {
    title: "Ratio",
    hint: "How much the fit still moves in an iteration.",
    log: true,
    series: ({ series, muted }) => [
      line("Ratio", series[0], "ratio"),
      line("Change in X", series[2], "change"),
      line("Duality gap", series[3], "gap"),
      { ...line("Tolerance", muted, "tolerance", "dash"), y: (event) => event.tolerance || null },
    ],
  };
  const error = {
    title: "Error",
    hint: "Of the low-rank model, on its own scale.",
    log: true,
    series: ({ series }) => [line("Training", series[0], "train_rmse"), line("Holdout", series[1], "holdout_rmse")],
  };
  const ranks = {
    title: "Ranks",
    hint: "The size of the model while it is fitted.",
    steps: true,
    series: ({ series }) =>
      series
        .slice(0, MOST_RANKS)
        .map((color, at) => ({ ...line(`Rank ${at + 1}`, color), y: (event) => event.ranks[at] })),
  };
  const charts = curves([ratio, error, ranks], { signal, phases: () => run.phases });
  const figures = h(".card.flush");
  const element = section("Convergence", charts.control, figures, h(".grid.three", charts.elements));

  function show() {
    element.hidden = !run.job.progress;
    if (element.hidden) return;
    fill(figures, latestFigures(run));
    charts.update();
  }
  return { element, show };
}

/** These are where the curves end. The finished result, which is more than the low-rank model, has its own above. */
function latestFigures({ job, events }) {
  const { progress } = job;
  const isStopped = ["failed", "cancelled"].includes(job.status);
  const holdout = isStopped ? null : events.findLast((event) => event.holdout_rmse != null)?.holdout_rmse;
  const members = Object.entries(job.report?.members ?? {}).sort(([, a], [, b]) => b - a);
  const blend = members.map(([name, weight]) => `${name} ${percent(weight)}`).join(" · ");
  const phase = [
    isUnfinished(job) ? "Phase" : "Last phase",
    sentence(progress.phase),
    describeSize(job.report) ?? `ranks ${progress.ranks.join(", ")}`,
  ];
  return tiles([
    members.length > 1 ? ["Blend", counted(members.length, "model"), blend] : phase,
    ["Iteration", count(progress.iteration), `after ${duration(progress.elapsed)}`],
    ["Ratio", number(progress.ratio), `tolerance ${number(progress.tolerance)}`],
    ["Training error", number(progress.train_rmse), holdout == null ? "" : `holdout ${number(holdout)}`],
  ]);
}
