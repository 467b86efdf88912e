"""Read a table's labels and numbers, which places each of its cells in a tensor."""

import operator
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import prod
from typing import Any, Protocol

import numpy as np
import polars as pl

from tensorfill.core.arrays import Floats, Integers, Mask
from tensorfill.core.axes import Axis, quote
from tensorfill.core.errors import InputError
from tensorfill.core.parameters import MAX_AXIS_LENGTH, MAX_ORDER
from tensorfill.tables.account import counted
from tensorfill.tables.plan import Group, Roles
from tensorfill.tables.read.columns import rows_with_content
from tensorfill.tables.read.head import Head
from tensorfill.tables.read.levels import level_texts, numbered
from tensorfill.tables.read.spellings import Codes, ReadAxis, as_text, by_position
from tensorfill.tables.sources import Dense, Numbering, Table, key

_BLOCK_ROWS = 1 << 17  # Their keys stay in the cache.


@dataclass(frozen=True)
class Placed:
    """Row r and value column c lie at each row axis's `codes[r]`, and at the column axis's `codes[c]`."""

    table: Table
    roles: Roles
    rows: Integers | None  # the rows of the table that are not blank, if any are
    row_axes: Sequence[ReadAxis]
    column_axis: ReadAxis | None
    values: Floats  # rows x value columns, with NaN in the gaps
    notes: Sequence[str] = ()
    excluded: Mask | None = None  # the rows that cannot exist; it broadcasts to `row_shape`
    rounds: bool = False  # see `Plan`
    # A row axis, and how many slices at its end lie past the table's last time.
    future: tuple[int, int] | None = None

    @property
    def axes(self) -> list[ReadAxis]:
        return [*self.row_axes, *([self.column_axis] if self.column_axis else [])]

    @property
    def row_shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.row_axes)

    def row_number(self, row: int) -> int:
        return self.table.first_row + int(row if self.rows is None else self.rows[row])

    @property
    def numbers(self) -> Floats:
        """The `values` of the columns that are no categories."""
        return self.values[:, : len(self.roles.numbers)]

    def with_numbers(self, numbers: Floats) -> Placed:
        categories = self.values[:, numbers.shape[1] :]
        return replace(self, values=np.hstack([numbers, categories]) if categories.size else numbers)

    def observed_cells(self) -> tuple[list[Codes], Floats]:
        """The observed cells' indices and values, column by column. A cell that is given twice comes twice."""
        is_observed = ~np.isnan(self.values.T)
        if self.column_axis is None and is_observed.all():
            return [axis.codes for axis in self.row_axes], self.values[:, 0]
        indices = [np.broadcast_to(axis.codes, is_observed.shape)[is_observed] for axis in self.row_axes]
        if self.column_axis is not None:
            indices.append(np.repeat(self.column_axis.codes, is_observed.sum(axis=1)))
        return indices, self.values.T[is_observed]

    @cached_property
    def distinct_rows(self) -> int:
        """How many different combinations of labels the rows have."""
        height, space = len(self.values), prod(self.row_shape)
        if space >= 2**63:
            return pl.DataFrame({key(n): axis.codes for n, axis in enumerate(self.row_axes)}).n_unique()
        order = range(len(self.row_axes))
        if space > 16 * height:
            keys = self.row_keys(order)
            keys.sort()
            return 1 + int(np.count_nonzero(keys[1:] != keys[:-1]))
        seen = np.zeros(space, bool)
        blocks = (slice(start, start + _BLOCK_ROWS) for start in range(0, height, _BLOCK_ROWS))
        _in_threads(
            [partial(lambda rows: seen.put(self.row_keys(order, rows), True), rows) for rows in blocks]
        )
        return int(np.count_nonzero(seen))

    def row_keys(self, order: Sequence[int], rows: slice = slice(None)) -> Integers:
        """Each row's position in the grid of all rows, with the axes taken in this order."""
        keys = self.row_axes[order[0]].codes[rows].astype(np.int64)
        for axis in order[1:]:
            keys *= self.row_axes[axis].size
            keys += self.row_axes[axis].codes[rows]
        return keys


@dataclass(frozen=True)
class PlacedArray:
    """Position p of the array's axis n lies at `axes[n].codes[p]` in the tensor."""

    source: Dense
    axes: Sequence[ReadAxis]
    values: Floats  # with NaN in the gaps, and at least two axes
    rounds: bool = False  # see `Plan`

    @cached_property
    def is_gap(self) -> Mask:
        """Whether each value is a gap. A point that does not exist is none."""
        gaps, excluded = np.isnan(self.values), self.source.excluded
        return (
            gaps
            if excluded is None
            else gaps & ~excluded.reshape(*excluded.shape, *[1] * (gaps.ndim - excluded.ndim))
        )

    @cached_property
    def excluded(self) -> Mask | None:
        """The cells of the tensor that do not exist."""
        if self.source.excluded is None:
            return None
        excluded = np.zeros([axis.size for axis in self.axes], bool)
        excluded[np.ix_(*(axis.codes for axis in self.axes))] = np.isnan(self.values) & ~self.is_gap
        return excluded


@dataclass(frozen=True)
class LabelColumns:
    """The columns of one axis."""

    names: Sequence[str]
    cells: pl.DataFrame
    others: pl.DataFrame = field(default_factory=pl.DataFrame)  # of the table's other axes
    row_number: Callable[[int], int] = int  # by which the user knows a row

    @property
    def name(self) -> str:
        return "+".join(self.names)


class AxisReader(Protocol):
    """Gives the axis with this `number`: by guessing, or from a plan."""

    def of_columns(self, number: int, labels: LabelColumns) -> ReadAxis: ...

    def of_header(self, number: int, name: str, names: list[str]) -> ReadAxis: ...


def place(head: Head, roles: Roles, frame: pl.DataFrame, decimal: str, reader: AxisReader) -> Placed:
    """`frame` and `decimal` are what `load_columns` gave."""
    table = replace(head.table, style=replace(head.table.style, decimal=decimal))
    notes = ["Numbers have a decimal comma."] if decimal == "," else []
    levels = []
    for column in roles.categories:
        numbers, own = numbered(level_texts(frame[key(column)], roles.category_gaps))
        frame = frame.with_columns(numbers.alias(key(column)))
        levels.append(own)
    rows = rows_with_content(table, roles, frame, head.notation)
    if rows is not None:
        if inner := int(rows[-1]) + 1 - len(rows) - len(table.style.inner):
            notes.append(f"Passed over {counted(inner, 'blank row')}.")
        frame = frame[rows]
    placed = Placed(table, roles, rows, (), _column_axis(table, roles, reader, levels), np.empty(0), notes)
    cells = frame.select(map(key, roles.values))
    values, *row_axes = _in_threads([cells.to_numpy, *_axis_readers(placed, frame, reader)])
    return replace(placed, values=values, row_axes=row_axes, excluded=_outside_the_span(roles, row_axes))


def _outside_the_span(roles: Roles, axes: Sequence[ReadAxis]) -> Mask | None:
    """Where two axes make a time, the times before the table's first and after its last."""
    if roles.nested is None:
        return None
    outer, inner = (axes[number] for number in roles.nested)
    first, last = (
        np.expand_dims(np.arange(axes[n].size), tuple(set(range(len(axes))) - {n})) for n in roles.nested
    )
    earliest, latest = inner.codes[outer.codes == 0].min(), inner.codes[outer.codes == outer.size - 1].max()
    outside: Mask = ((first == 0) & (last < earliest)) | ((first == outer.size - 1) & (last > latest))
    return outside


def _in_threads(tasks: Sequence[Callable[[], Any]]) -> list[Any]:
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        return list(threads.map(operator.call, tasks))


def _axis_readers(placed: Placed, frame: pl.DataFrame, reader: AxisReader) -> list[Callable[[], ReadAxis]]:
    table, groups = placed.table, placed.roles.axes
    if not groups:
        return [partial(by_position, Axis("row"), frame.height)]
    if table.numbering is not None:
        if len(groups) > MAX_ORDER:
            raise InputError("file", f"has {len(groups)} axes, and the most is {MAX_ORDER}")
        if len(short := frame[key(len(groups))].is_null().arg_true()):
            rows = [placed.row_number(row) for row in short[:5]]
            raise InputError("file", f"row {rows[0]} has no value after its {len(groups)} indices", rows)
        return [
            partial(_numbered_axis, placed, frame[key(column)], column, table.numbering)
            for (column,) in groups
        ]
    labels = frame.select(map(key, placed.roles.label_columns))

    def columns_of(group: Group) -> LabelColumns:
        own = [key(column) for column in group]
        return LabelColumns(
            list(map(table.name, group)), labels.select(own), labels.drop(own), placed.row_number
        )

    return [partial(reader.of_columns, number, columns_of(group)) for number, group in enumerate(groups)]


def _numbered_axis(placed: Placed, cells: pl.Series, axis: int, numbering: Numbering) -> ReadAxis:
    origin = numbering.origin
    size = MAX_AXIS_LENGTH if numbering.shape is None else numbering.shape[axis]
    if not 0 < size <= MAX_AXIS_LENGTH:
        raise InputError("file", f"axis {axis} has length {size}, outside 1 to {MAX_AXIS_LENGTH:,}")
    numbers = cells.cast(pl.Float64, strict=False).to_numpy() - origin
    is_valid = (numbers >= 0) & (numbers < size) & (numbers == np.floor(numbers))
    if not is_valid.all():
        bad = np.flatnonzero(~is_valid)
        rows, number = [placed.row_number(row) for row in bad[:5]], numbers[bad[0]]
        cause = f"indices are whole numbers from {origin} to {size - 1 + origin:,}"
        if number == (-1 if origin else size):
            cause += f", but these seem to be counted from {1 - origin}"
        cell = quote(as_text(cells[bad[:1]])[0])
        raise InputError("file", f"row {rows[0]} has the index {cell} on axis {axis}; {cause}", rows)
    codes = numbers.astype(np.int32)
    return ReadAxis(
        Axis(placed.table.name(axis), origin=origin), size if numbering.shape else int(codes.max()) + 1, codes
    )


def _column_axis(
    table: Table, roles: Roles, reader: AxisReader, levels: list[tuple[str, ...]]
) -> ReadAxis | None:
    """`levels` are those of the categories."""
    read = _named_columns(table, roles, reader)
    if read is None or not levels:
        return read
    by_index = dict(zip(read.codes[-len(levels) :].tolist(), levels, strict=True))
    return replace(read, axis=replace(read.axis, quantities=True, levels=by_index))


def _named_columns(table: Table, roles: Roles, reader: AxisReader) -> ReadAxis | None:
    if len(roles.axes) > 1 and len(roles.values) == 1 and not roles.categories:
        return None
    names = [table.name(column) for column in roles.values]
    if not table.style.has_header or roles.layout == "coordinates":
        return by_position(Axis("column", quantities=roles.layout == "long"), len(names))
    taken = {table.name(column) for column in roles.label_columns}
    name = "variable" if roles.layout == "long" or "column" in taken else "column"
    return reader.of_header(max(1, len(roles.axes)), name, names)
