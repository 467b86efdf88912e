// Which of several jobs did best. Only those that were tested on the same cells of the same data can be ranked.

const LETTERS = "ABCDEFGH";

/** By id, for each job that has a holdout: its `test`, its `error` as a share of the mean's, and whether it `isBest`. */
export function standings(jobs) {
  const tested = jobs.filter((job) => job.report?.holdout);
  const groups = [...Map.groupBy(tested, (job) => job.report.holdout.fingerprint ?? job.id).values()];
  const entries = groups.flatMap((group, at) => {
    const errors = group.map((job) => shareOfMean(job.report.holdout, group[0].report.holdout));
    const isBest = (error) => error === Math.min(...errors) && errors.some((other) => other > error);
    return group.map(({ id }, place) => [id, { test: LETTERS[at], error: errors[place], isBest: isBest(errors[place]) }]);
  });
  return new Map(entries);
}

/** Every job of a group is measured by one `yardstick`. Quantities count alike, whatever their units. */
function shareOfMean(holdout, yardstick) {
  const parts = (scores) => (scores.quantities?.length ? scores.quantities : [scores]);
  const means = new Map(parts(yardstick).map(({ index, mean_rmse: error }) => [index, error]));
  const shares = parts(holdout).map(({ index, rmse }) => rmse / means.get(index));
  const known = shares.filter(Number.isFinite);
  return known.reduce((sum, share) => sum + share, 0) / (known.length || 1);
}
