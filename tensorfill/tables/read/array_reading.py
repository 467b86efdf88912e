"""The first reading of a dense array."""

import numpy as np

from tensorfill.core.arrays import Mask
from tensorfill.core.errors import InputError
from tensorfill.core.parameters import MAX_ORDER
from tensorfill.tables.account import counted, listed
from tensorfill.tables.options import Limits
from tensorfill.tables.plan import Plan
from tensorfill.tables.read.first_reading import Parsed, new_dataset, of_quantities, screen
from tensorfill.tables.read.guess.axes import read_coordinates
from tensorfill.tables.read.guess.missing_codes import MissingCodes
from tensorfill.tables.read.placing import PlacedArray
from tensorfill.tables.sources import Dense, source_plan

_MOST_NAMED = 3


def read_array(source: Dense, codes: MissingCodes, limits: Limits) -> Parsed:
    array = source.values
    if array.dtype.kind not in "fiub":
        raise InputError("file", f"holds an array of type {array.dtype}, and only real numbers can be filled")
    if not 0 < array.ndim <= MAX_ORDER or not array.size:
        raise InputError(
            "file", f"holds an array of shape {array.shape}; it needs 1 to {MAX_ORDER} axes, none empty"
        )
    limits.check_cells(array.size)
    shape = array.shape if array.ndim > 1 else (len(array), 1)
    width = shape[-1] if len(shape) == 2 or source.quantity_axis is not None else 1

    def name_cell(row: int, column: int) -> str:
        return f"cell {tuple(map(int, np.unravel_index(row * width + column, array.shape)))}"

    matrix, notes = screen(source.numbers().reshape(-1, width), codes, name_cell)
    values = matrix.reshape(shape)
    names = [*source.names, *(f"axis_{axis}" for axis in range(len(source.names), len(shape)))]
    axes = [
        read_coordinates(names[axis], source.coordinates.get(axis), size, source.calendars.get(axis))
        for axis, size in enumerate(shape)
    ]
    if source.quantity_axis is not None:
        axes[source.quantity_axis] = of_quantities(axes[source.quantity_axis])
    is_observed = ~np.isnan(values)
    indices = [
        np.broadcast_to(axis.codes.reshape(-1, *[1] * (len(shape) - 1 - n)), shape)[is_observed]
        for n, axis in enumerate(axes)
    ]
    placed = PlacedArray(source, axes, values, rounds=True)
    plan = Plan(
        source=source_plan(source),
        gap_numbers=list(codes.numbers),
        rounds=True,
        axes=[axis.plan for axis in axes],
    )
    notes = [*source.notes, *notes, *_about_empty_points(placed, is_observed)]
    account = {"format": source.format, "layout": "array"}
    return Parsed(
        new_dataset(plan, indices, values[is_observed], axes, notes, placed.excluded, **account), placed
    )


def _about_empty_points(placed: PlacedArray, is_observed: Mask) -> list[str]:
    """Notes on the points that a mask excludes, and on the other points of a grid that never have a value."""
    notes, source = [], placed.source
    if masked := is_observed.size - np.count_nonzero(is_observed | placed.is_gap):
        mask = listed([source.choices["grid"].mask.lstrip("/")])
        notes.append(f"The mask {mask} excludes {counted(int(masked), 'cell')}, which stay empty.")
    times = [n for n, axis in enumerate(placed.axes) if axis.kind == "time" or axis.axis.name == "time"]
    places = [n for n in range(len(placed.axes)) if n not in (*times, source.quantity_axis)]
    if times and len(places) > 1:
        never = placed.is_gap.all(tuple(set(range(len(placed.axes))) - set(places)))
        named = [
            ", ".join(
                f"{axis.axis.name} {axis.axis.label(axis.codes[at])}"
                for axis, at in zip((placed.axes[n] for n in places), point, strict=True)
            )
            for point in np.argwhere(never)[:_MOST_NAMED]
        ]
        if named:
            count = counted(int(never.sum()), "point")
            notes.append(
                f"Never observed, but filled, as no mask excludes them: {count}, such as {listed(named)}."
            )
    return notes
