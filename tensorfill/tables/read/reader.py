"""Read a source for the first time: guess a plan, and give its cells with an account of how they were read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tensorfill.archive.cells import Cells
from tensorfill.core.arrays import Floats
from tensorfill.core.axes import Axis, quote
from tensorfill.core.checks import LARGEST_VALUE, check_observations
from tensorfill.core.errors import InputError
from tensorfill.core.parameters import MAX_ORDER, MOST_LEVELS
from tensorfill.tables.account import (
    PREVIEW_COLUMNS,
    PREVIEW_ROWS,
    ColumnAccount,
    Reading,
    Role,
    counted,
    listed,
)
from tensorfill.tables.formats import open_source
from tensorfill.tables.options import Limits, ReadOptions
from tensorfill.tables.plan import Plan, Roles
from tensorfill.tables.read.columns import load_columns
from tensorfill.tables.read.dataset import Dataset
from tensorfill.tables.read.guess.axes import read_axis, read_coordinates, read_header
from tensorfill.tables.read.guess.choosing import Guesser
from tensorfill.tables.read.guess.decimal_mark import guess_decimal_mark
from tensorfill.tables.read.guess.missing_codes import MissingCodes
from tensorfill.tables.read.guess.roles import guess_roles, options_like
from tensorfill.tables.read.guess.sample import Sample
from tensorfill.tables.read.numbers import GAP_WORDS, Notation
from tensorfill.tables.read.placing import Placed, PlacedArray, place
from tensorfill.tables.read.spellings import Codes, ReadAxis, as_text
from tensorfill.tables.sources import Dense, Table, key, source_plan


@dataclass(frozen=True)
class Parsed:
    """A data set, and its source, from which the filled copy is made."""

    dataset: Dataset
    placed: Placed | PlacedArray


def read_dataset(path: Path, name: str, options: ReadOptions, limits: Limits) -> Dataset:
    """Quicker than `read_file`, because no cell is kept as text."""
    with open_source(path, Guesser(options, name), limits) as source:
        return read_source(source, options, limits).dataset


def read_file(
    path: Path, name: str, options: ReadOptions, limits: Limits, like: Sequence[Axis] | None = None
) -> Parsed:
    with open_source(path, Guesser(options, name), limits) as source:
        return read_source(source.in_memory() if isinstance(source, Table) else source, options, limits, like)


def read_source(
    source: Table | Dense, options: ReadOptions, limits: Limits, like: Sequence[Axis] | None = None
) -> Parsed:
    """`like` are the axes of a model that is to fill it."""
    codes, options = MissingCodes.parse(options.missing), options_like(like, source, options)
    if (isinstance(source, Dense) or source.numbering) and (options.axes or options.value):
        problem = "names a column, but this is an array; choose an array with variable"
        raise InputError("axes" if options.axes else "value", problem)
    if isinstance(source, Dense):
        return _read_array(source, codes, limits)
    if not source.headers:
        raise InputError("file", "has no columns")
    notation = Notation(gap_words=GAP_WORDS | codes.words)
    sample = Sample.of(source, notation)
    if sample.is_whole and not len(sample):
        raise InputError("file", "has no rows of data")
    placed = _place(sample, guess_roles(sample, options, like is None), options, limits)
    is_guess = not (sample.is_whole or options.axes or source.numbering)
    if is_guess and placed.distinct_rows < len(placed.values):  # The first rows did not show every axis.
        roles = guess_roles(
            Sample(source, source.collect(source.frame), True, notation), options, like is None
        )
        placed = placed if roles == placed.roles else _place(sample, roles, options, limits)
    if placed.roles.categories and placed.roles.numbers and placed.distinct_rows < len(placed.values):
        placed = _place(sample, placed.roles.with_categories([]), options, limits)  # levels cannot be merged
    return _read_table(placed, sample, codes, options)


@dataclass(frozen=True)
class _GuessedAxes:
    """An `AxisReader`."""

    date_order: str | None

    def of_columns(
        self, number: int, name: str, columns: pl.DataFrame, place: Callable[[int], str]
    ) -> ReadAxis:
        return read_axis(name, columns, self.date_order, place)

    def of_header(self, number: int, name: str, names: list[str]) -> ReadAxis:
        return read_header(name, names, self.date_order)


def _place(sample: Sample, roles: Roles, options: ReadOptions, limits: Limits) -> Placed:
    def find_decimal(cells: pl.Series) -> str | None:
        return options.decimal or guess_decimal_mark(cells, sample.table.style.separator)

    frame, decimal = load_columns(sample, roles, find_decimal, limits)
    if roles.layout == "long" and not options.value:
        # Here an empty column is no quantity, but room for remarks.
        roles = roles.with_numbers(
            [column for column in roles.numbers if frame[key(column)].count()] or roles.numbers
        )
    many = [
        c for c in roles.categories if frame[key(c)].drop_nulls().n_unique() > MOST_LEVELS + 2
    ]  # "" and NA
    if many and (options.value or many == roles.values):
        problem = f"column {quote(sample.table.name(many[0]))} holds text, but more than {MOST_LEVELS} different ones"
        raise InputError("value", f"{problem}, so it is neither numbers nor a category")
    roles = roles.with_categories([column for column in roles.categories if column not in many])
    return place(sample, roles, frame, decimal, _GuessedAxes(options.date_order))


def _read_table(placed: Placed, sample: Sample, codes: MissingCodes, options: ReadOptions) -> Parsed:
    table, roles, is_repeated = placed.table, placed.roles, placed.distinct_rows < len(placed.values)

    def name_cell(row: int, column: int) -> str:
        return f"row {placed.row_number(row)} of column {quote(table.name(roles.values[column]))}"

    notes: list[str] = []
    if not (roles.categories and np.isnan(placed.numbers).all()):
        matrix, notes = _screen(placed.numbers, codes, name_cell)
        placed = placed.with_numbers(matrix) if notes else placed
    if roles.categories:
        notes.append(f"Read as categories: {listed([table.name(column) for column in roles.categories])}.")
    if roles.layout == "long" and placed.column_axis:
        placed = replace(placed, column_axis=_of_quantities(placed.column_axis))
    indices, values = placed.observed_cells()
    if not len(values):
        raise InputError("file", "has no observed value")
    if is_repeated:
        given = len(values)
        indices, values = _merge(placed, indices, values, options)
        if given > len(values):
            how = "which agree" if options.duplicates == "error" else f"taking the {options.duplicates}"
            notes.append(f"Merged {counted(given - len(values), 'repeated cell')}, {how}.")
    role_of: dict[int, Role] = dict.fromkeys(roles.label_columns, "axis")
    role_of.update(dict.fromkeys(roles.values, "value"))
    others = [column for column in range(len(table.headers)) if column not in role_of]
    ignored = [table.name(column) for column in others]
    if ignored:
        notes.append(f"Not fitted, and given back unchanged: {listed(ignored)}.")
    if amounts := [table.name(column) for column in others if sample.holds_amounts(column)]:
        notes.append(f"To have {listed(amounts)} filled, take the units or currency signs out of the cells.")
    if not roles.axes:
        notes.append("Each row is a record of its own. If some columns are labels, name them in axes.")
    elif roles.layout != "wide" and placed.distinct_rows < prod(placed.row_shape):
        notes.append("Cells that are absent are read as gaps, not as zeros.")
    shown = sample.rows[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    plan = Plan(
        source=source_plan(table),
        roles=roles,
        decimal=table.style.decimal,
        gap_words=sorted(sample.notation.gap_words),
        gap_numbers=list(codes.numbers),
        duplicates=options.duplicates,
        axes=[axis.plan for axis in placed.axes],
    )
    dataset = _dataset(
        plan,
        indices,
        values,
        placed.axes,
        [*table.notes, *placed.notes, *notes],
        format=table.format,
        layout=roles.layout,
        rows=len(placed.values),
        columns=[
            ColumnAccount(name=table.name(c)[:200], role=role_of.get(c, "ignored"))
            for c in range(shown.width)
        ],
        preview=pl.DataFrame([as_text(cells).str.head(200) for cells in shown]).rows(),
        ignored=ignored,
    )
    return Parsed(dataset, placed)


def _screen(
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
        raise InputError(
            "missing", f"{problem}; correct it, or pass missing={matrix[row, column]} to fill it"
        )
    codes.refuse_likely(matrix, lows, highs)
    return matrix, notes


def _merge(
    placed: Placed, indices: list[Codes], values: Floats, options: ReadOptions
) -> tuple[list[Codes], Floats]:
    shape, cells = [axis.size for axis in placed.axes], np.stack(indices, axis=1, dtype=np.int32)
    try:
        merged = check_observations(cells, values, shape, options.duplicates)
    except InputError as error:
        if error.field != "indices":
            raise
        cell = cells[error.rows[0]]
        same = np.flatnonzero((cells == cell).all(axis=1))[:5]
        numbers = [placed.row_number(row) for row in np.nonzero(~np.isnan(placed.values.T))[1][same]]
        labels = listed([axis.axis.label(index) for axis, index in zip(placed.axes, cell, strict=True)])
        where = f"rows {', '.join(map(str, numbers[:-1]))} and {numbers[-1]}"
        problem = f"{where} give different values for the cell {labels}"
        remedy = "pass duplicates=mean, sum or last"
        if placed.roles.layout != "coordinates":
            remedy += (
                "; or name more label columns in axes; or pass layout=wide if each row is a record of its own"
            )
        raise InputError("duplicates", f"{problem}; {remedy}", numbers) from None
    return list(merged.indices.T), merged.values


def _read_array(source: Dense, codes: MissingCodes, limits: Limits) -> Parsed:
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

    matrix, notes = _screen(np.ascontiguousarray(array, np.float64).reshape(-1, width), codes, name_cell)
    values = matrix.reshape(shape)
    names = [*source.names, *(f"axis_{axis}" for axis in range(len(source.names), len(shape)))]
    axes = [
        read_coordinates(names[axis], source.coordinates.get(axis), size) for axis, size in enumerate(shape)
    ]
    if source.quantity_axis is not None:
        axes[source.quantity_axis] = _of_quantities(axes[source.quantity_axis])
    is_observed = ~np.isnan(values)
    indices = [
        np.broadcast_to(axis.codes.reshape(-1, *[1] * (len(shape) - 1 - n)), shape)[is_observed]
        for n, axis in enumerate(axes)
    ]
    notes = [*source.notes, *notes]
    plan = Plan(
        source=source_plan(source), gap_numbers=list(codes.numbers), axes=[axis.plan for axis in axes]
    )
    dataset = _dataset(
        plan,
        indices,
        values[is_observed],
        axes,
        notes,
        format=source.format,
        layout="array",
    )
    return Parsed(dataset, PlacedArray(source, axes, values))


def _of_quantities(read: ReadAxis) -> ReadAxis:
    return replace(read, axis=replace(read.axis, quantities=True))


def _dataset(
    plan: Plan,
    indices: list[Codes],
    values: Floats,
    axes: Sequence[ReadAxis],
    notes: list[str],
    **account: Any,
) -> Dataset:
    for axis in axes:
        notes += axis.notes
        if axis.skipped:
            notes.append(f"{quote(axis.axis.name)} skips {counted(axis.skipped, 'timestamp')}, read as gaps.")
    shape = [axis.size for axis in axes]
    reading = Reading(
        shape=shape,
        axes=[axis.account() for axis in axes],
        observed=len(values),
        missing=prod(shape) - len(values),
        notes=notes,
        **account,
    )
    return Dataset(Cells(indices, values, tuple(shape), tuple(axis.axis for axis in axes)), reading, plan)
