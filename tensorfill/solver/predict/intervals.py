"""Intervals: how large an error to expect at each cell, learnt and calibrated on the holdout.

All is in standard units and the user's coordinates. The expected error is log-linear in a few features, and
the interval is that error times a quantile of the holdout's errors over theirs (split conformal prediction).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers, Mask
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.cross_fit import cross_fit
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.measures import (
    ENOUGH,
    FEW,
    MANY,
    PLENTY,
    PRECISION,
    quantiles_by,
    shrunk,
    slice_moments,
)

NO_FEATURES = np.zeros((0, 0))
_CELLS_PER_SLICE = 400  # which give its error to about 5%
# The weights before the holdout speaks: a constant, the slices' noise, their sparsity, and the estimate's size.
# The correction's local features follow.
_EXPECTED = np.array([0.0, 0.7, 0.5, 0.0])
_FLOORS = (0, 0.03, 0.1, 0.2, 0.35, 0.6, 1)  # to choose from, as shares of a quantity's mean error


@dataclass(frozen=True)
class Intervals:
    starts: Integers  # where each axis's slices begin in the three tables
    noise: Floats  # per slice, the log of its relative error
    sparsity: Floats  # per slice, falling with its number of cells
    unknown: Floats  # per slice, the variance that too few cells leave open, whatever the holdout says
    weights: Floats
    ratios: Floats  # rising quantiles of error / expected error
    limits: Floats = field(
        default_factory=lambda: np.array([[0], [np.exp(200)]])
    )  # as in `Widths`, or one pair for all
    quantity_axis: int | None = None

    def expected_error(self, indices: Indices, estimates: Floats, local: Floats = NO_FEATURES) -> Floats:
        logs = np.zeros(len(indices))
        for weight, feature in zip(self.weights, self.features(indices, estimates, local), strict=False):
            logs += weight * feature
        return _limited(logs, self.limits_at(indices))

    def limits_at(self, indices: Indices) -> Floats:
        is_shared = self.quantity_axis is None or self.limits.shape[1] == 1
        return self.limits[:, 0 if is_shared else indices[:, self.quantity_axis]]

    def unknown_variance(self, indices: Indices) -> Floats:
        return self._summed(self.unknown, indices) if self.unknown.any() else np.zeros(len(indices))

    def grown(self, old: Observations, cells: Observations) -> Intervals:
        """The intervals for more `cells`, on axes that may be longer. A new slice gets the median noise."""
        tables: list[list[Floats]] = [[], [], []]
        for axis, (start, size, new_size) in enumerate(zip(self.starts, old.shape, cells.shape, strict=True)):
            noise, sparsity, unknown = (
                each[start : start + size] for each in (self.noise, self.sparsity, self.unknown)
            )
            before, after = (np.bincount(each.indices[:, axis], minlength=new_size) for each in (old, cells))
            enough, added = np.median(sparsity * (before[:size] + 1)) / 4, (0, new_size - size)
            lacking = (np.std(cells.values) * np.maximum(1 - after / enough, 0)) ** 2
            tables[0].append(np.pad(noise, added, "median"))
            tables[1].append(np.pad(sparsity * (before[:size] + 1), added, "median") / (after + 1))
            is_same = (after == before) & (np.arange(new_size) < size)
            tables[2].append(
                np.where(is_same, np.pad(unknown, added), lacking * (not cells.axes[axis].ordered))
            )
        noise, sparsity, unknown = map(np.concatenate, tables)
        return replace(
            self, starts=np.cumsum([0, *cells.shape[:-1]]), noise=noise, sparsity=sparsity, unknown=unknown
        )

    def features(self, indices: Indices, estimates: Floats, local: Floats) -> list[Floats]:
        noise, sparsity = self.log_noise(indices), self._summed(self.sparsity, indices)
        return [np.ones(len(indices)), noise, np.log1p(sparsity), log_size(estimates), *local]

    def with_unknown(self, axis: int, variances: Floats) -> Intervals:
        """The same intervals, with more variance in each slice of one axis."""
        unknown = self.unknown.copy()
        unknown[self.starts[axis] :][: len(variances)] += variances
        return replace(self, unknown=unknown)

    def log_noise(self, indices: Indices) -> Floats:
        return self._summed(self.noise, indices)

    def _summed(self, table: Floats, indices: Indices) -> Floats:
        total = np.zeros(len(indices))
        for column, start in zip(indices.T, self.starts, strict=True):
            total += table[start:].take(column)
        return total


@dataclass(frozen=True)
class Widths:
    """The expected error as a log-linear function of some features, with a factor for each quantity."""

    weights: Floats
    levels: Floats  # the logs of those factors
    limits: Floats  # 2 x quantities: the least and the greatest error to expect, whatever the features say
    ratios: Floats  # rising quantiles of error / expected error

    def expected_error(self, features: Floats, quantities: Indices | int) -> Floats:
        return _limited(self.weights @ features + self.levels[quantities], self.limits[:, quantities])


def _limited(logs: Floats, limits: Floats) -> Floats:
    errors: Floats = np.exp(np.minimum(logs, 200)).clip(*limits)
    return errors


def log_size(estimates: Floats) -> Floats:
    return np.log(np.abs(estimates) + 0.05)


def stacked(local: Sequence[Floats]) -> Floats:
    return np.array([row for rows in local for row in rows]) if local else NO_FEATURES


def slice_noise(cells: Observations, errors: Floats) -> list[Floats]:
    """For each axis, the log of each slice's error over the typical one, with the earlier axes' taken out."""
    step = len(errors) // np.clip(_CELLS_PER_SLICE * max(cells.shape), PLENTY, MANY * PLENTY) + 1
    rows = (
        slice(None) if step == 1 else np.random.default_rng(0).integers(len(errors), size=len(errors) // step)
    )
    sizes, logs = np.abs(errors[rows]) + PRECISION, []
    for column, size in zip(cells.indices[rows].T.astype(np.intp), cells.shape, strict=True):
        relative = np.bincount(column, sizes, size) / sizes.mean() + FEW
        relative /= np.bincount(column, minlength=size) + FEW
        sizes /= relative[column]
        logs.append(np.log(relative))
    return logs


def first_guess(kept: Observations, residuals: Floats, held: Observations, unknowns: int) -> Intervals:
    """What the kept cells alone say. Unless it is calibrated, errors are as large as the values' deviation."""
    deviation = float(np.std(kept.values)) if len(kept) > 2 else 1.0
    noise, sparsity, unknown = slice_noise(kept, residuals), [], []
    for axis, size in enumerate(kept.shape):
        counts = np.bincount(kept.indices[:, axis], minlength=size)
        enough = np.clip(np.median(counts[counts > 0]) / 4, 1, unknowns)
        # With enough held cells in slices that it emptied, the holdout speaks for empty slices.
        tested = np.count_nonzero(counts[held.indices[:, axis]] == 0) >= ENOUGH
        every = counts + np.bincount(held.indices[:, axis], minlength=size)
        sparsity.append(4 * enough / ((counts if tested else every) + 1))
        unknown.append(np.zeros(size) if tested else (deviation * np.maximum(1 - every / enough, 0)) ** 2)
    weights = np.array([np.log(deviation + PRECISION), 0, 0, 0])
    tables = np.concatenate(noise), np.concatenate(sparsity), np.concatenate(unknown)
    return Intervals(
        np.cumsum([0, *kept.shape[:-1]]), *tables, weights=weights, ratios=np.array([0.3, 0.6, 1.0, 1.7])
    )


def calibrated(
    guess: Intervals, held: Observations, split: Split, estimates: Floats, local: Floats
) -> tuple[Intervals, Floats]:
    """The calibrated intervals, and each held cell's error over what the other parts would have expected."""
    features = np.array(guess.features(held.indices, estimates, local))
    widths, ratios = learn_widths(features, np.pad(_EXPECTED, (0, len(local))), held, estimates, split)
    weights = widths.weights.copy()
    noise, weights[1] = guess.noise * weights[1], 1
    if held.quantity_axis is not None:
        noise[guess.starts[held.quantity_axis] :][: len(widths.levels)] += widths.levels
    limited = replace(guess, limits=widths.limits, quantity_axis=held.quantity_axis)
    return replace(limited, noise=noise, weights=weights, ratios=widths.ratios), ratios


def learn_widths(
    features: Floats,
    prior: Floats,
    held: Observations,
    estimates: Floats,
    split: Split,
    firmness: float = FEW,
) -> tuple[Widths, Floats]:
    """With the ratios, as `calibrated` gives them. The `prior` counts for `firmness` cells.

    The first feature is 1, and the next two can only widen an interval.
    """
    (column, count), errors = held.quantity_column(), np.abs(held.values - estimates) + PRECISION
    start = _regress(features, errors, prior, firmness, None)

    def learnt_from(rows: Mask) -> Widths:
        weights, levels = start, np.zeros(count)
        for _ in range(2 if count > 1 else 1):
            if count > 1:
                ratios = errors[rows] / np.exp(weights @ features[:, rows])
                levels = _levels(ratios, column[rows], count, split.gaps[rows])
            weights = _regress(
                features[:, rows], errors[rows] / np.exp(levels[column[rows]]), prior, firmness, weights
            )
        # A quantity may err by as much as it did, or by its own scale if any other did.
        ceilings = np.full(count, min(errors[rows].max(), 1))
        np.maximum.at(ceilings, column[rows], errors[rows])
        return Widths(weights, levels, np.array([np.zeros(count), ceilings]), np.zeros(0))

    expected = cross_fit(
        split.parts, lambda others, own: learnt_from(others).expected_error(features[:, own], column[own])
    )
    floors, ratios = _floors(errors, expected, column, count)
    widths = learnt_from(np.ones(len(held), bool))
    limits, kept = np.array([floors, widths.limits[1]]), min(len(ratios), MANY)
    places = -(-np.arange(1, kept + 1) * (len(ratios) + 1) // (kept + 1)) - 1
    return replace(widths, limits=limits, ratios=np.sort(ratios)[places]), ratios


def _floors(errors: Floats, expected: Floats, column: Indices, count: int) -> tuple[Floats, Floats]:
    """The least error to expect in each quantity, and the errors over those then expected.

    Where a fit is wrongly sure of a cell, the ratio is huge, and would widen every other cell's interval.
    The floors are the share of each quantity's mean error under which the errors are likeliest as Laplace variables.
    """
    # Each quantity gets one made-up cell of the usual error, and no cell counts towards its own floor.
    counts = np.bincount(column, minlength=count) + 1
    sums = np.bincount(column, errors, count) + errors.mean()
    others = (sums[column] - errors) / (counts[column] - 1)
    raised = [np.maximum(expected, share * others) for share in _FLOORS]
    best = np.argmin([np.log(each).mean() + np.log(np.mean(errors / each)) for each in raised])
    return _FLOORS[best] * sums / counts, errors / raised[best]


def _levels(ratios: Floats, column: Indices, count: int, gaps: Integers) -> Floats:
    """The log of how much wider each quantity's intervals must be than the others', to cover as often."""
    tested = np.bincount(np.unique(gaps * count + column) % count, minlength=count)  # the gaps of each
    sizes = np.sqrt(quantiles_by(column, ratios, count, 0.9) * slice_moments(column, ratios, count)[1])
    levels, known = np.zeros(count), tested > 0
    levels[known] = shrunk(np.log(sizes[known]), 2 / tested[known])[0]
    levels[known] -= np.average(levels[known], weights=tested[known])
    return levels


def _regress(
    features: Floats, errors: Floats, prior: Floats, firmness: float, start: Floats | None
) -> Floats:
    """Weights under which the errors are likeliest as Laplace variables, by Fisher scoring."""
    penalty = np.full(len(features), float(firmness))
    penalty[0] = 0
    weights = prior.copy() if start is None else start.copy()
    if start is None:
        weights[0] += np.log(np.mean(errors / np.exp(prior @ features)))
    inverse = np.linalg.inv(features @ features.T + np.diag(penalty))
    for _ in range(8 if start is None else 3):
        # A few spikes must not set the slopes.
        surprise = np.minimum(errors / np.exp(weights @ features), 10) - 1
        weights += (inverse @ (features @ surprise - penalty * (weights - prior))).clip(-1, 1)
    weights[1:3] = np.maximum(weights[1:3], 0)  # less to go on never narrows an interval
    return weights
