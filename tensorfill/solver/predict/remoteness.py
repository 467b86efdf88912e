"""The error to expect in a gap that lies further from its series' readings than any held-out cell did.

The holdout cannot test such a gap. Its error is taken to go on growing as the series' own changes do.
"""

import numpy as np

from tensorfill.core.arrays import Floats, Indices
from tensorfill.core.observations import Observations
from tensorfill.solver.measures import FEW, PRECISION
from tensorfill.solver.predict.advice import Advice

_STEEPEST = 1.5  # Changes grow with this power of the distance at most, as they do when a slope wanders.


def tested(trial: Advice, held: Observations, errors: Floats) -> Floats:
    """3 x quantities: the farthest distance of a held cell; and the distance and error of a typical far one."""
    (column, count), distances = held.quantity_column(), trial.distances(held.indices)
    found, is_placed = np.zeros((3, count)), np.isfinite(distances)
    column, distances, errors = column[is_placed], distances[is_placed], errors[is_placed]
    np.maximum.at(found[0], column, distances)
    for row, values in zip(found[1:], (distances, errors), strict=True):
        row += np.bincount(column, distances * values, count) / (
            np.bincount(column, distances, count) + PRECISION
        )
    return found


def least_errors(reached: Floats, advice: Advice, indices: Indices) -> Floats:
    """It is 0 for a gap within the distance that the holdout `reached`, which comes from `tested`."""
    which = np.broadcast_to(advice.panel.quantities.of_cells(indices), len(indices))
    (farthest, usual, errors), distances = reached[:, which], advice.distances(indices)
    least, columns = np.zeros(len(indices)), advice.panel.places(indices)[1]
    is_remote = (farthest > 0) & (distances > farthest) & np.isfinite(distances)
    for column in np.unique(columns[is_remote]):
        own = is_remote & (columns == column)
        least[own] = errors[own] * _growth(advice.table[..., column], usual[own], distances[own])
    return least


def _growth(series: Floats, near: Floats, far: Floats) -> Floats:
    """How many times as much the `series` (sequences x steps) changes over the far distances as over the near."""
    lags, sizes = [], []
    for lag in 2 ** np.arange(series.shape[1].bit_length() - 1):
        steps = series[:, lag:] - series[:, :-lag]
        both = [each[~np.isnan(each)] for each in (steps, steps[:, lag:] - steps[:, :-lag])]
        if len(both[1]) >= FEW:
            lags.append(np.log(lag))
            sizes.append([np.log(np.abs(each).mean() + PRECISION) for each in both])
    if len(lags) < 2:  # as in a random walk
        return np.sqrt(far / near)
    growths = []
    for logs in np.maximum.accumulate(sizes).T:  # of the steps, and of their changes
        power = min(np.polyfit(lags[-4:], logs[-4:], 1)[0], _STEEPEST)
        at = np.log([near, far])
        at_near, at_far = np.interp(at, lags, logs) + power * (at - lags[-1]).clip(0)
        growths.append(at_far - at_near)
    return np.asarray(np.exp(np.max(growths, 0)))
