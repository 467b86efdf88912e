// Each quantity's verdict, against the simple rule that did best on it.

import { h, table } from "../lib/dom.js";
import { count, number, percent, sentence } from "../lib/format.js";

const TITLES = ["Quantity", "Verdict", "Kind", "Bounds", "Holdout error", "Best simple rule", "Its error"];

/** A report from another version may have no `facts`, and no rivals but the mean. */
export function quantityTable(scored, facts) {
  const row = ({ name, index, rmse, mean_rmse: meanRmse, rival, rival_rmse: rivalRmse, coverage, cells }) => {
    const { verdict, kind, bounds } = facts?.[index] ?? {};
    const about = [verdict && h(`span.badge.${verdict}`, sentence(verdict)), kind, bounds && describeBounds(bounds)];
    const against = [rival ?? "the mean", number(rivalRmse ?? meanRmse)];
    return [name, ...about, number(rmse), ...against, percent(coverage), count(cells)];
  };
  return h(
    "details.card.flush",
    h("summary", "Verdict by quantity", h("span.muted", "Run again changes a kind or a bound")),
    table([...TITLES, "90% intervals cover", "Cells"], scored.map(row)),
  );
}

function describeBounds([low, high]) {
  if (low == null) return high == null ? "none" : `up to ${number(high, 6)}`;
  return high == null ? `from ${number(low, 6)}` : `${number(low, 6)} to ${number(high, 6)}`;
}
