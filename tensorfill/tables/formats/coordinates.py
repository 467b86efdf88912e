"""FROSTT .tns and Matrix Market: a line for each observed cell, with indices counted from 1."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from tensorfill.core.errors import InputError
from tensorfill.tables.failures import reading_as
from tensorfill.tables.formats import File
from tensorfill.tables.formats.delimited import explain_text, scan_text
from tensorfill.tables.formats.text import as_utf8, first_lines
from tensorfill.tables.sources import Dense, Numbering, Table, coordinate_headers, key

_MOST_COMMENTS = 10_000


def read_tns(file: File) -> Table:
    path, encoding = as_utf8(file)
    skipped, fields = _first_record(first_lines(path, _MOST_COMMENTS))
    if len(fields) < 2:
        raise InputError("file", f"line {skipped + 1} should hold a cell's indices and then its value")
    return replace(_read_cells(file, path, "tns", skipped, len(fields) - 1), choices={"encoding": encoding})


def read_mtx(file: File) -> Table | Dense:
    path, encoding = as_utf8(file)
    lines = first_lines(path, _MOST_COMMENTS)
    skipped, sizes = _first_record(lines)
    banner = lines[0].lower().split()
    if len(banner) != 5 or banner[:2] != ["%%matrixmarket", "matrix"]:
        raise InputError("file", "does not begin with a Matrix Market banner")
    storage, field, symmetry = banner[2:]
    if field in ("complex", "pattern"):
        raise InputError("file", f"is a {field} matrix, and only real values can be filled")
    if len(sizes) != (2 if storage == "array" else 3) or not all(size.isdecimal() for size in sizes):
        raise InputError("file", f"line {skipped + 1} should hold the size of the matrix")
    height, width, *declared = map(int, sizes)
    if storage == "array":
        from scipy.io import mmread

        file.limits.check_cells(height * width)
        with reading_as("a Matrix Market file"):
            return Dense("mtx", mmread(path, spmatrix=False), choices={"encoding": encoding})  # type: ignore[arg-type]
    table = _read_cells(file, path, "mtx", skipped + 1, 2)
    cells = table.collect(table.frame)
    file.limits.check_cells(cells.height * cells.width)
    if (found := cells[key(0)].count()) != declared[0]:
        raise InputError("file", f"declares {declared[0]:,} entries but holds {found:,}; it may be cut short")
    if symmetry != "general":
        cells = pl.concat([cells, _mirror(cells, negate=symmetry == "skew-symmetric")])
        table = replace(
            table, notes=[f"The matrix is {symmetry}, so each entry also gives its mirror image."]
        )
    return replace(
        table, frame=cells.lazy(), numbering=Numbering(1, (height, width)), choices={"encoding": encoding}
    )


def _mirror(cells: pl.DataFrame, negate: bool) -> pl.DataFrame:
    row, column, value = (pl.col(key(position)) for position in range(3))
    if negate:
        value = ("-" + value.str.strip_prefix("+")).str.strip_prefix("--")
    return cells.filter(row != column).select(column.alias(key(0)), row.alias(key(1)), value.alias(key(2)))


def _first_record(lines: list[str]) -> tuple[int, list[str]]:
    for number, line in enumerate(lines):
        if line.strip() and not line.lstrip().startswith(("#", "%")):
            return number, line.split()
    raise InputError("file", "holds no cells")


def _read_cells(file: File, path: Path, format: str, skipped: int, order: int) -> Table:
    """Fields may be padded with any white space, so each line is tidied first, which keeps its number."""
    file.limits.check_columns(order + 1)
    tidied = file.scratch / "tidied"
    line = pl.col("line").str.replace(r"^\s*[#%].*", "").str.strip_chars(" \t\r\ufeff")
    with reading_as("a text file"):
        lines = pl.scan_lines(path, glob=False).select(line.str.replace_all(r"\s{2,}|\t", " "))
        lines.sink_csv(tidied, include_header=False, quote_style="never")
    return Table(
        format,
        scan_text(file, tidied, " ", order + 1, skipped),
        coordinate_headers(order),
        first_row=skipped + 1,
        numbering=Numbering(1),
        explain=partial(explain_text, tidied, " ", order + 1, skipped),
    )
