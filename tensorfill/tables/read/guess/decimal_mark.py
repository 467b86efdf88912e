"""Guess whether a table's numbers have a decimal point or a decimal comma."""

import polars as pl

from tensorfill.core.axes import quote
from tensorfill.tables.read.numbers import FLAG, NUMBER_LIKE
from tensorfill.tables.read.questions import Question


def guess_decimal_mark(cells: pl.Series, separator: str) -> str | None:
    """Tell 1,234 from 1.234 by the other cells, or refuse to. None if no cell has either mark."""
    cells = cells.drop_nulls()
    if not cells.str.contains_any([".", ","]).any():
        return None
    if separator != ";" and not cells.str.contains(",", literal=True).any():
        return "."
    cells = cells.str.strip_chars().str.replace(FLAG, "")
    cells = cells.filter(cells.str.contains(NUMBER_LIKE))
    either = cells.str.contains(r"^\D?[1-9]\d{0,2}[.,]\d{3}\D?$")
    telling = cells.filter(~either)
    points = telling.str.contains(r"^[^.]*\.[^.,]*$|,\d{3},").sum()
    commas = telling.str.contains(r"^[^,]*,[^.,]*$|\.\d{3}\.").sum()
    if points or commas:
        return "." if points >= commas else ","
    doubtful = cells.filter(either)
    if doubtful.is_empty() or (separator != ";" and not doubtful.str.contains(",").any()):
        return "."
    problem = f"the mark in {quote(doubtful[0])} may be a decimal mark or group thousands"
    raise Question(
        "decimal", problem, "pass decimal=. or decimal=,", {"decimal": "," if separator == ";" else "."}
    )
