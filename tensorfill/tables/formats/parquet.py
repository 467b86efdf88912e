"""Parquet, with its column types kept."""

import polars as pl

from tensorfill.tables.failures import reading_as
from tensorfill.tables.formats import File
from tensorfill.tables.sources import Table, key


def read_parquet(file: File) -> Table:
    with reading_as("a Parquet file"):
        frame = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
        headers = frame.collect_schema().names()
        file.limits.check_columns(len(headers))
        file.limits.check_cells(frame.select(pl.len()).collect().item() * len(headers))
    return Table("parquet", frame.rename({name: key(column) for column, name in enumerate(headers)}), headers)
