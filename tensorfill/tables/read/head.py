"""The first rows of a table, which show its columns' types and the quickest way to load it."""

from collections.abc import Sequence
from typing import Self

import polars as pl

from tensorfill.tables.read.numbers import Notation
from tensorfill.tables.sources import Table, key

_MOST_ROWS = 20_000
_MOST_CELLS = 2_000_000


class Head:
    """`rows` are the first of the table, or all of them."""

    def __init__(self, table: Table, rows: pl.DataFrame, is_whole: bool, notation: Notation) -> None:
        self.table, self.is_whole, self.notation = table, is_whole, notation
        blank = pl.all_horizontal(pl.all().is_null())
        if rows.dtypes[0] == pl.String:
            blank = pl.all_horizontal(
                pl.first().str.strip_chars().fill_null("") == "", pl.exclude(key(0)).is_null()
            )
        self.rows = rows.filter(~blank)
        self._columns = self.rows.get_columns()
        self._distinct: dict[tuple[int, ...], int] = {}

    @classmethod
    def of(cls, table: Table, notation: Notation) -> Self:
        wanted = min(_MOST_ROWS, _MOST_CELLS // len(table.headers) + 100)
        rows = table.collect(table.frame.head(wanted))
        return cls(table, rows, rows.height < wanted, notation)

    def __len__(self) -> int:
        return self.rows.height

    def distinct(self, columns: Sequence[int]) -> int:
        """How many different rows these columns hold."""
        chosen = tuple(sorted(columns))
        if chosen not in self._distinct:
            self._distinct[chosen] = (
                self.rows.select(map(key, chosen)).hash_rows().n_unique() if chosen else 1
            )
        return self._distinct[chosen]
