"""What the first readings of a table and of an array share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from tensorfill.archive.cells import Cells
from tensorfill.core.arrays import Floats, Mask
from tensorfill.core.axes import quote
from tensorfill.core.checks import LARGEST_VALUE
from tensorfill.core.errors import InputError
from tensorfill.tables.account import Reading, counted
from tensorfill.tables.plan import Plan
from tensorfill.tables.read.dataset import Dataset
from tensorfill.tables.read.guess.missing_codes import MissingCodes
from tensorfill.tables.read.placing import Placed, PlacedArray
from tensorfill.tables.read.questions import about_missing
from tensorfill.tables.read.spellings import Codes, ReadAxis


@dataclass(frozen=True)
class Parsed:
    """A data set, and its source, from which the filled copy is made."""

    dataset: Dataset
    placed: Placed | PlacedArray


def screen(
    matrix: Floats, codes: MissingCodes, name_cell: Callable[[int, int], str]
) -> tuple[Floats, list[str]]:
    """Blank the codes for missing, and refuse what cannot be data. `matrix` has a column for each quantity."""
    matrix, notes = codes.blank(matrix)
    lows, highs = np.fmin.reduce(matrix, axis=0), np.fmax.reduce(matrix, axis=0)
    if np.isnan(lows).all():
        raise InputError("file", "has no observed value")
    if (lows < -LARGEST_VALUE).any() or (highs > LARGEST_VALUE).any():
        row, column = np.argwhere(np.abs(matrix) > LARGEST_VALUE)[0].tolist()
        problem = f"{name_cell(row, column)} is infinite or beyond {LARGEST_VALUE:g}"
        raise about_missing(problem, [str(matrix[row, column])])
    codes.refuse_likely(matrix, lows, highs)
    return matrix, notes


def of_quantities(read: ReadAxis) -> ReadAxis:
    return replace(read, axis=replace(read.axis, quantities=True))


def new_dataset(
    plan: Plan,
    indices: list[Codes],
    values: Floats,
    axes: Sequence[ReadAxis],
    notes: list[str],
    excluded: Mask | None,
    **account: Any,
) -> Dataset:
    for axis in axes:
        notes += axis.notes
        if len(axis.skipped):
            notes.append(
                f"{quote(axis.axis.name)} skips {counted(len(axis.skipped), 'timestamp')}, read as gaps."
            )
    shape = [axis.size for axis in axes]
    reading = Reading(
        shape=shape,
        axes=[axis.account() for axis in axes],
        observed=len(values),
        missing=prod(shape) - len(values),
        notes=notes,
        **account,
    )
    return Dataset(
        Cells(indices, values, tuple(shape), tuple(axis.axis for axis in axes), excluded), reading, plan
    )
