"""Small files that are huge once they are read."""

import io
import zipfile

import numpy as np
import polars as pl
import xlsxwriter


def workbook(rows, note="", stray=None):
    """A table with gaps, whose rows may share one note, and which may have a cell far from the others."""
    file, random = io.BytesIO(), np.random.default_rng(0)
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b", "note"] if note else ["a", "b"])
        for row, value in enumerate(random.normal(size=rows).round(2), 1):
            sheet.write_row(row, 0, [value, 2 * value if row % 9 else None, note or None])
        if stray:
            sheet.write(stray, "end")
    return file.getvalue()


def repeated_text(rows, length):
    """Parquet, which stores the text once."""
    file, numbers = io.BytesIO(), pl.int_range(rows)
    note = pl.lit("x" * length)
    table = pl.select(a=numbers % 7 / 2, b=pl.when(numbers % 9 > 0).then(numbers % 5 / 2), note=note)
    table.write_parquet(file)
    return file.getvalue()


def nearly_empty_array(side):
    """An .npz of side x side gaps, but for the first few rows."""
    file, gaps = io.BytesIO(), np.full(side, np.nan, np.float16)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("a.npy", "w") as member:
        header = {"descr": "<f2", "fortran_order": False, "shape": (side, side)}
        np.lib.format.write_array_header_1_0(member, header)
        for row in range(side):
            member.write(
                np.where((row < 30) & (np.arange(side) < 30), row + np.arange(side) % 30, gaps).astype("<f2")
            )
    return file.getvalue()
