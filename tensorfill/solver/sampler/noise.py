"""Unequal noise: a level for each slice, a power of the value's own size, and less belief in outliers."""

from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers, Singles
from tensorfill.solver.kernels.layout import SortedObservations
from tensorfill.solver.kernels.slices import products_by_slice, scale_by_slice
from tensorfill.solver.measures import FEW, MANY, PLENTY, PRECISION
from tensorfill.solver.sampler import policy

_WIDEST_LOG = 9  # of a weight over the typical one; single precision cannot add up weights much further apart


@dataclass
class NoiseLevels:
    precisions: list[Singles]  # of each axis's slices, relative to one another
    power: float = 0.0  # a cell's variance is proportional to this power of its value's size
    variance: float | None = None  # of the cells that are not outliers

    @staticmethod
    def equal(shape: tuple[int, ...]) -> NoiseLevels:
        return NoiseLevels([np.ones(size, np.float32) for size in shape])

    def learn(
        self,
        cells: SortedObservations,
        fitted: Singles,
        assumptions: policy.Assumptions,
        rng: np.random.Generator,
    ) -> tuple[Singles, float]:
        """Each cell's precision relative to the others', and the mean squared error under those weights.

        It works in place, in `fitted` too, because these arrays are the peak of a large fit's memory.
        """
        indices, weights = cells.observations.indices, fitted
        squares = np.subtract(cells.values, fitted, dtype=np.float32, casting="same_kind")
        squares *= squares
        squares += np.float32(PRECISION**2)
        if assumptions.noise_by_value:
            self._weigh_by_value(weights, indices, squares)
        else:
            weights[:] = 1
        self._weigh_by_slice(weights, indices)
        if assumptions.outliers:
            weights *= self._beliefs(weights * squares)
        for axis, before in enumerate(self.precisions):
            sums = products_by_slice(weights, squares, indices, axis, len(before))
            misfits = sums / (before * sums.sum() / len(cells))
            firmness = _firmness(misfits, counts := cells.layout.counts(axis))
            after = rng.chisquare(firmness + counts) / (firmness + misfits)
            self.precisions[axis] = after.astype(np.float32)
            scale_by_slice(weights, indices, axis, self.precisions[axis] / before)
        logs = np.log(np.maximum(weights, 1e-30, out=weights), out=weights)
        logs -= logs.mean()
        logs *= assumptions.noise_trust
        weights = np.exp(logs.clip(-_WIDEST_LOG, _WIDEST_LOG, out=logs), out=logs)
        squares *= weights
        return weights, float(squares.mean())

    def _weigh_by_slice(self, weights: Singles, indices: Indices) -> None:
        for axis, precisions in enumerate(self.precisions):
            scale_by_slice(weights, indices, axis, precisions)

    def _weigh_by_value(self, fitted: Singles, indices: Indices, squares: Singles) -> None:
        """Learn the power, and turn the `fitted` values into the weights that it gives them."""
        sizes, every = np.abs(fitted, out=fitted), len(fitted) // PLENTY + 1
        sizes += 0.1 * sizes.mean() + 1e-12
        sizes -= np.log(sizes, out=sizes).mean()
        self._weigh_by_slice(sample := squares[::every].copy(), indices[::every].copy())
        self._learn_power(sizes[::every], sample)
        sizes *= -self.power
        np.exp(sizes, out=sizes)

    def _beliefs(self, squares: Singles) -> Singles:
        """How far to believe each cell, under Student's t."""
        self.variance = min(2 * (self.variance or np.inf), float(squares.mean()))
        for _ in range(3):
            beliefs = (policy.TAILS + 1) / (policy.TAILS + squares / self.variance)
            self.variance = float(np.mean(beliefs * squares))
        return np.asarray(beliefs, np.float32)

    def _learn_power(self, sizes: Singles, squares: Singles) -> None:
        """Newton steps on the likelihood of: variance is proportional to exp(power * size)."""
        sizes = sizes - sizes.mean()
        for _ in range(2):
            relative = squares * np.exp(-self.power * sizes)
            relative /= relative.mean()
            step = sizes @ (relative - 1) / (max(sizes**2 @ relative, sizes @ sizes) + 1)
            self.power = float(np.clip(self.power + step, -1, 2))


def _firmness(misfits: Floats, counts: Integers) -> float:
    """The number of cells that equal noise counts for. It is high if the slices differ no more than by chance."""
    excess = np.sum((misfits - counts) ** 2 - 2 * counts) / (np.sum(counts * (counts + 2.0)) + 1)
    return float(np.clip(2 / max(excess, 1 / MANY), FEW, MANY))
