"""The dynamics experts: vector autoregressions along the ordered axis, which see across gaps in every series.

`recent` takes a few lags of the values as they are, and is slow to believe that one series leads another. `seasonal`
takes as many lags as it can afford, of values that are warped and have their cycles taken off. They err differently.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tensorfill.core.arrays import Floats, Integers
from tensorfill.solver.experts.columns import Filling, Scaling, scaled_groups
from tensorfill.solver.experts.dynamics.autoregression import FREE_LAGS
from tensorfill.solver.experts.dynamics.profiles import likely_cycle
from tensorfill.solver.experts.dynamics.smoothing import Smoother
from tensorfill.solver.measures import PRECISION

_WIDEST_WINDOW, _LONG_WINDOW, _MOST_LAGS = 256, 150, 50  # in cells, cells and rows
_LOST = 5  # A deviation of this many times the spread of the series says that an estimate is of no use.
_CAUTION = 5  # see `Autoregression.of`
_BAND_PER_CELL, _SMALL_BAND = 20, 10_000_000  # numbers that the gaps' precision may take


Smoothers = Iterator[tuple[Integers, Scaling, Smoother]]  # for each group of columns


def recent(table: Floats, seed: int, is_joint: bool = True) -> Smoothers:
    """Unless it `is_joint`, each series is filled from its own past and future alone."""
    lags = min(FREE_LAGS, max(table.shape[1] // 6, 1))
    for columns, scaling, group in scaled_groups(
        table, _affordable(table) // (lags + 1) if is_joint else 1, False
    ):
        yield columns, scaling, Smoother(group, lags, (), _CAUTION, np.random.default_rng(seed))


def seasonal(table: Floats, cycles: Sequence[int], seed: int) -> Smoothers:
    most, cells = int(np.clip(table.shape[1] // 4, 1, _MOST_LAGS)), _affordable(table)
    for columns, scaling, group in scaled_groups(table, cells // (FREE_LAGS + 1), True):
        lags = min(max(min(cells, _LONG_WINDOW) // group.shape[2], FREE_LAGS), most)
        yield (
            columns,
            scaling,
            Smoother(group, lags, cycles or likely_cycle(group), 0, np.random.default_rng(seed)),
        )


def filling(smoothers: Callable[[Floats], Smoothers], is_late: Callable[[], bool], table: Floats) -> Filling:
    means, deviations = np.full((2, *table.shape), np.nan)
    for columns, scaling, smoother in smoothers(table):
        means[..., columns], deviations[..., columns] = scaling.back(*smoother.run(is_late))
        means[..., columns] = _grounded(*(each[..., columns] for each in (table, means, deviations)))
    return Filling(means, deviations)


def _grounded(table: Floats, means: Floats, deviations: Floats) -> Floats:
    """Draw the estimates back to their series' mean where the model has lost its way.

    Learnt from a few readings, it may run away across a long gap. Its own deviation then runs away too.
    """
    levels, spreads = np.nanmean(table, (0, 1)), np.nanstd(table, (0, 1)) + PRECISION
    grounded: Floats = levels + (means - levels) / (1 + (deviations / (_LOST * spreads)) ** 4)
    return grounded


def _affordable(table: Floats) -> int:
    """The cells of a window. The gaps' precision holds a number for each pair of gaps that share one."""
    missing = np.isnan(table).mean(2)
    budget = max(_BAND_PER_CELL * (1 - missing.mean()), _SMALL_BAND / table.size)
    return int(np.clip(budget / (np.mean(missing**2) + 1e-10), 2 * (FREE_LAGS + 1), _WIDEST_WINDOW))
