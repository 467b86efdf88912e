"""The statistics that the whole solver shares, and the sample sizes and accuracies that they are read against."""

import numpy as np
from numpy.typing import NDArray

from tensorfill.core.arrays import Floats, Integers

# Numbers of cells.
FEW = 10  # a slice with this many starts to speak for itself, and a weak prior counts for as much
ENOUGH = 30  # from this many on, a mean error says something
MANY = 1000  # from this many on, chance matters little
PLENTY = 20_000  # a sample of this many gives any statistic to about 1%

# Errors, as shares of the values' RMS.
PRECISION = 1e-7  # of one single-precision number
EXACT = 1e-5  # the least that a fit in single precision reliably reaches
NEGLIGIBLE = 1e-3  # too small for a user to care

CLEAR = 2  # a difference of this many standard errors is not put down to chance


def rms(values: Floats) -> float:
    """The root mean square, even of numbers whose squares would underflow."""
    largest = max(-float(values.min()), float(values.max())) if values.size else 0.0
    if 1e-100 < largest < 1e100:
        return float(np.sqrt(np.vdot(values, values) / values.size))
    return largest * rms(values / largest) if largest > 0 else 0.0


def slice_moments(column: NDArray[np.integer], values: Floats, size: int) -> tuple[Integers, Floats, Floats]:
    """Each slice's count, mean and standard deviation."""
    unit = rms(values) or 1.0
    values = values / unit
    if size == 1:
        return np.array([len(values)]), values.mean(keepdims=True) * unit, values.std(keepdims=True) * unit
    column = column.astype(np.intp)
    counts = np.bincount(column, minlength=size)
    means = np.bincount(column, values, size) / np.maximum(counts, 1)
    variances = np.bincount(column, (values - means[column]) ** 2, size) / np.maximum(counts, 1)
    return counts, means * unit, np.sqrt(variances) * unit


def tempered(sizes: Floats) -> Floats:
    """Weights for the rows of a least-squares fit, so that a few large ones cannot decide it."""
    usual = 2 * rms(sizes) + 1e-300
    weights: Floats = np.sqrt(usual / np.maximum(sizes, usual))
    return weights


def mean_gain(errors: Floats, others: Floats) -> tuple[float, float]:
    """By how much the squared errors are below the others' on average, and the standard error of that."""
    gains = others**2 - errors**2
    return float(gains.mean()), float(gains.std() / np.sqrt(len(gains)))


def advantage(errors: Floats, others: Floats) -> float:
    """By how many standard errors the squared errors are below the others'."""
    gain, doubt = mean_gain(errors, others)
    return gain / (doubt + 1e-300)


def quantiles_by(groups: NDArray[np.integer], values: Floats, count: int, share: float | Floats) -> Floats:
    """Each group's value of about that rank, or 0 for an empty group."""
    sizes, order = np.bincount(groups, minlength=count), np.lexsort((values, groups))
    places = np.cumsum(sizes) - sizes + np.round(share * (sizes - 1)).astype(np.int64)
    return np.where(sizes > 0, np.append(values[order], 0)[places.clip(0)], 0)


def shrunk(estimates: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Estimates of like things, drawn together as far as chance explains their differences; and their variances."""
    if len(estimates) < 3:
        return estimates, variances
    between = (
        max(float(np.var(estimates, ddof=1) - variances.mean()), float(variances.min()) / len(estimates))
        + 1e-12
    )
    weights = 1 / (between + variances)
    centre, own = np.average(estimates, weights=weights), between * weights
    return centre + own * (estimates - centre), own * variances + (1 - own) ** 2 / weights.sum()
