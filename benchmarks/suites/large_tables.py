"""A million cells of series, of a panel and of records: the time, the memory, and how the time grows."""

import multiprocessing
import time
import warnings
from collections.abc import Iterator

import tensorfill
from benchmarks import families
from benchmarks.harness import Row, peak_bytes


def run() -> Iterator[Row]:
    for family in ("series", "panel", "records"):
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            _, (tenth, _), (seconds, peak) = (
                fresh.apply(_measure, (family, 10**power)) for power in (4, 5, 6)
            )
        given = f"{family}, a million cells"
        yield Row("impute", "Python", given, seconds, "a minute", 60, 1)
        yield Row("impute", "Python", given, seconds, "a tenth of the rows", tenth, 12)
        yield Row("impute: peak memory", "Python", given, peak / 1e9, "the limit", 2, 1, "GB")


def _measure(family: str, cells: int) -> tuple[float, int]:
    table, began = getattr(families, family)(cells), time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=tensorfill.FillWarning):
        tensorfill.impute(table)
    return time.perf_counter() - began, peak_bytes()
