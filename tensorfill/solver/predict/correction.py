"""A correction to a low-rank estimate from the observed cells nearest to it, in standard units.

Along each axis there are four candidates: a near, a wider and a whole-fibre mean of the residuals, and a
step towards the neighbours' own values. The holdout weighs them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Singles
from tensorfill.core.observations import Observations, fibre_places, hash_cells
from tensorfill.solver.holdout.cross_fit import cross_fit
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.kernels.neighbours import (
    CORRECTIONS,
    DIRECT,
    MIDDLE,
    MISFIT,
    NEAR,
    ROWS,
    WEIGHT,
    look_along,
)
from tensorfill.solver.kernels.threads import for_ranges
from tensorfill.solver.measures import CLEAR, ENOUGH, FEW, MANY, PLENTY, advantage, rms, tempered

_LEAST_EFFECT = 0.04  # of an axis's correction, over the error; each axis costs every query a search
_SPARSE = 0.08  # of the cells
_FILTER_BITS = 20


@dataclass(frozen=True)
class Correction:
    weights: Floats  # axes x CORRECTIONS; zero for an axis that does not help
    residuals: Singles  # of the observed cells, less any faulty ones

    @property
    def axes(self) -> list[int]:
        return [axis for axis, weights in enumerate(self.weights) if weights.any()]


class Fibres:
    """The observed cells, sorted by their fibre along one axis."""

    def __init__(self, cells: Observations, residuals: Floats | Singles, axis: int) -> None:
        self._axis, self._size = axis, cells.shape[axis]
        places, self._bits = fibre_places(cells.indices, axis, self._size)
        order = np.argsort(places)
        self._places = places[order]
        self._pairs = np.stack([cells.values[order], residuals[order]], 1, dtype=np.float32)
        fibres = self._places >> self._bits
        self._starts = np.concatenate([[0], np.flatnonzero(fibres[1:] != fibres[:-1]) + 1, [len(fibres)]])
        self._fibres = fibres[self._starts[:-1]]
        self._sums = np.add.reduceat(self._pairs[:, 1], self._starts[:-1], dtype=float)

    def look(self, indices: Indices, estimates: Floats) -> Floats:
        """The rows of `look_along`, for each cell."""
        wanted, rows = fibre_places(indices, self._axis, self._size)[0], np.zeros((ROWS, len(indices)))
        found = np.searchsorted(self._fibres, wanted >> self._bits)
        table = self._places, self._pairs, self._fibres, self._starts, self._sums, self._bits
        for_ranges(
            lambda *part: look_along(*table, wanted, found, estimates, rows, *part),
            len(wanted),
            3000 * len(wanted),
        )
        return rows


class Neighbourhood:
    """A correction, ready to be applied."""

    def __init__(self, cells: Observations, correction: Correction) -> None:
        axes = correction.axes
        self._weights, self._misfit = correction.weights[axes], float(np.abs(correction.residuals).mean())
        self._fibres = [Fibres(cells, correction.residuals, axis) for axis in axes]

    def apply(self, indices: Indices, estimates: Floats) -> tuple[Floats, Floats]:
        """What to add to each estimate, and the local features of its interval."""
        looks = [fibres.look(indices, estimates) for fibres in self._fibres]
        shift = sum(weights @ look[:CORRECTIONS] for weights, look in zip(self._weights, looks, strict=True))
        return np.asarray(shift), _local_features(looks, self._misfit)


def _local_features(looks: Sequence[Floats], typical_misfit: float) -> Floats:
    """How alone a cell is, and how badly its neighbours are fitted."""
    weight, misfit = sum(look[WEIGHT] for look in looks), sum(look[MISFIT] for look in looks)
    return np.array([1 / (1 + weight), np.log((misfit / (typical_misfit + 1e-30) + 1) / (weight + 1))])


def learn(
    kept: Observations,
    residuals: Floats,
    held: Observations,
    split: Split,
    estimates: Floats,
    sizes: Floats,
) -> tuple[Floats, Floats, Floats] | None:
    """The weights, the cross-fitted corrections and the local features of the holdout, if a correction helps.

    `sizes` are the errors to be expected of the held cells, relative to one another.
    """
    errors, axes = held.values - estimates, [axis for axis in range(kept.order) if _may_help(kept, axis)]
    if len(held) < ENOUGH or not axes:
        return None
    looks = {
        axis: _fibres_through(held, kept, residuals, axis).look(held.indices, estimates) for axis in axes
    }
    for axis in axes:
        if kept.axes[axis].ordered is False:  # it has no nearer and no farther cells
            looks[axis][[NEAR, MIDDLE, DIRECT]] = 0

    def candidates() -> Floats:
        return np.concatenate([looks[axis][:CORRECTIONS] for axis in axes])

    first = _regress(candidates(), errors, sizes).reshape(-1, CORRECTIONS)
    effects = [rms(weights @ looks[axis][:CORRECTIONS]) for axis, weights in zip(axes, first, strict=True)]
    if not (
        axes := [
            axis for axis, effect in zip(axes, effects, strict=True) if effect > _LEAST_EFFECT * rms(errors)
        ]
    ):
        return None
    features = candidates()
    shifts = cross_fit(
        split.parts,
        lambda others, own: _regress(features[:, others], errors[others], sizes[others]) @ features[:, own],
    )
    gaps = np.unique(split.gaps, return_inverse=True)[1]
    after, before = (np.sqrt(np.bincount(gaps, each**2)) for each in (errors - shifts, errors))
    if advantage(after, before) < (
        CLEAR if split.gap_count < MANY else 0
    ):  # many gaps' weights can do little harm
        return None
    weights = np.zeros((kept.order, CORRECTIONS))
    weights[axes] = _regress(features, errors, sizes).reshape(-1, CORRECTIONS)
    return weights, shifts, _local_features([looks[axis] for axis in axes], float(np.abs(residuals).mean()))


def _may_help(cells: Observations, axis: int) -> bool:
    """In a sparse matrix, such as ratings, a fibre is a slice that the model has fitted, and neighbours are far."""
    is_sparse_matrix = cells.order == 2 and len(cells) < _SPARSE * prod(cells.shape)
    return cells.shape[axis] > 1 and (cells.axes[axis].ordered or not is_sparse_matrix)


def _fibres_through(held: Observations, kept: Observations, residuals: Floats, axis: int) -> Fibres:
    """The fibres that hold a held cell, and by chance a few more. Sorting all would be slow in a large fit."""
    if len(kept) < FEW * PLENTY:
        return Fibres(kept, residuals, axis)
    is_wanted, shift = np.zeros(1 << _FILTER_BITS, bool), np.uint64(64 - _FILTER_BITS)
    is_wanted[hash_cells(held.indices, without=axis) >> shift] = True
    rows = is_wanted[(hash_cells(kept.indices, without=axis) >> shift).view(np.int64)]
    rows[0] = True  # There must be one.
    return Fibres(kept.take(rows), residuals[rows], axis)


def _regress(features: Floats, errors: Floats, sizes: Floats) -> Floats:
    """Ridge regression, in which cells with large errors count for less."""
    features, errors = features / sizes, errors / sizes
    emphasis = tempered(np.abs(errors))
    features, errors = features * emphasis, errors * emphasis
    scales = np.sqrt(np.mean(features**2, 1)) + 1e-100
    features /= scales[:, None]
    ridge = 2 * ENOUGH * np.eye(len(features))
    weights: Floats = np.linalg.solve(features @ features.T + ridge, features @ errors) / scales
    return weights
