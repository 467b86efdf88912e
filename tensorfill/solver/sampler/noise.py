"""Unequal noise: a level for each slice, a power of the value's own size, and less belief in outliers."""

from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Singles
from tensorfill.solver.kernels.layout import SortedObservations
from tensorfill.solver.measures import FEW, PLENTY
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
        squares: Singles,
        assumptions: policy.Assumptions,
        rng: np.random.Generator,
    ) -> Singles:
        """Update the levels from the `squares` of the errors. Returns each cell's precision relative to the others'."""
        indices, layout = cells.observations.indices, cells.layout
        weights = np.ones(len(fitted), np.float32)
        for column, precisions in zip(indices.T, self.precisions, strict=True):
            weights *= precisions.take(column)
        if assumptions.noise_by_value:
            sizes = np.log(np.abs(fitted) + 0.1 * np.abs(fitted).mean() + 1e-12)
            sizes -= sizes.mean()
            every = len(sizes) // PLENTY + 1
            self._learn_power(sizes[::every], weights[::every] * squares[::every])
            weights *= np.exp(-self.power * sizes)
        if assumptions.outliers:
            relative = weights * squares
            self.variance = min(2 * (self.variance or np.inf), float(relative.mean()))
            for _ in range(3):
                beliefs = (policy.TAILS + 1) / (policy.TAILS + relative / self.variance)
                self.variance = float(np.mean(beliefs * relative))
            weights *= beliefs
        for axis, before in enumerate(self.precisions):
            column, weighted = indices[:, axis].astype(np.intp), weights * squares
            misfits = np.bincount(column, weighted, len(before)) / (before * weighted.mean())
            after = rng.chisquare(FEW + layout.counts(axis)) / (FEW + misfits)
            self.precisions[axis] = after.astype(np.float32)
            weights *= (self.precisions[axis] / before).take(column)
        logs = np.log(weights + 1e-30)
        logs = assumptions.noise_trust * (logs - logs.mean())
        bounded: Singles = np.exp(logs.clip(-_WIDEST_LOG, _WIDEST_LOG))
        return bounded

    def _learn_power(self, sizes: Singles, squares: Singles) -> None:
        """Newton steps on the likelihood of: variance is proportional to exp(power * size)."""
        sizes = sizes - sizes.mean()
        for _ in range(2):
            relative = squares * np.exp(-self.power * sizes)
            relative /= relative.mean()
            step = sizes @ (relative - 1) / (max(sizes**2 @ relative, sizes @ sizes) + 1)
            self.power = float(np.clip(self.power + step, -1, 2))
