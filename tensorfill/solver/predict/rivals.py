"""The simple rules that anyone would try, worked out from the observed cells as they are asked for."""

from functools import cached_property

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers
from tensorfill.core.observations import Observations
from tensorfill.solver.prepare.quantities import Quantities
from tensorfill.solver.prepare.series import NONE, Around, Series, series_axis

_CYCLES_TRIED = (-1, 1, -2, 2, -3, 3)


def rival_names(cells: Observations) -> list[str]:
    """A stored mixture has a weight for each, so their order is part of the model file's format."""
    axis = series_axis(cells)
    slices = [
        f"the mean of each {cells.axes[at].name or f'slice of axis {at}'}" for at in _sliced_axes(cells)
    ]
    along = [] if axis is None else ["interpolation", *["the last cycle"] * len(cells.axes[axis].cycles[:1])]
    return ["the mean", *slices, *along]


def _sliced_axes(cells: Observations) -> list[int]:
    return [number for number in range(cells.order) if number != cells.quantity_axis]


class Rivals:
    """All is in standard units."""

    def __init__(self, cells: Observations, quantities: Quantities) -> None:
        self._cells, self._quantities, axis = cells, quantities, series_axis(cells)
        self._series = None if axis is None else Series(cells, axis)
        self._cycles = () if axis is None else cells.axes[axis].cycles[:1]
        self._sliced, self.names = _sliced_axes(cells), rival_names(cells)

    def around(self, indices: Indices) -> Around | None:
        return None if self._series is None else self._series.around(indices)

    def estimates(self, indices: Indices, around: Around | None) -> list[Floats]:
        """One for each of `names`."""
        values, means = (
            self._cells.values,
            np.broadcast_to(self._means[self._quantities.of_cells(indices)], len(indices)),
        )
        found = [means]
        for number, (keys, offsets) in zip(self._sliced, self._slice_offsets, strict=True):
            wanted = self._slice_keys(indices, number)
            places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            found.append(means + np.where(keys[places] == wanted, offsets[places], 0))
        if self._series is not None and around is not None:
            found.append(self.interpolated(values, indices, around, means))
            for cycle in self._cycles:
                estimates = found[-1]
                for count in reversed(_CYCLES_TRIED):
                    rows = self._series.at(indices, count * cycle)
                    estimates = np.where(rows == NONE, estimates, values[rows])
                found.append(estimates)
        return found

    def interpolated(
        self, values: Floats, indices: Indices, around: Around, otherwise: Floats | float
    ) -> Floats:
        """A straight line between the `values` of the cells on either side, or else the nearest one's value."""
        before, after = (values[rows] for rows in around.nearest())
        line = before + self._quantities.shortest(indices, after - before) * around.share
        return np.where((around.before == NONE) & (around.after == NONE), otherwise, line)

    @cached_property
    def _means(self) -> Floats:
        (column, count), values = self._cells.quantity_column(), self._cells.values
        counts = np.bincount(column, minlength=count)
        return np.where(counts > 0, np.bincount(column, values, count) / np.maximum(counts, 1), values.mean())

    @cached_property
    def _slice_offsets(self) -> list[tuple[Integers, Floats]]:
        """For each axis, the slices of each quantity that have cells, and how far their mean is from the quantity's."""
        centred, tables = self._cells.values - self._means[self._quantities.of_cells(self._cells.indices)], []
        for number in self._sliced:
            keys = self._slice_keys(self._cells.indices, number)
            size = self._cells.shape[number] * len(self._means)
            known, slices = (
                (np.arange(size), keys) if size <= len(keys) else np.unique(keys, return_inverse=True)
            )
            counts = np.bincount(slices, minlength=len(known))
            tables.append((known, np.bincount(slices, centred, len(known)) / np.maximum(counts, 1)))
        return tables

    def _slice_keys(self, indices: Indices, axis: int) -> Integers:
        """In a matrix one quantity's part of a slice is a single cell, so there the quantities are pooled."""
        own = self._quantities.of_cells(indices) if self._cells.order > 2 else 0
        keys = np.multiply(indices[:, axis], len(self._quantities.scales), dtype=np.int64)
        keys += own
        return keys
