"""A user's table with its gaps filled, a batch of rows at a time."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from math import prod

import numpy as np
import polars as pl

from tensorfill.core.arrays import Floats, Integers, Mask
from tensorfill.tables.account import FillSummary, counted, listed
from tensorfill.tables.fill.columns import filled_type, with_levels, with_numbers, with_texts
from tensorfill.tables.fill.digits import Digits
from tensorfill.tables.fill.filler import Filler
from tensorfill.tables.fill.rows import ADDED, count_excluded, plan_rows
from tensorfill.tables.options import FillOptions, Limits
from tensorfill.tables.read.levels import level_texts
from tensorfill.tables.read.numbers import NUMBER_LIKE
from tensorfill.tables.read.placing import Placed
from tensorfill.tables.read.spellings import Codes, from_text
from tensorfill.tables.sources import TextRows, key

BATCH_CELLS = 500_000


def fill_gaps(
    model: Filler, values: Floats, is_gap: Mask, cells: list[Codes], options: FillOptions
) -> list[Floats]:
    """`values` with its gaps filled from `cells`, which are their indices in order; then the layers asked for.

    The interval of a cell that was given is its value alone.
    """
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


class FilledTable:
    def __init__(self, model: Filler, placed: Placed, options: FillOptions, limits: Limits) -> None:
        self.placed, self._model, self._options = placed, model, options
        self._rows = plan_rows(placed, options.rows, limits)
        self._types: dict[int, pl.DataType] = {}
        height, width = placed.values.shape
        added, gaps = len(self._rows.sources) - height, np.isnan(placed.values).sum(axis=0)
        held = (placed.distinct_rows + added + count_excluded(placed)) * width
        self.summary = FillSummary(
            rows=height + added,
            rows_added=added,
            cells_filled=int(gaps.sum()) + added * width,
            cells_refilled=model.refilled,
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
        """The names of the table's own columns, and then those of each value column's interval and mark."""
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
            yield batch, indices, is_gap, fill_gaps(self._model, values, is_gap, cells, self._options)

    def batches(self, as_written: bool) -> Iterator[pl.DataFrame]:
        """With `as_written`, numbers become text, in which a cell that came as text keeps every character."""
        for batch, indices, is_gap, layers in self.layers():
            columns = self._unfilled(batch, indices)
            for position, column in enumerate(self.placed.roles.values):
                own = dict(
                    zip(
                        ["value", *layer_names(self._options)],
                        (each[:, position] for each in layers),
                        strict=True,
                    )
                )
                old, gaps = columns[column], is_gap[:, position]
                columns[column] = self._filled(position, old, own["value"], gaps, as_written)
                for name in self._layers_of(column):
                    if name == "filled":
                        columns.append(pl.Series(gaps))
                    elif as_written and self.placed.rounds:
                        columns.append(
                            self._as_text(position, pl.Series(own[name]), own[name], gaps, ("", ""))
                        )
                    else:
                        columns.append(pl.Series(own[name]))
            yield pl.DataFrame([cells.alias(key(column)) for column, cells in enumerate(columns)])

    def sections(self, as_written: bool) -> Iterator[pl.DataFrame | TextRows]:
        """The batches, with the margins in their places."""
        style, start = self.placed.table.style, 0
        places = (
            np.searchsorted(np.maximum.accumulate(self.source_rows()), list(style.inner))
            if style.inner
            else ()
        )
        waiting = deque(zip(map(int, places), style.inner.values(), strict=True))
        yield self.rows_above
        for batch in self.batches(as_written):
            while waiting and waiting[0][0] < start + len(batch):
                place, row = waiting.popleft()
                yield from (batch[: place - start], [row])
                batch, start = batch[place - start :], place
            yield batch
            start += len(batch)
        yield [*(row for _, row in waiting), *style.footers]

    def texts(self) -> Iterator[pl.DataFrame]:
        """All the text that the rows can hold."""
        yield self._given
        if self.summary.rows_added:
            yield from (cells.to_frame() for _, cells in self._labels.values() if cells is not None)
        yield from (pl.DataFrame({"levels": own}) for own in self.levels.values())

    def flagged_cells(self) -> dict[tuple[int, int], str]:
        """The observed numbers that have a flag or a unit, by their row here and their column."""
        found, sources = dict[tuple[int, int], str](), self._rows.sources
        places = np.flatnonzero(sources != ADDED)
        for position, column in enumerate(self.placed.roles.numbers):
            if (
                cells := self._given.to_series(column)
            ).dtype == pl.String and column not in self.placed.roles.units:
                is_dressed = ~cells.str.strip_chars().str.contains(NUMBER_LIKE).fill_null(True).to_numpy()
                rows = np.flatnonzero(is_dressed & ~np.isnan(self.placed.values[:, position]))
                found |= {
                    (place, column): text
                    for place, text in zip(places[rows].tolist(), cells.gather(rows), strict=True)
                }
        return found

    def _filled(
        self, position: int, old: pl.Series, numbers: Floats, is_gap: Mask, as_written: bool
    ) -> pl.Series:
        placed, column = self.placed, self.placed.roles.values[position]
        if column in self.levels:
            return with_levels(old, numbers, is_gap, self.levels[column])
        is_text = old.dtype == pl.String
        if not is_text and column not in self.changed_columns:
            return old
        # In a frame or a workbook, text such as 5% would be another value as a number.
        keeps_unit = column in placed.roles.units and placed.table.format != "csv"
        if (is_text and (as_written or keeps_unit)) or (
            as_written and placed.rounds and old.dtype != pl.Duration
        ):
            return self._as_text(position, old, numbers, is_gap, placed.roles.units.get(column, ("", "")))
        if column not in self._types:
            self._types[column] = filled_type(self._given.to_series(column), placed.values[:, position])
        return with_numbers(old, numbers, is_gap, self._types[column])

    def _as_text(
        self, position: int, old: pl.Series, numbers: Floats, is_gap: Mask, unit: tuple[str, str]
    ) -> pl.Series:
        estimates = numbers[is_gap]
        texts = (
            self._digits.texts(estimates, position)
            if self.placed.rounds
            else pl.Series(estimates).cast(pl.String)
        )
        return with_texts(old, texts, is_gap, self.placed.table.style.decimal, unit)

    @cached_property
    def _digits(self) -> Digits:
        types = self._given.dtypes
        return Digits.of(
            self.placed.numbers, [types[column] == pl.Float32 for column in self.placed.roles.numbers]
        )

    @cached_property
    def levels(self) -> dict[int, tuple[str, ...]]:
        """The model's, for each column that it fills as a category."""
        if (axis := self.placed.column_axis) is None or not (
            known := self._model.observations.axes[-1].levels
        ):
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

    @cached_property
    def _given(self) -> pl.DataFrame:
        frame = self.placed.table.collect(self.placed.table.frame)
        return (frame if self.placed.rows is None else frame[self.placed.rows]).rechunk()

    @cached_property
    def _labels(self) -> dict[int, tuple[int, pl.Series | None]]:
        """What an added row holds: for each column, the axis that decides it, and its cell for each index.

        That is the label columns, and any other that is constant or follows from one of them, as a donor's status does.
        """
        placed, columns = self.placed, self._given.get_columns()
        found: dict[int, tuple[int, pl.Series | None]] = {}
        others = set(range(len(columns))) - {*placed.roles.label_columns, *placed.roles.values}
        for number, (group, axis) in enumerate(zip(placed.roles.axes, placed.row_axes, strict=False)):
            for position, column in enumerate(group):
                found[column] = number, None if axis.cells is None else axis.cells.to_series(position)
            may_follow = others and len(placed.row_axes) > 1 and 2 * axis.size <= len(axis.codes)
            if may_follow or axis.plan.restated:
                examples = pl.repeat(None, axis.size, dtype=pl.UInt32, eager=True)
                indices, rows = np.unique(axis.codes, return_index=True)
                examples = examples.scatter(indices, rows.astype(np.uint32))
                for column in (others - found.keys() if may_follow else set()) | axis.plan.restated.keys():
                    cells = columns[column].gather(examples)
                    if texts := axis.plan.restated.get(column):
                        found[column] = number, _with_texts_at(cells, axis.skipped, texts)
                    elif cells.gather(axis.codes).equals(columns[column]):
                        found[column] = number, cells
        for column in others.intersection(placed.roles.constants):
            if not columns[column].dtype.is_object() and columns[column].n_unique() == 1:
                found[column] = 0, columns[column].new_from_index(0, placed.row_axes[0].size)
        return found


def _with_texts_at(cells: pl.Series, rows: Integers, texts: list[str]) -> pl.Series:
    """Not where its type has no room for them, as an enumeration may not."""
    with suppress(pl.exceptions.PolarsError):
        return cells.scatter(rows, from_text(pl.Series(texts), cells.dtype))
    return cells
