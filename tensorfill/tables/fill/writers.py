"""A filled table or array as the bytes of a file, a piece at a time."""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from numpy.lib import format as npy

from tensorfill.core.axes import numbered_axes
from tensorfill.core.errors import InputError
from tensorfill.tables.account import FillSummary
from tensorfill.tables.fill.array import FilledArray, check_tensor, filled_array, long_table
from tensorfill.tables.fill.rows import rows_to_add
from tensorfill.tables.fill.table import FilledTable, Filler, layer_names
from tensorfill.tables.fill.worksheet import check_worksheet, write_workbook
from tensorfill.tables.options import FillOptions, Limits, OutputFormat
from tensorfill.tables.read.placing import Placed, PlacedArray
from tensorfill.tables.read.spellings import as_text
from tensorfill.tables.sources import Style, TextRows


@dataclass(frozen=True)
class FilledFile:
    """Whatever could be refused has been, before the first of the `pieces` is made."""

    summary: FillSummary
    pieces: Iterator[bytes]


def filled_file(
    model: Filler,
    placed: Placed | PlacedArray | None,
    format: OutputFormat,
    options: FillOptions,
    limits: Limits,
) -> FilledFile:
    """`placed` is None for a model that was fitted on cells, with no file."""
    model.fill(np.zeros((1, len(model.shape)), np.int32), options.level)  # It may have no intervals.
    if placed is None or (isinstance(placed, PlacedArray) and format != "npy"):
        if placed is not None:
            limits = replace(limits, added_cells=max(limits.added_cells, prod(model.shape)))
        placed = long_table(model.observations, model.axes or numbered_axes(len(model.shape)))
    check_output(placed, format, options, limits)
    if format == "npy" or isinstance(placed, PlacedArray):
        array = filled_array(model, placed, options, limits)
        return FilledFile(array.summary, _npy(array))
    table = FilledTable(model, placed, options, limits)
    writers: dict[str, Callable[[FilledTable], Iterator[bytes]]] = {
        "parquet": partial(_parquet, scratch=limits.scratch),
        "xlsx": partial(_xlsx, scratch=limits.scratch),
        "tns": _tns,
        "mtx": _mtx,
        "tsv": partial(_csv, separator="\t"),
    }
    return FilledFile(table.summary, writers.get(format, _csv)(table))


def check_output(
    placed: Placed | PlacedArray, format: OutputFormat, options: FillOptions, limits: Limits
) -> None:
    """What can be refused with no model, and so before a fit."""
    if isinstance(placed, Placed) and format == "npy" and placed.roles.layout != "wide":
        check_tensor(placed, limits)
    elif isinstance(placed, Placed):
        rows = len(placed.values) + rows_to_add(placed, options.rows, limits)
        if format == "xlsx":
            extras = len(placed.roles.values) * len(layer_names(options))
            check_worksheet(placed.table, rows, len(placed.table.headers) + extras)
    if format in ("tns", "mtx"):
        source = placed.table.format if isinstance(placed, Placed) else None
        if source not in (format, "mtx"):
            raise InputError("format", f"{format} is written only for a file that came so; choose csv or npy")
        if layer_names(options):
            raise InputError("format", f"{format} has no room for an interval or a mark; choose csv")


def _npy(array: FilledArray) -> Iterator[bytes]:
    header = io.BytesIO()
    about = {"descr": npy.dtype_to_descr(array.dtype), "fortran_order": False, "shape": array.shape}
    npy.write_array_header_1_0(header, about)
    yield header.getvalue()
    yield from (block.tobytes() for block in array.blocks)


def _csv(table: FilledTable, separator: str | None = None) -> Iterator[bytes]:
    """In the style of the file that was read, except that a .csv is not given tabs or spaces."""
    style = table.placed.table.style
    if separator is None:
        is_kept = table.placed.table.format == "csv" and style.separator not in "\t "
        separator = style.separator if is_kept else "," if style.decimal == "." else ";"

    def lines(rows: TextRows) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator=style.line_end).writerows(rows)
        return text.getvalue().encode()

    yield "\ufeff".encode() * style.byte_order_mark + lines(table.rows_above)
    yield from _delimited(table, replace(style, separator=separator))
    yield lines(style.footers)


def _delimited(table: FilledTable, style: Style) -> Iterator[bytes]:
    for batch in table.batches(as_written=True):
        others = batch.select(~pl.selectors.by_dtype(pl.String, pl.Boolean) - pl.selectors.numeric())
        text = io.BytesIO()
        batch.with_columns(as_text(cells) for cells in others).write_csv(
            text,
            include_header=False,
            separator=style.separator,
            line_terminator=style.line_end,
            decimal_comma=style.decimal == ",",
        )
        yield text.getvalue()


def _tns(table: FilledTable) -> Iterator[bytes]:
    return _delimited(table, Style(separator=" "))


def _mtx(table: FilledTable) -> Iterator[bytes]:
    height, width = table.placed.row_shape
    yield f"%%MatrixMarket matrix coordinate real general\n{height} {width} {table.summary.rows}\n".encode()
    yield from _tns(table)


def _parquet(table: FilledTable, scratch: Path | None) -> Iterator[bytes]:
    """Polars cannot append to a Parquet file, so the batches wait on disk."""
    with TemporaryDirectory(prefix="tensorfill-", dir=scratch) as folder:
        parts = []
        for number, batch in enumerate(table.batches(as_written=False)):
            parts.append(Path(folder, f"{number}.arrow"))
            batch.write_ipc(parts[-1])
        names = dict(zip(batch.columns, table.unique_names, strict=True))
        pl.scan_ipc(parts, glob=False).rename(names).sink_parquet(Path(folder, "whole"))
        yield from _pieces(Path(folder, "whole"))


def _xlsx(table: FilledTable, scratch: Path | None) -> Iterator[bytes]:
    with TemporaryDirectory(prefix="tensorfill-", dir=scratch) as folder:
        write_workbook(table, Path(folder, "whole"))
        yield from _pieces(Path(folder, "whole"))


def _pieces(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, 1 << 20), b"")
