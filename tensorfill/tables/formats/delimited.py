"""CSV, TSV, and text in columns set apart by spaces. Every cell is read as the text that it is."""

import codecs
import csv
import os
import re
import shutil
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from tensorfill.core.arrays import Mask
from tensorfill.core.errors import InputError
from tensorfill.tables import formulas
from tensorfill.tables.formats import File, beginning
from tensorfill.tables.formats.sheets import Top, margin_notes
from tensorfill.tables.formats.text import NOT_UTF8, as_utf8, first_lines, lines_before, lines_of, records
from tensorfill.tables.options import Limits
from tensorfill.tables.plan import Dialect, Margins
from tensorfill.tables.sources import Line, Style, Table, TextRows, key

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


def read_csv(file: File) -> Table:
    path, encoding = as_utf8(file)
    dialect, first = file.chooser.dialect(path), "".join(first_lines(path, 1))
    text, separator = _Text(path, dialect, file.limits), dialect.separator
    margins = file.chooser.margins(text)
    file.limits.check_columns(width := margins.width)
    top = Top.of(text.head(margins.above), margins)
    style = Style(
        separator,
        # Today a bare CR is mostly half of CR CR LF.
        line_end="\r\n" if first.endswith(("\r\n", "\r")) else "\n",
        encoding=encoding or "utf-8",
        byte_order_mark=beginning(path).startswith(codecs.BOM_UTF8),
        has_header=margins.has_header,
        titles=top.titles[dialect.is_declared :],
        units=top.units,
    )
    is_strict = not (separator == " " or dialect.is_padded or first.endswith("\r"))
    body, skipped, style = text.body(margins, style, is_strict, file.scratch / "body")
    headers = top.headers(width)
    if dialect.has_guards:
        unguard = partial(formulas.in_row, formulas.unguarded)
        style, headers = style.with_margins(unguard), list(unguard(headers))
    notes = margin_notes(style)
    if separator != ",":
        notes.append(f"Fields are separated by {SEPARATORS.get(separator, repr(separator))}.")
    if encoding is not None:
        notes.append(f"The text is in {encoding}. If its letters look wrong, pass encoding.")

    def scan(numbers: Collection[str] = ()) -> pl.LazyFrame:
        frame = scan_text(file, body, separator, width, skipped, numbers)
        return frame.with_columns(formulas.unguarded(pl.col(pl.String))) if dialect.has_guards else frame

    return Table(
        "csv",
        scan(),
        headers,
        first_row=margins.above + 1,
        style=style,
        notes=notes,
        with_numbers=scan,
        explain=partial(explain_text, body, separator, width, skipped),
        spacers=partial(_blank_lines, body, skipped) if width > 1 else np.zeros_like,
        choices={"encoding": encoding, "dialect": dialect, "margins": margins},
    )


@dataclass(frozen=True)
class _Text:
    """A `Sheet`."""

    path: Path
    dialect: Dialect
    limits: Limits

    @property
    def is_aligned(self) -> bool:
        return self.dialect.separator == " "

    def rows(self) -> Iterator[Line]:
        for number, (row, _) in enumerate(records(lines_of(self.path), self.dialect)):
            self.limits.check_columns(len(row))
            yield Line() if self.dialect.is_declared and not number else row

    def head(self, count: int) -> TextRows:
        return list(islice(self.rows(), count))

    def tail(self, count: int) -> TextRows:
        """Only the rows below any cell that runs over several lines, as there lines are not rows."""
        lines = lines_before(self.path, self.path.stat().st_size, count) if count else []
        separator = re.escape(self.dialect.separator.encode())
        edge = re.compile(rb'(^|%b)\s*"|"\s*(%b|$)' % (separator, separator))
        start = max(
            (n for n, line in enumerate(lines, 1) if line.count(b'"') % 2 and edge.search(line)), default=0
        )
        texts = (line.decode(errors="replace") for line in lines[start:])
        return [next(records([text], self.dialect))[0] for text in texts]

    def body(self, margins: Margins, style: Style, is_strict: bool, target: Path) -> tuple[Path, int, Style]:
        """A file of the data that Polars can read, the lines to skip in it, and `style` with the other margins."""
        footers = self.tail(margins.footers)
        if margins.inner or not is_strict or len(footers) < margins.footers:
            return target, margins.above, self._tidied(margins, style, target)
        ends = [end for _, end in islice(records(lines_of(self.path), self.dialect), margins.above)]
        if footers:
            size = self.path.stat().st_size
            shutil.copyfile(self.path, target)
            os.truncate(target, size - sum(map(len, lines_before(self.path, size, len(footers)))))
        return target if footers else self.path, max(ends, default=0), replace(style, footers=footers)

    def _tidied(self, margins: Margins, style: Style, target: Path) -> Style:
        """Margins become blank lines, so that every row keeps its number."""
        wanted, inner, waiting = set(margins.inner), {}, deque[Sequence[str]]()
        with target.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, delimiter=self.dialect.separator, lineterminator="\n")
            for number, (row, _) in enumerate(records(lines_of(self.path), self.dialect)):
                if number in wanted:
                    inner[number - margins.above] = row
                waiting.append(() if number in wanted or number < margins.above else row)
                if len(waiting) > margins.footers:
                    writer.writerow(waiting.popleft())
        return replace(style, inner=inner, footers=list(waiting))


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
            return InputError("encoding", NOT_UTF8)
        except csv.Error:
            return InputError("file", f"line {line} has a quote that is not closed, or text after it", [line])
    return InputError("file", 'a cell holds a bare quote; put such a cell in quotes, and write its own as ""')


def _blank_lines(path: Path, skipped: int, is_empty: Mask) -> Mask:
    """Polars reads a blank line and a row of empty cells alike, but only the second is a row to fill."""
    with path.open("rb") as binary:
        is_blank = np.fromiter((not line.strip(b" \r\n") for line in islice(binary, skipped, None)), bool)
    return is_blank & is_empty if len(is_blank) == len(is_empty) else is_empty
