"""Features of slices. A slice's prior mean is a regression on them, so one with few cells or none can still be placed.

Each basis has its own regression, which learns how much it is worth.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from scipy.linalg import eigh

from tensorfill.core.arrays import Floats, Singles
from tensorfill.solver.kernels.layout import SortedObservations
from tensorfill.solver.measures import FEW, PRECISION
from tensorfill.solver.prepare.features import Basis, bases_of

_FAINTEST = 0.1  # of the noise: the least that a direction is thought to hold, so that it can come back
_PULL = 0.1


_known: WeakKeyDictionary[SortedObservations, list[list[Basis]]] = WeakKeyDictionary()


def feature_bases(cells: SortedObservations) -> list[list[Basis]]:
    """The bases of each axis's features. The chains on one set of cells share them."""
    if cells not in _known:
        _known[cells] = [
            [] if axis.features is None else bases_of(axis.features, cells.layout.counts(number) > 0)
            for number, axis in enumerate(cells.observations.axes)
        ]
    return _known[cells]


@dataclass
class Regression:
    """For each basis: the slopes, and the covariance of one direction's slopes."""

    slopes: list[Singles] = field(default_factory=list)
    covariances: list[Floats] = field(default_factory=list)

    def explained(self, bases: Sequence[Basis]) -> Singles:
        return sum(
            (basis.columns @ own for basis, own in zip(bases, self.slopes, strict=False)),
            np.zeros(1, np.float32),
        )

    def learn(
        self,
        bases: Sequence[Basis],
        centred: Singles,
        precision: Singles,
        size: int,
    ) -> Singles:
        """Given the `precision` of what the slopes leave. Returns what they explain of each slice.

        They go to their mean. Drawn slopes would wander where slices have few cells, and add noise.
        """
        if not len(precision):
            precision = np.linalg.inv(
                centred.T @ centred / len(centred) + np.diag(1e-3 * centred.var(0) + 1e-12)
            )
        precision = precision[:size, :size].astype(float)
        noise = np.linalg.inv(precision + PRECISION * np.diag(precision.diagonal()))
        noise, steps = (noise + noise.T) / 2, 1 if self.slopes else FEW // 2
        if not self.slopes:
            self.slopes = [np.zeros((len(basis.sizes), centred.shape[1]), np.float32) for basis in bases]
        if len(self.covariances) != len(bases):
            self.covariances = [0.3 * basis.is_seen.sum() * noise for basis in bases]
        for number, basis in enumerate(bases):
            rest = (centred - self.explained(bases)) * basis.is_seen[:, None]
            found = (basis.columns.T @ rest + self.slopes[number])[:, :size]
            for _ in range(steps):
                # In these coordinates the slopes and the noise are both independent, and the noise has variance 1.
                variances, forward = eigh(self.covariances[number], noise, check_finite=False)
                signal = basis.sizes[:, None] ** 2 * variances.clip(_FAINTEST / basis.sizes.max() ** 2)
                shares, back = signal / (signal + 1), noise @ forward
                means = shares * (found @ forward)
                # MacKay's step towards the likeliest covariance, drawn a little towards the noise's own form.
                unit = means / basis.sizes[:, None] / np.sqrt(shares.sum(0))
                moments = unit.T @ unit
                moments += _PULL * (moments.diagonal().mean() * np.eye(size) - moments)
                self.covariances[number] = back @ moments @ back.T
            self.slopes[number][:, :size] = means @ back.T
        return self.explained(bases)
