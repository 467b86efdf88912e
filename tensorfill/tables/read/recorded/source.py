"""The choices that 0.1.0 made about a file, from its notes and options."""

import re
from ast import literal_eval
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tensorfill.tables.formats.sheets import Sheet, row_text
from tensorfill.tables.formats.text import first_lines
from tensorfill.tables.formats.xarray_objects import Groups, numeric_variables
from tensorfill.tables.plan import Dialect, GridPlan, Margins
from tensorfill.tables.sources import Shapes, TextRows

if TYPE_CHECKING:
    from tensorfill.tables.formats.excel import Workbook

_HEAD_ROWS, _TAIL_ROWS, _JUDGED_COLUMNS = 120, 12, 100  # how far it looked
LISTED_COLUMNS, _LONGEST_NAME, _LONGEST_QUOTE = 200, 200, 60  # how much it recorded
_SEPARATORS = {"tabs": "\t", "semicolons": ";", "bars": "|", "spaces": " "}


@dataclass(frozen=True)
class Record:
    """A `Chooser`."""

    reading: Mapping[str, Any]
    options: Mapping[str, Any]
    has_quantity_axis: bool

    def note(self, pattern: str) -> re.Match[str] | None:
        return next(filter(None, (re.match(pattern, note) for note in self.reading["notes"])), None)

    def words(self, option: str) -> list[str]:
        return [
            part.strip() for word in self.options.get(option, ()) for part in word.split(",") if part.strip()
        ]

    def encoding(self, path: Path) -> str | None:
        return self.options.get("encoding")

    @property
    def named_arrays(self) -> Sequence[str]:
        return list(self.options.get("variable", ()))

    def format(self, path: Path) -> str:
        return str(self.reading["format"])

    def dialect(self, path: Path) -> Dialect:
        note, lines = self.note(r"Fields are separated by (.+)\.$"), first_lines(path, self._head_rows)
        separator = (_SEPARATORS.get(note[1]) or literal_eval(note[1])) if note else ","
        return Dialect(
            separator=separator,
            is_declared=re.fullmatch(r'"?sep=[\t -~]"?\s*', lines[0]) is not None,
            is_padded=any(separator + ' "' in line for line in lines),
        )

    def margins(self, sheet: Sheet) -> Margins:
        """The notes count only the rows that hold something, so the blank ones are counted here."""
        rows, width, has_header = sheet.head(self._head_rows), self._width, not self.note("Found no header;")
        if (header := self.options.get("header")) is not None:
            start = max(header - 1, 0)
        else:
            written = [-1, *(number for number, row in enumerate(rows) if row_text(row)), len(rows)]
            last_title, start = written[self._passed_over("above the table") :][:2]
            if not has_header:
                start = _first_of_blank_rows(rows, last_title, start, width)
            elif not (self._is_header(rows[start]) or self._is_header(["", *rows[start]])):
                start = last_title + 1  # A blank row under a comment was taken for the header.
        return Margins(
            width=width,
            titles=start,
            has_header=has_header,
            lacks_corner=has_header and not self._is_header(rows[start]),
            units=self._passed_over("under the header"),
            footers=_count_footers(sheet.tail(_TAIL_ROWS), self._passed_over("below the table")),
        )

    def sheet(self, workbook: Workbook) -> str:
        if "sheet" in self.options or not (note := self.note(r"Read sheet (.*)")):
            return str(self.options.get("sheet", workbook.names[0]))
        return next(name for name in workbook.names if note[1].startswith(f"{_quoted(name)}, and not "))

    def array(self, numeric: Shapes) -> str:
        """Its note may cut a name short, but with none named it took the only array with the most axes."""
        read = tuple(self.reading["shape"])  # It passed over the sparse matrices of MATLAB 7.3.
        most = max(numeric, key=lambda name: (numeric[name] == read, sum(size > 1 for size in numeric[name])))
        return next(iter(self.named_arrays), most)

    def variables(self, groups: Groups) -> tuple[list[str], GridPlan]:
        orders = {name: array.ndim for name, array in numeric_variables(groups["/"]).items()}
        most = [name for name, order in orders.items() if order == max(orders.values())]
        return self.words("variable") or most, GridPlan()

    @property
    def label_axes(self) -> list[Mapping[str, Any]]:
        """The axes of a table that come from columns of labels."""
        axes = list(self.reading["axes"])
        if self.reading["layout"] == "wide":
            return [] if axes[0]["kind"] == "index" else axes[:1]
        return axes[:-1] if self.has_quantity_axis else axes

    @property
    def _width(self) -> int:
        """A reading lists only the first columns, so the others are counted by their roles."""
        columns, last = self.reading["columns"], self.reading["axes"][-1]
        if len(columns) < LISTED_COLUMNS:
            return len(columns)
        has_column_axis = self.reading["layout"] == "wide" or self.has_quantity_axis
        values = last["size"] - last["skipped"] if has_column_axis else 1
        joins = sum(axis["name"].count("+") for axis in self.label_axes)
        own = sum(column["name"].count("+") for column in columns if column["role"] == "axis")
        return int(len(self.reading["ignored"]) + values + len(self.label_axes) + joins - own)

    @property
    def _head_rows(self) -> int:
        return _HEAD_ROWS + int(self.options.get("header", 0))

    def _passed_over(self, place: str) -> int:
        note = self.note(rf"Passed over ([\d,]+) rows? {place}:")
        return int(note[1].replace(",", "")) if note else 0

    def _is_header(self, row: Sequence[str]) -> bool:
        names = [column["name"] for column in self.reading["columns"]]
        cells = [*row, *[""] * len(names)]
        return names == [(cells[n].strip() or f"column_{n + 1}")[:_LONGEST_NAME] for n in range(len(names))]


def _quoted(name: str) -> str:
    return repr(name if len(name) <= _LONGEST_QUOTE else name[: _LONGEST_QUOTE - 1] + "…")


def _first_of_blank_rows(rows: TextRows, last_title: int, start: int, width: int) -> int:
    """With no header, rows of empty cells right above the first written row were data."""
    for above in range(start - 1, last_title, -1):
        if 0 < len(rows[above]) < min(width, _JUDGED_COLUMNS):
            break
        start = above if rows[above] else start
    return start


def _count_footers(tail: TextRows, written: int) -> int:
    """They reached up to the last row of data that holds something."""
    places = [back for back, row in enumerate(reversed(tail)) if row_text(row)]
    return [*places, len(tail)][written] if written else 0
