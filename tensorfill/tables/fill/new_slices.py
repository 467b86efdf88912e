"""Fill a new table with the model of an old one: new days, sensors or users, with no refit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from tensorfill.core.arrays import Indices
from tensorfill.core.axes import UNKNOWN, Axis, numbered_axes, quote
from tensorfill.core.errors import InputError
from tensorfill.core.observations import Observations
from tensorfill.tables.read.dataset import Dataset

if TYPE_CHECKING:
    from tensorfill.model import Answer, Model


@dataclass(frozen=True)
class NewSlices:
    """Answers as a model fitted to the new table would, in that table's own indices."""

    model: "Model"
    observations: Observations
    lookups: Sequence[Indices]  # for each axis, from the table's index to the model's

    @property
    def shape(self) -> tuple[int, ...]:
        return self.observations.shape

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.observations.axes

    def fill(self, indices: Indices, level: float | None = None) -> "Answer":
        return self.model.fill(_translate(indices, self.lookups), level)


def new_slices(model: "Model", dataset: Dataset) -> NewSlices:
    """The slices are new on the axis that has new labels, or else on the first."""
    cells, known = dataset.observations, model.axes or numbered_axes(len(model.shape))
    if cells.order != len(known):
        raise InputError(
            "model", f"has {len(known)} axes, but this data has {cells.order}: {dataset.reading.describe()}"
        )
    lookups = [_lookup(*each) for each in zip(dataset.axes, cells.shape, known, model.shape, strict=True)]
    new = [axis for axis, lookup in enumerate(lookups) if (lookup == UNKNOWN).any()] or [0]
    if len(new) > 1:
        first, second = (quote(dataset.axes[axis].name) for axis in new[:2])
        problem = f"takes new slices on one axis at a time, but both {first} and {second} differ from its own"
        raise InputError("model", problem)
    if new[0] != len(known) - 1:
        cells = _in_the_model_s_levels(cells, known[-1], lookups[-1])
    elif cells.axes[-1].levels:
        raise InputError("value", "a model takes no new column of text; name only the numbers")
    # `transform` counts slices up to the last that has a cell, so those after it share an empty one in front.
    positions = np.arange(cells.shape[new[0]], dtype=np.int32)
    lookups[new[0]] = np.where(positions <= cells.indices[:, new[0]].max(), positions + 1, 0)
    if lookups[new[0]].all():
        lookups[new[0]] = positions
    transformed = model.transform(_translate(cells.indices, lookups), cells.values, new[0])
    return NewSlices(transformed, cells, lookups)


def _in_the_model_s_levels(cells: Observations, known: Axis, lookup: Indices) -> Observations:
    """A cell of a level that the model never saw is left out. It tells nothing, and comes back as it was."""
    axis, values, levels = cells.axes[-1], cells.values.copy(), {}
    for index, place in enumerate(lookup.tolist()):
        if place in known.levels:
            levels[index], rows = known.levels[place], cells.indices[:, -1] == index
            numbers = {text: number for number, text in enumerate(levels[index])}
            own, which = np.unique(values[rows], return_inverse=True)
            texts = [axis.levels[index][int(each)] if index in axis.levels else f"{each:g}" for each in own]
            values[rows] = np.array([numbers.get(text, np.nan) for text in texts])[which]
        elif index in axis.levels:
            raise InputError(
                "data", f"column {quote(axis.label(index))} holds text, but the model's held numbers"
            )
    if np.isnan(values).all():
        raise InputError("data", "has no value that the model can use")
    return replace(cells, values=values, axes=(*cells.axes[:-1], replace(axis, levels=levels))).take(
        ~np.isnan(values)
    )


def _lookup(axis: Axis, size: int, known: Axis, known_size: int) -> Indices:
    """Where either has no labels, slices match by position, if there are as many."""
    if axis.labels is not None and known.labels is not None:
        return known.find_all(axis.labels, known_size)
    matches = size == known_size or (axis.origin == known.origin == 1 and size < known_size)
    return np.arange(size, dtype=np.int32) if matches else np.full(size, UNKNOWN, np.int32)


def _translate(indices: Indices, lookups: Sequence[Indices]) -> Indices:
    return np.column_stack([lookup[column] for lookup, column in zip(lookups, indices.T, strict=True)])
