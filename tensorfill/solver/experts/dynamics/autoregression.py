"""A vector autoregression, learnt from sequences whose gaps hold a draw."""

from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats, Integers
from tensorfill.solver.algebra.gaussian import Term, second_moments, whitening, windows
from tensorfill.solver.algebra.ridge import LEAST_VARIANCE, ridge_fit, shrunk_covariance
from tensorfill.solver.holdout.cross_fit import PARTS
from tensorfill.solver.measures import FEW

FREE_LAGS = 3  # a series' own latest values, whose slopes are not shrunk
_MOST_CROSSED = 100  # regressors from other series
_REGIME_SLOPES, _REGIME_SHOCKS = 16, 4  # the rows, for each series, that the whole counts for in a regime


@dataclass(frozen=True)
class Autoregression:
    """(window - centre) @ filter is a row of shocks. A window's last row is the one that it predicts."""

    centre: Floats
    filter: Floats
    shocks: Floats  # their covariance
    covariance: Floats  # of a window

    @staticmethod
    def of(table: Floats, ends: Integers, weights: Floats, lags: int, caution: float) -> Autoregression:
        """From the windows of `table` that end at those rows.

        A slope on another series must gain as much as `caution` rows' squared shocks. One that chance suggested
        costs little in one step, but much across a long gap.
        """
        width, count = table.shape[1], float(weights.sum())
        centre = np.concatenate([weights @ table[ends - lag] for lag in range(lags, -1, -1)]) / count
        blocks = np.array_split(np.arange(len(ends)), PARTS)
        moments = np.array([second_moments(table, ends[rows], centre, weights[rows]) for rows in blocks])
        filter = np.zeros((len(centre), width))
        # Each series on its own past first, so that the ridge draws towards that and not towards zero.
        for series in range(width):
            filter[series::width, series] = _own_filter(moments[:, series::width, series::width], count)
        if width > 1:
            crossed = min(lags, max(1, _MOST_CROSSED // width))
            filter -= ridge_fit(
                moments,
                np.kron(_level_and_steps(lags)[:, :crossed], np.eye(width)).astype(float),
                filter,
                caution / count,
            )
        shocks = shrunk_covariance(filter.T @ moments @ filter, count)
        return Autoregression(centre, filter, shocks, moments.sum(0) / count)

    def term(self, ends: Integers, weights: Floats) -> Term:
        return Term(self.filter @ whitening(self.shocks), self.centre, ends, weights)

    def opening(self, ends: Integers, count: int) -> Term:
        """The first rows of a sequence have no past. They are like any rows, as far as `count` windows show that."""
        width = len(self.shocks)
        covariance, series = self.covariance[width:, width:], np.arange(len(self.centre) - width) % width
        trust = np.where(series[:, None] == series, 1, count / (count + len(series)))
        whiten = whitening(covariance * trust + FEW * LEAST_VARIANCE * np.eye(len(series)))
        return Term(whiten, self.centre[width:], ends, np.ones(len(ends)))

    def surprises(self, table: Floats, ends: Integers) -> Floats:
        """Each window's sum of squared shocks, which is 1 for each series on average."""
        whiten = self.filter @ whitening(self.shocks)
        return np.concatenate(
            [np.sum((found @ whiten) ** 2, 1) for _, found in windows(table, ends, self.centre)]
        )

    def within(self, table: Floats, ends: Integers, weights: Floats) -> Autoregression:
        """The autoregression, moved towards what these windows alone show."""
        width, count, moments = (
            len(self.shocks),
            weights.sum(),
            second_moments(table, ends, self.centre, weights),
        )
        squares = np.trace(np.linalg.solve(self.shocks, self.filter.T @ moments @ self.filter))
        loudness, rows = (squares / width + 1) / (count + 1), width + FEW / 2
        filter, latest = self.filter.copy(), slice(-3 * width, -width)
        gram = (moments + _REGIME_SLOPES * rows * max(loudness, 1) * self.covariance)[latest, latest]
        filter[latest] -= np.linalg.solve(
            gram + count * FEW * LEAST_VARIANCE * np.eye(len(gram)), moments[latest] @ filter
        )
        shocks = filter.T @ moments @ filter + _REGIME_SHOCKS * rows * loudness * self.shocks
        shocks = shocks / (count + _REGIME_SHOCKS * rows) + LEAST_VARIANCE * np.eye(width)
        return Autoregression(self.centre, filter, shocks, self.covariance)


def _level_and_steps(lags: int) -> Floats:
    """Columns of weights on one series' window: its last known value, and then the steps that led there."""
    latest = np.eye(lags + 1, lags, -1)[::-1]
    return latest - np.pad(latest[:, :-1], ((0, 0), (1, 0)))


def _own_filter(moments: Floats, count: float) -> Floats:
    lags, whole = moments.shape[1] - 1, moments.sum(0)
    free, others = np.hsplit(_level_and_steps(lags), [FREE_LAGS])
    gram = free.T @ whole @ free + count * LEAST_VARIANCE * np.eye(free.shape[1])
    unexplained = np.eye(lags + 1) - free @ np.linalg.solve(gram, free.T @ whole)
    filter = unexplained[:, -1:]
    if others.size:
        filter = filter - ridge_fit(moments, unexplained @ others, filter)
    return filter[:, 0]
