"""Cells past the end of the ordered axis.

Several rules carry each series on from its history, with the gaps filled. They are tried from many earlier moments.
That backtest gives their weights, and the error to expect at each distance. A series is worked out when asked for.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tensorfill.core.answer import Answer
from tensorfill.core.arrays import Floats, Indices, Integers
from tensorfill.core.axes import locate
from tensorfill.core.checks import check_indices, check_level
from tensorfill.core.errors import InputError
from tensorfill.core.growth import grown
from tensorfill.core.observations import Observations, hash_cells
from tensorfill.solver.answers.trends import Rules
from tensorfill.solver.holdout.scores import conformal_quantile
from tensorfill.solver.holdout.weights import best_weights, tamed
from tensorfill.solver.kernels.threads import single_threaded_blas
from tensorfill.solver.measures import FEW, MANY, PRECISION
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.predict.readout import as_filled
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.series import series_axis

_HISTORY, _TAUGHT_BY, _ORIGINS = 2500, 60, 30  # steps; series; moments
_NUMBERS_AT_ONCE = 5_000_000
_CAUTION = 1.15  # The future is less like the past than the past is like itself.


@dataclass(frozen=True)
class Forecast:
    """A model's tensor with a longer axis of times. Cells within the model's own shape are answered as it does."""

    observations: Observations  # on the longer shape
    axis: int
    _estimator: Estimator
    _future: _Future

    @staticmethod
    def of(estimator: Estimator, horizon: int) -> Forecast:
        cells, future = estimator.observations, _Future(estimator, horizon)
        shape = tuple(size + horizon * (axis == future.axis) for axis, size in enumerate(cells.shape))
        longer = Observations(
            cells.indices,
            cells.values,
            shape,
            tuple(map(grown, cells.axes, cells.shape, shape, strict=False)),
        )
        return Forecast(longer, future.axis, estimator, future)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.observations.shape

    def locate(self, labels: Sequence[Sequence[object]]) -> Indices:
        return locate(self.observations.axes, self.shape, labels)

    def query(self, indices: ArrayLike, level: float | None = None) -> Answer:
        """As `Model.query`."""
        cells = check_indices(indices, self.shape)
        if level is not None:
            check_level(level)
        is_future = cells[:, self.axis] >= self._estimator.observations.shape[self.axis]
        if level is not None and self._estimator.intervals is None:
            raise InputError(
                "level", "this model was fitted with holdout=0, so it has no intervals; refit it"
            )
        parts = (
            self._estimator.query(cells[~is_future], level, False),
            self._future.query(cells[is_future], level),
        )
        order = np.argsort(np.argsort(is_future, kind="stable"))
        return Answer._make(
            None if past is None or own is None else np.append(past, own)[order]
            for past, own in zip(*parts, strict=True)
        )

    def fill(self, indices: ArrayLike, level: float | None = None) -> Answer:
        """As `Model.fill`."""
        return as_filled(
            self.query(indices, level), self._estimator.quantities, check_indices(indices, self.shape)
        )


class _Future:
    def __init__(self, estimator: Estimator, horizon: int) -> None:
        cells = estimator.observations
        if (axis := series_axis(cells)) is None:
            raise InputError(
                "horizon", "needs an axis of times; if one is in order, name it in ordered and fit again"
            )
        self.axis, self._estimator = axis, estimator
        self._end = int(cells.indices[:, axis].max()) + 1  # Empty slices after it are no history.
        self._steps = np.arange(max(self._end - _HISTORY, 0), self._end)
        if (length := len(self._steps)) < FEW / 2:
            raise InputError(
                "horizon", f"needs a history of at least {FEW // 2} steps, and there are {length}"
            )
        self._reach = cells.shape[axis] + horizon - self._end
        self._tested = min(self._reach, max(length // 4, 1))
        self._bands = np.log2(np.arange(self._tested) + 1).astype(np.int64)  # each twice as long as the last
        first = max(length // 2, length - self._tested - _ORIGINS * max(self._tested, FEW + 1))
        self._origins = np.unique(np.linspace(first, length - self._tested, _ORIGINS).astype(np.int64))
        numbers = estimator.quantities.numbers(cells)
        sample = numbers.indices[np.random.default_rng(0).integers(len(numbers), size=FEW * _TAUGHT_BY)]
        with single_threaded_blas():
            self._learn(*self._history(self._series_of(sample)[0][:_TAUGHT_BY]), cells.axes[axis].cycles)

    def query(self, indices: Indices, level: float | None) -> Answer:
        """All of the cells lie past the end."""
        estimator, quantities = self._estimator, self._estimator.quantities
        (series, which), leads = self._series_of(indices), indices[:, self.axis] - self._end
        centres, errors = np.empty((2, len(indices)))
        step = max(
            1,
            _NUMBERS_AT_ONCE // (FEW * (len(self._origins) * self._tested + self._reach) + len(self._steps)),
        )
        with single_threaded_blas():
            for start in range(0, len(series), step):
                own = (which >= start) & (which < start + step)
                found = self._forecast(series[start : start + step])
                centres[own], errors[own] = (each[which[own] - start, leads[own]] for each in found)

        def value(standard: Floats) -> Floats:
            values = quantities.restore(indices, standard) + estimator.faults.offsets(indices)
            return values.clip(*quantities.bounds[:, quantities.of_cells(indices)])

        values, is_category = value(centres), quantities.are(Kind.category, indices)
        answer = Answer(values, np.zeros(len(indices), bool))
        if level is None:
            return answer
        half = errors * conformal_quantile(self._ratios, level) * ~is_category
        linked = quantities.unscaled(indices, centres)
        lower, upper = estimator.interval(indices, linked, values, half, level)
        return Answer(values, answer.observed, np.minimum(lower, values), np.maximum(upper, values))

    def _series_of(self, indices: Indices) -> tuple[Indices, Integers]:
        """One cell of each series, and each cell's series."""
        _, firsts, which = np.unique(
            hash_cells(indices, without=self.axis), return_index=True, return_inverse=True
        )
        return indices[firsts], which

    def _history(self, series: Indices) -> tuple[Floats, Floats]:
        """Series x steps in standard units; and 1 for a cell that was observed."""
        estimator, indices = self._estimator, np.repeat(series, len(self._steps), 0)
        indices[:, self.axis] = np.tile(self._steps, len(series))
        values, observed = estimator.sound_values(indices)
        standard = estimator.quantities.standardise(indices, values - estimator.faults.offsets(indices))
        return standard.reshape(len(series), -1), np.where(observed, 1.0, 1e-3).reshape(len(series), -1)

    def _backtest(self, history: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Errors, as rules x series x origins x leads; and the weight of each, which has no first axis."""
        places = self._origins[:, None] + np.arange(self._tested)
        return history[:, places] - self._early.forecasts(history, self._origins, self._tested), weights[
            :, places
        ]

    def _learn(self, history: Floats, weights: Floats, cycles: tuple[int, ...]) -> None:
        self._early, self._rules = (
            Rules(history, cycles, self._origins[0], end) for end in (self._origins[0], None)
        )
        errors, weights = self._backtest(history, weights)
        sizes = np.sqrt(np.median(np.mean(errors**2, 2), 0))[:, None] + PRECISION
        evened, self._weights = (
            errors / sizes * np.sqrt(weights),
            np.empty((self._bands[-1] + 1, len(errors))),
        )
        for band in range(len(self._weights)):
            own = evened[..., self._bands == band].reshape(len(errors), -1)
            merits = 1 / (np.mean(own**2, 1) + PRECISION) ** 2
            self._weights[band] = best_weights(
                tamed(own[:, :: own.shape[1] // (FEW * MANY) + 1]), merits / merits.sum(), 0.1
            )
        mixed = self._mixed(errors, weights)[1]
        usual = np.average(np.abs(mixed), (1, 2), weights)[:, None] + PRECISION
        self._growth = (
            np.maximum.accumulate(np.average(np.abs(mixed) / usual[:, None], (0, 1), weights)) + PRECISION
        )
        ratios = (np.abs(mixed) / self._sizes(mixed, weights)[:, None])[weights >= weights.max() / 2]
        self._ratios = _CAUTION * np.quantile(ratios, np.linspace(0, 1, min(len(ratios), MANY) + 2)[1:-1])

    def _mixed(self, errors: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each series favours the rules that suit it. Returns their weights, rules x series x leads, and the errors."""
        losses = np.average(np.abs(errors), 2, np.broadcast_to(weights, errors.shape)) + PRECISION
        losses = np.stack(
            [losses[..., abs(self._bands - band) <= 1].mean(2) for band in range(len(self._weights))], 2
        )
        own = (self._weights.T[:, None] + 0.02) * (losses.min(0) / losses) ** 4
        own = (own / own.sum(0))[..., self._bands]
        return own, np.einsum("rsl,rsol->sol", own, errors)

    def _sizes(self, mixed: Floats, weights: Floats) -> Floats:
        """Series x leads: the error to expect. It grows as all series' do, and as this one's own does."""
        own = np.maximum.accumulate(np.average(np.abs(mixed), 1, weights), 1) + PRECISION
        shared = np.mean(own / self._growth, 1, keepdims=True) * self._growth
        return np.asarray(np.sqrt(own * shared))

    def _forecast(self, series: Indices) -> tuple[Floats, Floats]:
        """The estimates and their expected errors, as series x leads."""
        history, weights = self._history(series)
        errors, weights = self._backtest(history, weights)
        (own, mixed), leads = self._mixed(errors, weights), np.arange(self._reach)
        forecasts = self._rules.forecasts(history, np.array([history.shape[1]]), self._reach)[:, :, 0]
        centres = np.sum(own[..., leads.clip(max=self._tested - 1)] * forecasts, 0)
        for row in np.flatnonzero(self._estimator.quantities.are(Kind.category, series)):
            levels, counts = np.unique(history[row, -FEW * FEW :], return_counts=True)
            centres[row] = levels[counts.argmax()]
        # Past what the backtest reached, errors grow as a random walk's do. They never stop growing altogether.
        further = np.sqrt(np.maximum((leads + 1) / self._tested, 1)) * (leads + 1) ** 0.01
        return centres, self._sizes(mixed, weights)[:, leads.clip(max=self._tested - 1)] * further
