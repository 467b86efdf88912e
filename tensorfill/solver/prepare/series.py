"""Cells as series: the fibres along one axis, in order."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers, Mask
from tensorfill.core.observations import Observations, fibre_places

NONE = -1


class Around(NamedTuple):
    """For each wanted cell, the rows of the nearest observed cells of its series, or NONE; and their distances."""

    before: Integers
    after: Integers
    back: Integers
    ahead: Integers
    share: Floats  # of the way from the one before to the one after, by the axis's own positions

    def nearest(self) -> tuple[Integers, Integers]:
        """`before` and `after`, of which each stands in for the other where that is lacking."""
        return np.where(self.before == NONE, self.after, self.before), np.where(
            self.after == NONE, self.before, self.after
        )


def series_axis(cells: Observations) -> int | None:
    """The axis along which a cell's neighbours tell most: of the ordered ones, a time, and else the longest."""
    ordered = [number for number, axis in enumerate(cells.axes) if axis.ordered and not axis.quantities]
    return max(ordered, key=lambda at: (cells.axes[at].instants is not None, cells.shape[at]), default=None)


class Series:
    """`rows` sorts the cells by their series, and then by their place in it. The other arrays are in that order."""

    def __init__(self, cells: Observations, axis: int) -> None:
        self.axis, self._size, self._positions = axis, cells.shape[axis], cells.axes[axis].positions
        places, self._bits = fibre_places(cells.indices, axis, self._size)
        self.rows = np.argsort(places)
        self._places = places[self.rows]

    # These are made on demand, since looking for neighbours needs none of them.
    @cached_property
    def positions(self) -> Integers:
        return self._places & ((1 << self._bits) - 1)

    @cached_property
    def continues(self) -> Mask:
        """Whether each cell is in the same series as the cell before it."""
        return np.append(False, np.diff(self._places >> self._bits) == 0)

    @cached_property
    def numbers(self) -> Integers:
        """The number of each cell's series."""
        return np.cumsum(~self.continues) - 1

    @cached_property
    def starts(self) -> Integers:
        return np.append(np.flatnonzero(~self.continues), len(self.rows))

    def around(self, indices: Indices) -> Around:
        """A cell is not its own neighbour."""
        wanted = self._wanted(indices)
        before, back = self._neighbours(wanted, np.searchsorted(self._places, wanted) - 1)
        after, ahead = self._neighbours(wanted, np.searchsorted(self._places, wanted, "right"))
        share = back / (back + ahead)
        if (positions := self._positions) is not None:
            steps = indices[:, self.axis].astype(np.int64)
            first, last = (positions[each.clip(0, self._size - 1)] for each in (steps - back, steps + ahead))
            share = (positions[steps] - first) / (last - first)
        return Around(before, after, back, ahead, share)

    def at(self, indices: Indices, steps: int | Integers) -> Integers:
        """The row of the observed cell that lies so many `steps` after each, or NONE."""
        wanted, moved = self._wanted(indices) + steps, indices[:, self.axis].astype(np.int64) + steps
        found = np.searchsorted(self._places, wanted).clip(max=len(self.rows) - 1)
        return np.where(
            (self._places[found] == wanted) & (moved >= 0) & (moved < self._size), self.rows[found], NONE
        )

    def _wanted(self, indices: Indices) -> Integers:
        return fibre_places(indices, self.axis, self._size)[0]

    def _neighbours(self, wanted: Integers, found: Integers) -> tuple[Integers, Integers]:
        inside = found.clip(0, len(self.rows) - 1)
        exists = (inside == found) & (self._places[inside] >> self._bits == wanted >> self._bits)
        return np.where(exists, self.rows[inside], NONE), np.where(
            exists, np.abs(self._places[inside] - wanted), self._size
        )
