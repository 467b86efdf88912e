"""Fills sequences by an autoregression, which is learnt through their gaps by drawing and refitting in turn."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count

import numpy as np

from tensorfill.core.arrays import Floats, Integers
from tensorfill.solver.algebra.gaussian import Gaps, Posterior, Round, Term
from tensorfill.solver.experts.dynamics.autoregression import Autoregression
from tensorfill.solver.experts.dynamics.profiles import profile
from tensorfill.solver.measures import ENOUGH, FEW

_ROUNDS = 8
# A row of large shocks counts for less, by this power of its weight under Student's t with these degrees of freedom.
# With the whole weight, floods and rush hours would be taken for faults.
_DOUBT, _TAILS = 0.25, 4
# Limits on the number of regimes by state, of those by time, and of the components that make a state.
_REGIMES, _PERIODS, _STATE_SIZE = 8, 64, 4
_BY_STATE, _BY_TIME = 3, 2  # how many ways of dividing the rows are averaged


class Smoother:
    """`table` is sequences x steps x series, with NaN in its gaps. Inside, the sequences lie end to end."""

    def __init__(
        self, table: Floats, lags: int, cycles: Sequence[int], caution: float, rng: np.random.Generator
    ) -> None:
        (sequences, length, self._width), self._shape = table.shape, table.shape
        self._lags, self._cycles, self._caution, self._rng = lags, cycles, caution, rng
        self._gaps = Gaps(np.isnan(table).reshape(-1, self._width), lags, length)
        self._openings = np.arange(sequences) * length + lags - 1
        self._ends = (self._openings[:, None] + np.arange(1, length - lags + 1)).ravel()
        # A window of nothing but gaps holds only the last round's guess, and would hold the model to it.
        gaps = self._gaps.before[self._ends + 1] - self._gaps.before[self._ends - lags]
        self._teaches = gaps < self._width * (lags + 1)
        self._start = _interpolated(table).reshape(-1, self._width)

    def rounds(self, is_late: Callable[[], bool] = bool) -> Iterator[Round]:
        """The round in which the model has been learnt. Later ones resample the rows, and so draw its parameters."""
        ends, self._weights, repeating = self._ends, np.ones(len(self._ends)), 0.0 * self._start
        mean = self._draw = self._start
        for number in count(1):
            whole, before = (self._draw + repeating).reshape(self._shape), repeating
            repeating = np.tile(profile(whole, self._cycles), (len(whole), 1))
            mean, draw = mean + before - repeating, self._draw + before - repeating
            weights = self._weights * (self._rng.exponential(size=len(ends)) if number > _ROUNDS else 1)
            taught_by = ends[self._teaches], weights[self._teaches]
            self._model = model = Autoregression.of(draw, *taught_by, self._lags, self._caution)
            self._weights = ((_TAILS + self._width) / (_TAILS + model.surprises(draw, ends))) ** _DOUBT
            terms = [model.term(ends, self._weights), model.opening(self._openings, len(ends))]
            posterior = Posterior(self._gaps, mean, terms)
            mean, self._draw = posterior.mean, posterior.draw(self._rng)
            if number >= _ROUNDS or is_late():
                yield Round(terms, posterior, repeating)

    def run(self, is_late: Callable[[], bool]) -> tuple[Floats, Floats]:
        """The means and the variances."""
        learnt = next(self.rounds(is_late))
        mean, repeating, opening = learnt.posterior.mean, learnt.offsets, learnt.terms[1]
        variances, total, divisions = learnt.posterior.variances(), mean.copy(), 1
        del learnt  # its band is the peak of memory
        for regimes in self._divisions(mean):
            if is_late():
                break
            terms = _terms_by_regime(self._model, self._draw, self._ends, self._weights, regimes)
            total, divisions = total + Posterior(self._gaps, mean, [*terms, opening]).mean, divisions + 1
        return (total / divisions + repeating).reshape(self._shape), variances.reshape(self._shape)

    def _divisions(self, table: Floats) -> Iterator[Integers]:
        """Ways to give each window a regime, in which the series may move otherwise: by state, or by time."""
        ends, rng = self._ends, self._rng
        if (regimes := min(len(ends) // (5 * self._width + 2 * ENOUGH), _REGIMES)) < 2:
            return
        past = sum(table[ends - lag] for lag in range(1, min(self._lags, 3) + 1))
        past = past - np.mean(past, 0)
        spectrum, basis = np.linalg.eigh(past.T @ past)
        states = (past @ basis / (np.abs(spectrum) + 1e-10) ** 0.35)[:, -_STATE_SIZE:]
        for _ in range(_BY_STATE):
            stretched = states * rng.uniform(0.3, 1, states.shape[1])
            centres = stretched[rng.choice(len(ends), regimes, replace=False)]
            yield np.argmin(np.sum(centres**2, 1) - 2 * stretched @ centres.T, 1)
        periods = min(len(ends) // (3 * max(self._width, ENOUGH)), _PERIODS)
        for offset in np.arange(_BY_TIME) / _BY_TIME:
            yield (np.linspace(0, periods, len(ends), endpoint=False) + offset).astype(np.int64)


def _terms_by_regime(
    model: Autoregression, table: Floats, ends: Integers, weights: Floats, regimes: Integers
) -> Iterator[Term]:
    for rows in np.split(np.argsort(regimes, kind="stable"), np.cumsum(np.bincount(regimes))[:-1]):
        own = model.within(table, ends[rows], weights[rows]) if len(rows) > FEW else model
        yield own.term(ends[rows], weights[rows])


def _interpolated(table: Floats) -> Floats:
    length, is_gap = table.shape[1], np.isnan(table)
    steps = np.arange(length)[:, None]
    before = np.maximum.accumulate(np.where(is_gap, -1, steps), 1)
    after = np.minimum.accumulate(np.where(is_gap, length, steps)[:, ::-1], 1)[:, ::-1]
    before, after = np.where(before < 0, after, before), np.where(after == length, before, after)
    first, last = (np.take_along_axis(table, each.clip(0, length - 1), 1) for each in (before, after))
    line: Floats = first + (last - first) * (steps - before) / np.maximum(after - before, 1)
    return np.nan_to_num(line)
