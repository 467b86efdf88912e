"""Find the table in a sheet of text. Its body is the longest run of rows of one form, and all else is margin."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from tensorfill.core.errors import InputError
from tensorfill.tables.account import counted
from tensorfill.tables.formats.sheets import Sheet, Top
from tensorfill.tables.plan import Margins
from tensorfill.tables.read.guess.forms import BLANK, DATA, HEADER, NOTE, REPEAT, Form, filled
from tensorfill.tables.read.guess.headers import find_top
from tensorfill.tables.sources import TextRows

_GLANCES = 100, 1600, 25_600  # rows at each end. A longer one is taken only where a margin fills the last.
_NEAR = 100  # rows below the body's first
_MARGIN = NOTE + HEADER + REPEAT


class _Body(NamedTuple):
    """`letters` are of a sheet's rows, less any in the middle that were taken for data."""

    form: Form
    letters: str
    start: int  # of the rows that are surely data
    end: int

    @staticmethod
    def of(form: Form, letters: str, header: int | None) -> _Body:
        """Another header, or the same one under a new title, begins another table."""
        letters = re.sub(f"(?<={BLANK})({NOTE}+{BLANK}*){REPEAT}", rf"\1{HEADER}", letters)
        runs = list(re.compile(f"{DATA}(?:[^{HEADER}]*{DATA})?").finditer(letters, header or 0))
        if not runs:
            return _Body(form, letters, len(letters), len(letters))
        return _Body(
            form, letters, *(runs[0] if header else max(runs, key=lambda run: run[0].count(DATA))).span()
        )

    @property
    def inner(self) -> list[int]:
        return [
            found.start() for found in re.compile(f"[{_MARGIN}]").finditer(self.letters, self.start, self.end)
        ]

    @property
    def footers(self) -> int:
        """Rows that may be data are data, until something else comes between."""
        below = self.letters[self.end :].lstrip("m")
        return len(below) if below.strip(BLANK) else 0


def guess_margins(sheet: Sheet, header: int | None, suspect: int | None = None) -> Margins:
    """`header` is the user's option. `suspect` is a row that could not be read as data, counted from 1."""
    body = _find_body(sheet, header, suspect)
    rows = sheet.head(body.start + _NEAR)
    if header and header > len(rows):
        raise InputError("header", f"the file has only {counted(len(rows), 'row')}")
    top = find_top(rows, body.letters[: body.start], body.form, header, sheet.is_aligned)
    above = len(top.titles) + (top.header is not None) + len(top.units)
    letters = body.letters[above : min(body.end, len(rows))]
    width, lacks_corner = _fit_header(
        top, [row for row, own in zip(rows[above:], letters, strict=False) if own not in _MARGIN]
    )
    if not width:
        problem = f"row {len(top.titles) + 1} is blank, so it names no column"
        raise InputError("header", f"{problem}; pass the row that does, or header=0 if there is none")
    return Margins(
        width=width,
        titles=len(top.titles),
        has_header=top.header is not None,
        lacks_corner=lacks_corner,
        units=len(top.units),
        footers=body.footers,
        inner=[row for row in body._replace(start=min(above, body.start)).inner if row >= above]
        if top.header or body.start < body.end
        else [],
    )


def _find_body(sheet: Sheet, header: int | None, suspect: int | None) -> _Body:
    """Only the ends of a long sheet are looked at, if one run of plain data reaches from each towards the other."""
    for count in _GLANCES:
        head = sheet.head(2 * count + (header or 0))
        is_whole = len(head) < 2 * count + (header or 0)
        head, tail = (head, []) if is_whole else (head[:-count], sheet.tail(count))
        if is_whole and not any(map(filled, head)):
            raise InputError("file", "is empty")
        form = Form.of(head[header : header + _NEAR // 4] if header else [*head, *tail])
        body = _Body.of(form, form.spell([*head, *tail]), header)
        if is_whole:
            return body
        # The two ends may overlap, so each must hold a good part of the body.
        if body.start < len(head) - count / 4 and body.end >= len(head) + len(tail) / 4 and not body.inner:
            if (
                suspect is None
                or form.spell([*head, *islice(sheet.rows(), suspect - 1, suspect)])[-1] not in _MARGIN
            ):
                return body
            break
    return _Body.of(form, form.spell(sheet.rows()), header)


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
