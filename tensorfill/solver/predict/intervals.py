"""Intervals: how large an error to expect at each cell, learnt and calibrated on the holdout.

All is in standard units and the user's coordinates. The expected error is log-linear in a few features, and
the interval is that error times a quantile of the holdout's errors over theirs (split conformal prediction).
"""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.split import folds

NO_FEATURES = np.zeros((0, 0))
PRECISION = 1e-7  # of a fit in single precision
_MOST_QUANTILES = 1000
_PRIOR_CELLS, _CELLS_PER_SLICE, _ENOUGH_CELLS = 8, 400, 30_000
_TESTED = 30  # held cells in emptied slices, from which the holdout speaks for empty slices
# The weights before the holdout speaks: a constant, the slices' noise, their sparsity, and the estimate's size.
# The correction's local features follow.
_EXPECTED = np.array([0.0, 0.7, 0.5, 0.0])
_PRIOR_STRENGTH = 10.0


@dataclass(frozen=True)
class Spread:
    starts: Integers  # where each axis's slices begin in the three tables
    noise: Floats  # per slice, the log of its relative error
    sparsity: Floats  # per slice, falling with its number of cells
    unknown: Floats  # per slice, the variance that too few cells leave open, whatever the holdout says
    weights: Floats
    ratios: Floats  # rising quantiles of error / expected error

    def expected_error(self, indices: Indices, estimates: Floats, local: Floats = NO_FEATURES) -> Floats:
        logs = np.zeros(len(indices))
        for weight, feature in zip(self.weights, self.features(indices, estimates, local), strict=False):
            logs += weight * feature
        return np.exp(np.minimum(logs, 200))

    def half_width(self, indices: Indices, estimates: Floats, local: Floats, level: float) -> Floats:
        half = self.expected_error(indices, estimates, local) * conformal_quantile(self.ratios, level)
        if self.unknown.any():
            half = np.hypot(
                half, NormalDist().inv_cdf((1 - level) / 2) * np.sqrt(self._summed(self.unknown, indices))
            )
        return half

    def features(self, indices: Indices, estimates: Floats, local: Floats) -> list[Floats]:
        noise, sparsity = self._summed(self.noise, indices), self._summed(self.sparsity, indices)
        return [np.ones(len(indices)), noise, np.log1p(sparsity), np.log(np.abs(estimates) + 0.05), *local]

    def _summed(self, table: Floats, indices: Indices) -> Floats:
        total = np.zeros(len(indices))
        for column, start in zip(indices.T, self.starts, strict=True):
            total += table[start:].take(column)
        return total


def conformal_quantile(ratios: Floats, level: float) -> float:
    """The quantile that covers a new cell at `level`. Past the sample's end, the tail is exponential."""
    # A small holdout may be a lucky one, so the level is raised by most of its standard error.
    tail = 1 - level
    tail -= min(0.75 * np.sqrt(level * tail / len(ratios)), tail / 2)
    place = (1 - tail) * (len(ratios) + 1)
    if place <= len(ratios):
        return float(np.interp(place, np.arange(len(ratios) + 1), np.append(0, ratios)))
    return float(ratios[-1] * np.log(tail) / -np.log(len(ratios) + 1))


def slice_noise(cells: Observations, errors: Floats) -> list[Floats]:
    """For each axis, the log of each slice's error over the typical one, with the earlier axes' taken out."""
    step = len(errors) // max(_ENOUGH_CELLS, _CELLS_PER_SLICE * max(cells.shape)) + 1
    rows = (
        slice(None) if step == 1 else np.random.default_rng(0).integers(len(errors), size=len(errors) // step)
    )
    sizes, logs = np.abs(errors[rows]) + PRECISION, []
    for column, size in zip(cells.indices[rows].T.astype(np.intp), cells.shape, strict=True):
        relative = np.bincount(column, sizes, size) / sizes.mean() + _PRIOR_CELLS
        relative /= np.bincount(column, minlength=size) + _PRIOR_CELLS
        sizes /= relative[column]
        logs.append(np.log(relative))
    return logs


def first_guess(train: Observations, residuals: Floats, held: Observations, rank: int) -> Spread:
    """What the training cells alone say. Unless it is calibrated, errors are as large as the values' deviation."""
    deviation = float(np.std(train.values)) if len(train) > 2 else 1.0
    noise, sparsity, unknown = slice_noise(train, residuals), [], []
    for axis, size in enumerate(train.shape):
        counts = np.bincount(train.indices[:, axis], minlength=size)
        enough = np.clip(np.median(counts[counts > 0]) / 4, 1, rank)
        tested = np.count_nonzero(counts[held.indices[:, axis]] == 0) >= _TESTED
        every = counts + np.bincount(held.indices[:, axis], minlength=size)
        sparsity.append(4 * enough / ((counts if tested else every) + 1))
        unknown.append(np.zeros(size) if tested else (deviation * np.maximum(1 - every / enough, 0)) ** 2)
    weights = np.array([np.log(deviation + PRECISION), 0, 0, 0])
    tables = np.concatenate(noise), np.concatenate(sparsity), np.concatenate(unknown)
    return Spread(
        np.cumsum([0, *train.shape[:-1]]), *tables, weights=weights, ratios=np.array([0.3, 0.6, 1.0, 1.7])
    )


def calibrated(guess: Spread, held: Observations, estimates: Floats, local: Floats) -> tuple[Spread, Floats]:
    """Also returns each held cell's error over the error that the other cells would have expected of it."""
    features = np.array(guess.features(held.indices, estimates, local))
    errors, parts = np.abs(held.values - estimates) + PRECISION, folds(len(held))
    weights, ratios = _regress(features, errors, None), np.empty(len(held))
    for part in np.unique(parts):
        own = parts == part
        ratios[own] = errors[own] / np.exp(
            _regress(features[:, ~own], errors[~own], weights) @ features[:, own]
        )
    count = min(len(ratios), _MOST_QUANTILES)
    places = -(-np.arange(1, count + 1) * (len(ratios) + 1) // (count + 1)) - 1
    noise, weights[1] = guess.noise * weights[1], 1
    return replace(guess, noise=noise, weights=weights, ratios=np.sort(ratios)[places]), ratios


def _regress(features: Floats, errors: Floats, start: Floats | None) -> Floats:
    """Weights under which the errors are likeliest as Laplace variables, by Fisher scoring."""
    prior = np.zeros(len(features))
    prior[: len(_EXPECTED)] = _EXPECTED
    penalty = np.full(len(features), _PRIOR_STRENGTH)
    penalty[0] = 0
    weights = prior.copy() if start is None else start.copy()
    if start is None:
        weights[0] = np.log(np.mean(errors / np.exp(prior @ features)))
    inverse = np.linalg.inv(features @ features.T + np.diag(penalty))
    for _ in range(8 if start is None else 3):
        surprise = np.minimum(errors / np.exp(weights @ features), 10) - 1
        weights += (inverse @ (features @ surprise - penalty * (weights - prior))).clip(-1, 1)
    weights[1:3] = np.maximum(weights[1:3], 0)  # less to go on never narrows an interval
    return weights
