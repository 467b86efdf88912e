"""Match a new table's labels with a model's: to fill it as it is, to fill its new slices, or to add its cells."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from tensorfill.core.arrays import Indices
from tensorfill.core.axes import UNKNOWN, Axis, quote
from tensorfill.core.errors import InputError
from tensorfill.core.growth import joined_axis, with_cells
from tensorfill.core.observations import Observations, hash_cells
from tensorfill.tables.fill.filler import Lookups, translated

if TYPE_CHECKING:
    from tensorfill.model import Model

# Rows with no labels are the model's own if few of their cells differ: this share of those that would by chance.
_CORRECTED = 0.1


@dataclass(frozen=True)
class Match:
    model: Model
    cells: Observations  # the table's, with the model's numbers for its levels
    lookups: Lookups
    new_axis: int | None = None  # the one whose slices `model` numbers afresh
    steps_ahead: int = 0  # of the table's times, past the model's last


def as_it_is(model: Model, cells: Observations, by_index: bool = False) -> Match:
    """Match a table whose slices the model has. Unless `by_index`, rows with no labels may be its last ones."""
    old, lookups = model.observations, _lookups(model.observations, cells)
    for number, (axis, size) in enumerate(zip(cells.axes, cells.shape, strict=True)):
        if axis.labels is None or old.axes[number].labels is None:
            lookups[number] = np.arange(size, dtype=np.int32)
    remedy = "to add this table's cells to it, pass it as update"
    cells = _in_the_model_s_levels(cells, old.axes[-1], lookups[-1])
    if cells.axes[0].labels is None and not by_index and not _agree(old, cells, lookups):
        lookups[0] += old.shape[0] - cells.shape[0]
        if not _agree(old, cells, lookups):
            raise InputError("model", f"was not fitted to these rows; {remedy}")
    for axis, lookup, size in zip(cells.axes, lookups, old.shape, strict=True):
        if len(unknown := np.flatnonzero((lookup < 0) | (lookup >= size))):
            problem = f"does not know {quote(axis.label(unknown[0]))} on axis {quote(axis.name)}"
            raise InputError("model", f"{problem}; {remedy}")
    return Match(model, cells, lookups)


def new_slices(model: Model, cells: Observations) -> Match:
    """The slices are new on the axis that has new labels, or else on the first."""
    known, lookups = model.observations.axes, _lookups(model.observations, cells)
    new = [axis for axis, lookup in enumerate(lookups) if (lookup == UNKNOWN).any()] or [0]
    if len(new) > 1:
        first, second = (quote(cells.axes[axis].name) for axis in new[:2])
        problem = f"takes new slices on one axis at a time, but both {first} and {second} differ from its own"
        raise InputError("model", f"{problem}; pass it as update instead")
    if new[0] != len(known) - 1:
        cells = _in_the_model_s_levels(cells, known[-1], lookups[-1])
    elif cells.axes[-1].levels:
        raise InputError("value", "a model takes no new column of text; name only the numbers")
    # `transform` counts slices up to the last that has a cell, so those after it share an empty one in front.
    positions = np.arange(cells.shape[new[0]], dtype=np.int32)
    lookups[new[0]] = np.where(positions <= cells.indices[:, new[0]].max(), positions + 1, 0)
    if lookups[new[0]].all():
        lookups[new[0]] = positions
    return Match(
        model.transform(translated(cells.indices, lookups), cells.values, new[0]), cells, lookups, new[0]
    )


def with_its_future(model: Model, cells: Observations) -> Match | None:
    """Match a table that adds only empty times after the model's last, which are to be forecast. Otherwise None."""
    old, lookups = model.observations, _lookups(model.observations, cells)
    new = [number for number, lookup in enumerate(lookups) if (lookup == UNKNOWN).any()]
    if (
        len(new) != 1
        or (known := old.axes[axis := new[0]]).instants is None
        or cells.axes[axis].instants is None
    ):
        return None
    longer, places, lookups[axis] = joined_axis(
        known, size := old.shape[axis], cells.axes[axis], cells.shape[axis]
    )
    if (
        places[-1] >= size
        or longer.cycles != known.cycles
        or lookups[axis][cells.indices[:, axis]].max() >= size
    ):
        return None
    cells = _in_the_model_s_levels(cells, old.axes[-1], lookups[-1])
    return Match(model, cells, lookups, steps_ahead=int(lookups[axis].max()) + 1 - size)


def merged(old: Observations, cells: Observations, by_index: bool = False) -> Observations:
    """A model's cells with a table's. Rows with no labels follow the old ones, unless they are the old ones again."""
    _check_order(old, cells)
    joined = map(joined_axis, old.axes, old.shape, cells.axes, cells.shape, strict=False)
    axes, places, lookups = (list(each) for each in zip(*joined, strict=True))
    levels = dict(axes[-1].levels)
    for index, own in cells.axes[-1].levels.items():
        if (place := int(lookups[-1][index])) in levels or place >= old.shape[-1]:
            levels[place] = tuple(dict.fromkeys([*levels.get(place, ()), *own]))
    axes[-1] = replace(axes[-1], levels=levels, quantities=axes[-1].quantities or bool(levels))
    cells = _in_the_model_s_levels(cells, axes[-1], lookups[-1])
    if cells.axes[0].labels is None and not by_index and not _agree(old, cells, lookups):
        axes[0], places[0], lookups[0] = joined_axis(
            old.axes[0], old.shape[0], cells.axes[0], old.shape[0] + cells.shape[0]
        )
        lookups[0] = lookups[0][old.shape[0] :]
    shape = tuple(int(max(own.max(), new.max())) + 1 for own, new in zip(places, lookups, strict=True))
    if not all(np.array_equal(own, np.arange(len(own))) for own in places):
        old = Observations(translated(old.indices, places), old.values, shape)
    return with_cells(old, Observations(translated(cells.indices, lookups), cells.values, shape, tuple(axes)))


def _agree(old: Observations, cells: Observations, lookups: Lookups) -> bool:
    """Whether a table, placed by `lookups`, repeats the old cells. Tables of mostly zeros agree often by chance."""
    _, own, theirs = np.intersect1d(
        hash_cells(translated(cells.indices, lookups)), hash_cells(old.indices), return_indices=True
    )
    by_column = np.argsort(cells.indices[own, -1], kind="stable")
    values, known = cells.values[own[by_column]], old.values[theirs[by_column]]
    return bool(len(own) and np.sum(values != known) <= _CORRECTED * np.sum(values != np.roll(known, 1)))


def _check_order(old: Observations, cells: Observations) -> None:
    if cells.order != old.order:
        names = [
            ", ".join(quote(axis.name or number) for number, axis in enumerate(each.axes))
            for each in (old, cells)
        ]
        raise InputError(
            "model", f"has {old.order} axes ({names[0]}), but this data has {cells.order} ({names[1]})"
        )


def _lookups(old: Observations, cells: Observations) -> list[Indices]:
    _check_order(old, cells)
    return list(map(_lookup, cells.axes, cells.shape, old.axes, old.shape, strict=False))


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
        return known.places_of(axis, known_size)
    matches = size == known_size or (axis.origin == known.origin == 1 and size < known_size)
    return np.arange(size, dtype=np.int32) if matches else np.full(size, UNKNOWN, np.int32)
