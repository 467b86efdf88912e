"""The dynamics experts: vector autoregressions along the ordered axis, which see across gaps in every series.

`recent` takes a few lags of the values as they are, and is slow to believe that one series leads another. `seasonal`
takes as many lags as it can afford, of values that are warped and have their cycles taken off. They err differently.
"""

from collections.abc import Callable, Sequence

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.solver.experts.columns import Filling, by_groups
from tensorfill.solver.experts.dynamics.autoregression import FREE_LAGS
from tensorfill.solver.experts.dynamics.profiles import likely_cycle
from tensorfill.solver.experts.dynamics.smoothing import Smoother

_WIDEST_WINDOW, _LONG_WINDOW, _MOST_LAGS = 256, 150, 50  # in cells, cells and rows
_CAUTION = 5  # see `Autoregression.of`
_BAND_PER_CELL, _SMALL_BAND = 20, 10_000_000  # numbers that the gaps' precision may take


def recent(table: Floats, seed: int, is_late: Callable[[], bool], is_joint: bool = True) -> Filling:
    """Unless it `is_joint`, each series is filled from its own past and future alone."""
    length = table.shape[1]
    lags = min(FREE_LAGS, max(length // 6, 1))

    def fill(group: Floats) -> tuple[Floats, Floats]:
        return Smoother(group, lags, (), _CAUTION, np.random.default_rng(seed)).run(is_late)

    return by_groups(table, _affordable(table) // (lags + 1) if is_joint else 1, False, fill)


def seasonal(table: Floats, cycles: Sequence[int], seed: int, is_late: Callable[[], bool]) -> Filling:
    most, cells = int(np.clip(table.shape[1] // 4, 1, _MOST_LAGS)), _affordable(table)

    def fill(group: Floats) -> tuple[Floats, Floats]:
        lags = min(max(min(cells, _LONG_WINDOW) // group.shape[2], FREE_LAGS), most)
        return Smoother(group, lags, cycles or likely_cycle(group), 0, np.random.default_rng(seed)).run(
            is_late
        )

    return by_groups(table, cells // (FREE_LAGS + 1), True, fill)


def _affordable(table: Floats) -> int:
    """The cells of a window. The gaps' precision holds a number for each pair of gaps that share one."""
    missing = np.isnan(table).mean(2)
    budget = max(_BAND_PER_CELL * (1 - missing.mean()), _SMALL_BAND / table.size)
    return int(np.clip(budget / (np.mean(missing**2) + 1e-10), 2 * (FREE_LAGS + 1), _WIDEST_WINDOW))
