"""What each axis learns about its own slices: their mean, their covariance, and how each follows the last.

Nothing says whether an axis is ordered. One that is not learns links near zero.
"""

from collections.abc import Sequence

import numpy as np

from tensorfill.core.arrays import Singles
from tensorfill.solver.kernels.moments import draw_wishart, lagged_moments
from tensorfill.solver.kernels.regression import SlicePrior
from tensorfill.solver.kernels.simd import padded

_MEAN_PULL = 0.25  # the weight of a slice of zeros that the mean is averaged with
_LINK_POOLING = 20  # slices' worth of weight that the shared link has in each component's own
_TAILS = 8  # Student's degrees of freedom


class AxisPrior:
    """For slices of `left` x `right` numbers. A train's inner slices get a covariance for each side."""

    def __init__(self, count: int, sides: tuple[int, int], lags: Sequence[int], heavy_tails: bool) -> None:
        self._sides, self._size, self._heavy_tails = sides, sides[0] * sides[1], heavy_tails
        self._lags = np.array([0, *(lag for lag in lags if count > 3 * lag)])
        self._taps = np.zeros((len(self._lags), padded(self._size)), np.float32)
        self._taps[0] = 1
        self._strengths = np.ones(count, np.float32)
        self._right = np.eye(sides[1], dtype=np.float32)

    def learn(self, slices: Singles, spread: float, floor: float, rng: np.random.Generator) -> SlicePrior:
        """Draw the prior, given padded slices. `spread` and `floor` keep every variance from zero."""
        count, width = slices.shape
        shakes = rng.standard_normal((count,), np.float32)
        mean = (1 + shakes - shakes.sum() / (count + _MEAN_PULL)) @ slices / (count + _MEAN_PULL)
        centred = slices - mean
        rows = np.empty((count + 1, width), np.float32)
        steps, rows[-1] = rows[:-1], mean
        steps[:] = centred
        if len(self._lags) > 1:
            self._learn_links(centred, spread)
            for lag, tap in zip(self._lags[1:], self._taps[1:], strict=True):
                steps[lag:] += tap * centred[:-lag]
        steps *= np.sqrt(self._strengths)[:, None]
        precision = self._draw_precision(rows, spread, floor, rng)
        self._learn_strengths(steps, precision, rng)
        return SlicePrior(mean, precision, self._lags, self._taps, self._strengths)

    def _learn_links(self, centred: Singles, spread: float) -> None:
        """An autoregression for each component, drawn towards the one that they share."""
        (count, width), size, links = centred.shape, self._size, len(self._lags) - 1
        sums = np.empty((links + 1, links + 1, width), np.float32)
        lagged_moments(centred, self._lags, self._strengths, sums)
        moments, taps = sums[:, :, :size].T.astype(float), self._taps[:, :size].T
        unexplained = np.abs(np.einsum("ps,pst,pt->p", taps, moments, taps)) + 1e-6 * moments[:, 0, 0]
        moments *= (count / (unexplained + spread + 1e-20))[:, None, None]
        pooled, identity = moments.sum(0), np.eye(links)
        shared = np.linalg.solve(pooled[1:, 1:] + identity, pooled[1:, 0])
        pull = _LINK_POOLING * (pooled[1:, 1:] / (size * count) + 0.2 * identity)
        own = np.linalg.solve(moments[:, 1:, 1:] + pull, moments[:, 1:, :1] + (pull @ shared)[:, None])
        self._taps[1:, :size] = -own[:, :, 0].T

    def _draw_precision(
        self, rows: Singles, spread: float, floor: float, rng: np.random.Generator
    ) -> Singles:
        if min(self._sides) == 1:
            return wishart(rows, self._size, spread, floor, rng)
        (left, right), size = self._sides, self._size
        matrices = rows[:, :size].reshape(-1, left, right)
        on_left = _side_precision(matrices, self._right, spread, floor, rng)
        self._right = _side_precision(matrices.swapaxes(1, 2), on_left, spread, floor, rng)
        precision = np.zeros((rows.shape[1],) * 2, np.float32)
        precision[:size, :size] = (on_left[:, None, :, None] * self._right[:, None]).reshape(size, size)
        if spread == 0:  # nothing else settles how the two sides share the scale
            self._right = self._right / self._right.diagonal().mean()
        return precision

    def _learn_strengths(self, steps: Singles, precision: Singles, rng: np.random.Generator) -> None:
        """Let an unusual slice loosen its own prior. The first, which follows none, always may."""
        count = len(steps) if self._heavy_tails else int(len(self._lags) > 1)
        if count:
            squares = (
                np.abs(np.einsum("jp,jp->j", steps[:count] @ precision, steps[:count]))
                / self._strengths[:count]
            )
            self._strengths[:count] = rng.chisquare(_TAILS + self._size, count) / (_TAILS + squares)
        if self._heavy_tails:
            self._strengths /= np.exp(np.log(self._strengths).mean())


def wishart(rows: Singles, size: int, spread: float, floor: float, rng: np.random.Generator) -> Singles:
    """A padded precision matrix, drawn given zero-mean padded rows."""
    width = rows.shape[1]
    bartlett, drawn = np.zeros((2, width, width), np.float32)
    bartlett[:size, :size] = rng.standard_normal((size, size), np.float32)
    bartlett.flat[: size * (width + 1) : width + 1] = np.sqrt(
        rng.chisquare(len(rows) + size - np.arange(size))
    )
    draw_wishart(rows, size, spread, floor, bartlett, drawn)
    precision: Singles = drawn
    return precision


def _side_precision(
    matrices: Singles, other: Singles, spread: float, floor: float, rng: np.random.Generator
) -> Singles:
    """The precision down the matrices' columns, given the `other` along their rows."""
    size = matrices.shape[1]
    root = np.linalg.cholesky(other + 1e-5 * np.diag(other.diagonal().astype(float) + 1e-20)).astype(
        np.float32
    )
    rows = np.zeros((matrices.size // size, padded(size)), np.float32)
    rows[:, :size] = (matrices @ root).swapaxes(1, 2).reshape(-1, size)
    return wishart(rows, size, spread, floor, rng)[:size, :size]
