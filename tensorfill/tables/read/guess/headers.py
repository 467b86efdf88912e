"""Which of the rows above a table's data names its columns."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise

from tensorfill.core.axes import quote
from tensorfill.tables.formats.sheets import Top, row_text
from tensorfill.tables.read.guess import names
from tensorfill.tables.read.guess.forms import BLANK, MAYBE, Form, filled, is_comment, kinds_of
from tensorfill.tables.read.numbers import is_gap, is_number
from tensorfill.tables.read.questions import Question
from tensorfill.tables.sources import TextRows

_CODE = re.compile(r"0\d+$")  # such as 001001
_UNIT = re.compile(r"[\[(].*[\])]|[^\s(]{0,5}[%°/^][^\s)]{0,5}|deg ?\w?|[cmk]m|kg|h?Pa|pp[mb]|.*:")
_YEARS = range(1800, 2200)


def find_top(rows: TextRows, letters: str, form: Form, header: int | None, is_aligned: bool) -> Top:
    """`rows` reach into the body. `letters` are of those above its first row that is surely data."""
    if header == 0:
        return Top((), None, ())
    start = len(letters)
    found = header - 1 if header else _best_name_row(rows, start, form, is_aligned)
    if not header and start < len(rows):
        first = next((n for n in range(start, len(rows)) if _is_full(rows[n], form)), start)
        if _are_years(rows[first]) if found is not None else _is_header(rows, first, form):
            return Top(rows[:first], rows[first], ())
    if found is None:
        while start and letters[start - 1] in MAYBE + BLANK and _could_be_data(rows[start - 1], form):
            start -= 1
        return Top(rows[:start], None, ())
    margins = [
        n for n in range(found + 1, start) if letters[n] != BLANK and not _could_be_data(rows[n], form)
    ]
    return Top(rows[:found], rows[found], rows[found + 1 : max(margins, default=found) + 1])


def _best_name_row(rows: TextRows, start: int, form: Form, is_aligned: bool) -> int | None:
    """The row with the most names, among the full rows just above the data. The others hold groups or units."""
    if start == len(rows) and not form.measured:  # Nothing here is a number.
        widest = max(map(len, map(filled, rows)))
        return next(number for number, row in enumerate(rows) if len(filled(row)) >= max(widest - 1, 1))
    block: list[int] = []
    for number in reversed(range(start)):
        row = rows[number]
        is_prose = (is_aligned or is_comment(row)) and len(row) > form.width
        if (
            _is_full(row, form)
            and not is_prose
            and not (is_comment(row) and block and not is_comment(rows[block[0]]))
        ):
            block.insert(0, number)
        elif block and not (filled(row) and _could_be_data(rows[block[0]], form)):
            break
        elif is_comment(row) and filled(row[1:] or [row[0][1:]]):
            break  # Only a comment right above the data names its columns.
    # In a list of properties and their values, the header comes last.
    ordered = block[::-1] if len(block) > 2 and form.width == 2 else block
    return max(ordered, key=lambda number: _count_names(rows, number, form), default=None)


def _is_full(row: Sequence[str], form: Form) -> bool:
    """Titles fill a cell or two. A header fills every column of numbers, but perhaps the first."""
    cells, wanted = set(filled(row)), set(form.measured)
    if all(is_gap(row[column]) for column in cells & wanted) and len(row) != form.width - 1:
        return False
    lacks_corner = len(cells) == len(row) == form.width - 1 and (len(row) > 1 or form.kinds[0] == "text")
    return lacks_corner or cells >= (wanted - {0} or wanted) or len(cells & wanted) > max(2, len(wanted) / 2)


def _count_names(rows: TextRows, number: int, form: Form) -> float:
    row, others = (
        rows[number],
        [other for other in rows[max(0, number - 20) : number + 50] if other != rows[number]],
    )
    found = {
        cell.strip()
        for column, cell in enumerate(row[: len(form.kinds)])
        if not (is_gap(cell) or _UNIT.fullmatch(cell.strip()) or cell.lstrip().startswith(("<", ">")))
        and not any(cell in other[column : column + 1] for other in others if len(other) == len(row))
    }
    names_the_time = form.key is not None and form.key < len(row) and names.is_time(row[form.key])
    return (
        len(found) + names_the_time - (len(filled(row[form.width :])) > 0) - 0.1 * sum(map(is_number, found))
    )


def _could_be_data(row: Sequence[str], form: Form) -> bool:
    """Whether a row with no number is a label with gaps, or with one bad value. Units would be several."""
    kinds = kinds_of(row)
    if not row or is_comment(row) or 2 * len(row) <= form.width:
        return False
    if form.key is not None and form.key < len(kinds) and kinds[form.key] not in (None, form.kinds[form.key]):
        return form.kinds[form.key] == "number" and row[0].lstrip().startswith(("<", ">"))
    words = {row[column].strip() for column in form.measured if kinds[column : column + 1] == ["text"]}
    is_labelled = any(kind == usual == "text" for kind, usual in zip(kinds, form.kinds, strict=False))
    if form.kinds[:1] == ["text"] and "".join(row) and not "".join(row).strip(" -"):  # with no unit
        return False
    return not words or (is_labelled and len(words) == 1 and not _UNIT.fullmatch(words.pop()))


def _steps(row: Sequence[str]) -> tuple[list[int], set[int]]:
    whole = [
        int(cell) for cell in map(str.strip, row) if cell.isascii() and cell.isdigit() and len(cell) < 19
    ]
    return whole, {after - before for before, after in pairwise(whole)}


def _are_years(row: Sequence[str]) -> bool:
    whole, steps = _steps(row)
    are_all = len(whole) == sum(map(is_number, row)) > 2 and all(year in _YEARS for year in whole)
    return are_all and (min(steps) > 0 or max(steps) < 0) and max(map(abs, steps)) <= 10


def _is_header(rows: TextRows, start: int, form: Form) -> bool:
    """Whether a row of numbers, with no row of names above it, is the header."""
    row, below = rows[start], Form.of(rows[start + 1 :]).kinds or form.kinds
    kinds, (whole, steps) = kinds_of(row), _steps(row)
    if any(
        kind in ("text", "time") and usual not in (kind, None)
        for kind, usual in zip(kinds, below, strict=False)
    ):
        return True
    numbers = [cell.strip() for cell in row if is_number(cell)]
    labels = [column for column, usual in enumerate(below) if usual in ("text", "time")]
    counts = (
        len(whole) == len(numbers) >= len(row) - max(len(labels), 1) - 1
        and len(steps) == 1
        and min(steps) > 0
    )
    has_corner = not row[0].strip() and (0 in labels or counts)
    is_coded = all(map(_CODE.match, numbers)) and not any(map(_CODE.match, chain(*rows[start + 1 :])))
    repeats = any(row[at : at + 1] == other[at : at + 1] for at in labels for other in rows[start + 1 :])
    if has_corner or (numbers and is_coded):
        return True
    if repeats or "time" in kinds or not numbers or len(set(numbers)) < len(numbers):
        return False
    if (labels and (counts or _are_years(row))) or (counts and whole[0] == 0 and steps == {1}):
        return True  # pandas heads a plain matrix with 0, 1, 2
    if not labels and not (counts and len(whole) > 2 and whole[0] >= 100):  # years, perhaps, or wavelengths
        return False
    finding = f"row {start + 1} ({quote(row_text(row))}) may name the columns or hold data"
    raise Question("header", finding, f"pass header={start + 1}, or header=0 if there is none", {"header": 0})
