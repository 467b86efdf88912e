"""How the errors of nearby cells go together. Where they do, they do not cancel in a total.

An error's score is taken to be a sum of independent parts, each of which is constant over a block of one of
`LENGTHS` along one axis. The holdout gives each part's share of the variance.
"""

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.measures import ENOUGH
from tensorfill.solver.prepare.series import NONE, Series

LENGTHS = 4 ** np.arange(1, 7)
_LAGS = 2 ** np.arange(10)
_MOST = 0.98


def learn(held: Observations, split: Split, signs: Floats, ratios: Floats) -> Floats:
    """Axes x `LENGTHS`. `signs` are those of the held cells' errors, and `ratios` their relative sizes."""
    shares = np.zeros((held.order, len(LENGTHS)))
    if 2 * split.gap_count > len(held) or len(ratios) != len(held):
        return shares
    scores = signs * ndtri(0.5 + (np.argsort(np.argsort(ratios)) + 0.5) / len(held) / 2)
    for axis in range(held.order):
        series, found = Series(held, axis), []
        for lag in _LAGS[_LAGS < held.shape[axis]].tolist():
            if (pairs := (others := series.at(held.indices, lag)) != NONE).sum() >= ENOUGH:
                found.append((lag, np.mean(scores[pairs] * scores[others[pairs]]), np.sqrt(pairs.sum())))
        if found:
            lags, correlations, weights = np.array(found).T
            overlaps = np.maximum(1 - lags[:, None] / LENGTHS, 0)
            shares[axis] = nnls(overlaps * weights[:, None], correlations * weights)[0]
    return np.asarray(shares * _MOST / max(shares.sum(), _MOST))
