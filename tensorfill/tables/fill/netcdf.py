"""A filled copy of a NetCDF file: the file itself, with estimates written into its gaps and all else as it was."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorfill.core.arrays import Mask
from tensorfill.tables.fill.array import FilledArray
from tensorfill.tables.formats import unpacked
from tensorfill.tables.formats.conventions import Packing
from tensorfill.tables.formats.xarray_objects import by_variable
from tensorfill.tables.options import Limits
from tensorfill.tables.read.placing import PlacedArray


def write_netcdf(
    array: FilledArray, placed: PlacedArray, layers: list[str], limits: Limits, target: Path
) -> None:
    """Each of the `layers` becomes a new variable."""
    import h5py

    source = placed.source
    assert source.path is not None
    if unpacked(source.path, target, limits) != target:
        shutil.copyfile(source.path, target)
    names, dims = (
        source.choices["arrays"],
        source.names[: len(source.names) - (source.quantity_axis is not None)],
    )
    whole = array.whole().reshape(*source.values.shape, -1)
    values, *extras = (by_variable(layer, len(names)) for layer in np.moveaxis(whole, -1, 0))
    gaps = by_variable(placed.is_gap.reshape(source.values.shape), len(names))
    if layers and not h5py.is_hdf5(target):
        _to_version_4(target)
    with _opened(target, source.choices["grid"].group) as group:
        for number, name in enumerate(names):
            variable = group.variables[name]
            order = [dims.index(dim) for dim in variable.dimensions]
            _fill(variable, values[number].transpose(order), gaps[number].transpose(order))
            for layer, extra in zip(layers, extras, strict=True):
                new = f"{name}_{layer}"
                while new in group.variables:
                    new += "_"
                numbers = np.nan_to_num(extra[number]).astype("i1") if layer == "filled" else extra[number]
                group.createVariable(new, numbers.dtype, variable.dimensions)[:] = numbers.transpose(order)


def _to_version_4(path: Path) -> None:
    """The classic format has no room for another variable."""
    import xarray

    raw = xarray.load_dataset(
        path, engine="scipy", mask_and_scale=False, decode_times=False, decode_timedelta=False
    )
    plain = {name: {"_FillValue": None} for name in raw.variables if "_FillValue" not in raw[name].attrs}
    raw.to_netcdf(path, engine="h5netcdf", encoding=plain)


@contextmanager
def _opened(path: Path, group: str) -> Iterator[Any]:
    """A classic file is changed where its numbers lie: SciPy's writer spoils one with both scalars and records."""
    import h5py
    from h5netcdf.legacyapi import Dataset
    from scipy.io import netcdf_file

    if h5py.is_hdf5(path):
        with Dataset(path, "r+", phony_dims="access") as root:
            yield root if group == "/" else root[group]
        return
    content = np.memmap(path, mode="r+")
    with netcdf_file(path, mmap=True) as classic:
        for variable in classic.variables.values():
            vars(variable)["data"] = _same_part(variable.data, content)
        yield classic
    content.flush()


def _same_part(view: NDArray[Any], content: NDArray[np.uint8]) -> NDArray[Any]:
    """`view` is of a whole file, mapped for reading only. `content` is the same file, mapped for writing."""
    whole = view
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    return np.ndarray(view.shape, view.dtype, content, view.ctypes.data - whole.ctypes.data, view.strides)


def _fill(variable: Any, values: NDArray[Any], is_gap: Mask) -> None:
    stored = np.array(variable[:])
    attributes = {name: getattr(variable, name) for name in Packing.ATTRIBUTES if hasattr(variable, name)}
    packing = Packing.of(stored.dtype.newbyteorder("="), attributes)
    stored[is_gap] = packing.stored(values[is_gap]).astype(stored.dtype)
    variable[:] = stored
