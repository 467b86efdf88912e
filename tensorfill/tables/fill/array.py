"""A filled copy as one dense array, a block at a time; and an array's cells as a long table."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tensorfill.core.arrays import Floats, Indices, Mask
from tensorfill.core.errors import TooLargeError
from tensorfill.tables.account import FillSummary
from tensorfill.tables.fill.columns import EXACT_INTEGERS
from tensorfill.tables.fill.filler import Filler
from tensorfill.tables.fill.table import BATCH_CELLS, FilledTable, fill_gaps, layer_names
from tensorfill.tables.options import FillOptions, Limits
from tensorfill.tables.plan import Roles
from tensorfill.tables.read.placing import Placed, PlacedArray
from tensorfill.tables.read.spellings import ReadAxis
from tensorfill.tables.sources import Table, keyed


@dataclass(frozen=True)
class FilledArray:
    """`blocks` follow one another in C order. With an interval or a mark, a last axis holds the layers."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    blocks: Iterator[NDArray[Any]]
    summary: FillSummary

    def whole(self) -> NDArray[Any]:
        array, start = np.empty(prod(self.shape), self.dtype), 0
        for block in self.blocks:
            array[start : start + block.size] = block.ravel()
            start += block.size
        return array.reshape(self.shape)


def filled_array(
    model: Filler, placed: Placed | PlacedArray, options: FillOptions, limits: Limits
) -> FilledArray:
    """An array or a wide table keeps its own order. A long table becomes its tensor."""
    dtype: np.dtype[Any] = np.dtype(np.float64)
    shape: tuple[int, ...]
    if isinstance(placed, PlacedArray):
        source = placed.source.values
        shape, dtype = source.shape, source.dtype if source.dtype.kind == "f" else dtype
        gaps, left_out = int(placed.is_gap.sum()), prod(model.shape) - source.size
        masked = int(np.isnan(placed.values).sum()) - gaps
        summary = FillSummary(
            rows=shape[0], rows_added=0, cells_filled=gaps, gaps_left_out=left_out, cells_masked=masked
        )
        layers = _array_layers(model, placed, options)
        if _needs_its_own_type(source):
            dtype, layers = source.dtype, _with_the_observed(layers, source.ravel(), placed.is_gap.ravel())
    elif placed.roles.layout == "wide":
        table = FilledTable(model, placed, options, limits)
        shape, summary = (table.summary.rows, len(placed.roles.numbers)), table.summary
        layers = ([layer[:, : shape[1]] for layer in own] for *_, own in table.layers())
    else:
        shape, gaps = model.shape, prod(model.shape) - len(model.observations) + model.refilled
        summary = FillSummary(rows=shape[0], rows_added=0, cells_filled=gaps, gaps_left_out=0)
        layers = _tensor_layers(model, options)
    summary = summary.model_copy(update={"cells_refilled": model.refilled})
    depth = 1 + len(layer_names(options))
    blocks = (np.stack(block, axis=-1).astype(dtype, copy=False) for block in layers)
    return FilledArray((*shape, depth) if depth > 1 else shape, dtype, blocks, summary)


def check_tensor(placed: Placed, limits: Limits) -> None:
    absent = prod(axis.size for axis in placed.axes) - placed.values.size
    if absent > (most := max(limits.added_cells, placed.values.size)):
        problem = f"npy would hold all {absent:,} absent cells, and the limit is {limits.stated('added_cells', most)}"
        raise TooLargeError("format", f"{problem}; ask for a table, or query the cells that you need")


def _array_layers(model: Filler, placed: PlacedArray, options: FillOptions) -> Iterator[list[Floats]]:
    flat, gaps = placed.values.reshape(-1), placed.is_gap.reshape(-1)
    for start in range(0, len(flat), BATCH_CELLS):
        values, is_gap = flat[start : start + BATCH_CELLS], gaps[start : start + BATCH_CELLS]
        positions = np.unravel_index(start + np.flatnonzero(is_gap), placed.values.shape)
        cells = [axis.codes[position] for axis, position in zip(placed.axes, positions, strict=True)]
        yield fill_gaps(model, values, is_gap, cells, options)


def _needs_its_own_type(array: NDArray[Any]) -> bool:
    """Whether double precision would change some of its values."""
    is_integer = array.dtype.kind in "iu" and array.itemsize == 8
    return array.itemsize > 8 or (is_integer and max(int(array.max()), -int(array.min())) >= EXACT_INTEGERS)


def _with_the_observed(
    layers: Iterator[list[Floats]], source: NDArray[Any], is_gap: Mask
) -> Iterator[list[Floats]]:
    for start, block in zip(range(0, len(source), BATCH_CELLS), layers, strict=True):
        rows = slice(start, start + BATCH_CELLS)
        estimates = [np.where(is_gap[rows], each, 0) for each in block]
        typed = [
            (each if source.dtype.kind == "f" else each.round()).astype(source.dtype) for each in estimates
        ]
        # With an interval there are three layers of values, and then any mark.
        count = 3 if len(block) > 2 else 1
        yield [np.where(is_gap[rows], each, source[rows]) for each in typed[:count]] + typed[count:]


def _tensor_layers(model: Filler, options: FillOptions) -> Iterator[list[Floats]]:
    observed, size = model.observations, prod(model.shape)
    keys = np.ravel_multi_index(tuple(observed.indices.T), model.shape)
    order = np.argsort(keys)
    keys = keys[order]
    for start in range(0, size, BATCH_CELLS):
        values = np.full(min(BATCH_CELLS, size - start), np.nan)
        inside = slice(*np.searchsorted(keys, [start, start + len(values)]))
        values[keys[inside] - start] = observed.values[order[inside]]
        cells = np.unravel_index(start + np.flatnonzero(np.isnan(values)), model.shape)
        yield fill_gaps(model, values, np.isnan(values), list(cells), options)


def long_table(model: Filler, source: PlacedArray | None) -> Placed:
    """A row for each observed cell, in order, for a source that was no table."""
    observations, axes = model.observations, model.axes
    order = np.lexsort(observations.indices.T[::-1])
    row_axes, columns = [], []
    for axis, size, codes in zip(axes, observations.shape, observations.indices[order].T, strict=True):
        labels = None if axis.labels is None else pl.Series(axis.labels, dtype=pl.String)
        row_axes.append(ReadAxis(axis, size, codes, cells=None if labels is None else labels.to_frame()))
        columns.append(
            pl.Series(codes.astype(np.int64) + axis.origin) if labels is None else labels.gather(codes)
        )
    values = observations.values[order]
    cells = pl.Series(values).fill_nan(None)
    if source is not None and source.rounds:
        cells = _in_the_source_s_type(cells, source, observations.indices[order])
    table = Table("cells", keyed([*columns, cells]), [*(axis.name for axis in axes), "value"])
    return Placed(
        table,
        Roles.of_cells(len(axes), "long"),
        None,
        row_axes,
        None,
        values[:, None],
        excluded=source.excluded if source else None,
        rounds=source is None or source.rounds,
        future=model.future,
    )


def _in_the_source_s_type(cells: pl.Series, source: PlacedArray, indices: Indices) -> pl.Series:
    """Single precision has fewer digits than double would show, and a large integer more."""
    array = source.source.values
    if array.dtype.kind in "iu" and _needs_its_own_type(array):
        positions = [
            np.argsort(axis.codes)[np.searchsorted(np.sort(axis.codes), own)]
            for axis, own in zip(source.axes, indices.T, strict=True)
        ]
        return pl.Series(array.reshape(source.values.shape)[tuple(positions)])
    return cells.cast(pl.Float32) if array.dtype == np.float32 else cells
