"""xarray's variables as one dense array, and their filled copies."""

from collections.abc import Callable, Hashable, Sequence
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tensorfill.core.errors import InputError
from tensorfill.tables.account import listed
from tensorfill.tables.formats.pandas_objects import as_polars
from tensorfill.tables.options import Limits
from tensorfill.tables.sources import Dense, Shapes

if TYPE_CHECKING:
    import xarray


def from_xarray(
    variables: "xarray.Dataset", choose: Callable[[Shapes], list[str]], limits: Limits, format: str
) -> tuple[Dense, list[Hashable]]:
    """The variables that `choose` picks among those of numbers. Several become one more axis."""
    numeric = {
        str(name): name
        for name, array in variables.data_vars.items()
        if array.dtype.kind in "fiu" and array.ndim
    }
    if not numeric:
        raise InputError("file", "holds no array of numbers")
    chosen = choose({text: variables[name].shape for text, name in numeric.items()})
    arrays = [variables[numeric[text]] for text in chosen]
    dims = arrays[0].dims
    if any(set(array.dims) != set(dims) for array in arrays):
        raise InputError(
            "variable", f"{listed(chosen)} have different axes; choose, such as variable={chosen[0]}"
        )
    limits.check_cells(len(arrays) * prod(arrays[0].shape))
    names: Sequence[str] = [str(dim) for dim in dims]
    coordinates = {
        n: as_polars(variables[dim].to_index().to_series())
        for n, dim in enumerate(dims)
        if dim in variables.coords
    }
    others = [str(name) for name in variables.data_vars if str(name) not in chosen]
    notes = [f"Read {listed(chosen)}, and not {listed(others)}."] if others else []
    choices = {"arrays": chosen}
    values = [array.transpose(*dims).to_numpy() for array in arrays]
    if len(values) == 1:
        return Dense(format, values[0], names, coordinates, None, notes, choices), [arrays[0].name]
    coordinates[len(dims)] = pl.Series(chosen)
    dense = Dense(
        format, np.stack(values, axis=-1), [*names, "variable"], coordinates, len(dims), notes, choices
    )
    return dense, [array.name for array in arrays]


def to_xarray(
    filled: NDArray[Any], variables: "xarray.Dataset", names: Sequence[Hashable]
) -> "xarray.Dataset":
    """Undoes `from_xarray`."""
    dims, result = variables[names[0]].dims, variables.copy()
    for name, values in zip(names, np.moveaxis(filled, -1, 0) if len(names) > 1 else [filled], strict=True):
        old = variables[name]
        values = values.astype(old.dtype) if old.dtype.kind == "f" else values
        result[name] = old.transpose(*dims).copy(data=values).transpose(*old.dims)
    return result
