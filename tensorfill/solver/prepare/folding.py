"""Splitting an axis in several, such as 8760 hours into 365 days of 24."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from tensorfill.core.arrays import Indices, Integers
from tensorfill.core.axes import Axis
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import MAX_ORDER

_FEWEST_CYCLES = 4


@dataclass(frozen=True)
class Fold:
    """The parts of each of the user's axes, slowest first. An axis that is left whole has one."""

    parts: tuple[tuple[int, ...], ...]

    @staticmethod
    def of(shape: Sequence[int], splits: Mapping[int, Sequence[int]] | None) -> Fold:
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

    def unfolded(self, folded: Indices) -> Indices:
        parts = np.split(folded.T, np.cumsum([len(each) for each in self.parts[:-1]]))
        columns = [
            np.ravel_multi_index(tuple(own), sizes) for own, sizes in zip(parts, self.parts, strict=True)
        ]
        return np.stack(columns, 1, dtype=np.int32, casting="same_kind")

    def covering(self, shape: Sequence[int]) -> Fold:
        """This fold, made long enough for longer axes."""
        pairs = zip(self.parts, shape, strict=True)
        return Fold(tuple((max(first, -(-size // prod(rest))), *rest) for (first, *rest), size in pairs))

    def observations(self, cells: Observations) -> Observations:
        return Observations(self.indices(cells.indices), cells.values, self.shape, self.axes(cells))

    def axes(self, cells: Observations) -> tuple[Axis, ...]:
        return tuple(
            part for pair in zip(cells.axes, self.parts, strict=True) for part in _folded_axis(*pair)
        )


def _folded_axis(axis: Axis, parts: Sequence[int]) -> list[Axis]:
    """The first part keeps the cycles that are longer than its step, such as 7 days of 168 hours."""
    if len(parts) == 1:
        return [axis]
    step = prod(parts[1:])
    cycles = tuple(cycle // step for cycle in axis.cycles if cycle > step and cycle % step == 0)
    return [
        Axis(axis.name, cycles=cycles, ordered=axis.ordered),
        *[Axis(axis.name, ordered=axis.ordered)] * (len(parts) - 1),
    ]


def cycle_folds(cells: Observations) -> list[Fold]:
    """A fold on each known cycle that the data repeat often enough to learn."""
    return [
        Fold.of(cells.shape, {number: [-(-size // cycle), cycle]})
        for number, (axis, size) in enumerate(zip(cells.axes, cells.shape, strict=True))
        for cycle in axis.cycles[:2]
        if 1 < cycle <= size / _FEWEST_CYCLES
        and axis.ordered
        and not axis.quantities
        and axis.features is None
        and cells.order < MAX_ORDER
    ]
