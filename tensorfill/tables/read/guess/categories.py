"""Which columns of text are categories. Free text, identifiers, flags and columns that are mostly blank are not."""

from collections.abc import Collection

import polars as pl

from tensorfill.core.parameters import MOST_LEVELS
from tensorfill.tables.plan import Roles
from tensorfill.tables.read.guess import names
from tensorfill.tables.read.guess.label_columns import follows, is_dense
from tensorfill.tables.read.guess.sample import Sample
from tensorfill.tables.read.guess.times import time_pattern
from tensorfill.tables.read.guess.value_columns import is_about_another
from tensorfill.tables.read.levels import level_texts
from tensorfill.tables.read.numbers import is_number

_LONGEST_LEVEL = 60  # characters
_ROWS_PER_LEVEL = 3


def could_be_category(sample: Sample, column: int) -> bool:
    dtype = sample.rows.dtypes[column]
    is_text = isinstance(dtype, pl.String | pl.Categorical | pl.Enum | pl.Boolean)
    return (
        is_text
        and sample.kinds[column] == "text"
        and not (sample.holds_amounts(column) or sample.holds_lists(column))
    )


def guess_categories(
    sample: Sample, roles: Roles, gap_words: Collection[str], restated: Collection[int]
) -> list[int]:
    """Find the categories among the columns that have no role yet."""
    taken = {*roles.label_columns, *roles.values, *restated}
    if roles.layout == "long" and not is_dense(sample, roles.axes):
        return []
    found = []
    for column in sample.of_kind("text"):
        if (
            column in taken
            or not could_be_category(sample, column)
            or not _fits_beside(sample, column, roles)
        ):
            continue
        texts = level_texts(sample.rows.to_series(column), gap_words)
        # A complete column must not give a long table one more axis, and is no evidence if it restates one.
        is_needless = roles.layout == "long" and (
            len(roles.values) == 1 or any(follows(sample, (column,), group) for group in roles.axes)
        )
        if (
            _has_few_levels(texts)
            and not _is_a_label(sample, column, roles)
            and (texts.has_nulls() or not is_needless)
        ):
            found.append(column)
    return found


def _has_few_levels(texts: pl.Series) -> bool:
    given = texts.drop_nulls()
    counts = given.unique_counts().to_numpy()
    return bool(
        2 * len(given) >= len(texts)
        and 1 < len(counts) <= min(MOST_LEVELS, len(given) / _ROWS_PER_LEVEL)
        and 2 * (counts == 1).sum() <= len(counts)
        and (given.str.len_chars() <= _LONGEST_LEVEL).all()
    )


def _is_a_label(sample: Sample, column: int, roles: Roles) -> bool:
    """Whether plain text is named as an identifier, a flag or a remark, or as saying something of a value column."""
    name = sample.name(column)
    is_named = names.is_flag(name) or names.is_remark(name) or names.words(name).split()[-1:] == ["id"]
    # With a level for nearly each label of an axis, it is another name for that label.
    levels = sample.distinct([column])
    if any(
        2 * levels > sample.distinct(group) > _ROWS_PER_LEVEL and follows(sample, (column,), group)
        for group in roles.axes
    ):
        return True
    return sample.rows.dtypes[column] == pl.String and (
        is_named or is_about_another(sample, column, roles.values)
    )


def _fits_beside(sample: Sample, column: int, roles: Roles) -> bool:
    """Columns that are named by years or wavelengths make an axis on which a category has no place."""

    def is_on_a_scale(each: int) -> bool:
        return is_number(name := sample.table.name(each)) or time_pattern(name) is not None

    return len(roles.values) < 3 or is_on_a_scale(column) or not all(map(is_on_a_scale, roles.values))
