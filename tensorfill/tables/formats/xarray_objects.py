"""xarray's variables as one dense array, and their filled copies."""

import posixpath
from collections.abc import Hashable, Mapping, Sequence
from math import prod
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tensorfill.core.arrays import Floats, Mask
from tensorfill.core.errors import InputError
from tensorfill.tables.account import listed
from tensorfill.tables.formats.conventions import labels_of, valid_values
from tensorfill.tables.options import Limits
from tensorfill.tables.plan import GridPlan
from tensorfill.tables.sources import Dense

if TYPE_CHECKING:
    import xarray

Groups = Mapping[str, "xarray.Dataset"]  # by their paths


def numeric_variables(group: xarray.Dataset) -> dict[str, xarray.DataArray]:
    return {
        str(name): array
        for name, array in group.data_vars.items()
        if array.dtype.kind in "fiu" and array.ndim
    }


def from_xarray(groups: Groups, chosen: list[str], grid: GridPlan, limits: Limits, format: str) -> Dense:
    """Several variables become one more axis."""
    numeric = numeric_variables(variables := groups[grid.group])
    arrays = [numeric[name] for name in chosen]
    dims = arrays[0].dims
    if any(set(array.dims) != set(dims) for array in arrays):
        raise InputError(
            "variable", f"{listed(chosen)} have different axes; choose, such as variable={chosen[0]}"
        )
    limits.check_cells(len(arrays) * prod(arrays[0].shape))
    names, coordinates, calendars = [str(dim) for dim in dims], {}, dict[int, tuple[Floats, float]]()
    above = [groups[str(path)] for path in PurePosixPath(grid.group).parents]
    for number, (dim, size) in enumerate(zip(dims, arrays[0].shape, strict=True)):
        found = (group[dim].variable for group in (variables, *above) if dim in group.coords)
        if (coordinate := next(found, None)) is not None and coordinate.shape == (size,):
            coordinates[number], calendar = labels_of(coordinate)
            calendars |= {} if calendar is None else {number: calendar}
    others = [str(name) for name in variables.data_vars if str(name) not in chosen]
    notes = [f"Read {listed(chosen)}, and not {listed(others)}."] if others else []
    turned = [array.transpose(*dims) for array in arrays]
    values = [valid_values(array) if grid.checks_range else array.to_numpy() for array in turned]
    excluded, is_stacked = _excluded(groups, grid, dims), len(values) > 1
    if is_stacked:
        names, coordinates[len(dims)] = [*names, "variable"], pl.Series(chosen)
    return Dense(
        format,
        np.stack(values, axis=-1) if is_stacked else values[0],
        names,
        coordinates,
        len(dims) if is_stacked else None,
        notes,
        {"arrays": chosen, "grid": grid},
        excluded[..., None] if is_stacked and excluded is not None else excluded,
        calendars,
    )


def laid_along(array: xarray.DataArray, dims: Sequence[Hashable]) -> NDArray[Any]:
    """The variable's values along these axes. An axis that it lacks has length 1."""
    return array.expand_dims([dim for dim in dims if dim not in array.dims]).transpose(*dims).to_numpy()


def _excluded(groups: Groups, grid: GridPlan, dims: Sequence[Hashable]) -> Mask | None:
    if grid.mask is None:
        return None
    group, name = posixpath.split(grid.mask)
    mask = laid_along(groups[group][name], dims).astype(np.float64)
    return np.isin(mask, [each for each in grid.excluded if each is not None]) | (
        np.isnan(mask) & (None in grid.excluded)
    )


def by_variable(filled: NDArray[Any], count: int) -> Sequence[NDArray[Any]]:
    """Undoes the stacking of `count` variables."""
    return list(np.moveaxis(filled, -1, 0)) if count > 1 else [filled]


def to_xarray(filled: NDArray[Any], variables: xarray.Dataset, chosen: Sequence[str]) -> xarray.Dataset:
    """Undoes `from_xarray`."""
    numeric, result = numeric_variables(variables), variables.copy()
    dims = numeric[chosen[0]].dims
    for name, values in zip(chosen, by_variable(filled, len(chosen)), strict=True):
        old = numeric[name]
        values = values.astype(old.dtype) if old.dtype.kind == "f" else values
        result[old.name] = old.transpose(*dims).copy(data=values).transpose(*old.dims)
    return result
