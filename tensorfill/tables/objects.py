"""Arrays and frames in memory as sources, and the way back to them."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tensorfill.core.errors import InputError
from tensorfill.tables.fill.table import FilledTable
from tensorfill.tables.formats.pandas_objects import from_pandas, to_pandas
from tensorfill.tables.formats.xarray_objects import from_xarray, to_xarray
from tensorfill.tables.options import Limits, ReadOptions
from tensorfill.tables.read.guess.choosing import Guesser
from tensorfill.tables.sources import Dense, Table, keyed


def adapt(data: Any, options: ReadOptions, limits: Limits) -> tuple[Table | Dense, Callable[[Any], Any]]:
    """`data` as a source, and the way back from that source, once filled, to an object like `data`.

    That takes a `FilledTable` for a table, and the filled values for a dense array.
    """
    if isinstance(data, pl.LazyFrame):
        return _from_polars(data.collect()), lambda filled: _to_polars(filled).lazy()
    if isinstance(data, pl.DataFrame):
        return _from_polars(data), _to_polars
    if isinstance(data, pl.Series):
        return _from_polars(data.to_frame()), lambda filled: _to_polars(filled).to_series()
    if _is_a(data, "pandas.DataFrame"):
        return from_pandas(data), lambda filled: to_pandas(filled, data)
    if _is_a(data, "pandas.Series"):
        table, rebuild = adapt(data.to_frame("value"), options, limits)
        return table, lambda filled: rebuild(filled)["value"].rename(data.name)
    if _is_a(data, "xarray.DataArray"):
        dense, _ = adapt(
            data.to_dataset(name="the array"), options.model_copy(update={"variable": []}), limits
        )
        return dense, lambda filled: data.copy(data=filled)
    if _is_a(data, "xarray.Dataset"):
        chosen, grid = Guesser(options).variables({"/": data})
        return from_xarray({"/": data}, chosen, grid, limits, "xarray"), lambda filled: to_xarray(
            filled, data, chosen
        )
    if isinstance(data, np.ma.MaskedArray):
        dense = Dense("numpy", _as_array(data.data), masked=np.ma.getmaskarray(data))
        return dense, lambda filled: np.ma.MaskedArray(filled, mask=False)
    if isinstance(data, np.ndarray | list | tuple):
        return Dense("numpy", _as_array(data)), lambda filled: filled
    other = "impute_file" if isinstance(data, str | os.PathLike) else "fit for the cells of a sparse tensor"
    raise InputError("data", f"must be an array or a frame, and is a {type(data).__name__}; use {other}")


def _as_array(data: Any) -> Any:
    try:
        array = np.asarray(data)
        return array.astype(np.float64) if array.dtype == object else array  # None is a gap.
    except TypeError, ValueError:
        raise InputError("data", "must be a rectangular array of numbers, with NaN in its gaps") from None


def save_object(data: Any, folder: Path) -> Path:
    """Write `data` to a file that reads as `data` itself would."""
    if _is_a(data, "xarray.Dataset") or _is_a(data, "xarray.DataArray"):
        data.to_netcdf(folder / "array.nc", engine="h5netcdf")
        return folder / "array.nc"
    source, _ = adapt(data, ReadOptions.model_validate({}), Limits())
    if isinstance(source, Dense):
        np.save(
            folder / "array.npy",
            source.values if source.masked is None else source.numbers(),
            allow_pickle=False,
        )
        return folder / "array.npy"
    if len(set(source.headers)) < len(source.headers):
        raise InputError("data", "has two columns of one name; give each its own")
    names = dict(zip(source.frame.collect_schema(), source.headers, strict=True))
    source.frame.rename(names).sink_parquet(folder / "frame.parquet")
    return folder / "frame.parquet"


def _is_a(data: object, qualified_name: str) -> bool:
    """Check an object's type without importing its library. Whoever has such an object has imported it already."""
    library, name = qualified_name.rsplit(".", 1)
    return library in sys.modules and isinstance(data, getattr(sys.modules[library], name))


def _from_polars(frame: pl.DataFrame) -> Table:
    return Table("polars", keyed(frame.get_columns()), frame.columns, first_row=0)


def _to_polars(filled: FilledTable) -> pl.DataFrame:
    frame = pl.concat(filled.batches(as_written=False))
    return frame.rename(dict(zip(frame.columns, filled.unique_names, strict=True)))
