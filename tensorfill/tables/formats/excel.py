"""One worksheet of an xlsx workbook."""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

import polars as pl
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tensorfill.core.axes import label_text, quote
from tensorfill.core.errors import InputError
from tensorfill.tables.account import listed
from tensorfill.tables.formats import File, refusing_damage
from tensorfill.tables.formats.sheets import Top
from tensorfill.tables.sources import Style, Table, TextRows, keyed

Rows = list[list[Any]]
_CELL_WITH_CONTENT = re.compile(rb'<(?:\w+:)?c\s(?:[^>]*?\s)?r=["\']([A-Za-z]+)(\d+)["\'][^>]*(?<!/)>')
_BYTES_PER_CELL = 32


def read_xlsx(file: File) -> Table:
    with refusing_damage("an xlsx workbook"):
        _check_extent(file)
        with CalamineWorkbook.from_path(file.path) as opened:
            workbook = Workbook(opened)
            sheet = _Worksheet(workbook.rows(name := file.chooser.sheet(workbook)))
    margins = file.chooser.margins(sheet)
    top, footers = Top.of(sheet.head(margins.above), margins), sheet.tail(margins.footers)
    body = sheet.rows[margins.above : len(sheet.rows) - margins.footers]
    if not body:
        raise InputError("file", "has no rows under its header")
    columns = [_as_series(cells) for cells in zip(*body, strict=True)]
    style = Style(
        has_header=margins.has_header, titles=top.titles, units=top.units, footers=footers, sheet=name
    )
    others = [other for other in workbook.names if other != name]
    notes = [f"Read sheet {quote(name)}, and not {listed(others)}."] if others else []
    return Table(
        "xlsx",
        keyed(columns),
        top.headers(len(columns)),
        first_row=margins.above + 1,
        style=style,
        notes=notes + top.notes(footers),
        choices={"sheet": name, "margins": margins},
    )


class Workbook:
    def __init__(self, opened: CalamineWorkbook) -> None:
        self._opened = opened
        sheets = [sheet for sheet in opened.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.names = [sheet.name for sheet in sheets]
        self.shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def glance(self, name: str, count: int) -> Rows:
        """The first rows of the area that is in use."""
        return self._opened.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=count)

    def rows(self, name: str) -> Rows:
        """A label that is merged down a column stands in each of its rows."""
        sheet = self._opened.get_sheet_by_name(name, load_merged_cells=True)
        rows: Rows = sheet.to_python(skip_empty_area=False)
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
            if left == right and top < len(rows) and left < len(rows[top]):
                for row in rows[top + 1 : bottom + 1]:
                    row[left] = rows[top][left]
        return rows


@dataclass(frozen=True)
class _Worksheet:
    """A `Sheet`."""

    rows: Rows

    def head(self, count: int) -> TextRows:
        return _as_text(self.rows[:count])

    def tail(self, count: int) -> TextRows:
        return _as_text(self.rows[-count:] if count else [])


def _check_extent(file: File) -> None:
    """A sheet is read as a full rectangle, so one stray cell in its far corner would take all memory."""
    with zipfile.ZipFile(file.path) as archive:
        for member in archive.infolist():
            height, letters, carried = 0, {b"A"}, b""
            with archive.open(member) as xml:
                while block := xml.read(1 << 22):
                    if cells := _CELL_WITH_CONTENT.findall(carried + block):
                        letters.update(column for column, _ in cells)
                        height = max(height, *map(int, {row for _, row in cells}))
                    carried = block[-1000:]
            width = max(sum((c - 64) * 26**n for n, c in enumerate(name.upper()[::-1])) for name in letters)
            file.limits.check_cells(height * width)
            file.limits.check_bytes(height * width * _BYTES_PER_CELL)


def _text(cell: object) -> str:
    return label_text(cell).removesuffix(".0") if isinstance(cell, float | bool) else str(cell)


def _as_text(rows: Rows) -> TextRows:
    return [[_text(cell) for cell in row] for row in rows]


def _as_series(cells: Sequence[Any]) -> pl.Series:
    """A column of one type keeps it. A mixed one becomes text, in which a number loses no digit."""
    values = [None if cell == "" else cell for cell in cells]
    types = set(map(type, values)) - {type(None)}
    if types <= {int, float}:
        return pl.Series(values, dtype=pl.Float64, strict=False)
    if types == {date, datetime}:  # A midnight comes as a date.
        return pl.Series([datetime.combine(v, time()) if type(v) is date else v for v in values])
    if len(types) == 1:
        return pl.Series(values)
    return pl.Series([None if value is None else _text(value) for value in values], dtype=pl.String)
