"""A filled table as an xlsx workbook. Text is written as text, so no label becomes a formula or a number."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from tensorfill.core.errors import TooLargeError
from tensorfill.tables.fill.table import FilledTable
from tensorfill.tables.read.spellings import as_text
from tensorfill.tables.sources import Line, Table

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_576, 16_384, 32_767
_SHEET_NAME = re.compile(r"(?!')[^][:*?/\\]{1,31}(?<!')")
_PATTERNS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


def check_worksheet(table: Table, rows: int, columns: int) -> None:
    style = table.style
    height = rows + 1 + len(style.margins)
    lengths = pl.col(pl.String).str.len_chars().max()
    longest = table.frame.select(pl.max_horizontal(pl.lit(0), lengths)).collect().item()
    if height > _MOST_ROWS or columns > _MOST_COLUMNS or longest > _MOST_CHARACTERS:
        size = f"{_MOST_ROWS:,} rows, {_MOST_COLUMNS:,} columns and {_MOST_CHARACTERS:,} characters in a cell"
        raise TooLargeError("format", f"a worksheet holds at most {size}; choose csv or parquet")


def write_workbook(table: FilledTable, path: Path) -> None:
    from xlsxwriter import Workbook

    style = table.placed.table.style
    with Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}) as book:
        sheet = book.add_worksheet(style.sheet if _SHEET_NAME.fullmatch(style.sheet or "") else None)
        writers = _cell_writers(book, sheet)
        for row, cells in enumerate(_rows(table)):
            for column, cell in enumerate(cells):
                if cell is not None and cell != "":
                    writers[type(cell)](row, column, cell)


def _rows(table: FilledTable) -> Iterator[Sequence[Any]]:
    """A number with a flag stays the text that it was. A cell in a worksheet's margin keeps its type."""
    flagged, count = defaultdict[int, dict[int, str]](dict), 0
    for (row, column), text in table.flagged_cells().items():
        flagged[row][column] = text
    for section in table.sections(as_written=False):
        if not isinstance(section, pl.DataFrame):
            yield from (row.cells if isinstance(row, Line) and row.cells else row for row in section)
            continue
        for cells in pl.DataFrame(list(map(_for_worksheet, section))).iter_rows():
            yield [flagged[count].get(n, cell) for n, cell in enumerate(cells)] if count in flagged else cells
            count += 1


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, and some need 17."""

    def __format__(self, _: str) -> str:
        return repr(self).removesuffix(".0")


def _cell_writers(book: Any, sheet: Any) -> dict[type, Callable[[int, int, Any], object]]:
    def write_number(row: int, column: int, number: float) -> None:
        sheet.write_number(row, column, _Exact(number))

    def write_text(row: int, column: int, text: str) -> None:
        if text.startswith("<r>"):  # XlsxWriter would take it for its own markup, and not escape it.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)

    writers: dict[type, Callable[[int, int, Any], object]] = {
        kind: partial(sheet.write_datetime, cell_format=book.add_format({"num_format": pattern}))
        for kind, pattern in _PATTERNS.items()
    }
    return writers | {str: write_text, float: write_number, int: write_number, bool: sheet.write_boolean}


def _for_worksheet(cells: pl.Series) -> pl.Series:
    """What a worksheet cannot hold, such as a time zone, a long integer or the year 1850, becomes text."""
    if cells.dtype.is_numeric():
        numbers = cells.cast(pl.Float64).fill_nan(None)
        is_exact = (
            numbers.is_finite()
            if cells.dtype.is_float()
            else (numbers.abs() < 1e15) & (numbers.cast(cells.dtype, strict=False) == cells)
        )
        return numbers if is_exact.all() else as_text(cells)
    if isinstance(cells.dtype, pl.Date | pl.Datetime):
        is_native = not getattr(cells.dtype, "time_zone", None) and (cells.dt.year() > 1900).all()
    else:
        is_native = isinstance(cells.dtype, pl.Boolean | pl.Time | pl.Duration)
    return cells if is_native else as_text(cells)
