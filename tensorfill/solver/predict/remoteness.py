"""The error to expect in a gap that lies further from its series' readings than any held-out cell did.

The holdout cannot test such a gap. Its error is taken to go on growing as the series' own changes do.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from tensorfill.core.arrays import Floats, Indices
from tensorfill.core.observations import Observations
from tensorfill.solver.measures import FEW, PRECISION
from tensorfill.solver.predict.advice import Advice

_STEEPEST = 1.5  # Changes grow with this power of the distance at most, as they do when a slope wanders.


def tested(trial: Advice, held: Observations, errors: Floats) -> Floats:
    """3 x quantities: the farthest distance of a held cell; and the distance and error of a typical far one."""
    (column, count), distances = held.quantity_column(), trial.distances(held.indices)
    distances, farthest = np.nan_to_num(distances, posinf=0), np.zeros(count)
    np.maximum.at(farthest, column, distances)
    weights = distances / (np.bincount(column, distances, count)[column] + PRECISION)
    return np.array([farthest, *(np.bincount(column, weights * each, count) for each in (distances, errors))])


def least_errors(reached: Floats, advice: Advice) -> Callable[[Indices], Floats]:
    """Gives those of some gaps. They are 0 within the distance that the holdout `reached`, which is from `tested`."""
    changes_in = cache(lambda column: _changes(advice.table[..., column]))

    def at(indices: Indices) -> Floats:
        which = np.broadcast_to(advice.panel.quantities.of_cells(indices), len(indices))
        (farthest, usual, errors), distances = reached[:, which], advice.distances(indices)
        least, columns = np.zeros(len(indices)), advice.panel.places(indices)[1]
        is_remote = (farthest > 0) & (distances > farthest) & np.isfinite(distances)
        for column in np.unique(columns[is_remote]).tolist():
            own = is_remote & (columns == column)
            least[own] = errors[own] * _growth(*changes_in(column), usual[own], distances[own])
        return least

    return at


def _changes(series: Floats) -> tuple[Floats, Floats]:
    """The logs of some lags, and of how far the `series` (sequences x steps) moves over each, and how far it bends."""
    lags, sizes = [], []
    for lag in 2 ** np.arange(series.shape[1].bit_length() - 1):
        moves = series[:, lag:] - series[:, :-lag]
        both = [each[~np.isnan(each)] for each in (moves, moves[:, lag:] - moves[:, :-lag])]
        if len(both[1]) >= FEW:
            lags.append(lag)
            sizes.append([np.abs(each).mean() + PRECISION for each in both])
    if len(lags) < 2:  # With too few readings to tell, it is taken for a random walk.
        return np.array([0.0, 1]), np.array([[0, 0.5]])
    return np.log(lags), np.log(np.maximum.accumulate(sizes)).T


def _growth(lags: Floats, curves: Floats, near: Floats, far: Floats) -> Floats:
    """How many times as much a series changes over the far distances as over the near, by its steeper curve."""
    at, growths = np.log([near, far]), []
    for curve in curves:
        power = min(np.polyfit(lags[-4:], curve[-4:], 1)[0], _STEEPEST)
        at_near, at_far = np.interp(at, lags, curve) + power * (at - lags[-1]).clip(0)
        growths.append(at_far - at_near)
    return np.asarray(np.exp(np.max(growths, 0)))
