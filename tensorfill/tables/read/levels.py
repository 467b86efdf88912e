"""A column of text as the numbers of its levels, which are in the order of their text."""

from collections.abc import Collection

import polars as pl

from tensorfill.tables.read.spellings import as_text


def level_texts(cells: pl.Series, gap_words: Collection[str]) -> pl.Series:
    """Only an empty cell, NA or one of the user's `gap_words` is a gap. None and null may be levels."""
    texts = as_text(cells).str.strip_chars()
    texts = texts.str.normalize("NFC") if cells.dtype == pl.String else texts
    is_gap = texts.is_in(["", "NA"]) | texts.str.to_lowercase().is_in(
        pl.Series(gap_words, dtype=pl.String).implode()
    )
    return texts.set(is_gap.fill_null(True), None) if len(texts) else texts


def numbered(texts: pl.Series) -> tuple[pl.Series, tuple[str, ...]]:
    levels = texts.drop_nulls().unique().sort()
    return (texts.rank("dense") - 1).cast(pl.Float64), tuple(levels)


def as_cells(texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Levels in a column's own type."""
    if dtype == pl.Boolean:
        return texts.str.to_lowercase() == "true"
    return texts.cast(dtype) if isinstance(dtype, pl.Categorical | pl.Enum) else texts
