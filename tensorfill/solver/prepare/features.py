"""Features of slices as regressors: as they are and, if they are few, as smooth bumps. Useless ones are left out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from tensorfill.core.arrays import Floats, Mask, Singles
from tensorfill.core.observations import Observations
from tensorfill.solver.algebra.spectral import leading_vectors
from tensorfill.solver.measures import FEW, PRECISION, slice_moments

_MOST_DIRECTIONS, _BUMPS = 512, 96
_TELLING = 3  # standard errors


@dataclass(frozen=True)
class Basis:
    columns: Singles  # slices x directions; over the slices that have cells, they are orthonormal
    sizes: Floats  # how far the features reach in each direction
    is_seen: Mask  # whether a slice has cells

    @staticmethod
    def of(features: Floats, is_seen: Mask) -> Basis | None:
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


def bases_of(features: Floats, is_seen: Mask) -> list[Basis]:
    """A missing feature counts as the mean. 0/1 features keep their scale, so that a rare one stays small."""
    features = features[:, np.isfinite(features).any(0)]
    if not features.size:
        return []
    is_binary = (np.isin(features, (0, 1)) | np.isnan(features)).all(0)
    scaled = np.nan_to_num(
        (features - np.nanmean(features, 0)) / np.where(is_binary, 0.5, np.nanstd(features, 0) + 1e-300)
    )
    designs: list[Any] = [scaled]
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


def with_telling_features(cells: Observations) -> Observations:
    """The cells, without the features of any axis whose slices they do not explain beyond chance."""
    axes = [
        axis if axis.features is None or _tell(axis.features, cells, number) else replace(axis, features=None)
        for number, axis in enumerate(cells.axes)
    ]
    return replace(cells, axes=tuple(axes))


def _tell(features: Floats, cells: Observations, axis: int) -> bool:
    """A score test of the slices' means and leading singular vectors, each alone and all together."""
    column, count = cells.quantity_column() if cells.quantity_axis != axis else (cells.indices[:, 0] * 0, 1)
    _, means, deviations = slice_moments(column, cells.values, count)
    values = ((cells.values - means[column]) / (deviations[column] + 1e-300)).clip(-FEW / 2, FEW / 2)
    counts, levels, _ = slice_moments(cells.indices[:, axis], values, cells.shape[axis])
    rest = replace(cells, values=values - levels[cells.indices[:, axis]] * 0.99)
    vectors = leading_vectors(rest, axis, min(FEW // 2, cells.shape[axis]), np.random.default_rng(0))
    targets = np.column_stack([levels, vectors])[is_seen := counts > 0]
    targets = (targets - targets.mean(0)) / (targets.std(0) + 1e-300)
    for basis in bases_of(features, is_seen):
        weights = basis.sizes**2
        scores = weights @ ((basis.columns[is_seen].T @ targets) ** 2 - 1) / np.sqrt(2 * weights @ weights)
        if max(scores.max() - 1, scores.sum() / np.sqrt(len(scores))) > _TELLING:
            return True
    return False


def unexplained(features: Floats, targets: Floats) -> float:
    """The mean squared error of the best ridge regression of slices x `targets`, by generalised cross-validation."""
    centred = targets - targets.mean(0)
    least = total = float(np.sum(centred**2))
    for basis in bases_of(features, np.ones(len(features), bool)):
        energies = np.sum((basis.columns.T @ centred) ** 2, 1)
        shares = basis.sizes**2 / (basis.sizes**2 + np.logspace(-6, 0, 13)[:, None])
        squares = np.maximum(total - (2 * shares - shares**2) @ energies, 0)
        least = min(least, np.min(squares / np.maximum(1 - shares.sum(1) / len(features), 1 / FEW) ** 2))
    return least / centred.size
