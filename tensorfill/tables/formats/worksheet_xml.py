"""What a workbook's own XML shows, and the library that reads it does not."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from tensorfill.tables.options import Limits

_CELL = rb'<(?:\w+:)?c\s(?:[^>]*?\s)?r=["\']([A-Za-z]+)(\d+)["\']([^>]*)(?<!/)>'
_CELL_WITH_CONTENT = re.compile(_CELL)
_FORMULA = re.compile(
    _CELL + rb"\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v\b[^>/]*>([^<]*))?"
)
_BYTES_PER_CELL = 32


def check_extent(archive: zipfile.ZipFile, limits: Limits) -> None:
    """A sheet is read as a full rectangle, so one stray cell in its far corner would take all memory."""
    for member in archive.namelist():
        height, letters = 0, {b"A"}
        for block in _blocks(archive, member):
            if cells := _CELL_WITH_CONTENT.findall(block):
                letters.update(column for column, _, _ in cells)
                height = max(height, *map(int, {row for _, row, _ in cells}))
        width = 1 + max(map(_column_number, letters))
        limits.check_cells(height * width)
        limits.check_bytes(height * width * _BYTES_PER_CELL)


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
