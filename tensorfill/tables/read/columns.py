"""Load the label and value columns that a plan names, and find the rows that hold something."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from tensorfill.core.arrays import Integers
from tensorfill.core.axes import quote
from tensorfill.core.errors import InputError
from tensorfill.tables.options import Limits
from tensorfill.tables.plan import Roles
from tensorfill.tables.read.head import Head
from tensorfill.tables.read.numbers import Notation, without_unit
from tensorfill.tables.read.questions import about_missing
from tensorfill.tables.read.spellings import as_text
from tensorfill.tables.sources import Table, key

_MOST_WORDS = 8  # with more, they are no codes


def load_columns(
    head: Head, roles: Roles, find_decimal: Callable[[pl.Series], str | None], limits: Limits
) -> tuple[pl.DataFrame, str]:
    """The label columns and the value columns, the second as numbers unless they are categories; and the decimal mark.

    `find_decimal` is given the values of the first rows and then, if it answers None, all of them.
    """
    table, types = head.table, head.rows.schema
    for column in roles.numbers:
        if not (
            (dtype := types[key(column)]).is_numeric()
            or dtype in (pl.String, pl.Null, pl.Boolean, pl.Duration)
        ):
            raise InputError("value", f"column {quote(table.name(column))} is of type {dtype}, not numbers")
    texts = [column for column in roles.numbers if types[key(column)] == pl.String]
    bare = [
        without_unit(pl.col(key(column)), unit) for column, unit in roles.units.items() if column in texts
    ]
    seen = _stacked(head.rows.with_columns(bare), texts)
    decimal = find_decimal(seen)
    frame = (
        None
        if head.is_whole or decimal == "," or bare or pl.Duration in types.dtypes()
        else _load_plain(head, roles, seen)
    )
    if frame is not None:
        limits.check_cells(frame.height * len(table.headers))
        return frame, decimal or "."

    labels = [_labels(head, column) for column in roles.label_columns + roles.categories]
    typed = [as_numbers(pl.col(key(c)), types[key(c)]) for c in set(roles.numbers) - set(texts)]
    frame = table.collect(
        table.frame.select(*labels, pl.col([key(column) for column in texts]), *typed).with_columns(bare)
    )
    limits.check_cells(frame.height * len(table.headers))
    cells, height = _stacked(frame, texts), frame.height
    notation = replace(head.notation, decimal=decimal or find_decimal(cells) or ".")
    numbers, bad = notation.parse(cells)
    if len(bad):
        columns, rows = np.divmod(bad.to_numpy(), height)
        first = int(np.argmin(rows))
        raise _not_a_number(
            table,
            texts[columns[first]],
            cells.gather(bad.gather(np.argsort(rows, kind="stable"))),
            np.unique(rows),
            notation,
        )
    parsed = (numbers.slice(n * height, height).alias(key(column)) for n, column in enumerate(texts))
    return frame.with_columns(parsed), notation.decimal


def as_numbers(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """A duration counts in seconds."""
    return cells.dt.total_seconds(fractional=True) if dtype == pl.Duration else cells.cast(pl.Float64)


def _stacked(frame: pl.DataFrame, columns: list[int]) -> pl.Series:
    """Columns of text end to end, so that thousands take no more calls than one."""
    return pl.concat([pl.Series([], dtype=pl.String), *(frame[key(c)] for c in columns)], rechunk=True)


def _load_plain(head: Head, roles: Roles, seen: pl.Series) -> pl.DataFrame | None:
    """The quick way, in one pass, if every value is a plain number or a gap as the head spells it."""
    table, names = head.table, [key(column) for column in roles.numbers]
    odd = seen.filter(seen.cast(pl.Float64, strict=False).is_null()).drop_nulls().unique()
    if not head.notation.gaps(odd).all():
        return None
    numbers = pl.col(names)
    if len(odd):
        numbers = pl.when(~numbers.cast(pl.String).is_in(odd.to_list())).then(numbers)
    labels = [_plain_labels(head, column) for column in roles.label_columns]
    labels += [_labels(head, column) for column in roles.categories]
    frame = table.with_numbers(names) if table.with_numbers and odd.is_empty() else table.frame
    try:
        return frame.select(*labels, numbers.cast(pl.Float64)).collect(engine="streaming")
    except pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError:
        return None


def _labels(head: Head, column: int) -> pl.Expr:
    """Text that repeats is coded as it is parsed, which spares holding a string for every row."""
    cells = pl.col(key(column))
    if not isinstance(head.rows.dtypes[column], pl.String | pl.Categorical | pl.Enum):
        return cells
    if head.table.numbering or head.distinct([column]) == len(head):
        return cells.cast(pl.String)
    return cells.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))


def _plain_labels(head: Head, column: int) -> pl.Expr:
    """Many different integers are quicker to parse than to look up. It fails on one like 007, or +7."""
    cells, seen = pl.col(key(column)), head.rows.to_series(column)
    is_many = head.table.numbering or 4 * head.distinct([column]) > len(head)
    if is_many and seen.dtype == pl.String and seen.str.contains(r"^(0|[1-9][0-9]{0,8})$").all():
        as_it_would_be_written = pl.when((cells < "1") & (cells != "0")).then(pl.lit("no")).otherwise(cells)
        return as_it_would_be_written.cast(pl.UInt32).alias(key(column))
    return _labels(head, column)


def _not_a_number(
    table: Table, column: int, cells: pl.Series, rows: Integers, notation: Notation
) -> InputError:
    """`cells` are all that are neither numbers nor gaps. The first is in `column`."""
    rows, words = rows + table.first_row, cells.str.strip_chars().unique(maintain_order=True)
    problem = (
        f"row {rows[0]} has {quote(cells[0])} in column {quote(table.name(column))}, which is not a number"
    )
    other = "," if notation.decimal == "." else "."
    if not len(replace(notation, decimal=other).parse(words[:1])[1]):
        remedy = f"correct it, or pass decimal={other}"
        return InputError("decimal", f"{problem} as the others are written; {remedy}", rows)
    if len(words) > _MOST_WORDS or (words.str.len_chars() > 30).any():
        others = f", nor are {len(words) - 1:,} other texts" * (len(words) > 1)
        return InputError(
            "value", f"{problem}{others}; correct that, or name the columns to fill in value", rows
        )
    return about_missing(problem, words.to_list(), rows)


def rows_with_content(table: Table, roles: Roles, frame: pl.DataFrame, notation: Notation) -> Integers | None:
    """The rows that hold something, or None if all do. A row that lacks a label must be blank."""
    is_empty = frame.select(pl.all_horizontal(pl.col(map(key, roles.values)).is_null())).to_series()
    if not roles.axes:
        spacers = table.spacers(is_empty.to_numpy()).copy() if is_empty.any() else np.zeros(len(frame), bool)
        spacers[list(table.style.inner)] = True
        return np.flatnonzero(~spacers) if spacers.any() and not spacers.all() else None
    lacking = pl.DataFrame([_is_blank(frame[key(column)], is_empty) for column in roles.label_columns])
    is_lacking = lacking.select(pl.any_horizontal(pl.all())).to_series()
    if not is_lacking.any():
        return None
    rows = is_lacking.arg_true()
    whole = table.collect(table.frame.filter(pl.int_range(pl.len(), dtype=pl.UInt32).is_in(rows.implode())))
    gaps = pl.DataFrame([notation.gaps(as_text(cells)) for cells in whole])
    is_blank = gaps.select(pl.all_horizontal(pl.all())).to_series()
    if not is_blank.all() or is_lacking.all():
        bad = rows if is_blank.all() else rows.filter(~is_blank)
        column = roles.label_columns[lacking.row(bad[0]).index(True)]
        problem = f"row {bad[0] + table.first_row} has no label in column {quote(table.name(column))}"
        raise InputError(
            "axes", f"{problem}; give it one, or name other label columns in axes", bad + table.first_row
        )
    return np.flatnonzero(~is_lacking.to_numpy())


def _is_blank(cells: pl.Series, is_empty: pl.Series) -> pl.Series:
    """Spaces are looked for only in the rows that have no value, which spares a pass over all the text."""
    is_blank = cells.is_nan().fill_null(True) if cells.dtype.is_float() else cells.is_null()
    if isinstance(cells.dtype, pl.String | pl.Categorical) and is_empty.any():
        is_spaces = cells.filter(is_empty).cast(pl.String).str.strip_chars().fill_null("") == ""
        is_blank = is_blank.scatter(is_empty.arg_true(), is_spaces)
    return is_blank
