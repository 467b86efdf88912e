"""A filled table or array as the bytes of a file, a piece at a time."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from numpy.lib import format as npy

from tensorfill.core.errors import InputError
from tensorfill.tables.account import FillSummary
from tensorfill.tables.fill.array import FilledArray, check_tensor, filled_array, long_table
from tensorfill.tables.fill.filler import Filler
from tensorfill.tables.fill.netcdf import write_netcdf
from tensorfill.tables.fill.rows import count_excluded, rows_to_add
from tensorfill.tables.fill.table import FilledTable, layer_names
from tensorfill.tables.fill.text import TextWriter
from tensorfill.tables.fill.worksheet import check_worksheet, write_workbook
from tensorfill.tables.options import FillOptions, Limits, OutputFormat
from tensorfill.tables.read.placing import Placed, PlacedArray


@dataclass(frozen=True)
class FilledFile:
    """Whatever could be refused has been, before the first of the `pieces` is made."""

    summary: FillSummary
    pieces: Iterator[bytes]
    encoding: str | None = None  # if it is text


def filled_file(
    model: Filler,
    placed: Placed | PlacedArray | None,
    format: OutputFormat,
    options: FillOptions,
    limits: Limits,
) -> FilledFile:
    """`placed` is None for a model that was fitted on cells, with no file."""
    # Try one cell first, since the model may have no intervals, or no draws.
    model.fill(np.zeros((1, len(model.shape)), np.int32), options.level)
    if placed is not None:
        check_output(placed, format, options, limits)
    if format == "nc":
        if not isinstance(placed, PlacedArray):
            raise _only_if_it_came_so(format)
        array = filled_array(model, placed, options, limits)
        write = partial(write_netcdf, array, placed, layer_names(options), limits)
        return FilledFile(array.summary, _by_way_of_a_file(write, limits))
    masked = 0
    if placed is None or (isinstance(placed, PlacedArray) and format != "npy"):
        if placed is not None:
            limits = replace(limits, added_cells=max(limits.added_cells, prod(model.shape)))
        placed = long_table(model, placed)
        check_output(placed, format, options, limits)
        masked = count_excluded(placed)
    if format == "npy" or isinstance(placed, PlacedArray):
        array = filled_array(model, placed, options, limits)
        return FilledFile(array.summary, _npy(array))
    table = FilledTable(model, placed, options, limits)
    table.summary = table.summary.model_copy(update={"cells_masked": masked})
    if writer := {"parquet": _parquet, "xlsx": write_workbook}.get(format):
        return FilledFile(table.summary, _by_way_of_a_file(partial(writer, table), limits))
    return _text(table, format)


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
    source = placed.table.format if isinstance(placed, Placed) else placed.source.format
    is_cells = isinstance(placed, Placed) and source in (format, "mtx")
    if format == "nc" and options.horizon:
        raise InputError("horizon", "cannot lengthen a NetCDF grid; choose csv, parquet or npy")
    if (format in ("tns", "mtx") and not is_cells) or (format == "nc" and source != "netcdf"):
        raise _only_if_it_came_so(format)
    if format in ("tns", "mtx") and layer_names(options):
        raise InputError("format", f"{format} has no room for an interval or a mark; choose csv")


def _only_if_it_came_so(format: str) -> InputError:
    return InputError("format", f"{format} is written only for a file that came so; choose csv or npy")


def _npy(array: FilledArray) -> Iterator[bytes]:
    header = io.BytesIO()
    about = {"descr": npy.dtype_to_descr(array.dtype), "fortran_order": False, "shape": array.shape}
    npy.write_array_header_1_0(header, about)
    yield header.getvalue()
    yield from (block.tobytes() for block in array.blocks)


def _text(table: FilledTable, format: str) -> FilledFile:
    writer = TextWriter(table, format)
    if format in ("tns", "mtx"):
        sizes = " ".join(map(str, (*table.placed.row_shape, table.summary.rows)))
        banner = [f"%%MatrixMarket matrix coordinate real general\n{sizes}\n".encode()] * (format == "mtx")
        return FilledFile(table.summary, chain(banner, map(writer.data, table.batches(as_written=True))))
    guarded = writer.count_guarded()
    summary = table.summary.model_copy(update={"cells_guarded": guarded})
    return FilledFile(summary, writer.pieces(bool(guarded)), table.placed.table.style.encoding)


def _parquet(table: FilledTable, path: Path) -> None:
    """Polars cannot append to a Parquet file, so the batches wait on disk."""
    parts = []
    for number, batch in enumerate(table.batches(as_written=False)):
        parts.append(path.with_name(f"{number}.arrow"))
        batch.write_ipc(parts[-1])
    names = dict(zip(batch.columns, table.unique_names, strict=True))
    pl.scan_ipc(parts, glob=False).rename(names).sink_parquet(path)


def _by_way_of_a_file(write: Callable[[Path], None], limits: Limits) -> Iterator[bytes]:
    with TemporaryDirectory(prefix="tensorfill-", dir=limits.scratch) as folder:
        write(path := Path(folder, "whole"))
        with path.open("rb") as file:
            yield from iter(partial(file.read, 1 << 20), b"")
