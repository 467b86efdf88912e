"""Features of slices. A slice's prior mean is a regression on them, so one with few cells or none can still be placed.

There is a linear regression and, for a few features, a smooth one. Each learns how much it is worth.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from tensorfill.core.arrays import Floats, Mask, Singles
from tensorfill.solver.kernels.layout import SortedObservations
from tensorfill.solver.measures import FEW, PRECISION

_MOST_DIRECTIONS, _BUMPS = 512, 96


@dataclass(frozen=True)
class Basis:
    columns: Singles  # slices x directions; over the slices that have cells, they are orthonormal
    sizes: Floats  # how far the features reach in each direction
    is_seen: Mask  # whether a slice has cells

    @staticmethod
    def of(features: Floats, is_seen: Mask) -> "Basis | None":
        centred = features - features[is_seen].mean(0)
        seen = centred[is_seen]
        if is_wide := len(seen) < seen.shape[1]:
            energies, vectors = np.linalg.eigh(seen @ seen.T)
        else:
            energies, vectors = np.linalg.eigh(seen.T @ seen)
        if not len(kept := np.flatnonzero(energies > 1e-6 * energies[-1] + 1e-12)[-_MOST_DIRECTIONS:]):
            return None
        sizes = np.sqrt(energies[kept])
        directions = seen.T @ vectors[:, kept] / sizes if is_wide else vectors[:, kept]
        return Basis(
            (centred @ directions / sizes).astype(np.float32), sizes / np.linalg.norm(sizes), is_seen
        )


_known: WeakKeyDictionary[SortedObservations, list[list[Basis]]] = WeakKeyDictionary()


def feature_bases(cells: SortedObservations) -> list[list[Basis]]:
    """For each axis. The chains on one set of cells share them."""
    if cells not in _known:
        _known[cells] = [
            [] if axis.features is None else _bases(axis.features, cells.layout.counts(number) > 0)
            for number, axis in enumerate(cells.observations.axes)
        ]
    return _known[cells]


def _bases(features: Floats, is_seen: Mask) -> list[Basis]:
    """A missing feature counts as the mean. 0/1 features keep their scale, so that a rare one stays small."""
    features = features[:, np.isfinite(features).any(0)]
    if not features.size:
        return []
    is_binary = (np.isin(features, (0, 1)) | np.isnan(features)).all(0)
    scaled = np.nan_to_num(
        (features - np.nanmean(features, 0)) / np.where(is_binary, 0.5, np.nanstd(features, 0) + 1e-300)
    )
    designs = [scaled]
    if 0 < (~is_binary).sum() <= FEW:
        points, rng = scaled[:, ~is_binary], np.random.default_rng(0)
        squares = cdist(points, points[rng.permutation(np.flatnonzero(is_seen))[:_BUMPS]], "sqeuclidean")
        designs.append(
            sum(
                np.exp(-squares / (width * np.median(squares) + PRECISION)) * width**0.25
                for width in (0.1, 0.5)
            )
        )
    return [basis for design in designs if (basis := Basis.of(design, is_seen))]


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
        rng: np.random.Generator,
    ) -> Singles:
        """Draw the slopes, given the `precision` of what they leave. Returns what they explain of each slice."""
        if not len(precision):
            precision = np.linalg.inv(
                centred.T @ centred / len(centred) + np.diag(1e-3 * centred.var(0) + 1e-12)
            )
        precision = precision[:size, :size].astype(float)
        noise = np.linalg.inv(precision + PRECISION * np.diag(precision.diagonal()))
        if not self.slopes:
            self.slopes = [np.zeros((len(basis.sizes), centred.shape[1]), np.float32) for basis in bases]
            self.covariances = [0.3 * basis.is_seen.sum() * noise for basis in bases]
        for number, basis in enumerate(bases):
            rest = (centred - self.explained(bases)) * basis.is_seen[:, None]
            found = (basis.columns.T @ rest + self.slopes[number])[:, :size]
            # In these coordinates the slopes and the noise are both independent, and the noise has variance 1.
            variances, forward = eigh(self.covariances[number], (noise + noise.T) / 2, check_finite=False)
            signal, back = basis.sizes[:, None] ** 2 * variances.clip(1e-9), noise @ forward
            shares = signal / (signal + 1)
            drawn = shares * (found @ forward) + np.sqrt(shares) * rng.standard_normal(signal.shape)
            self.slopes[number][:, :size] = drawn @ back.T
            unit, pull = drawn / basis.sizes[:, None], size / 4
            moments = (unit.T @ unit + pull * np.mean(unit**2) * np.eye(size)) / (len(unit) + pull)
            self.covariances[number] = back @ moments @ back.T
        return self.explained(bases)
