"""Parquet, with its column types kept."""

import polars as pl

from tensorfill.tables.failures import reading_as
from tensorfill.tables.formats import File
from tensorfill.tables.sources import Table, key

_USUAL_LENGTH = 64


def read_parquet(file: File) -> Table:
    with reading_as("a Parquet file"):
        frame = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
        headers = frame.collect_schema().names()
        file.limits.check_columns(len(headers))
        file.limits.check_cells(frame.select(pl.len()).collect().item() * len(headers))
        texts = pl.selectors.string() | pl.selectors.binary()
        if not file.limits.trusts and frame.select(texts).collect_schema():
            # The first bytes of a cell are covered by the limit on cells.
            lengths = (texts.cast(pl.Binary).bin.size().cast(pl.Int64) - _USUAL_LENGTH).clip(0).sum()
            file.limits.check_text(
                file.path.stat().st_size, sum(frame.select(lengths).collect(engine="streaming").row(0))
            )
    return Table("parquet", frame.rename({name: key(column) for column, name in enumerate(headers)}), headers)
