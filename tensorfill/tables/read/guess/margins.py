"""Guess where the data lie in a sheet of text: under titles, a header and units, and above any footers."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise, zip_longest

from tensorfill.core.axes import quote
from tensorfill.core.errors import InputError
from tensorfill.tables.account import counted
from tensorfill.tables.formats.sheets import Sheet, Top, row_text
from tensorfill.tables.plan import Margins
from tensorfill.tables.read.guess.times import time_pattern
from tensorfill.tables.read.numbers import is_gap, is_number
from tensorfill.tables.sources import TextRows

HEAD_ROWS = 120
_TAIL_ROWS = 12
_JUDGED_COLUMNS = 100
_CODE = re.compile(r"0\d+$")  # such as 001001
_ALL_ONES = str.maketrans("0123456789", "1" * 10)  # Cells of one form then need one look.
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|mean):?", re.I)
_FOOTNOTE = re.compile(r"[#*©]|(sources?|notes?)\b", re.I)


def guess_margins(sheet: Sheet, header: int | None) -> Margins:
    """`header` is the user's option."""
    rows = sheet.head(HEAD_ROWS + (header or 0))
    top = _find_top(rows, header)
    body = rows[top.length :]
    width, lacks_corner = _fit_header(top, body)
    if not width:
        problem = f"row {len(top.titles) + 1} is blank, so it names no column"
        raise InputError("header", f"{problem}; pass the row that does, or header=0 if there is none")
    return Margins(
        width=width,
        titles=len(top.titles),
        has_header=top.header is not None,
        lacks_corner=lacks_corner,
        units=len(top.units),
        footers=_count_footers(body, sheet.tail(_TAIL_ROWS)),
    )


def _find_top(rows: TextRows, header: int | None) -> Top:
    if not any(_filled(row) for row in rows):
        raise InputError("file", "is empty")
    if header == 0:
        return Top((), None, ())
    if header is not None and header > len(rows):
        raise InputError("header", f"the file has only {counted(len(rows), 'row')}")
    kinds = [[_kind(cell) for cell in row[:_JUDGED_COLUMNS]] for row in rows]
    start = _first_full_row(rows) if header is None else header - 1
    below = _usual_kinds(kinds[start + 1 :])
    while (
        header is None
        and _is_comment(rows[start])
        and start + 2 < len(rows)
        and not _is_data(kinds[start + 1], below)
    ):
        start += 1  # Only a comment right above the data names its columns.
    if header is None and not _is_header(rows, start, kinds[start], below):
        for above in reversed(range(start)):
            if rows[above] and not _is_data(kinds[above], below):
                break
            start = above if rows[above] else start
        return Top(rows[:start], None, ())
    if start + 2 < len(rows) and _is_second_header(kinds[start + 1], below, rows[start + 1]):
        if header is not None or _distinct_names(rows[start + 1]) <= _distinct_names(rows[start]):
            return Top(rows[:start], rows[start], rows[start + 1 : start + 2])
        start += 1  # The upper row only groups the columns.
    return Top(rows[:start], rows[start], ())


def _fit_header(top: Top, body: TextRows) -> tuple[int, bool]:
    """The table's width, and whether the header lacks the corner above the row names, as R's does."""
    widths = Counter(len(row) for row in body if row)
    if not widths:
        raise InputError("file", "has no rows under its header")
    usual = widths.most_common(1)[0][0]
    if top.header is None:
        return usual, False
    if usual == len(top.header) + 1 and any(row[-1].strip() for row in body if len(row) == usual):
        names = [row[0] for row in body if row]
        if len(widths) > 1 or len(set(names)) < len(names):
            problem = f"the rows have {usual} fields, but the header has {usual - 1}"
            raise InputError(
                "file", f"{problem}; name every column, and quote any cell that holds the separator"
            )
        return usual, True
    spare_are_empty = not any(cell.strip() for row in body for cell in row[len(top.header) :])
    return max(len(top.header), *widths) if spare_are_empty else len(top.header), False


def _count_footers(head: TextRows, tail: TextRows) -> int:
    """How many of the last rows are totals and footnotes, or blank rows around them."""
    count = 0
    for back, (row, above) in enumerate(pairwise(reversed(tail)), 1):
        if not (cells := _filled(row)):
            continue
        first = row[cells[0]].strip()
        # A label called Total that occurs elsewhere too is a category of the data.
        is_total = _TOTAL.fullmatch(first) and all(
            sum(first in r for r in part) <= 1 for part in (head, tail)
        )
        is_note = (
            len(cells) == 1 and _kind(first) == "text" and (_FOOTNOTE.match(first) or not _filled(above))
        )
        if not (is_total or is_note):
            break
        count = back
    while count and count < len(tail) and not _filled(tail[-count - 1]):
        count += 1
    return count


def _filled(row: Sequence[str]) -> list[int]:
    return [column for column, cell in enumerate(row) if cell.strip()]


def _is_comment(row: Sequence[str]) -> bool:
    return bool(row) and row[0].startswith("#") and row[0].strip() != "#"


def _distinct_names(row: Sequence[str]) -> int:
    return len({cell.strip() for cell in row} - {""})


def _kind(cell: str) -> str | None:
    if is_gap(cell):
        return None
    if is_number(cell) and cell.count(".") < 2:
        return "number"
    return "time" if _is_time(cell.translate(_ALL_ONES)) else "number" if is_number(cell) else "text"


@lru_cache(maxsize=1000)
def _is_time(form: str) -> bool:
    return time_pattern(form) is not None


def _usual_kinds(kinds: list[list[str | None]]) -> list[str | None]:
    """The commonest kind of each column. Lower rows win a tie, as upper ones may be headers."""
    counts = [Counter(filter(None, column)) for column in zip_longest(*reversed(kinds))]
    return [count.most_common(1)[0][0] if count else None for count in counts]


def _first_full_row(rows: TextRows) -> int:
    """Titles fill a cell or two. A header fills every column that is in use, but perhaps the first."""
    filled = [set(_filled(row)) for row in rows]
    lower = [cells for cells in filled if cells]
    used = set().union(*lower[len(lower) // 2 :])
    usual_length = Counter(len(row) for row in reversed(rows) if row).most_common(1)[0][0]
    for number, cells in enumerate(filled):
        row, following = rows[number], rows[min(number + 1, len(rows) - 1)]
        lacks_corner = 1 < len(cells) == len(row) == len(following) - 1 and any(map(is_number, following))
        is_full = lacks_corner or len(cells) == usual_length or cells >= (used - {min(used)} or used)
        if is_full or (len(cells) > max(2, len(used) / 2) and not _is_comment(row)):
            return number
    return max(range(len(rows)), key=lambda number: len(filled[number]))


def _is_data(kinds: list[str | None], below: list[str | None]) -> bool:
    pairs = [(kind, usual) for kind, usual in zip(kinds, below, strict=False) if kind]
    return bool(kinds) and all(kind == (usual or kind) for kind, usual in pairs) and len(kinds) >= len(below)


def _is_header(rows: TextRows, start: int, kinds: list[str | None], below: list[str | None]) -> bool:
    row = rows[start]
    pairs = list(zip(kinds, below, strict=False))
    if "number" not in kinds or any(kind and usual and kind != usual for kind, usual in pairs):
        return "text" in kinds or not _is_data(kinds, below)
    numbers = [cell.strip() for cell in row if is_number(cell)]
    labels = [column for column, (_, usual) in enumerate(pairs) if usual in ("text", "time")]
    whole = [int(cell) for cell in numbers if cell.isascii() and cell.isdigit() and len(cell) < 19]
    steps = {after - before for before, after in pairwise(whole)}
    counts_up = (
        len(whole) == len(numbers) >= len(row) - max(len(labels), 1) - 1
        and len(steps) == 1
        and min(steps) > 0
    )
    has_corner = not row[0].strip() and (0 in labels or counts_up)
    is_coded = all(_CODE.match(cell) for cell in numbers) and not any(
        map(_CODE.match, chain(*rows[start + 1 :]))
    )
    repeats = any(
        row[column] in other[column : column + 1] for column in labels for other in rows[start + 1 :]
    )
    if has_corner or is_coded:
        return True
    if repeats or "time" in kinds or len(set(numbers)) < len(numbers):
        return False
    if counts_up and (labels or (whole[0] == 0 and steps == {1})):  # pandas heads a plain matrix with 0, 1, 2
        return True
    if not labels and not (
        counts_up and len(whole) > 2 and whole[0] >= 100
    ):  # years, perhaps, or wavelengths
        return False
    problem = f"row {start + 1} ({quote(row_text(row))}) may name the columns or hold data"
    raise InputError("header", f"{problem}; pass header={start + 1}, or header=0 if there is none")


def _is_second_header(kinds: list[str | None], below: list[str | None], row: Sequence[str]) -> bool:
    """Text above numbers, in a row that has no number or time and does not just hold one bad value."""
    over_numbers = [kind for kind, usual in zip(kinds, below, strict=False) if usual in ("number", "time")]
    if "number" in kinds or "time" in kinds or "text" not in over_numbers:
        return False
    labelled = any(kind == usual == "text" for kind, usual in zip(kinds, below, strict=False))
    return not any(re.match(r"\s*[<>]|\s*-?\d", cell) for cell in row) and (
        not labelled or over_numbers.count("text") > 1
    )
