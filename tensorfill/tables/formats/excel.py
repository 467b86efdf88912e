"""One worksheet of an xlsx workbook."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

import polars as pl
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tensorfill.core.axes import label_text, quote
from tensorfill.core.errors import InputError
from tensorfill.tables.account import listed
from tensorfill.tables.failures import reading_as
from tensorfill.tables.formats import File
from tensorfill.tables.formats.sheets import Top, margin_notes
from tensorfill.tables.formats.worksheet_xml import check_extent, check_shared_text, uncomputed_formulas
from tensorfill.tables.sources import Line, Style, Table, TextRows, keyed

Rows = list[list[Any]]


def read_xlsx(file: File) -> Table:
    with reading_as("an xlsx workbook"), zipfile.ZipFile(file.path) as archive:
        check_extent(archive, file.limits)
        check_shared_text(archive, file.path.stat().st_size, file.limits)
        with CalamineWorkbook.from_path(file.path) as opened:
            workbook = Workbook(opened)
            sheet = _Worksheet(workbook.rows(name := file.chooser.sheet(workbook)))
        margins = file.chooser.margins(sheet)
        rows = range(margins.above, len(sheet.cells) - margins.footers)
        uncomputed = uncomputed_formulas(archive, name, rows)
    if not (body := sheet.cells[rows.start : rows.stop]):
        raise InputError("file", "has no rows under its header")
    top, inner = Top.of(sheet.head(margins.above), margins), {}
    for row in (number - margins.above for number in margins.inner):
        inner[row], body[row] = _as_line(body[row]), [""] * len(body[row])
    columns = [_as_series(cells) for cells in zip(*body, strict=True)]
    style = Style(
        has_header=margins.has_header,
        titles=top.titles,
        units=top.units,
        inner=inner,
        footers=sheet.tail(margins.footers),
        sheet=name,
    )
    others = [other for other in workbook.names if other != name]
    notes = [f"Read sheet {quote(name)}, and not {listed(others)}."] if others else []
    return Table(
        "xlsx",
        keyed(columns),
        top.headers(len(columns)),
        first_row=margins.above + 1,
        style=style,
        notes=notes + margin_notes(style),
        uncomputed=uncomputed,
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

    cells: Rows
    is_aligned = False

    def rows(self) -> Iterator[Line]:
        return map(_as_line, self.cells)

    def head(self, count: int) -> TextRows:
        return list(map(_as_line, self.cells[:count]))

    def tail(self, count: int) -> TextRows:
        return list(map(_as_line, self.cells[-count:] if count else []))


def _text(cell: object) -> str:
    return label_text(cell).removesuffix(".0") if isinstance(cell, float | bool) else str(cell)


def _as_line(cells: Sequence[Any]) -> Line:
    return Line.of(map(_text, cells), cells=cells)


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
