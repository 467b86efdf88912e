"""A user's table with its gaps filled, a batch of rows at a time."""

from collections.abc import Iterator
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import polars as pl

from tensorfill.core.arrays import Floats, Integers, Mask
from tensorfill.tables.account import FillSummary, counted, listed
from tensorfill.tables.fill.rows import ADDED, plan_rows
from tensorfill.tables.options import FillOptions, Limits
from tensorfill.tables.read.levels import as_cells, level_texts
from tensorfill.tables.read.placing import Placed
from tensorfill.tables.read.spellings import Codes
from tensorfill.tables.sources import TextRows, key

if TYPE_CHECKING:
    from tensorfill.model import Model
    from tensorfill.tables.fill.new_slices import NewSlices

Filler: TypeAlias = "Model | NewSlices"
BATCH_CELLS = 500_000


def fill_gaps(model: Filler, values: Floats, cells: list[Codes], options: FillOptions) -> list[Floats]:
    """`values` with its NaNs filled from `cells`, which are their indices in order; then the layers asked for.

    The interval of a cell that was given is its value alone.
    """
    is_gap = np.isnan(values)
    layers = [values.copy() for _ in range(1 if options.level is None else 3)]
    if len(cells[0]):
        answer = model.fill(np.stack(cells, axis=1, dtype=np.int32), level=options.level)
        for layer, estimates in zip(layers, (answer.values, answer.lower, answer.upper), strict=False):
            layer[is_gap] = estimates
    return layers + [is_gap.astype(np.float64)] * options.mark


def layer_names(options: FillOptions) -> list[str]:
    return ["lower", "upper"] * (options.level is not None) + ["filled"] * options.mark


def _has_gaps(cells: pl.Series) -> bool:
    return cells.has_nulls() or (cells.dtype == pl.String and level_texts(cells, ()).has_nulls())


def _with_levels(cells: pl.Series, numbers: Floats, is_gap: Mask, levels: tuple[str, ...]) -> pl.Series:
    texts = pl.Series(levels, dtype=pl.String).gather(np.where(is_gap, numbers, 0).astype(np.int64))
    new = as_cells(texts, cells.dtype)
    return new.zip_with(pl.Series(is_gap), cells.cast(new.dtype))


class FilledTable:
    def __init__(self, model: Filler, placed: Placed, options: FillOptions, limits: Limits) -> None:
        self.placed, self._model, self._options = placed, model, options
        self._rows = plan_rows(placed, options.rows, limits)
        height, width = placed.values.shape
        added, gaps = len(self._rows.sources) - height, np.isnan(placed.values).sum(axis=0)
        held = (placed.distinct_rows + added) * width
        self.summary = FillSummary(
            rows=height + added,
            rows_added=added,
            cells_filled=int(gaps.sum()) + added * width,
            gaps_left_out=prod(axis.size for axis in placed.axes) - held,
        )
        self.changed_columns = {
            c for c, count in zip(placed.roles.values, gaps, strict=True) if count or added
        }

    def remaining_gaps(self) -> str:
        """A sentence on the gaps that the filled table still has, or nothing."""
        placed, found = self.placed, []
        others = sorted(set(range(self._given.width)) - {*placed.roles.label_columns, *placed.roles.values})
        if names := [
            placed.table.name(column) for column in others if _has_gaps(self._given.to_series(column))
        ]:
            found.append(f"Gaps remain in {listed(names)}, which hold neither numbers nor a few categories.")
        if self.summary.gaps_left_out and self._options.rows != "given":
            absent = counted(self.summary.gaps_left_out, "absent cell")
            found.append(f'The table has no rows for {absent}; pass rows="all", or ask the model.')
        return " ".join(found)

    @cached_property
    def unique_names(self) -> list[str]:
        """Of the table's own columns, and then of the interval and the mark of each value column."""
        table = self.placed.table
        names = (
            list(table.headers)
            if table.is_typed
            else [h or table.name(c) for c, h in enumerate(table.headers)]
        )
        names += [
            f"{table.name(c)}_{layer}" for c in self.placed.roles.values for layer in self._layers_of(c)
        ]
        unique: dict[str, None] = {}
        for position, name in enumerate(names, 1):
            while name in unique:
                name += f"_{position}"
            unique[name] = None
        return list(unique)

    @property
    def rows_above(self) -> TextRows:
        """The header as it was written, between the titles and the units."""
        written, style = self.placed.table.headers, self.placed.table.style
        header = [*written, *self.unique_names[len(written) :]]
        return [*style.titles, *[header] * style.has_header, *style.units]

    def source_rows(self) -> Integers:
        """For each row, the row of the source that it copies, or ADDED."""
        sources, kept = self._rows.sources, self.placed.rows
        return sources if kept is None else np.where(sources == ADDED, ADDED, kept[sources])

    def layers(self) -> Iterator[tuple[slice, list[Codes], Mask, list[Floats]]]:
        """For each batch: its rows, their index on each row axis, its gaps, and what `fill_gaps` gives."""
        placed, plan = self.placed, self._rows
        length = max(1000, BATCH_CELLS // len(placed.table.headers))
        for start in range(0, len(plan.sources), length):
            batch = slice(start, start + length)
            values = np.ascontiguousarray(placed.values[plan.sources[batch]])
            if plan.keys is None:
                indices = [axis.codes[batch] for axis in placed.row_axes]
            else:
                values[plan.sources[batch] == ADDED] = np.nan
                found = np.unravel_index(plan.keys[batch], [placed.row_shape[axis] for axis in plan.order])
                indices = [found[position] for position in np.argsort(plan.order)]
            is_gap = np.isnan(values)
            rows, columns = np.nonzero(is_gap)
            cells = [index[rows] for index in indices]
            if placed.column_axis is not None:
                cells.append(placed.column_axis.codes[columns])
            yield batch, indices, is_gap, fill_gaps(self._model, values, cells, self._options)

    def batches(self, as_written: bool) -> Iterator[pl.DataFrame]:
        """With `as_written`, a column of numbers that came as text stays text, and so keeps every character."""
        names = layer_names(self._options)
        for batch, indices, is_gap, (values, *extras) in self.layers():
            columns = self._unfilled(batch, indices)
            for position, column in enumerate(self.placed.roles.values):
                old, numbers = columns[column], values[:, position]
                if column in self.levels:
                    columns[column] = _with_levels(old, numbers, is_gap[:, position], self.levels[column])
                elif as_written and old.dtype == pl.String:
                    columns[column] = self._written_into(old, numbers, np.flatnonzero(is_gap[:, position]))
                elif column in self.changed_columns or old.dtype == pl.String:
                    columns[column] = pl.Series(numbers).cast(
                        old.dtype if old.dtype.is_float() else pl.Float64
                    )
                for name in self._layers_of(column):
                    layer = extras[names.index(name)][:, position]
                    columns.append(pl.Series(layer).cast(bool if name == "filled" else float))
            yield pl.DataFrame([cells.alias(key(column)) for column, cells in enumerate(columns)])

    @cached_property
    def levels(self) -> dict[int, tuple[str, ...]]:
        """The model's, for each column that it fills as a category."""
        axis, axes = self.placed.column_axis, self._model.axes
        if axis is None or not axes or not (known := axes[-1].levels):
            return {}
        return {
            c: known[at]
            for c, at in zip(self.placed.roles.values, axis.codes.tolist(), strict=True)
            if at in known
        }

    def _layers_of(self, column: int) -> list[str]:
        """A category has no interval."""
        return [name for name in layer_names(self._options) if name == "filled" or column not in self.levels]

    def _unfilled(self, batch: slice, indices: list[Codes]) -> list[pl.Series]:
        """The columns of a batch, in which an added row has only its labels."""
        if self._rows.keys is None:
            return self._given[batch].get_columns()
        sources = pl.Series(self._rows.sources[batch])
        is_added = sources == ADDED
        columns = self._given.select(pl.all().gather(sources.set(is_added, None))).get_columns()
        for column, (axis, labels) in self._labels.items():
            index, origin = pl.Series(indices[axis]), self.placed.row_axes[axis].axis.origin
            new = index + origin if labels is None else labels.gather(index)
            columns[column] = new.cast(columns[column].dtype).zip_with(is_added, columns[column])
        return columns

    def _written_into(self, cells: pl.Series, numbers: Floats, rows: Integers) -> pl.Series:
        text = pl.Series(numbers[rows]).cast(pl.String)
        if self.placed.table.style.decimal == ",":
            text = text.str.replace(".", ",", literal=True)
        return cells.scatter(rows, text) if len(rows) else cells

    @cached_property
    def _given(self) -> pl.DataFrame:
        frame = self.placed.table.collect(self.placed.table.frame)
        return (frame if self.placed.rows is None else frame[self.placed.rows]).rechunk()

    @cached_property
    def _labels(self) -> dict[int, tuple[int, pl.Series | None]]:
        """What an added row holds: for each column, the axis that decides it, and its cell for each index.

        That is the label columns, and any other that follows from one of them, as a donor's status does.
        """
        placed, columns = self.placed, self._given.get_columns()
        found: dict[int, tuple[int, pl.Series | None]] = {}
        others = set(range(len(columns))) - {*placed.roles.label_columns, *placed.roles.values}
        for number, (group, axis) in enumerate(zip(placed.roles.axes, placed.row_axes, strict=True)):
            for position, column in enumerate(group):
                found[column] = number, None if axis.cells is None else axis.cells.to_series(position)
            if others and len(placed.row_axes) > 1 and 2 * axis.size <= len(axis.codes):
                examples = pl.repeat(None, axis.size, dtype=pl.UInt32, eager=True)
                indices, rows = np.unique(axis.codes, return_index=True)
                examples = examples.scatter(indices, rows.astype(np.uint32))
                for column in others - found.keys():
                    cells = columns[column].gather(examples)
                    if cells.gather(axis.codes).equals(columns[column]):
                        found[column] = number, cells
        return found
