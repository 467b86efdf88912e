// Can I trust it? The report's sentence, its main figures, its warnings, and the evidence.

import { grade } from "../jobs/status.js";
import { h, meter, tiles } from "../lib/dom.js";
import { cellCount, count, counted, duration, number, percent } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { notice } from "../lib/notices.js";
import { evidence } from "./evidence.js";

const ENDINGS = {
  converged: "converged",
  exact_fit: "fits exactly",
  effort_spent: "ran its course",
  max_iterations: "hit the iteration limit",
  time_limit: "hit the time limit",
};

export function verdict(job, described, signal) {
  const { report } = job;
  const kind = report.verdict ?? (report.holdout ? tone(report.holdout) : "untested");
  const headline = h(
    `.verdict.${kind}`,
    h("span.seal", icon(kind === "good" ? "check" : "alert")),
    h("div", h("h2", "Can I trust it?"), h("p", report.summary)),
  );
  return h(
    "section",
    { ariaLabel: "Can I trust it?" },
    h(".card.flush", headline, figures(job)),
    report.warnings?.length > 0 &&
      notice(
        "warning",
        report.warnings.map((warning) => h("p", warning)),
      ),
    evidence(job, described, signal),
  );
}

/** For a stored report that has no verdict. A few wild values can make a sound fit look no better than the mean. */
function tone(holdout) {
  return holdout.wild_values ? "fair" : grade(holdout.relative_error);
}

function figures({ report, shape, observed }) {
  const { holdout } = report;
  const gaps = cellCount(shape) - observed;
  const ending = ENDINGS[report.stop_reason] ?? report.stop_reason ?? "ended";
  return tiles([
    holdout ? errorFigure(holdout) : ["Training error", number(report.train_rmse), "on the cells that it saw"],
    holdout?.coverage != null && [
      "90% intervals cover",
      percent(holdout.coverage),
      `of ${counted(holdout.cells, "held-out cell")}`,
    ],
    ["Gaps filled", gaps < 1e9 ? count(gaps) : number(gaps), `${percent(gaps / cellCount(shape))} of all cells`],
    ["Fitted in", duration(report.seconds), `${counted(report.iterations, "iteration")}, ${ending}`],
  ]);
}

/** Where quantities differ in their units, an error over them all means nothing, but its share does. */
function errorFigure({ rmse, mean_rmse: meanRmse, relative_error: ofMean, quantities, ...against }) {
  const share = against.over_rival ?? ofMean;
  const isMixed = quantities?.length > 0;
  const [ours, theirs] = isMixed ? [percent(share), "100%"] : [number(rmse), number(against.rival_rmse ?? meanRmse)];
  const longest = Math.max(1, share);
  const bars = h("span.versus", meter(share / longest, grade(Math.max(ofMean, share - 1))), meter(1 / longest));
  const rival = against.rival && isMixed ? "the best simple rules" : (against.rival ?? "the plain mean");
  return ["Holdout error", [ours, bars], `against ${theirs} for ${rival}`];
}
