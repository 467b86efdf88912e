"""What the first rows of a table say about each of its columns."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import compress
from typing import Literal

import numpy as np
import polars as pl

from tensorfill.core.arrays import Floats
from tensorfill.tables.read.columns import as_numbers
from tensorfill.tables.read.guess import names
from tensorfill.tables.read.guess.times import has_date, numbers_as_times, time_pattern
from tensorfill.tables.read.head import Head
from tensorfill.tables.read.numbers import FLAG, NUMBER_LIKE, Notation
from tensorfill.tables.read.spellings import as_text
from tensorfill.tables.sources import Table

Kind = Literal["number", "date", "clock", "text", "empty", "ignored"]
_UNITS = r"^[(\-\u2212]?(?P<before>[$€£¥] ?)?[\-\u2212+]?[\d.,]*\d(?P<after> ?[%‰€£°]\S*| ?[^\W\d][^\s\d]*\d?)?\)?$"
_LIST = r"^\s*[\d.\-]+\s*(([;|]|, )\s*[\d.\-]+\s*)+$"
_OPEN_CLASS, _MOST_CLASSES = r"^(\d+\+|[<>]=?\d+)$", 16  # such as 3+
_LONG_NUMBER = re.compile(r"(1[89]|2[01])\d{4}(\d\d){0,4}|\d{9,10}|\d{13}")
_GLANCE = 500


class Sample(Head):
    """The first rows, and what each column seems to hold."""

    def __init__(self, table: Table, rows: pl.DataFrame, is_whole: bool, notation: Notation) -> None:
        super().__init__(table, rows, is_whole, notation)
        self.codes: Sequence[float] = ()  # the numbers that the user has said are gaps
        self.needless: Collection[int] = ()  # the columns that the later rows have shown to be no axes
        self.units: dict[int, tuple[str, str]] = {}  # for `Roles`; it is complete once the kinds are known
        self._gaps: dict[int, int] = {}

    @cached_property
    def kinds(self) -> list[Kind]:
        plain = self._plain_columns()
        kinds = ["number" if c in plain else self._kind(c) for c in range(len(self._columns))]
        firsts = self.rows.row(0) if len(self) else [None] * len(kinds)
        return [
            "date" if self._is_compact_date(column, kind, first) else kind
            for column, (kind, first) in enumerate(zip(kinds, firsts, strict=True))
        ]

    def of_kind(self, *kinds: Kind) -> list[int]:
        return [column for column, kind in enumerate(self.kinds) if kind in kinds]

    def may_vary(self, group: Sequence[int]) -> bool:
        """Whether columns that are constant here could be an axis further down."""
        return not self.is_whole and self.distinct(group) == 1 and group[0] not in self.needless

    def name(self, column: int) -> str:
        return self.table.headers[column].strip()

    def texts(self, column: int) -> pl.Series:
        return as_text(self._columns[column]).str.strip_chars()

    def numbers(self, column: int) -> Floats:
        """The column as numbers, with NaN for a gap, and for a cell that is no plain number."""
        cells = self._columns[column]
        if cells.dtype == pl.String:
            cells = cells.str.strip_chars().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        elif not (cells.dtype.is_numeric() or cells.dtype == pl.Duration):
            return np.full(len(cells), np.nan)
        numbers = pl.select(as_numbers(pl.lit(cells), cells.dtype)).to_series().to_numpy()
        return np.where(np.isin(numbers, self.codes), np.nan, numbers)

    def gaps(self, column: int) -> int:
        """Among numbers it is only some of them, and a word is one."""
        if column not in self._gaps:
            self._gaps[column] = self._count_gaps(column)
        return self._gaps[column]

    def _count_gaps(self, column: int) -> int:
        if self.kinds[column] == "number":
            return self._columns[column].null_count() or int(np.isnan(self.numbers(column)).sum())
        if self.kinds[column] == "text":  # NA is also Namibia.
            return int((self.texts(column).fill_null("") == "").sum())
        return int(self.notation.gaps(self.texts(column)).sum())

    def is_whole_numbers(self, column: int) -> bool:
        """Whether the column holds only whole numbers, and has no gap."""
        return bool(np.all(np.isfinite(numbers := self.numbers(column))) and np.all(numbers % 1 == 0))

    def holds_amounts(self, column: int) -> bool:
        """Whether a column of text is numbers in several units."""
        if self.kinds[column] != "text" or self._columns[column].dtype != pl.String:
            return False
        texts = self.texts(column).drop_nulls()
        return bool(texts.str.contains(_UNITS).all() and texts.str.contains(r"\d[ %€]|[$€£¥]").any())

    def holds_lists(self, column: int) -> bool:
        cells = self._columns[column]
        return cells.dtype == pl.String and bool(cells.str.contains(_LIST).any())

    def is_counter(self, column: int) -> bool:
        """Whether it numbers the rows."""
        if self.kinds[column] != "number" or not self.is_whole_numbers(column):
            return False
        if not column and self.table.style.has_header and names.is_row_number(self.name(0)):
            return self.distinct([0]) == len(self)
        steps = np.diff(self.numbers(column))
        return len(steps) >= 10 and bool((steps > 0).all() and np.mean(steps == 1) > 0.8)

    def is_identifier(self, column: int) -> bool:
        is_whole = self.kinds[column] == "text" or (
            self.kinds[column] == "number" and self.is_whole_numbers(column)
        )
        return names.is_identifier(self.name(column)) and is_whole

    def is_scale(self, column: int) -> bool:
        """Whether a numeric column could be the rows' own, such as years, identifiers or wavelengths."""
        if not self.table.style.has_header or np.isnan(numbers := self.numbers(column)).any():
            return False
        if not self.name(column) or names.is_scale(self.name(column)) or names.time_part(self.name(column)):
            return True
        if len(numbers) > 10 and self.is_whole_numbers(column) and (np.diff(numbers) > 0).all():
            return True
        steps = pl.Series(np.diff(np.unique(numbers))).round_sig_figs(6)
        return len(steps) >= 4 and bool(5 * steps.unique_counts().to_numpy().max() >= 4 * len(steps))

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

    def _is_compact_date(self, column: int, kind: str, first: object) -> bool:
        """A last column called time is more often how long something took, unless it is in order."""
        if kind not in ("number", "text") or not _LONG_NUMBER.fullmatch(
            str(first).strip().removesuffix(".0")
        ):
            return False
        texts, name = self.texts(column), self.name(column)
        if texts.has_nulls() or (names.words(name) == "time" and column and not texts.is_sorted()):
            return False
        if not self.table.style.has_header and column == len(self._columns) - 1 > 2 and len(str(first)) > 8:
            name = "timestamp"  # as after each rating, where it is long enough to be one
        return numbers_as_times(texts.unique(maintain_order=True), name) is not None

    def _kind(self, column: int) -> Kind:
        cells, is_label = self._columns[column].drop_nulls(), column < self.table.index_columns
        if (
            cells.dtype.is_numeric()
            or cells.dtype == pl.Null
            or (cells.dtype == pl.Duration and len(cells) < len(self))
        ):
            is_empty = cells.is_empty() or (cells.dtype.is_float() and cells.is_nan().all())
            return "empty" if is_empty else "text" if is_label else "number"
        if cells.dtype == pl.Duration:
            return "number" if column and not is_label else "text"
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
            if (
                is_label
                or cells.dtype != pl.String
                or not self._are_numbers(column, text, len(text) < len(numbers) or len(cells) < len(self))
            ):
                return "text"
        is_complete = len(cells) == len(self) and not numbers.has_nulls() and not numbers.is_nan().any()
        is_code = self.table.is_typed or _is_code(text).any()
        return (
            "text"
            if is_label or cells.dtype != pl.String or self.holds_lists(column) or (is_complete and is_code)
            else "number"
        )

    def _are_numbers(self, column: int, text: pl.Series, has_gaps: bool) -> bool:
        """Whole numbers with a letter after each, and no gap, are names: 12 b, or 5 mg for a dose."""
        if 2 * (plain := text.str.contains(NUMBER_LIKE).sum()) > len(text):
            are_classes = (
                4 * text.n_unique() <= min(len(text), 4 * _MOST_CLASSES)
                and text.str.contains(_OPEN_CLASS).any()
            )
            return not are_classes and not (plain < len(text) and names.is_identifier(self.name(column)))
        if not (has_gaps or 4 * plain >= len(text) or text.str.contains(r"\d[.,]\d|[%$€£¥*#]").any()):
            return False
        if 2 * text.str.replace(FLAG, "").str.contains(NUMBER_LIKE).sum() > len(text):
            return True
        dressed = text.filter(text != "0")
        units = dressed.str.extract_groups(_UNITS).struct.unnest().fill_null("")
        is_one = (
            units.select(pl.all().str.strip_chars()).n_unique() == 1 and dressed.str.contains(_UNITS).all()
        )
        if is_one:
            self.units[column] = units.row(0)
        return bool(is_one)


def _is_code(numbers: pl.Series) -> pl.Series:
    """Which cells begin with a needless zero, as 001001 does."""
    return (numbers >= "00") & (numbers < "0:") & ~numbers.str.contains(".", literal=True)
