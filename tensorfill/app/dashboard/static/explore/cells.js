// A cell's value in words.

import { ALL_DIGITS, number } from "../lib/format.js";

/** The text of a category's levels, if that is what the cell holds. Denoised answers are plain numbers. */
export function levelsAt({ report }, cell, denoise) {
  return denoise ? null : report.quantities?.[cell[report.quantity_axis] ?? 0]?.levels;
}

/** A cell of a fibre. An estimate gets as many digits as it takes to tell its interval's ends apart. */
export function describeCell(job, { view, fibre: { values, observed, lower, upper } }, at) {
  const kind = view.denoise ? "Denoised" : observed[at] ? "Observed" : "Filled";
  const level = levelsAt(job, view.cell.with(view.across.axis, view.across.start + at), view.denoise)?.[values[at]];
  if (level) return { kind, value: level };
  if (kind === "Observed") return { kind, value: number(values[at], ALL_DIGITS) };
  return { kind, ...describeEstimate(values[at], lower?.[at], upper?.[at]) };
}

export function describeEstimate(value, lower, upper) {
  const needed = lower == null ? 6 : 2 + Math.ceil(Math.log10(Math.abs(value) / (upper - lower)));
  const digits = Math.min(Math.max(needed || 0, 3), ALL_DIGITS);
  const interval = lower == null ? null : `${number(lower, digits)} to ${number(upper, digits)}`;
  return { value: number(value, digits), interval };
}
