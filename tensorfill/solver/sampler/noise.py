"""Unequal noise: a level for each slice, a power of the value's own size, and less belief in outliers."""

import numpy as np

from tensorfill.core.arrays import Indices, Singles
from tensorfill.solver.kernels.layout import Layout

_PRIOR_SHAPE = 5  # of the gamma prior on a slice's precision
_WIDEST_LOG = 9  # of a weight over the typical one; single precision cannot add up weights much further apart
_TAILS = 4  # Student's degrees of freedom
_SAMPLE = 5000


class NoiseWeights:
    """Each cell's precision relative to the others', raised to `trust`, so that 0.5 believes it by half."""

    def __init__(self, shape: tuple[int, ...], by_value: bool, trust: float, outliers: bool) -> None:
        self._slices = [np.ones(size, np.float32) for size in shape]
        self._outliers, self._variance = outliers, np.inf
        self._by_value, self._trust, self._power = by_value, trust, 0.0

    def learn(
        self, layout: Layout, indices: Indices, fitted: Singles, squares: Singles, rng: np.random.Generator
    ) -> Singles:
        weights = np.ones(len(fitted), np.float32)
        for column, precisions in zip(indices.T, self._slices, strict=True):
            weights *= precisions.take(column)
        if self._by_value:
            sizes = np.log(np.abs(fitted) + 0.1 * np.abs(fitted).mean() + 1e-12)
            sizes -= sizes.mean()
            every = len(sizes) // _SAMPLE + 1
            self._learn_power(sizes[::every], weights[::every] * squares[::every])
            weights *= np.exp(-self._power * sizes)
        if self._outliers:
            relative = weights * squares
            self._variance = min(2 * self._variance, float(relative.mean()))
            for _ in range(3):
                beliefs = (_TAILS + 1) / (_TAILS + relative / self._variance)
                self._variance = float(np.mean(beliefs * relative))
            weights *= beliefs
        for axis, before in enumerate(self._slices):
            column, weighted = indices[:, axis].astype(np.intp), weights * squares
            misfits = np.bincount(column, weighted, len(before)) / (before * weighted.mean())
            after = rng.gamma(_PRIOR_SHAPE + layout.counts(axis) / 2) / (_PRIOR_SHAPE + misfits / 2)
            self._slices[axis] = after.astype(np.float32)
            weights *= (self._slices[axis] / before).take(column)
        logs = np.log(weights + 1e-30)
        logs = self._trust * (logs - logs.mean())
        bounded: Singles = np.exp(logs.clip(-_WIDEST_LOG, _WIDEST_LOG))
        return bounded

    def _learn_power(self, sizes: Singles, squares: Singles) -> None:
        """Newton steps on the likelihood of: variance is proportional to exp(power * size)."""
        sizes = sizes - sizes.mean()
        for _ in range(2):
            relative = squares * np.exp(-self._power * sizes)
            relative /= relative.mean()
            step = sizes @ (relative - 1) / (max(sizes**2 @ relative, sizes @ sizes) + 1)
            self._power = float(np.clip(self._power + step, -1, 2))
