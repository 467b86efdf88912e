"""The regression that fits a new slice of one core to a few cells.

Its prior has the old slices' mean, and a covariance that mixes theirs with a Kronecker product of their
two sides', which lets the new slice leave the space that they span.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from tensorfill.core.arrays import Floats

_MOST_EQUATIONS = 3000  # of a slice's cells or unknowns, whichever are fewer
_KRONECKER_SHARES, _SIZES, _NOISES = (0.02, 0.3), (1.0, 4.0), np.logspace(-1, 13, 29)


@dataclass(frozen=True)
class Rows:
    """Cells of one new slice: the train's vectors on each side of it, and the noise to expect."""

    left: Floats
    right: Floats
    deviations: Floats
    values: Floats  # less the mean slice's

    def __getitem__(self, rows: slice) -> Rows:
        return Rows(self.left[rows], self.right[rows], self.deviations[rows], self.values[rows])

    def products(self) -> Floats:
        return (self.left[:, :, None] * self.right[:, None, :]).reshape(
            -1, self.left.shape[1] * self.right.shape[1]
        )


class NewSlicePrior:
    def __init__(self, core: Floats) -> None:
        (left, count, right), self.mean = core.shape, core.mean(1)
        # The mean counts as one more slice, so that a new one may be a multiple of it.
        slices = np.concatenate([core - self.mean[:, None], self.mean[:, None]], 1) / np.sqrt(count)
        self._left = np.tensordot(slices, slices, ((1, 2), (1, 2)))
        self._right = np.tensordot(slices, slices, ((0, 1), (0, 1))) / (np.trace(self._left) or 1)
        self._root = slices.swapaxes(0, 1).reshape(-1, left * right)
        if len(self._root) > left * right:
            self._root = np.linalg.qr(self._root, "r")
        self.share, self.size, self.noise = _KRONECKER_SHARES[0], 1.0, 1.0

    def covariance(self, one: Rows, other: Rows) -> Floats:
        spanned = self._coordinates(one) @ self._coordinates(other).T
        sides = (one.left @ self._left @ other.left.T) * (one.right @ self._right @ other.right.T)
        covariance: Floats = self.size * (spanned + self.share * sides)
        return covariance

    def times(self, slices: Floats) -> Floats:
        """The covariance of a slice's numbers, times each of `slices`."""
        spanned = (slices.reshape(len(slices), -1) @ self._root.T @ self._root).reshape(slices.shape)
        product: Floats = self.size * (spanned + self.share * self._left @ slices @ self._right)
        return product

    def tune(self, samples: Sequence[Rows]) -> None:
        """Choose the three weights under which the new cells are likeliest."""
        scores = {}
        for self.share, self.size in product(_KRONECKER_SHARES, _SIZES):
            losses = 2 * np.abs(np.log(_NOISES)) + 2 * np.log(self.size)
            for rows in samples:
                scaled = self.covariance(rows, rows) / np.outer(rows.deviations, rows.deviations)
                spectrum, vectors = np.linalg.eigh(scaled)
                variances = np.maximum(spectrum, 0) + _NOISES[:, None]
                losses += np.sum(
                    np.log(variances) + (rows.values / rows.deviations @ vectors) ** 2 / variances, 1
                )
            scores[self.share, self.size, float(_NOISES[losses.argmin()])] = losses.min()
        self.share, self.size, self.noise = min(scores, key=lambda key: scores[key])

    def slice_given(self, rows: Rows) -> Floats:
        variances, unknowns = self.noise * rows.deviations**2, self.mean.size
        if unknowns < len(variances) and unknowns <= _MOST_EQUATIONS:
            design = rows.products() / np.sqrt(variances)[:, None]
            gram = self.times((design.T @ design).reshape(-1, *self.mean.shape)).reshape(unknowns, -1)
            pull = np.linalg.solve(gram + np.eye(unknowns), design.T @ (rows.values / np.sqrt(variances)))
        else:
            rows = rows[:: -(-len(variances) // _MOST_EQUATIONS) or 1]
            pull = rows.left.T * np.linalg.solve(self._observed(rows), rows.values) @ rows.right
        result: Floats = self.mean + self.times(pull.astype(float).reshape(1, *self.mean.shape))[0]
        return result

    def variance_given(self, rows: Rows, probes: Rows) -> float:
        """The mean posterior variance at the probes, over their noise variance."""
        between = self.covariance(rows, probes)
        left = self.covariance(probes, probes).diagonal() - np.sum(
            between * np.linalg.solve(self._observed(rows), between), 0
        )
        return float(np.median(np.maximum(left, 0) / probes.deviations**2))

    def _observed(self, rows: Rows) -> Floats:
        covariance = self.covariance(rows, rows)
        return covariance + np.diag(self.noise * rows.deviations**2 + 1e-13 * covariance.diagonal())

    def _coordinates(self, rows: Rows) -> Floats:
        coordinates: Floats = rows.products() @ self._root.T
        return coordinates
