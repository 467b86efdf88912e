"""Read a source again by its plan. Nothing here, and nothing that this imports, guesses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from tensorfill.core.axes import Axis
from tensorfill.core.errors import InputError
from tensorfill.tables.formats import open_source
from tensorfill.tables.formats.sheets import Sheet
from tensorfill.tables.options import Limits
from tensorfill.tables.plan import AxisPlan, Dialect, GridPlan, Margins, Plan, SourcePlan
from tensorfill.tables.read.columns import load_columns
from tensorfill.tables.read.head import Head
from tensorfill.tables.read.numbers import Notation, blank_codes
from tensorfill.tables.read.placing import LabelColumns, Placed, PlacedArray, place
from tensorfill.tables.read.spellings import ReadAxis, Spellings, by_position
from tensorfill.tables.sources import Dense, Shapes

if TYPE_CHECKING:
    from tensorfill.tables.formats.excel import Workbook


def apply_plan(path: Path, plan: Plan, axes: Sequence[Axis], limits: Limits) -> Placed | PlacedArray:
    """`axes` are those of the data set that the plan belongs to."""
    with open_source(path, _PlannedSource(plan.source), limits) as source:
        known = _PlannedAxes(axes, plan.axes)
        if isinstance(source, Dense):
            return _place_array(source, plan, known)
        head, roles = Head.of(source.in_memory(), Notation(gap_words=plan.gap_words)), _decided(plan.roles)
        frame, decimal = load_columns(head, roles, lambda _: plan.decimal, limits)
        placed = replace(place(head, roles, frame, decimal, known), rounds=plan.rounds)
        return placed.with_numbers(blank_codes(placed.numbers, plan.gap_numbers)[0])


def _place_array(source: Dense, plan: Plan, known: _PlannedAxes) -> PlacedArray:
    values = source.numbers()
    values = blank_codes(values if values.ndim > 1 else values[:, None], plan.gap_numbers)[0]
    axes = [
        by_position(axis, size)
        if axis.labels is None
        else known.read(number, source.coordinates[number].to_frame())
        for number, (axis, size) in enumerate(zip(known.axes, values.shape, strict=True))
    ]
    return PlacedArray(source, axes, values, plan.rounds)


def _decided[Choice](choice: Choice | None) -> Choice:
    if choice is None:
        raise InputError("dataset", "its plan is damaged")
    return choice


@dataclass(frozen=True)
class _PlannedSource:
    """A `Chooser`."""

    plan: SourcePlan

    @property
    def named_arrays(self) -> Sequence[str]:
        return self.plan.arrays

    def format(self, path: Path) -> str:
        return self.plan.format

    def encoding(self, path: Path) -> str | None:
        return self.plan.encoding

    def dialect(self, path: Path) -> Dialect:
        return _decided(self.plan.dialect)

    def margins(self, sheet: Sheet) -> Margins:
        return _decided(self.plan.margins)

    def sheet(self, workbook: Workbook) -> str:
        return _decided(self.plan.sheet)

    def array(self, numeric: Shapes) -> str:
        return self.plan.arrays[0]

    def variables(self, groups: object) -> tuple[list[str], GridPlan]:
        return self.plan.arrays, self.plan.grid


@dataclass(frozen=True)
class _PlannedAxes:
    """An `AxisReader`."""

    axes: Sequence[Axis]
    plans: Sequence[AxisPlan]

    def read(self, number: int, columns: pl.DataFrame) -> ReadAxis:
        return Spellings.of(columns).on(self.axes[number], self.plans[number])

    def of_columns(self, number: int, labels: LabelColumns) -> ReadAxis:
        return self.read(number, labels.cells)

    def of_header(self, number: int, name: str, names: list[str]) -> ReadAxis:
        return self.read(number, pl.DataFrame({name: names}))
