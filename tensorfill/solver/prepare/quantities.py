"""The change of units that gives every quantity a size near 1, so that none drowns the others."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tensorfill.core.arrays import Floats, Indices, Integers
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters

# An offset costs a rank, so it is taken off only when it is this many deviations from zero.
_FAR_OFFSET, _FAR_OFFSET_AT_FIXED_RANK = 4, 100
_UNLIKE_SPREADS = 100
_ENOUGH_CELLS, _FEW_SLICES = 10, 40
_ONE_QUANTITY = 1.7  # the deviation of the differences' logs; normal values give 1.1
_SAMPLE = 20_000


@dataclass(frozen=True)
class Units:
    """value = offset + scale * standard value, with one pair for each slice of `axis`, or one in all."""

    axis: int | None
    offsets: Floats
    scales: Floats

    def quantities(self, indices: Indices) -> Indices | int:
        """Which pair each cell has."""
        return 0 if self.axis is None else indices[:, self.axis]

    def standardise(self, indices: Indices, values: Floats) -> Floats:
        which = self.quantities(indices)
        return (values - self.offsets[which]) / self.scales[which]

    def restore(self, indices: Indices, standard: Floats) -> Floats:
        which = self.quantities(indices)
        return self.offsets[which] + self.scales[which] * standard

    def observations(self, cells: Observations) -> Observations:
        return replace(cells, values=self.standardise(cells.indices, cells.values), quantity_axis=self.axis)

    @property
    def typical_scale(self) -> float:
        return rms(self.scales)


def rms(values: Floats) -> float:
    """The root mean square, even of numbers whose squares would underflow."""
    largest = max(-float(values.min()), float(values.max())) if values.size else 0.0
    if 1e-100 < largest < 1e100:
        return float(np.sqrt(np.vdot(values, values) / values.size))
    return largest * rms(values / largest) if largest > 0 else 0.0


def slice_moments(column: NDArray[np.integer], values: Floats, size: int) -> tuple[Integers, Floats, Floats]:
    """Each slice's count, mean and standard deviation."""
    unit = rms(values) or 1.0
    values = values / unit
    if size == 1:
        return np.array([len(values)]), values.mean(keepdims=True) * unit, values.std(keepdims=True) * unit
    column = column.astype(np.intp)
    counts = np.bincount(column, minlength=size)
    means = np.bincount(column, values, size) / np.maximum(counts, 1)
    variances = np.bincount(column, (values - means[column]) ** 2, size) / np.maximum(counts, 1)
    return counts, means * unit, np.sqrt(variances) * unit


def quantity_column(cells: Observations, axis: int | None) -> tuple[Indices, int]:
    """Each cell's quantity, and how many there are."""
    return (
        (np.zeros(len(cells), np.int32), 1) if axis is None else (cells.indices[:, axis], cells.shape[axis])
    )


def quantity_moments(cells: Observations, axis: int | None) -> tuple[Integers, Floats, Floats]:
    column, count = quantity_column(cells, axis)
    return slice_moments(column, cells.values, count)


def choose_units(cells: Observations, parameters: Parameters) -> Units:
    if parameters.shrinkage is not None:  # one scale, applied to the shrinkage too, changes no objective
        return Units(None, np.zeros(1), np.array([rms(cells.values) or 1.0]))
    folded = parameters.fold or {}
    axis = cells.quantity_axis if cells.quantity_axis is not None else _axis_of_unlike_slices(cells, folded)
    return units_along(cells, None if axis in folded else axis, parameters)


def units_along(cells: Observations, axis: int | None, parameters: Parameters) -> Units:
    counts, means, deviations = quantity_moments(cells, axis)
    far = _FAR_OFFSET if parameters.rank is None else _FAR_OFFSET_AT_FIXED_RANK
    offsets = np.where(np.abs(means) > far * deviations, means, 0.0)
    scales = np.hypot(means - offsets, deviations)
    # A constant quantity is all offset; its scale only says how sure that is.
    constant = scales <= 1e-14 * np.abs(offsets)
    fallback = np.where(offsets != 0, np.abs(offsets), np.min(scales[~constant], initial=1.0))
    scales = np.where(constant, np.maximum(fallback * np.where(counts < 3, 1, 1e-9), 1e-300), scales)
    offsets[counts == 0], scales[counts == 0] = np.median(offsets[counts > 0]), np.median(scales[counts > 0])
    return Units(axis, offsets, scales)


def choose_bounds(cells: Observations, units: Units, parameters: Parameters) -> Floats:
    """The lowest and highest estimate of each quantity."""
    column, count = quantity_column(cells, units.axis)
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
    most = max(_SAMPLE, 2 * _ENOUGH_CELLS * min(cells.shape))
    cells = cells.take(np.random.default_rng(0).choice(len(cells), min(most, len(cells)), replace=False))
    jumps = {}
    for axis, size in enumerate(cells.shape):
        if axis in excluded or size * _ENOUGH_CELLS > len(cells):
            continue
        # The differences of random pairs measure a spread that neither offsets nor spikes can sway.
        column = cells.indices[:, axis].astype(np.min_scalar_type(size))
        order = np.argsort(column, kind="stable")
        column, differences = column[order], np.abs(np.diff(cells.values[order]))
        if not (paired := (column[1:] == column[:-1]) & (differences > 0)).any():
            continue
        counts, logs, scatter = slice_moments(column[1:][paired], np.log(differences[paired]), size)
        logs, scatter = logs[counts >= _ENOUGH_CELLS], scatter[counts >= _ENOUGH_CELLS]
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
