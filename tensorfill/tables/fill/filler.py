"""What fills a table: a model's answers, in the table's own indices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tensorfill.core.answer import Answer
from tensorfill.core.arrays import Indices
from tensorfill.core.axes import Axis, numbered_axes
from tensorfill.core.observations import Observations

Lookups = Sequence[Indices]  # for each axis, from a table's index to a model's


@dataclass(frozen=True)
class Filler:
    observations: Observations  # the table's; a cell that is to be filled all the same holds NaN
    answer: Callable[[Indices, float | None], Answer]  # as `Model.fill`, in the model's indices
    lookups: Lookups | None = None  # None if those are the table's
    future: tuple[int, int] | None = None  # see `Placed`
    refilled: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        return self.observations.shape

    @property
    def axes(self) -> tuple[Axis, ...]:
        axes = self.observations.axes
        return axes if any(axis.name or axis.labels for axis in axes) else numbered_axes(len(axes))

    def fill(self, indices: Indices, level: float | None = None) -> Answer:
        return self.answer(indices if self.lookups is None else translated(indices, self.lookups), level)


def translated(indices: Indices, lookups: Lookups) -> Indices:
    return np.column_stack([lookup[column] for lookup, column in zip(lookups, indices.T, strict=True)])
