"""What each axis learns about its own slices: their mean, their covariance, and how each follows the last.

Nothing says whether an axis is ordered. One that is not learns links near zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tensorfill.core.arrays import Integers, Singles
from tensorfill.solver.kernels.moments import draw_wishart, lagged_moments
from tensorfill.solver.kernels.regression import SlicePrior
from tensorfill.solver.kernels.simd import padded
from tensorfill.solver.measures import EXACT, FEW
from tensorfill.solver.prepare.features import Basis
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.features import Regression


@dataclass
class AxisPrior:
    """The first five fields are those of a `SlicePrior`."""

    mean: Singles
    precision: Singles
    lags: Integers
    taps: Singles
    strengths: Singles
    sides: tuple[int, int]  # a slice is left x right
    right_precision: Singles  # a train's inner slices get a precision for each side
    regression: Regression = field(default_factory=Regression)  # of the slices on their features

    @staticmethod
    def blank(count: int, sides: tuple[int, int], lags: Sequence[int]) -> AxisPrior:
        """A prior for `count` slices, which must `learn` before it is used."""
        width, usable = padded(sides[0] * sides[1]), np.array([0, *(lag for lag in lags if count > 3 * lag)])
        taps, nothing = np.zeros((len(usable), width), np.float32), np.zeros(0, np.float32)
        taps[0] = 1
        strengths, right = np.ones(count, np.float32), np.eye(sides[1], dtype=np.float32)
        return AxisPrior(nothing, nothing, usable, taps, strengths, sides, right)

    @property
    def for_kernels(self) -> SlicePrior:
        return SlicePrior(self.mean, self.precision, self.lags, self.taps, self.strengths)

    @property
    def _size(self) -> int:
        return self.sides[0] * self.sides[1]

    def learn(
        self,
        slices: Singles,
        assumptions: policy.Assumptions,
        floor: float,
        rng: np.random.Generator,
        bases: Sequence[Basis] = (),
    ) -> None:
        """Draw the prior, given padded slices. The assumed breadth and `floor` keep every variance from zero."""
        (count, width), breadth = slices.shape, assumptions.breadth
        shakes = rng.standard_normal((count,), np.float32)
        weight = count + 1 / 4  # the mean is averaged with a quarter of a slice of zeros
        explained = self.regression.explained(bases)
        mean = (1 + shakes - shakes.sum() / weight) @ (slices - explained if bases else slices) / weight
        centred = slices - mean
        if bases:
            explained = self.regression.learn(bases, centred, self.precision, self._size)
            centred -= explained
        rows = np.empty((count + 1, width), np.float32)
        steps, rows[-1] = rows[:-1], mean
        steps[:] = centred
        if len(self.lags) > 1:
            self._learn_links(centred, breadth)
            for lag, tap in zip(self.lags[1:], self.taps[1:], strict=True):
                steps[lag:] += tap * centred[:-lag]
        steps *= np.sqrt(self.strengths)[:, None]
        self.mean = (mean + explained).ravel() if bases else mean
        self.precision = self._draw_precision(rows, breadth, floor, rng)
        self._learn_strengths(steps, assumptions.heavy_tails, rng)

    def _learn_links(self, centred: Singles, breadth: float) -> None:
        """An autoregression for each component, drawn towards the one that they share."""
        (count, width), size, links = centred.shape, self._size, len(self.lags) - 1
        sums = np.empty((links + 1, links + 1, width), np.float32)
        lagged_moments(centred, self.lags, self.strengths, sums)
        moments, taps = sums[:, :, :size].T.astype(float), self.taps[:, :size].T
        unexplained = np.abs(np.einsum("ps,pst,pt->p", taps, moments, taps)) + 1e-6 * moments[:, 0, 0]
        moments *= (count / (unexplained + breadth + 1e-20))[:, None, None]
        pooled, identity = moments.sum(0), np.eye(links)
        shared = np.linalg.solve(pooled[1:, 1:] + identity, pooled[1:, 0])
        pull = 2 * FEW * (pooled[1:, 1:] / (size * count) + 0.2 * identity)
        own = np.linalg.solve(moments[:, 1:, 1:] + pull, moments[:, 1:, :1] + (pull @ shared)[:, None])
        self.taps[1:, :size] = -own[:, :, 0].T

    def _draw_precision(
        self, rows: Singles, breadth: float, floor: float, rng: np.random.Generator
    ) -> Singles:
        if min(self.sides) == 1:
            return wishart(rows, self._size, breadth, floor, rng)
        (left, right), size = self.sides, self._size
        matrices = rows[:, :size].reshape(-1, left, right)
        on_left = _side_precision(matrices, self.right_precision, breadth, floor, rng)
        self.right_precision = _side_precision(matrices.swapaxes(1, 2), on_left, breadth, floor, rng)
        precision = np.zeros((rows.shape[1],) * 2, np.float32)
        precision[:size, :size] = (on_left[:, None, :, None] * self.right_precision[:, None]).reshape(
            size, size
        )
        if breadth == 0:  # nothing else settles how the two sides share the scale
            self.right_precision = self.right_precision / self.right_precision.diagonal().mean()
        return precision

    def _learn_strengths(self, steps: Singles, heavy_tails: bool, rng: np.random.Generator) -> None:
        """Let an unusual slice loosen its own prior. The first, which follows none, always may."""
        count = len(steps) if heavy_tails else int(len(self.lags) > 1)
        if count:
            squares = (
                np.abs(np.einsum("jp,jp->j", steps[:count] @ self.precision, steps[:count]))
                / self.strengths[:count]
            )
            self.strengths[:count] = rng.chisquare(2 * policy.TAILS + self._size, count) / (
                2 * policy.TAILS + squares
            )
        if heavy_tails:
            self.strengths /= np.exp(np.log(self.strengths).mean())


def wishart(rows: Singles, size: int, breadth: float, floor: float, rng: np.random.Generator) -> Singles:
    """A padded precision matrix, drawn given zero-mean padded rows."""
    width = rows.shape[1]
    bartlett, drawn = np.zeros((2, width, width), np.float32)
    bartlett[:size, :size] = rng.standard_normal((size, size), np.float32)
    bartlett.flat[: size * (width + 1) : width + 1] = np.sqrt(
        rng.chisquare(len(rows) + size - np.arange(size))
    )
    draw_wishart(rows, size, breadth, floor, bartlett, drawn)
    precision: Singles = drawn
    return precision


def _side_precision(
    matrices: Singles, other: Singles, breadth: float, floor: float, rng: np.random.Generator
) -> Singles:
    """The precision down the matrices' columns, given the `other` along their rows."""
    size = matrices.shape[1]
    root = np.linalg.cholesky(other + EXACT * np.diag(other.diagonal().astype(float) + 1e-20)).astype(
        np.float32
    )
    rows = np.zeros((matrices.size // size, padded(size)), np.float32)
    rows[:, :size] = (matrices @ root).swapaxes(1, 2).reshape(-1, size)
    return wishart(rows, size, breadth, floor, rng)[:size, :size]
