"""How far to believe the low-rank model: estimate = mean + gain * (model - mean)."""

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.cross_fit import cross_fit
from tensorfill.solver.holdout.scores import WEAK, has_outliers
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.measures import rms


def weigh(cells: Observations, split: Split, model: Floats, mean: Floats) -> tuple[float, Floats]:
    """The gain, and the weighed estimate of every cell, given the two experts' estimates."""
    if np.ptp(cells.values) == 0:
        return 0.0, mean  # a model could only add noise to one value
    values, estimates = (each[split.held] - mean[split.held] for each in (cells.values, model))
    if rms(values - estimates) <= WEAK * rms(values) or has_outliers(values, estimates):
        return 1.0, model
    gain = _gain(values, estimates)
    weighed = mean + gain * (model - mean)
    weighed[split.held] = mean[split.held] + cross_fit(
        split.parts, lambda others, own: _gain(values[others], estimates[others]) * estimates[own]
    )
    return gain, weighed


def _gain(values: Floats, estimates: Floats) -> float:
    """The regression's slope, less the part of it that chance could have given."""
    products = values * estimates
    if (total := products.sum()) <= 0:
        return 0.0
    return float(np.clip(total / (estimates @ estimates) * (1 - products @ products / total**2), 0, 1))
