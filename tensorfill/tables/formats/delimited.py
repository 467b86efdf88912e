"""CSV, TSV, and text in columns set apart by spaces. Every cell is read as the text that it is."""

import codecs
import csv
import io
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from tensorfill.core.arrays import Mask
from tensorfill.core.errors import InputError
from tensorfill.tables.formats import File, beginning
from tensorfill.tables.formats.sheets import Top
from tensorfill.tables.options import Limits
from tensorfill.tables.plan import Dialect
from tensorfill.tables.sources import Style, Table, TextRows, key

_BLOCK = 1 << 20
_LONGEST_LINE = 4 << 20
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_NOT_UTF8 = "the file is not UTF-8 text; pass its encoding, such as encoding=cp1252 or encoding=utf-16"


def read_csv(file: File) -> Table:
    path = as_utf8(file)
    dialect = file.chooser.dialect(partial(first_lines, path))
    separator, first = dialect.separator, "".join(first_lines(path, 1))
    line_end = next((end for end in ("\r\n", "\r") if first.endswith(end)), "\n")
    marked = beginning(path).startswith(codecs.BOM_UTF8)
    if separator == " " or line_end == "\r" or dialect.is_padded:
        path = _tidied(path, separator, file.scratch / "tidied")
        line_end = "\r\n" if line_end == "\r" else line_end  # Today a bare CR is mostly half of CR CR LF.

    text = _Text(path, dialect, file.limits)
    margins = file.chooser.margins(text)
    file.limits.check_columns(width := margins.width)
    rows, skipped = text.first_rows(margins.above)
    top = Top.of(rows, margins)
    path, footers = text.without_last(margins.footers, file.scratch / "body")
    titles = top.titles[dialect.is_declared :]
    style = Style(separator, ".", line_end, marked, margins.has_header, titles, top.units, footers)
    notes = top.notes(footers)
    if separator != ",":
        notes.append(f"Fields are separated by {SEPARATORS.get(separator, repr(separator))}.")
    return Table(
        "csv",
        scan_text(file, path, separator, width, skipped),
        top.headers(width),
        first_row=margins.above + 1,
        style=style,
        notes=notes,
        with_numbers=partial(scan_text, file, path, separator, width, skipped),
        explain=partial(explain_text, path, separator, width, skipped),
        spacers=partial(_blank_lines, path, skipped) if width > 1 else np.zeros_like,
        choices={"dialect": dialect, "margins": margins},
    )


@dataclass(frozen=True)
class _Text:
    """A `Sheet`."""

    path: Path
    dialect: Dialect
    limits: Limits

    def head(self, count: int) -> TextRows:
        rows, _ = self._rows(first_lines(self.path, count), count)
        self.limits.check_columns(max(map(len, rows), default=0))
        return rows

    def tail(self, count: int) -> TextRows:
        """None at all if a cell there runs over several lines, as then lines are not rows."""
        lines = self._last_lines(count, reach=_BLOCK)
        return [] if any(line.count(b'"') % 2 for line in lines) else self._split(lines)

    def first_rows(self, count: int) -> tuple[TextRows, int]:
        """And how many lines they take."""
        with self.path.open(encoding="utf-8-sig", newline="") as text:
            return self._rows(text, count)

    def without_last(self, count: int, target: Path) -> tuple[Path, TextRows]:
        """The file without its last lines, and those as rows."""
        if not count:
            return self.path, ()
        size, reach = self.path.stat().st_size, _BLOCK
        while len(lines := self._last_lines(count + 1, reach)) <= count and reach < size:
            reach *= 2
        shutil.copyfile(self.path, target)
        os.truncate(target, size - sum(map(len, lines[-count:])))
        return target, self._split(lines[-count:])

    def _rows(self, lines: Iterable[str], count: int) -> tuple[TextRows, int]:
        found = list(islice(records(lines, self.dialect.separator), count))
        rows = [[] if self.dialect.is_declared and not n else row for n, (row, _) in enumerate(found)]
        return rows, found[-1][1] if found else 0

    def _last_lines(self, count: int, reach: int) -> list[bytes]:
        with self.path.open("rb") as binary:
            binary.seek(max(0, self.path.stat().st_size - reach))
            return binary.read().splitlines(keepends=True)[-count:]

    def _split(self, lines: list[bytes]) -> TextRows:
        texts = (io.StringIO(line.decode(errors="replace")[:100_000], newline="") for line in lines)
        return [next(csv.reader(text, delimiter=self.dialect.separator), []) for text in texts]


def as_utf8(file: File) -> Path:
    if file.chooser.encoding is None:
        return file.path
    target = file.scratch / "utf-8"
    try:
        with (
            file.path.open(encoding=file.chooser.encoding, newline="") as text,
            target.open("w", encoding="utf-8", newline="") as copy,
        ):
            copy.writelines(iter(partial(text.read, _BLOCK), ""))
    except (LookupError, ValueError):
        raise InputError("encoding", "is unknown, or is not the encoding of this file") from None
    return target


def first_lines(path: Path, count: int) -> list[str]:
    lines: list[str] = []
    try:
        with path.open(encoding="utf-8-sig", newline="") as text:
            length = 0
            while (
                len(lines) < count and length < 4 * _LONGEST_LINE and (line := text.readline(_LONGEST_LINE))
            ):
                if len(line) == _LONGEST_LINE:
                    raise InputError(
                        "file", f"line {len(lines) + 1} is longer than {_LONGEST_LINE:,} characters"
                    )
                lines.append(line)
                length += len(line)
    except UnicodeDecodeError:
        raise InputError("encoding", _NOT_UTF8) from None
    if lines and "\0" in lines[0]:
        raise InputError("encoding", _NOT_UTF8)
    if lines and re.match(r'\s*(\[\s*([\[{]|$)|\{\s*("|$)|<[!?a-zA-Z]+[ >].*[<>=])', lines[0][:200]):
        raise InputError("file", "looks like JSON or markup; save the table as CSV, Parquet or xlsx")
    return lines


def scan_text(
    file: File, path: Path, separator: str, width: int, skipped: int, numbers: Collection[str] = ()
) -> pl.LazyFrame:
    """Stops one row past the limit on cells, so that short lines under a long header cannot fill memory."""
    most_rows = file.limits.cells // width + 1
    return pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        skip_lines=skipped,
        schema=dict.fromkeys(map(key, range(width)), pl.String) | dict.fromkeys(numbers, pl.Float64),
        n_rows=most_rows if path.stat().st_size > most_rows else None,
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    )


def explain_text(path: Path, separator: str, width: int, skipped: int, error: Exception) -> InputError:
    """Find the line at which Polars gave up, which it does not say."""
    with path.open(encoding="utf-8-sig", newline="") as text:
        reader = csv.reader(islice(text, skipped, None), delimiter=separator, strict=True)
        line = skipped + 1
        try:
            for row in reader:
                if len(row) > width:
                    problem = f"line {line} has {len(row)} fields, where the table has {width} columns"
                    return InputError("file", f"{problem}; quote any cell that holds the separator", [line])
                line = skipped + reader.line_num + 1
        except UnicodeDecodeError:
            return InputError("encoding", _NOT_UTF8)
        except csv.Error:
            return InputError("file", f"line {line} has a quote that is not closed, or text after it", [line])
    return InputError("file", 'a cell holds a bare quote; put such a cell in quotes, and write its own as ""')


def records(lines: Iterable[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row, and the line on which it ends."""
    aligned = separator == " "
    reader = csv.reader(
        (line.strip() for line in lines) if aligned else lines, delimiter=separator, skipinitialspace=True
    )
    try:
        for row in reader:
            yield row, reader.line_num
    except csv.Error:
        raise InputError(
            "file", f"a quote is still open at line {reader.line_num}, or a cell is huge"
        ) from None
    except UnicodeDecodeError:
        raise InputError("encoding", _NOT_UTF8) from None


def _tidied(path: Path, separator: str, target: Path) -> Path:
    """A copy in the strict form that Polars reads."""
    with (
        path.open(encoding="utf-8-sig", newline="") as text,
        target.open("w", encoding="utf-8", newline="") as copy,
    ):
        writer = csv.writer(copy, delimiter=separator, lineterminator="\n")
        writer.writerows(row for row, _ in records(text, separator))
    return target


def _blank_lines(path: Path, skipped: int, is_empty: Mask) -> Mask:
    """Polars reads a blank line and a row of empty cells alike, but only the second is a row to fill."""
    with path.open("rb") as binary:
        is_blank = np.fromiter((not line.strip(b" \r\n") for line in islice(binary, skipped, None)), bool)
    return is_blank & is_empty if len(is_blank) == len(is_empty) else is_empty
