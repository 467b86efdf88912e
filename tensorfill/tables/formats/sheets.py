"""A sheet of text, and the rows around its data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from tensorfill.core.axes import quote
from tensorfill.tables.account import counted
from tensorfill.tables.plan import Margins
from tensorfill.tables.sources import Style, TextRows


class Sheet(Protocol):
    """A worksheet or a file of delimited text. Either end may give fewer rows than are asked for."""

    @property
    def is_aligned(self) -> bool:
        """Whether spaces set its cells apart, so that a sentence looks like a row."""

    def rows(self) -> Iterator[Sequence[str]]: ...

    def head(self, count: int) -> TextRows: ...

    def tail(self, count: int) -> TextRows: ...


@dataclass(frozen=True)
class Top:
    """The rows above the data."""

    titles: TextRows
    header: Sequence[str] | None
    units: TextRows

    @staticmethod
    def of(rows: TextRows, margins: Margins) -> Top:
        """`rows` are the first of the sheet."""
        start = margins.titles
        header = [*[""] * margins.lacks_corner, *rows[start]] if margins.has_header else None
        return Top(rows[:start], header, rows[start + margins.has_header : margins.above])

    def headers(self, width: int) -> list[str]:
        return [*(self.header or ()), *[""] * width][:width]


def margin_notes(style: Style) -> list[str]:
    parts = {
        "above the table": style.titles,
        "under the header": style.units,
        "among the data": list(style.inner.values()),
        "below the table": style.footers,
    }
    notes = [] if style.has_header else ["Found no header; pass header=1 if the first row is one."]
    for place, rows in parts.items():
        if written := [text for row in rows if (text := row_text(row))]:
            notes.append(f"Passed over {counted(len(written), 'row')} {place}: {quote(written[0])}.")
    return notes


def row_text(row: Sequence[str]) -> str:
    return " ".join(cell.strip() for cell in row if cell.strip())
