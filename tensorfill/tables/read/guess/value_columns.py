"""Which columns of numbers are measurements. Identifiers, counters, flags and other spellings of the time are not."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from tensorfill.tables.plan import Roles
from tensorfill.tables.read.guess import names
from tensorfill.tables.read.guess.label_columns import follows
from tensorfill.tables.read.guess.sample import Sample
from tensorfill.tables.sources import key

_JUDGED_COLUMNS = 40  # by their values; a name is looked at wherever it stands
_MOST_FLAGS = 16


def guess_values(
    sample: Sample, roles: Roles, restated: Collection[int], is_series: bool, are_named: bool
) -> list[int]:
    """The value columns, with the empty ones that have a name.

    If the user named the axes, every other number is one.
    """
    table, numbers = sample.table, sample.of_kind("number")
    empty = [
        column
        for column in sample.of_kind("empty")
        if sample.name(column) or (not table.style.has_header and column < max(numbers, default=0))
    ]
    columns = sorted({*numbers, *empty} - set(roles.label_columns))
    last_label = max(roles.label_columns, default=0)

    def is_measured(column: int) -> bool:
        if sample.kinds[column] == "empty":
            return True
        if are_named:
            return bool(column) or not sample.is_counter(0)
        if column in restated or is_flag(sample, column, columns, is_series):
            return False
        if names.is_identifier(sample.name(column)) and sample.is_identifier(column):
            return False
        if column >= _JUDGED_COLUMNS or sample.gaps(column):
            return True
        # Among the labels, a number that follows from one describes it, as a station's height does.
        describes = column < last_label and any(follows(sample, (column,), group) for group in roles.axes)
        is_constant = column < last_label and sample.distinct([column]) == 1 < len(sample)
        return not (describes or is_constant or (sample.is_counter(column) and table.style.has_header))

    measured = [column for column in columns if is_measured(column)]
    if rest := [column for column in measured if not _is_a_feature(sample, column, roles)]:
        measured = rest if set(rest) - set(empty) else measured
    return measured if set(measured) - set(empty) else columns


def _is_a_feature(sample: Sample, column: int, roles: Roles) -> bool:
    """Whether it is complete, and follows from one of several axes. What follows from a time is a reading still."""
    axes = [
        group for group in roles.axes if len(group) == 1 and sample.kinds[group[0]] not in ("date", "clock")
    ]
    return (
        len(roles.axes) > 1
        and column < _JUDGED_COLUMNS
        and sample.kinds[column] == "number"
        and not sample.gaps(column)
        and sample.distinct([column]) > 2
        and any(
            follows(sample, (column,), group) and not names.time_part(sample.name(group[0])) for group in axes
        )
    )


def is_flag(sample: Sample, column: int, beside: Collection[int], is_series: bool) -> bool:
    """Whether it says how good the readings of a series are, or those of another column."""
    name = sample.name(column)
    if not (names.is_flag(name) or names.is_quality(name)):
        return False
    is_few = sample.distinct([column]) <= _MOST_FLAGS or "qc" in names.words(name).split()
    return is_few and (is_series or is_about_another(sample, column, beside))


def is_about_another(sample: Sample, column: int, others: Collection[int]) -> bool:
    name = sample.name(column)
    starts = (own for other in others if (own := sample.name(other)) and name.startswith(own))
    return any(re.match(r"[ _.]", name[len(start) :]) for start in starts)


def to_leave_empty(sample: Sample, roles: Roles, frame: pl.DataFrame) -> list[int]:
    """The value columns that hold nothing, unless they are named as others are, or the others are all alike."""
    unseen = set(sample.of_kind("empty"))
    empty = [c for c in roles.numbers if c in unseen and not frame[key(c)].fill_nan(None).count()]
    if not empty or not (others := sorted(set(roles.numbers) - set(empty))):
        return []
    stems = {names.stem(sample.name(column)) for column in others}
    units = {names.unit(sample.name(column)) for column in others}
    are_alike = (
        roles.layout == "wide"
        and len(others) > 1
        and _are_alike(frame.select(map(key, others[:_JUDGED_COLUMNS])))
    )

    def is_one_of_them(name: str) -> bool:
        is_no_reading = names.is_remark(name) or names.is_flag(name) or names.is_quality(name)
        return names.stem(name) in stems or (are_alike and units == {names.unit(name)} and not is_no_reading)

    return [column for column in empty if not is_one_of_them(sample.name(column))]


def _are_alike(columns: pl.DataFrame) -> bool:
    """Whether nearly all are of one size."""
    sizes = np.log(np.array(columns.select(pl.all().fill_nan(None).abs().mean()).row(0)) + 1e-300)
    return bool(np.mean(np.abs(sizes - np.median(sizes)) < np.log(2)) > 0.8)
