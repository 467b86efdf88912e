"""The quantities that a tensor holds, and the change of units that gives each a size near 1.

A quantity is a table's value column, or a slice of an axis whose slices differ in kind. Without such an axis,
the whole tensor is one quantity.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.solver.measures import FEW, PLENTY, rms, slice_moments

# An offset costs a rank, so it is taken off only when it is this many deviations from zero.
_FAR_OFFSET, _FAR_OFFSET_AT_FIXED_RANK = 4, 100
_UNLIKE_SPREADS = 100
_FEW_SLICES = 40
_ONE_QUANTITY = 1.7  # the deviation of the differences' logs; normal values give 1.1


@dataclass(frozen=True)
class Quantities:
    """value = offset + scale * standard value. Each array has an entry for each slice of `axis`, or one in all."""

    axis: int | None
    offsets: Floats
    scales: Floats
    bounds: Floats  # 2 x quantities: the lowest and the highest estimate

    def of_cells(self, indices: Indices) -> Indices | int:
        """Which quantity each cell is of."""
        return 0 if self.axis is None else indices[:, self.axis]

    def standardise(self, indices: Indices, values: Floats) -> Floats:
        which = self.of_cells(indices)
        return (values - self.offsets[which]) / self.scales[which]

    def restore(self, indices: Indices, standard: Floats) -> Floats:
        which = self.of_cells(indices)
        return self.offsets[which] + self.scales[which] * standard

    def observations(self, cells: Observations) -> Observations:
        """The cells in standard units."""
        axes = tuple(replace(axis, quantities=at == self.axis) for at, axis in enumerate(cells.axes))
        return replace(cells, values=self.standardise(cells.indices, cells.values), axes=axes)

    @property
    def typical_scale(self) -> float:
        return rms(self.scales)


def quantity_column(cells: Observations, axis: int | None) -> tuple[Indices, int]:
    """Each cell's quantity, and how many there are."""
    return (
        (np.zeros(len(cells), np.int32), 1) if axis is None else (cells.indices[:, axis], cells.shape[axis])
    )


def quantity_moments(cells: Observations, axis: int | None) -> tuple[Integers, Floats, Floats]:
    column, count = quantity_column(cells, axis)
    return slice_moments(column, cells.values, count)


def choose_quantities(cells: Observations, parameters: Parameters) -> Quantities:
    if parameters.shrinkage is not None:  # one scale, applied to the shrinkage too, changes no objective
        scales = np.array([rms(cells.values) or 1.0])
        return Quantities(None, np.zeros(1), scales, choose_bounds(cells, None, parameters))
    folded = parameters.fold or {}
    axis = cells.quantity_axis if cells.quantity_axis is not None else _axis_of_unlike_slices(cells, folded)
    return quantities_along(cells, None if axis in folded else axis, parameters)


def quantities_along(cells: Observations, axis: int | None, parameters: Parameters) -> Quantities:
    counts, means, deviations = quantity_moments(cells, axis)
    far = _FAR_OFFSET if parameters.rank is None else _FAR_OFFSET_AT_FIXED_RANK
    offsets = np.where(np.abs(means) > far * deviations, means, 0.0)
    scales = np.hypot(means - offsets, deviations)
    # A constant quantity is all offset; its scale only says how sure that is.
    constant = scales <= 1e-14 * np.abs(offsets)
    fallback = np.where(offsets != 0, np.abs(offsets), np.min(scales[~constant], initial=1.0))
    scales = np.where(constant, np.maximum(fallback * np.where(counts < 3, 1, 1e-9), 1e-300), scales)
    offsets[counts == 0], scales[counts == 0] = np.median(offsets[counts > 0]), np.median(scales[counts > 0])
    return Quantities(axis, offsets, scales, choose_bounds(cells, axis, parameters))


def choose_bounds(cells: Observations, axis: int | None, parameters: Parameters) -> Floats:
    """The lowest and highest estimate of each quantity."""
    column, count = quantity_column(cells, axis)
    lowest, highest = parameters.bounds or (None, None)
    bounds = np.repeat(
        [[-np.inf if lowest is None else lowest], [np.inf if highest is None else highest]], count, 1
    )
    if parameters.bounds is None:
        signed = np.bincount(column[cells.values < 0], minlength=count) > 0
        unseen = np.bincount(column, minlength=count) == 0
        bounds[0, ~(signed | (unseen & signed.any()))] = 0
    return bounds


def _axis_of_unlike_slices(cells: Observations, excluded: Collection[int]) -> int | None:
    """An axis whose slices differ in spread by orders of magnitude, abruptly, and far more than within each."""
    most = max(PLENTY, 2 * FEW * min(cells.shape))
    cells = cells.take(np.random.default_rng(0).choice(len(cells), min(most, len(cells)), replace=False))
    jumps = {}
    for axis, size in enumerate(cells.shape):
        if axis in excluded or size * FEW > len(cells):
            continue
        # The differences of random pairs measure a spread that neither offsets nor spikes can sway.
        column = cells.indices[:, axis].astype(np.min_scalar_type(size))
        order = np.argsort(column, kind="stable")
        column, differences = column[order], np.abs(np.diff(cells.values[order]))
        if not (paired := (column[1:] == column[:-1]) & (differences > 0)).any():
            continue
        counts, logs, scatter = slice_moments(column[1:][paired], np.log(differences[paired]), size)
        logs, scatter = logs[counts >= FEW], scatter[counts >= FEW]
        if len(logs) > 1 and np.ptp(logs) > np.log(_UNLIKE_SPREADS) and np.median(scatter) < _ONE_QUANTITY:
            jumps[axis] = _abruptness(logs)
    best = max(jumps, key=lambda axis: jumps[axis], default=None)
    return best if best is not None and jumps[best] > np.log(_UNLIKE_SPREADS) * 0.6 else None


def _abruptness(logs: Floats) -> float:
    """The largest step between slices. Among many slices, one odd slice is not enough, unless it is very odd."""
    steps = np.abs(np.diff(logs))
    if len(logs) <= _FEW_SLICES:
        return float(steps.max())
    levels = np.median(np.lib.stride_tricks.sliding_window_view(logs, 9), 1)
    return max(1.5 * rms(steps), np.abs(levels[3:] - levels[:-3]).max(), steps.max() / 3)
