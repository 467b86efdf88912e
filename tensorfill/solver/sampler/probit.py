"""The probit likelihood for 0/1 data, by the method of Albert and Chib (1993).

A cell is 1 if its hidden value, the model's value plus normal noise, is above a threshold. The chain draws hidden
values that agree with the cells, and then fits them as it would any numbers. Their zero and their unit are arbitrary.
They are set so that the model's value is the best linear estimate of the cell, which the rest of the fit expects.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from tensorfill.core.arrays import Singles

_FARTHEST = 5  # noise deviations; single precision has no chances beyond


def draw_hidden(
    values: Singles, fitted: Singles, noise: float, threshold: float, rng: np.random.Generator
) -> tuple[Singles, float]:
    """The hidden values, and the threshold in their units. `noise` is a variance."""
    mean = values.mean()
    deviations = np.where(values > mean, np.float32(noise**0.5), np.float32(-(noise**0.5)))
    margins = ((fitted - threshold) / deviations).clip(-_FARTHEST, _FARTHEST)
    uniform = 1 - rng.random(len(values), np.float32)
    hidden = threshold + deviations * (margins - ndtri(uniform * ndtr(margins)).clip(max=_FARTHEST))
    hidden -= (centre := hidden.mean())
    slope = (hidden @ values) / (hidden @ hidden)
    return mean + slope * hidden, float(mean + slope * (threshold - centre))
