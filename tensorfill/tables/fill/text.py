"""A filled table as delimited text, in the style and the encoding of the file that was read."""

import codecs
import csv
import io
from collections.abc import Iterator, Sequence

import polars as pl

from tensorfill.tables import formulas
from tensorfill.tables.fill.table import FilledTable
from tensorfill.tables.read.spellings import as_text
from tensorfill.tables.sources import Line, TextRows


class TextWriter:
    """`format` is csv, tsv, or txt, which keeps any separator. A .csv is given no tabs or spaces."""

    def __init__(self, table: FilledTable, format: str) -> None:
        self._table, self._style = table, (style := table.placed.table.style)
        is_kept = table.placed.table.format == "csv" and (format == "txt" or style.separator not in "\t ")
        self._separator = style.separator if is_kept else "," if style.decimal == "." else ";"
        self._separator = {"tsv": "\t", "tns": " ", "mtx": " "}.get(format, self._separator)

    def count_guarded(self) -> int:
        """An added row or a filled category may repeat such a cell, so if there is one, all the rows are made."""
        table = self._table
        margins = [*table.rows_above, *self._style.inner.values(), *self._style.footers]
        pairs = (
            zip(row, formulas.in_row(formulas.guarded, row), strict=True) for row in map(self._cells, margins)
        )
        count = sum(old != new for row in pairs for old, new in row)
        if any(map(_count_unsafe, table.texts())):
            count += sum(map(_count_unsafe, table.batches(as_written=True)))
        return count

    def pieces(self, guards: bool) -> Iterator[bytes]:
        encoding = self._style.encoding
        return (
            self._utf8(guards)
            if encoding == "utf-8"
            else codecs.iterencode(map(bytes.decode, self._utf8(guards)), encoding, "replace")
        )

    def _utf8(self, guards: bool) -> Iterator[bytes]:
        yield "\ufeff".encode() * self._style.byte_order_mark
        for section in self._table.sections(as_written=True):
            yield self.data(section, guards) if isinstance(section, pl.DataFrame) else self._lines(section)

    def data(self, batch: pl.DataFrame, guards: bool = False) -> bytes:
        batch, text = _as_written(batch), io.BytesIO()
        (batch.with_columns(formulas.guarded(pl.col(pl.String))) if guards else batch).write_csv(
            text,
            include_header=False,
            separator=self._separator,
            line_terminator=self._style.line_end,
            decimal_comma=self._style.decimal == ",",
        )
        return text.getvalue()

    def _lines(self, rows: TextRows) -> bytes:
        text, end = io.StringIO(), self._style.line_end
        writer = csv.writer(text, delimiter=self._separator, lineterminator=end)
        for row in (formulas.in_row(formulas.guarded, self._cells(each)) for each in rows):
            if isinstance(row, Line) and row.text is not None and self._separator == self._style.separator:
                text.write(row.text + end)
            else:
                writer.writerow(row)
        return text.getvalue().encode()

    def _cells(self, row: Sequence[str]) -> Sequence[str]:
        """Where spaces set the cells apart, a line of prose is still one cell."""
        is_prose = self._style.separator == " " != self._separator and not any(
            row is each for each in self._style.units
        )
        return [row.text] if is_prose and isinstance(row, Line) and row.text else row


def _as_written(batch: pl.DataFrame) -> pl.DataFrame:
    others = batch.select(~pl.selectors.by_dtype(pl.String, pl.Boolean) - pl.selectors.numeric())
    return batch.with_columns(as_text(cells) for cells in others)


def _count_unsafe(frame: pl.DataFrame) -> int:
    columns = _as_written(frame.select(~pl.selectors.temporal())).select(pl.col(pl.String)).get_columns()
    cells = pl.concat([pl.Series([], dtype=pl.String), *columns]).to_frame()
    return int(cells.select(formulas.are_unsafe(pl.first()).sum()).item())
