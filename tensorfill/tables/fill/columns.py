"""One value column with its estimates put in. No observed cell changes."""

import numpy as np
import polars as pl

from tensorfill.core.arrays import Floats, Mask
from tensorfill.tables.read.levels import as_cells
from tensorfill.tables.read.spellings import as_text

EXACT_INTEGERS = 2**53  # beyond this, floating point skips some


def with_levels(cells: pl.Series, numbers: Floats, is_gap: Mask, levels: tuple[str, ...]) -> pl.Series:
    texts = pl.Series(levels, dtype=pl.String).gather(np.where(is_gap, numbers, 0).astype(np.int64))
    new = as_cells(texts, cells.dtype)
    return new.zip_with(pl.Series(is_gap), cells.cast(new.dtype))


def filled_type(cells: pl.Series, numbers: Floats) -> pl.DataType:
    """Floating point, unless that cannot hold what the whole column does. `numbers` are its values."""
    dtype = cells.dtype
    if dtype.is_float() or dtype.is_decimal() or dtype == pl.Duration:
        return dtype
    if not np.fmax.reduce(np.abs(numbers), initial=0) >= EXACT_INTEGERS:
        return pl.Float64()
    if dtype.is_integer():
        return dtype
    is_given = pl.Series(~np.isnan(numbers))
    are_integers = (
        not cells.filter(is_given).cast(pl.String).str.strip_chars().cast(pl.Int64, strict=False).has_nulls()
    )
    return pl.Int64() if are_integers else pl.Float64()


def with_numbers(cells: pl.Series, numbers: Floats, is_gap: Mask, dtype: pl.DataType) -> pl.Series:
    """`numbers` are the observed values and the estimates."""
    new = pl.Series(numbers)
    if dtype.is_float():
        return new.cast(dtype)
    if isinstance(dtype, pl.Duration):
        new = (new * {"ms": 1e3, "us": 1e6, "ns": 1e9}[dtype.time_unit]).round().cast(pl.Int64)
    elif dtype.is_integer():
        lowest, highest = (
            end.item() for end in (pl.Series(dtype=dtype).lower_bound(), pl.Series(dtype=dtype).upper_bound())
        )
        new = new.round().clip(float(lowest), np.nextafter(float(highest), 0))
    old = (cells.str.strip_chars() if cells.dtype == pl.String else cells).cast(dtype, strict=False)
    return new.cast(dtype, strict=False).zip_with(pl.Series(is_gap), old)


def with_texts(
    cells: pl.Series, estimates: pl.Series, is_gap: Mask, decimal: str, unit: tuple[str, str]
) -> pl.Series:
    """`estimates` are the text of the gaps' numbers, which gets the column's decimal mark and unit."""
    if cells.dtype != pl.String:
        cells = cells.cast(pl.String) if cells.dtype.is_numeric() else as_text(cells)
        cells = cells.str.replace(".", decimal, literal=True)
    if not len(estimates):
        return cells
    before, after = unit
    estimates = estimates.str.replace(".", decimal, literal=True) + after
    if before:
        estimates = estimates.str.replace("^(-?)", "${1}" + before.replace("$", "$$"))
    return cells.clone().scatter(np.flatnonzero(is_gap), estimates)
