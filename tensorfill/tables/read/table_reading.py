"""The first reading of a table, once its cells have their places."""

from dataclasses import replace
from math import prod

import numpy as np
import polars as pl

from tensorfill.core.arrays import Floats
from tensorfill.core.axes import quote
from tensorfill.core.checks import check_observations
from tensorfill.core.errors import InputError
from tensorfill.tables.account import PREVIEW_COLUMNS, PREVIEW_ROWS, ColumnAccount, Role, counted, listed
from tensorfill.tables.options import ReadOptions
from tensorfill.tables.plan import Plan
from tensorfill.tables.read.first_reading import Parsed, new_dataset, of_quantities, screen
from tensorfill.tables.read.guess.features import with_features
from tensorfill.tables.read.guess.missing_codes import MissingCodes
from tensorfill.tables.read.guess.sample import Sample
from tensorfill.tables.read.placing import Placed
from tensorfill.tables.read.spellings import Codes, as_text
from tensorfill.tables.sources import source_plan


def read_table(placed: Placed, sample: Sample, options: ReadOptions) -> Parsed:
    table, roles = placed.table, placed.roles
    codes = MissingCodes.parse(options.missing, table.style.decimal)

    def name_cell(row: int, column: int) -> str:
        return f"row {placed.row_number(row)} of column {quote(table.name(roles.values[column]))}"

    notes: list[str] = []
    if not (roles.categories and np.isnan(placed.numbers).all()):
        matrix, notes = screen(placed.numbers, codes, name_cell)
        placed = placed.with_numbers(matrix) if notes else placed
    if roles.layout == "long" and placed.column_axis and placed.column_axis.kind not in ("time", "number"):
        placed = replace(placed, column_axis=of_quantities(placed.column_axis))
    indices, values = placed.observed_cells()
    if not (given := len(values)):
        raise InputError("file", "has no observed value")
    if placed.distinct_rows < len(placed.values):
        indices, values = _merge(placed, indices, values, options)
        if given > len(values):
            how = "which agree" if options.duplicates == "error" else f"taking the {options.duplicates}"
            notes.append(f"Merged {counted(given - len(values), 'repeated cell')}, {how}.")
    role_of: dict[int, Role] = dict.fromkeys(roles.label_columns, "axis")
    role_of.update(dict.fromkeys(roles.values, "value"))
    others = [column for column in range(len(table.headers)) if column not in role_of]
    placed, about_features = with_features(placed, sample, others)
    notes += about_features
    shown = sample.rows[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    plan = Plan(
        source=source_plan(table),
        roles=roles,
        decimal=table.style.decimal,
        gap_words=sorted(sample.notation.gap_words),
        gap_numbers=list(codes.numbers),
        duplicates=options.duplicates,
        rounds=True,
        axes=[axis.plan for axis in placed.axes],
    )
    dataset = new_dataset(
        plan,
        indices,
        values,
        placed.axes,
        [*table.notes, *placed.notes, *notes, *_about_the_columns(placed, sample, others)],
        placed.excluded if placed.excluded is None or not placed.column_axis else placed.excluded[..., None],
        format=table.format,
        layout=roles.layout,
        rows=len(placed.values),
        columns=[
            ColumnAccount(
                name=table.name(c)[:200], role=role_of.get(c, "ignored"), category=c in roles.categories
            )
            for c in range(shown.width)
        ],
        preview=pl.DataFrame([as_text(cells).str.head(200) for cells in shown]).rows(),
        ignored=list(map(table.name, others)),
    )
    return Parsed(dataset, replace(placed, rounds=True))


def _about_the_columns(placed: Placed, sample: Sample, others: list[int]) -> list[str]:
    """`others` are neither labels nor values."""
    roles, empty = placed.roles, sample.of_kind("empty")
    sentences = {
        "Read as categories: {}.": roles.categories,
        "Read as numbers, without the unit in their cells: {}.": list(roles.units),
        "Not fitted, and given back unchanged: {}.": [column for column in others if column not in empty],
        "Left empty, as they hold no value: {}.": [c for c in others if c in empty and sample.name(c)],
        "To have {} filled, give all its cells one unit.": list(filter(sample.holds_amounts, others)),
    }
    notes = [text.format(listed(list(map(placed.table.name, own)))) for text, own in sentences.items() if own]
    if not roles.axes:
        notes.append("Each row is a record of its own. If some columns are labels, name them in axes.")
    elif roles.layout != "wide" and placed.distinct_rows < prod(placed.row_shape):
        notes.append("Cells that are absent are read as gaps, not as zeros.")
    return notes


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
        remedy = "pass duplicates=mean, sum or last to merge them"
        if placed.roles.layout != "coordinates":
            harmless = (
                "pass layout=wide if each row is a record of its own, or name more label columns in axes"
            )
            remedy = f"{harmless}, or {remedy}"
        raise InputError("duplicates", f"{problem}; {remedy}", numbers) from None
    return list(merged.indices.T), merged.values
