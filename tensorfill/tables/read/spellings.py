"""Labels as a source spells them, and their places on an axis whose labels are known."""

from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tensorfill.core.arrays import Integers
from tensorfill.core.axes import Axis, quote
from tensorfill.core.errors import InputError
from tensorfill.tables.account import PREVIEW_LABELS, AxisAccount, AxisKind
from tensorfill.tables.plan import AxisPlan
from tensorfill.tables.read.time_parts import join_parts, split_parts

Codes = NDArray[np.integer[Any]]
AGAIN = " (again)"  # after the label of a time that comes twice, when the clocks go back
_ROWS_AT_ONCE = 1 << 22  # which bounds the temporary arrays of a very long table
_MOMENT = "%Y-%m-%d %H:%M:%S%.f"


@dataclass(frozen=True)
class ReadAxis:
    """An axis, and how it came from the source."""

    axis: Axis
    size: int
    codes: Codes  # the index of each row of the source
    kind: AxisKind = "index"
    cells: pl.DataFrame | None = None  # for each index, its label in the columns and types of the source
    plan: AxisPlan = field(default_factory=AxisPlan)
    step: str | None = None  # of a regular series
    notes: tuple[str, ...] = ()
    skipped: Integers = field(default_factory=lambda: np.zeros(0, np.int64))  # the labels that no row has
    skipped_times: Integers | None = None  # theirs on the local clock, known only when the axis is guessed

    def account(self) -> AxisAccount:
        shown = (*range(min(self.size, PREVIEW_LABELS)), self.size - 1)
        *labels, last = (self.axis.label(index)[:200] for index in shown)
        return AxisAccount(
            name=self.axis.name,
            size=self.size,
            kind=self.kind,
            labels=labels,
            last=last,
            step=self.step,
            skipped=len(self.skipped),
        )


def by_position(axis: Axis, size: int) -> ReadAxis:
    return ReadAxis(axis, size, np.arange(size, dtype=np.min_scalar_type(size)))


@dataclass(frozen=True)
class Spellings:
    """The different rows of one axis's columns, in order of appearance."""

    cells: pl.DataFrame
    texts: list[pl.Series]  # the same as text, with no padding
    first_rows: Integers  # of the source, where each appears
    _codes: pl.Series  # of each row of the source
    _first_codes: Integers

    @staticmethod
    def of(columns: pl.DataFrame) -> Spellings:
        codes, first_rows, first_codes = distinct(columns)
        cells = columns.head(int(first_rows[-1]) + 1)[first_rows]
        cells = cells.with_columns(pl.selectors.categorical().cast(pl.String))
        texts = [as_text(column).str.strip_chars() for column in cells]
        return Spellings(cells, texts, first_rows, codes, first_codes)

    def of_each_row(self, numbers: Codes) -> Codes:
        """Turn a number for each spelling into one for each row of the source."""
        return recode(self._codes, self._first_codes, numbers)

    def on(self, axis: Axis, plan: AxisPlan) -> ReadAxis:
        """Place each row of the source on `axis`."""
        cells = join_parts(self.texts).to_frame() if plan.is_calendar else self.cells
        spelled = as_text(cells.to_series()) if plan.is_calendar else joined(self.texts)
        labels = pl.Series(axis.labels, dtype=pl.String)
        indices = _look_up(spelled, labels, plan, axis.name)
        rows = np.full(len(labels), -1)
        rows[indices[::-1]] = np.arange(len(indices))[::-1]  # Each label keeps its first spelling.
        codes = self.of_each_row(indices)
        if plan.again:
            codes = codes.astype(np.min_scalar_type(len(labels)))
            for index, later in plan.again.items():
                rows[index], codes[later] = rows[codes[later[0]]], index
        if len(skipped := np.flatnonzero(rows < 0)):
            texts = [pl.Series(part, dtype=pl.String) for part in plan.added] or [labels.gather(skipped)]
            rows[skipped] = cells.height + np.arange(len(skipped))
            parts = zip(cells, texts, strict=True)
            cells = pl.DataFrame([pl.concat([old, from_text(text, old.dtype)]) for old, text in parts])
        cells = cells[rows]
        if plan.is_calendar:
            cells = split_parts(cells.to_series(), self.cells, self.texts)
        return ReadAxis(axis, len(labels), codes, cells=cells, plan=plan, skipped=skipped)


def _look_up(spelled: pl.Series, labels: pl.Series, plan: AxisPlan, name: str) -> Codes:
    if not plan.aliases and spelled.equals(labels):
        return np.arange(len(labels))
    known = pl.concat([labels, pl.Series(list(plan.aliases), dtype=pl.String)])
    indices = pl.Series(
        np.concatenate([np.arange(len(labels)), np.fromiter(plan.aliases.values(), np.int64)])
    )
    found = spelled.replace_strict(known, indices, default=None)
    if (unknown := found.index_of(None)) is not None:
        raise InputError("file", f"has {quote(spelled[unknown])}, which is no label of {quote(name)}")
    return found.to_numpy()


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any type as the text that a person would type for them."""
    if isinstance(cells.dtype, pl.Datetime):
        return cells.dt.to_string(_MOMENT + ("%:z" if cells.dtype.time_zone else ""))
    if cells.dtype == pl.Time:
        return cells.dt.to_string("%H:%M:%S%.f")
    if cells.dtype == pl.Duration:
        return cells.dt.to_string("polars")
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        return pl.Series(
            cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], pl.String
        )
    return cells.cast(pl.String)


def joined(texts: list[pl.Series]) -> pl.Series:
    return texts[0] if len(texts) == 1 else pl.select(pl.concat_str(texts, separator=" ")).to_series()


def distinct(columns: pl.DataFrame) -> tuple[pl.Series, Integers, Integers]:
    """A code for each row; the rows at which new codes appear; and those codes."""
    codes = _code(columns.to_series(0))
    for column in columns.get_columns()[1:]:
        codes = _code(codes.cast(pl.Int64) * 2**32 + _code(column))
    first = np.full(cast(int, codes.max()) + 1, -1)
    start, length = 0, 1 << 16
    while start < len(codes) and first.min() < 0:  # The first rows of a long table often hold every label.
        block = codes.slice(start, length).to_numpy()
        rows = np.flatnonzero(first[block] < 0)[::-1]
        first[block[rows]] = start + rows
        start, length = start + length, min(2 * length, _ROWS_AT_ONCE)
    in_order = np.argsort(first, kind="stable")[np.count_nonzero(first < 0) :]
    return codes, first[in_order], in_order


def _code(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Categorical):
        return column.to_physical()
    column = column.to_physical() if column.dtype.is_temporal() else column
    if column.dtype.is_integer() and not column.has_nulls():
        lowest, highest = cast(tuple[int, int], (column.min(), column.max()))
        if lowest >= 0 and highest < 4 * len(column):  # Such numbers are codes already.
            return column.cast(pl.UInt32)
    if (column.dtype == pl.String or column.dtype.is_numeric()) and (column[1:] > column[:-1]).all():
        return pl.int_range(len(column), dtype=pl.UInt32, eager=True)
    if column.dtype == pl.String:
        return column.cast(pl.Categorical(pl.Categories.random())).to_physical()
    distinct = column.unique()
    codes = pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
    step = max(_ROWS_AT_ONCE, len(distinct))
    return pl.concat(
        column.slice(at, step).replace_strict(distinct, codes) for at in range(0, len(column), step)
    )


def recode(codes: pl.Series, old: Integers, new: Codes) -> Codes:
    lookup = np.zeros(old.max() + 1, np.min_scalar_type(new.max()))
    lookup[old] = new
    return pl.Series(lookup).gather(codes).to_numpy()


def from_text(labels: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Undoes `as_text`."""
    if isinstance(dtype, pl.Datetime):
        pattern = _MOMENT + ("%:z" if dtype.time_zone else "")
        return labels.str.to_datetime(pattern, time_unit=dtype.time_unit, time_zone=dtype.time_zone)
    if dtype == pl.Date:
        return labels.str.to_date("%Y-%m-%d")
    return labels.str.to_time("%H:%M:%S%.f") if dtype == pl.Time else labels.cast(dtype)
