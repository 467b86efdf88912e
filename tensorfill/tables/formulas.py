"""Keeps text from being run as a formula when a spreadsheet opens a CSV file: an apostrophe goes before it.

Text that already has apostrophes before such a formula gets one more, so the guard can always be taken off.
"""

import re
from collections.abc import Callable, Sequence

import polars as pl

# After a sign or an @, a function needs a bracket, another program a bar, and another file an exclamation mark.
_FORMULA = r"'*\s*(?:=|[-+@][\s\S]*(?:[^\W\d][\w.]*\s*\(|[|!]))"
_UNSAFE, _GUARDED = f"^({_FORMULA})", f"^'({_FORMULA})"
GUARD_IN_A_FILE = re.compile(rb"'\s*[-=+@]")


def are_unsafe(cells: pl.Expr) -> pl.Expr:
    return cells.str.contains(_UNSAFE)


def guarded(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(_UNSAFE, "'${1}")


def unguarded(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(_GUARDED, "${1}")


def in_row(change: Callable[[pl.Expr], pl.Expr], row: Sequence[str]) -> Sequence[str]:
    """`change` is `guarded` or `unguarded`. A row that it does not change is returned itself."""
    if not any(cell.lstrip("'").lstrip().startswith(("=", "+", "-", "@")) for cell in row):
        return row
    changed = pl.select(change(pl.lit(pl.Series(list(row))))).to_series().to_list()
    return row if changed == list(row) else changed
