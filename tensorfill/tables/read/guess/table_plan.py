"""Guess a table's roles from its first rows, and amend them by what all the rows show."""

from dataclasses import dataclass, replace
from itertools import chain

import polars as pl

from tensorfill.core.axes import quote
from tensorfill.core.errors import InputError
from tensorfill.core.parameters import MOST_LEVELS
from tensorfill.tables.options import Limits, ReadOptions
from tensorfill.tables.plan import Roles
from tensorfill.tables.read.columns import load_columns
from tensorfill.tables.read.guess.axes import read_axis, read_header
from tensorfill.tables.read.guess.decimal_mark import guess_decimal_mark
from tensorfill.tables.read.guess.missing_codes import MissingCodes
from tensorfill.tables.read.guess.roles import Guessed, find_columns, guess_roles
from tensorfill.tables.read.guess.sample import Sample
from tensorfill.tables.read.guess.value_columns import to_leave_empty
from tensorfill.tables.read.numbers import GAP_WORDS, Notation
from tensorfill.tables.read.placing import LabelColumns, Placed, place
from tensorfill.tables.read.spellings import ReadAxis
from tensorfill.tables.sources import Table, key


@dataclass(frozen=True)
class TableGuesser:
    """An `AxisReader`. A table that `is_new` has no model yet."""

    table: Table
    options: ReadOptions
    limits: Limits
    is_new: bool

    def placed(self) -> tuple[Placed, Sample]:
        if not self.table.headers:
            raise InputError("file", "has no columns")
        sample = self._sample(is_whole=False)
        if sample.is_whole and not len(sample):
            raise InputError("file", "has no rows of data")
        is_guess = not (sample.is_whole or self.table.numbering)
        try:
            placed = self._place(sample, guessed := guess_roles(sample, self.options, self.is_new))
            has_more_to_show = is_guess and not self.options.axes and _has_repeats(placed)
        except InputError:
            if not (has_more_to_show := is_guess and bool(sample.of_kind("empty"))):  # Text may follow there.
                raise
        if has_more_to_show:
            sample = self._sample(is_whole=True)
            placed = self._place(sample, guessed := guess_roles(sample, self.options, self.is_new))
        # Levels cannot be merged.
        if placed.roles.categories and placed.roles.numbers and _has_repeats(placed):
            placed = self._place(sample, replace(guessed, roles=placed.roles.with_categories([])))
        return placed, sample

    def of_columns(self, number: int, labels: LabelColumns) -> ReadAxis:
        return read_axis(labels, self.options.date_order, repeats_hours=self.options.duplicates == "error")

    def of_header(self, number: int, name: str, names: list[str]) -> ReadAxis:
        return read_header(name, names, self.options.date_order)

    def _sample(self, is_whole: bool) -> Sample:
        """The decimal mark is not known yet, so the codes for missing are read in both ways."""
        point, comma = (MissingCodes.parse(self.options.missing, mark) for mark in ".,")
        table, notation = self.table, Notation(gap_words=GAP_WORDS | point.words | comma.words)
        sample = (
            Sample(table, table.collect(table.frame), True, notation)
            if is_whole
            else Sample.of(table, notation)
        )
        for column in find_columns(table, self.options.ignore, "ignore"):
            sample.kinds[column] = "ignored"
        sample.codes = (comma if table.style.separator == ";" else point).numbers
        return sample

    def _place(self, sample: Sample, guessed: Guessed) -> Placed:
        self._refuse_uncomputed(guessed.roles)
        frame, decimal = load_columns(sample, guessed.roles, self._decimal, self.limits)
        if not self.options.axes and (needless := _needless_axes(sample, guessed.roles, frame)):
            sample.needless = {*sample.needless, *needless}
            guessed = guess_roles(sample, self.options, self.is_new)
            if not {*map(key, guessed.roles.label_columns + guessed.roles.values)} <= {*frame.columns} - {
                *map(key, needless)
            }:
                frame, decimal = load_columns(sample, guessed.roles, self._decimal, self.limits)
        placed = place(sample, self._amended(sample, guessed.roles, frame), frame, decimal, self)
        return _with_restatements(placed, guessed)

    def _decimal(self, cells: pl.Series) -> str | None:
        return self.options.decimal or guess_decimal_mark(cells, self.table.style.separator)

    def _refuse_uncomputed(self, roles: Roles) -> None:
        used = {*roles.label_columns, *roles.values}
        if cells := [
            cell for column, cell in self.table.uncomputed.items() if column in used or not self.options.value
        ]:
            problem = f"cell {cells[0]} holds a formula with no stored value, which is no gap"
            raise InputError(
                "file", f"{problem}; open the workbook in a spreadsheet program and save it again"
            )

    def _amended(self, sample: Sample, roles: Roles, frame: pl.DataFrame) -> Roles:
        """The roles, without the columns that turn out to be empty, or to have too many levels."""
        if self.is_new and not self.options.value:
            empty = set(to_leave_empty(sample, roles, frame))
            roles = roles.with_numbers([column for column in roles.numbers if column not in empty])
        # The two spare levels are for "" and NA.
        many = [c for c in roles.categories if frame[key(c)].drop_nulls().n_unique() > MOST_LEVELS + 2]
        if many and (self.options.value or many == roles.values):
            problem = f"column {quote(self.table.name(many[0]))} holds text, but more than {MOST_LEVELS} different ones"
            raise InputError("value", f"{problem}, so it is neither numbers nor a category")
        return roles.with_categories([column for column in roles.categories if column not in many])


def _has_repeats(placed: Placed) -> bool:
    return placed.distinct_rows < len(placed.values)


def _needless_axes(sample: Sample, roles: Roles, frame: pl.DataFrame) -> list[int]:
    """The label columns that the first rows showed as constant, and that stay so, or follow from another such."""
    needed: list[str] = []
    needless, count = [], 1
    for column in chain(
        *(group for group in roles.axes if len(roles.axes) > 1 and sample.distinct(group) == 1)
    ):
        if (more := frame.select(*needed, key(column)).n_unique()) > count:
            needed, count = [*needed, key(column)], more
        elif sample.may_vary((column,)) and not sample.table.numbering:
            needless.append(column)
    return needless


def _with_restatements(placed: Placed, guessed: Guessed) -> Placed:
    axes = list(placed.row_axes)
    if (
        guessed.time is None
        or (times := (axis := axes[guessed.time]).skipped_times) is None
        or not len(times)
    ):
        return placed
    restated = {column: write(times).to_list() for column, write in guessed.restated.items()}
    axes[guessed.time] = replace(axis, plan=axis.plan.model_copy(update={"restated": restated}))
    return replace(placed, row_axes=axes)
