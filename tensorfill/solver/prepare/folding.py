"""Splitting an axis in several, such as 8760 hours into 365 days of 24."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from tensorfill.core.arrays import Indices, Integers
from tensorfill.core.observations import Observations


@dataclass(frozen=True)
class Fold:
    """The parts of each of the user's axes, slowest first. An axis that is left whole has one."""

    parts: tuple[tuple[int, ...], ...]

    @staticmethod
    def of(shape: Sequence[int], splits: Mapping[int, Sequence[int]] | None) -> "Fold":
        return Fold(tuple(tuple((splits or {}).get(axis, [size])) for axis, size in enumerate(shape)))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(size for parts in self.parts for size in parts)

    @property
    def splits(self) -> dict[int, list[int]]:
        return {axis: list(parts) for axis, parts in enumerate(self.parts) if len(parts) > 1}

    @property
    def table(self) -> Integers:
        """A row for each folded axis: the user's axis that it is a part of, and its length."""
        return np.array([(axis, size) for axis, parts in enumerate(self.parts) for size in parts], np.int64)

    def first_part(self, axis: int) -> int:
        return sum(len(parts) for parts in self.parts[:axis])

    def indices(self, indices: Indices) -> Indices:
        if all(len(parts) == 1 for parts in self.parts):
            return indices
        columns = [
            part
            for column, parts in zip(indices.T, self.parts, strict=True)
            for part in np.unravel_index(column, parts)
        ]
        return np.stack(columns, 1, dtype=np.int32, casting="same_kind")

    def observations(self, cells: Observations) -> Observations:
        quantity = None if cells.quantity_axis is None else self.first_part(cells.quantity_axis)
        periods = {
            self.first_part(axis): self._periods(axis, cycles) for axis, cycles in cells.periods.items()
        }
        return Observations(self.indices(cells.indices), cells.values, self.shape, quantity, periods)

    def _periods(self, axis: int, cycles: Sequence[int]) -> tuple[int, ...]:
        """The cycles that remain on the axis's first part, such as 7 days of 168 hours."""
        step = prod(self.parts[axis][1:])
        return tuple(cycle // step for cycle in cycles if cycle > step and cycle % step == 0)
