"""What a workbook's own XML shows, and the library that reads it does not."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

import numpy as np

from tensorfill.core.errors import TooLargeError
from tensorfill.tables.options import Limits

_CELL = rb'<(?:\w+:)?c\s(?:[^>]*?\s)?r=["\']([A-Za-z]+)(\d+)["\']([^>]*)(?<!/)>'
_CELL_WITH_CONTENT = re.compile(_CELL)
_FORMULA = re.compile(
    _CELL + rb"\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v\b[^>/]*>([^<]*))?"
)
_SHARED = re.compile(rb"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*(\d{1,9})""")
_BYTES_PER_CELL, _SHORT_TEXT = 32, 100
_ANY_SHEET, _AREA_PER_CELL = 2_000_000, 200  # the cells of a sheet's rectangle, empty or not


def check_extent(archive: zipfile.ZipFile, limits: Limits) -> None:
    """A sheet is read as a full rectangle, so one stray cell in its far corner would take all memory."""
    for member in archive.namelist():
        height, letters, count = 0, {b"A"}, 0
        for block in _blocks(archive, member):
            if cells := _CELL_WITH_CONTENT.findall(block):
                letters.update(column for column, _, _ in cells)
                height, count = max(height, *map(int, {row for _, row, _ in cells})), count + len(cells)
        width = 1 + max(map(_column_number, letters))
        limits.check_cells(height * width)
        limits.check_bytes(height * width * _BYTES_PER_CELL)
        if height * width > _ANY_SHEET + _AREA_PER_CELL * count and not limits.trusts:
            corner = f"{max(letters, key=_column_number).decode()}{height}"
            problem = f"has a sheet that reaches to {corner} but holds only {count:,} cells"
            raise TooLargeError("file", f"{problem}; delete any stray cells outside the table")


def check_shared_text(archive: zipfile.ZipFile, size: int, limits: Limits) -> None:
    """A workbook stores each text once, but reading it makes a copy for each cell. `size` is that of the file."""
    if limits.trusts or not (
        members := [name for name in archive.namelist() if name.endswith("sharedStrings.xml")]
    ):
        return
    limits.check_growth(size, archive.getinfo(members[0]).file_size)
    lengths = np.array(
        [len(text) for text in re.split(rb"<(?:\w+:)?si[ />]", archive.read(members[0]))[1:]] or [0]
    )
    if lengths.max() > _SHORT_TEXT:
        uses = (_SHARED.findall(block) for member in archive.namelist() for block in _blocks(archive, member))
        limits.check_text(
            size, sum(int(lengths.take(list(map(int, own)), mode="clip").sum()) for own in uses if own)
        )


def uncomputed_formulas(archive: zipfile.ZipFile, sheet: str, rows: range) -> dict[int, str]:
    """For each column with such a formula in `rows`, its first one. Some programs store no value, and others 0."""
    blank: dict[int, str] = {}
    zeros: dict[int, str] = {}
    has_results = b'fullCalcOnLoad="1"' not in archive.read("xl/workbook.xml")
    for block in _blocks(archive, _member(archive, sheet)):
        for letters, row, attributes, value in (
            _FORMULA.findall(block) if re.search(rb"[<:]f[ >]", block) else ()
        ):
            if value != b"0" and (value or b'"str"' in attributes):
                has_results = True
            elif int(row) - 1 in rows:
                (zeros if value else blank).setdefault(_column_number(letters), (letters + row).decode())
    return blank if has_results else zeros | blank


def _member(archive: zipfile.ZipFile, sheet: str) -> str:
    book, links = (
        ElementTree.fromstring(archive.read(name))
        for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    target = next(each.get("Target", "") for each in links if each.get("Id") == link)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _blocks(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """Each ends with a whole cell, unless that is very long."""
    carried = b""
    with archive.open(member) as xml:
        while block := xml.read(1 << 22):
            block = carried + block
            end = max(block.rfind(b"c>") + 2, len(block) - 100_000)
            carried = block[end:]
            yield block[:end]
    yield carried


def _column_number(letters: bytes) -> int:
    return int(sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))) - 1
