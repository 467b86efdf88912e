"""Draws of gaps, and totals. The joint source says how cells go together, and the holdout how far each may lie off."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from tensorfill.core.answer import Totals
from tensorfill.core.arrays import Floats, Indices, Integers
from tensorfill.core.errors import InputError
from tensorfill.solver.answers.joint import FromChains, FromTheTable, Key, uniforms
from tensorfill.solver.kernels.threads import in_threads, single_threaded_blas
from tensorfill.solver.memory import Memory
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.panel import Panel

# A total's interval comes from this many draws, or from fewer where the cells are so many that it would be slow.
_MOST_DRAWS, _FEWEST_DRAWS, _WORK = 400, 60, 40_000_000


class Sampler:
    def __init__(self, estimator: Estimator, memory: Memory | None, seed: int) -> None:
        self._estimator, self._source = estimator, _source(estimator, memory, seed)
        cells, bounds = estimator.observations, estimator.quantities.bounds
        column, count = cells.quantity_column()
        self._is_reached = np.array(
            [np.bincount(column, cells.values == each[column], count) > 0 for each in bounds]
        )

    def sample(self, indices: Indices, numbers: range, seed: int) -> Floats:
        """Draws x cells. An observed cell is itself."""
        answer = self._estimator.query(indices, None, False)
        draws, is_gap = np.tile(answer.values, (len(numbers), 1)), ~answer.observed
        if is_gap.any():
            with single_threaded_blas():
                draw = self._drawer(indices[is_gap], answer.values[is_gap])
                draws[:, is_gap] = in_threads(lambda number: draw((seed, number)), numbers)
        return draws

    def total(self, indices: Indices, groups: Integers, level: float) -> Totals:
        answer, count = self._estimator.query(indices, None, False), int(groups.max(initial=0)) + 1
        totals, is_gap = np.bincount(groups, answer.values, count).astype(float), ~answer.observed
        lower, upper = totals.copy(), totals.copy()
        if is_gap.any():
            unsure, own = np.unique(groups[is_gap], return_inverse=True)
            estimates = answer.values[is_gap]
            with single_threaded_blas():
                draw = self._drawer(indices[is_gap], estimates)
                numbers = range(int(np.clip(_WORK // len(own), _FEWEST_DRAWS, _MOST_DRAWS)))
                errors = in_threads(lambda number: np.bincount(own, draw((0, number)) - estimates), numbers)
            below, above = np.quantile(errors, [(1 - level) / 2, (1 + level) / 2], 0, method="weibull")
            lower[unsure] += np.minimum(below, 0)
            upper[unsure] += np.maximum(above, 0)
        return Totals(totals, lower, upper)

    def _drawer(self, gaps: Indices, estimates: Floats) -> Callable[[Key], Floats]:
        estimator, quantities = self._estimator, self._estimator.quantities
        is_binary, which = quantities.are(Kind.binary, gaps), quantities.of_cells(gaps)
        joint = self._source.drawer(gaps, spread := estimator.spread(gaps))
        categories = estimator.categories
        levels = [] if categories is None else list(categories.chances_of(estimator.observations, gaps))

        def draw(key: Key) -> Floats:
            own, linked = joint(key)
            values = estimator.unbounded(gaps, estimator.damped(gaps, spread.centres, linked))
            # Values pile up at a bound only if the observed ones do. Otherwise they turn back from it.
            for bound, is_reached, beyond in zip(
                quantities.bounds, self._is_reached, (np.minimum, np.maximum), strict=True
            ):
                values = values - 2 * ~is_reached[which] * beyond(values - bound[which], 0)
            values = values.clip(*quantities.bounds[:, which])
            values[is_binary] = ndtr(-own[is_binary]) < estimates[is_binary]
            for rows, numbers, chances in levels:
                values[rows] = numbers[_levels(chances, ndtr(-own[rows]), uniforms(gaps[rows], (*key, 3)))]
            return values

        return draw


def _levels(chances: Floats, first: Floats, second: Floats) -> Integers:
    """Each cell's level, from two uniform numbers: whether it is the likeliest and, if not, which of the others."""
    likeliest = chances.argmax(1)
    others = np.cumsum(chances * (np.arange(chances.shape[1]) != likeliest[:, None]), 1)
    other = np.sum(others < second[:, None] * others[:, -1:], 1)
    return np.asarray(np.where(first < chances.max(1), likeliest, other))


def _source(estimator: Estimator, memory: Memory | None, seed: int) -> FromChains | FromTheTable:
    if estimator.intervals is None:
        raise InputError("model", "was fitted with holdout=0, so it has no intervals and no draws; refit it")
    if memory is None:
        cause = "cannot give draws or totals, as it comes from transform or from version 0.1.0"
        raise InputError("model", f"{cause}; fit its cells again, or add new ones with update")
    if memory.chains is None:
        cause = "cannot give draws or totals, as its method finds one solution and samples no others"
        raise InputError("model", f"{cause}; fit it again with auto, block-tt, cp or tucker")
    is_listed = memory.specialists and (estimator.listing is not None or estimator.categories is not None)
    with single_threaded_blas():
        if is_listed and (panel := Panel.of(estimator.observations, estimator.quantities, estimator.levels)):
            return FromTheTable(estimator, memory, panel, seed)
        return FromChains(estimator, memory)
