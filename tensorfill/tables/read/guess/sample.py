"""What the first rows of a table say about its columns."""

import re
from functools import cached_property
from itertools import compress
from typing import Literal

import polars as pl

from tensorfill.tables.read.guess.times import has_date, time_pattern
from tensorfill.tables.read.head import Head
from tensorfill.tables.read.numbers import NUMBER_LIKE
from tensorfill.tables.read.spellings import as_text

Kind = Literal["number", "date", "clock", "text", "empty"]
_ROW_NUMBER_HEADER = re.compile(
    r"(unnamed: \d+|x|\.\.\.1|id|index|row|rowid|no\.?|#|__index_level_0__)?", re.I
)
_INDEX_HEADER = re.compile(
    r"(.*[ _.])?(id|index|t|time(stamp)?|date|year|month|week|day|hour|step|epoch)", re.I
)
_AMOUNT = r"^\s*-?([$€£¥] ?-?[\d.,]+|[\d.,]+( ?[%€°]\S*| \p{L}\S*))\s*$"
_GLANCE = 500


class Sample(Head):
    """The first rows, and what each column seems to hold."""

    @cached_property
    def kinds(self) -> list[Kind]:
        plain = self._plain_columns()
        return ["number" if c in plain else self._kind(c) for c in range(len(self._columns))]

    def of_kind(self, *kinds: Kind) -> list[int]:
        return [column for column, kind in enumerate(self.kinds) if kind in kinds]

    def gaps(self, column: int) -> int:
        cells = self._columns[column]
        if cells.dtype != pl.String:
            return cells.null_count() + (int(cells.is_nan().sum()) if cells.dtype.is_float() else 0)
        if self.kinds[column] == "text":  # NA is also Namibia.
            return int((cells.str.strip_chars().fill_null("") == "").sum())
        odd = cells.filter(~cells.cast(pl.Float64, strict=False).is_finite().fill_null(False))
        return cells.null_count() or int(self.notation.gaps(odd).sum())

    def is_whole_numbers(self, column: int) -> bool:
        numbers = self._numbers(column)
        return not numbers.has_nulls() and bool((numbers == numbers.round()).all())

    def is_discrete(self, column: int) -> bool:
        """Whether a numeric column could be labels: it has no gap, and is whole or repeats itself."""
        return not self.gaps(column) and (
            self.is_whole_numbers(column) or 2 * self.distinct([column]) <= len(self)
        )

    def holds_amounts(self, column: int) -> bool:
        """Whether a column of text is numbers with a unit or a sign of currency."""
        cells = self._columns[column].drop_nulls()
        return self.kinds[column] == "text" and cells.dtype == pl.String and cells.str.contains(_AMOUNT).all()

    def is_row_number(self, column: int) -> bool:
        header = self.table.headers[column].strip()
        if column or self.kinds[0] != "number" or not self.table.style.has_header:
            return False
        return (
            bool(_ROW_NUMBER_HEADER.fullmatch(header))
            and self.is_whole_numbers(0)
            and self.distinct([0]) == len(self)
        )

    def is_index(self, column: int) -> bool:
        """Whether a numeric column is the rows' own scale, such as years, identifiers or wavelengths."""
        header, numbers = self.table.headers[column].strip(), self._numbers(column)
        if not self.table.style.has_header or self.gaps(column) or numbers.has_nulls():
            return False
        if not header or _INDEX_HEADER.fullmatch(header):
            return True
        if len(numbers) > 10 and self.is_whole_numbers(column) and (numbers.diff() > 0).all():
            return True
        steps = numbers.unique().sort().diff().drop_nulls().round_sig_figs(6)
        return len(steps) >= 4 and 5 * steps.unique_counts().to_numpy().max() >= 4 * len(steps)

    def _plain_columns(self) -> set[int]:
        """The columns of text that hold only plain numbers, found all at once, as there may be thousands."""
        columns = [c for c, cells in enumerate(self._columns) if cells.dtype == pl.String]
        if not columns or self.table.is_typed:
            return set()
        cells = pl.concat([self._columns[column] for column in columns], rechunk=True)
        is_plain = cells.cast(pl.Float64, strict=False).is_finite() & ~_is_code(cells)
        plain, empty = (
            each.fill_null(False).to_numpy().reshape(len(columns), -1) for each in (is_plain, cells.is_null())
        )
        return set(compress(columns, (plain | empty).all(axis=1) & plain.any(axis=1)))

    def _numbers(self, column: int) -> pl.Series:
        cells = self._columns[column]
        numbers = cells.cast(pl.Float64, strict=False)
        if cells.dtype == pl.String and numbers.has_nulls():
            numbers = (
                cells.str.strip_chars().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            )
        return numbers.fill_nan(None)

    def _kind(self, column: int) -> Kind:
        cells, is_label = self._columns[column].drop_nulls(), column < self.table.index_columns
        if cells.dtype.is_numeric() or cells.dtype == pl.Null:
            is_empty = cells.is_empty() or (cells.dtype.is_float() and cells.is_nan().all())
            return "empty" if is_empty else "text" if is_label else "number"
        text = as_text(cells.gather_every(len(cells) // _GLANCE + 1))
        numbers = text.cast(pl.Float64, strict=False)
        if numbers.has_nulls() or numbers.is_nan().any():
            text = text.filter(~self.notation.gaps(text)).str.strip_chars()
        if text.is_empty():
            return "empty"
        if numbers.has_nulls():
            glance = text.gather_every(len(text) // 8 + 1)
            patterns = [found for cell in glance if (found := time_pattern(cell, self.table.name(column)))]
            if 2 * len(patterns) > len(glance):
                return "date" if has_date(patterns[0]) else "clock"
            if 2 * text.str.contains(NUMBER_LIKE).sum() <= len(text):
                return "text"
        is_complete = len(cells) == len(self) and not numbers.has_nulls() and not numbers.is_nan().any()
        is_code = self.table.is_typed or _is_code(text).any()
        return "text" if is_label or cells.dtype != pl.String or (is_complete and is_code) else "number"


def _is_code(numbers: pl.Series) -> pl.Series:
    """Those that begin with a needless zero, such as 001001."""
    return (numbers >= "00") & (numbers < "0:") & ~numbers.str.contains(".", literal=True)
