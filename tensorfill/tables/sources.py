"""What every reader gives: a table or a dense array, with nothing interpreted yet."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tensorfill.core.arrays import Floats, Mask
from tensorfill.core.errors import InputError
from tensorfill.tables.failures import unreadable
from tensorfill.tables.plan import SourcePlan

TextRows = Sequence[Sequence[str]]
Shapes = Mapping[str, tuple[int, ...]]  # of the arrays in a file, by name
Choices = Mapping[str, Any]  # the fields of a `SourcePlan` that its reader had to ask for


class Line(list[str]):
    """A row of a sheet, with what it takes to write it again just as it was."""

    text: str | None = None  # in a file of text, without the line's end
    cells: Sequence[Any] | None = None  # in a worksheet, in their own types

    @staticmethod
    def of(texts: Iterable[str], text: str | None = None, cells: Sequence[Any] | None = None) -> Line:
        line = Line(texts)
        line.text, line.cells = text, cells
        return line


@dataclass(frozen=True)
class Style:
    """How a table was written, so that its filled copy can look the same."""

    separator: str = ","
    decimal: str = "."
    line_end: str = "\n"
    encoding: str = "utf-8"
    byte_order_mark: bool = False
    has_header: bool = True
    titles: TextRows = ()  # above the header
    units: TextRows = ()  # between the header and the data
    inner: Mapping[int, Sequence[str]] = field(default_factory=dict)  # by the blank rows that stand for them
    footers: TextRows = ()
    sheet: str | None = None

    @property
    def margins(self) -> TextRows:
        return [*self.titles, *self.units, *self.inner.values(), *self.footers]

    def with_margins(self, change: Callable[[Sequence[str]], Sequence[str]]) -> Style:
        titles, units, footers = (list(map(change, rows)) for rows in (self.titles, self.units, self.footers))
        inner = {number: change(row) for number, row in self.inner.items()}
        return replace(self, titles=titles, units=units, inner=inner, footers=footers)


@dataclass(frozen=True)
class Numbering:
    """Marks a table of coordinates: indices counted from `origin`, then one value."""

    origin: int
    shape: tuple[int, ...] | None = None


def _unreadable(error: Exception) -> InputError:
    return unreadable("a table", error)


@dataclass(frozen=True)
class Table:
    """Rows under a header. The frame's columns are named by position (see `key`), as headers may repeat."""

    format: str
    frame: pl.LazyFrame
    headers: Sequence[str]  # as written
    first_row: int = 1  # the number by which the user knows the first row of the frame
    style: Style = Style()
    notes: Sequence[str] = ()
    numbering: Numbering | None = None
    index_columns: int = 0  # the first columns, if the source itself says that they are labels
    # For a file of text: the frame with the named columns parsed as numbers, which is quicker than a cast.
    with_numbers: Callable[[Collection[str]], pl.LazyFrame] | None = None
    explain: Callable[[Exception], InputError] = _unreadable  # why Polars could not read the frame
    # Given the rows with no value in them, those that only space the table out. By default, none.
    spacers: Callable[[Mask], Mask] = np.zeros_like
    # For each column of a worksheet that has any, its first formula with no stored value, such as D2.
    uncomputed: Mapping[int, str] = field(default_factory=dict)
    choices: Choices = field(default_factory=dict)

    @property
    def is_typed(self) -> bool:
        """Whether a column of text was meant as text."""
        return self.format not in ("csv", "xlsx")

    def name(self, column: int) -> str:
        return self.headers[column].strip() or f"column_{column + 1}"

    def in_memory(self) -> Table:
        """The same table, which outlasts its file."""
        return replace(self, frame=self.collect(self.frame).lazy(), with_numbers=None)

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        try:
            return query.collect(engine="streaming")
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise self.explain(error) from None


@dataclass(frozen=True)
class Dense:
    """An array with NaN in its gaps. `coordinates` holds the labels of the axes that have them."""

    format: str
    values: NDArray[Any]
    names: Sequence[str] = ()
    coordinates: dict[int, pl.Series] = field(default_factory=dict)
    quantity_axis: int | None = None
    notes: Sequence[str] = ()
    choices: Choices = field(default_factory=dict)
    excluded: Mask | None = None  # the points that do not exist; it broadcasts to the values' shape
    # For each axis of times in a calendar other than ours: the times as numbers of days, and the days of a year.
    calendars: Mapping[int, tuple[Floats, float]] = field(default_factory=dict)
    path: Path | None = None  # of its file
    masked: Mask | None = None  # more gaps, for a type that has no NaN

    def numbers(self) -> Floats:
        numbers = np.ascontiguousarray(self.values, np.float64)
        return numbers if self.masked is None else np.where(self.masked, np.nan, numbers)


def source_plan(source: Table | Dense) -> SourcePlan:
    return SourcePlan(format=source.format, **source.choices)


def key(column: int) -> str:
    return f"c{column}"


def keyed(columns: Sequence[pl.Series]) -> pl.LazyFrame:
    return pl.DataFrame([series.alias(key(column)) for column, series in enumerate(columns)]).lazy()


def coordinate_headers(order: int) -> list[str]:
    return [*(f"axis_{axis}" for axis in range(order)), "value"]


def cell_table(format: str, indices: NDArray[Any], values: NDArray[Any], shape: Sequence[int]) -> Table:
    """Indices counted from 0, and their values, as a table of coordinates."""
    columns = [pl.Series(np.ascontiguousarray(column)) for column in (*indices.T, values)]
    numbering = Numbering(0, tuple(int(size) for size in shape))
    return Table(format, keyed(columns), coordinate_headers(len(shape)), first_row=0, numbering=numbering)
