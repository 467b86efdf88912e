"""NetCDF, and MATLAB's version 7.3, which is also HDF5. Both need the netcdf extra."""

from importlib.util import find_spec
from math import prod
from pathlib import Path

import numpy as np

from tensorfill.core.errors import InputError
from tensorfill.tables.formats import File, refusing_damage
from tensorfill.tables.formats.arrays import choose_array
from tensorfill.tables.formats.xarray_objects import from_xarray
from tensorfill.tables.sources import Dense


def read_netcdf(file: File) -> Dense:
    _require_extra()
    import h5py
    import xarray

    with refusing_damage("a NetCDF file"):
        if is_hdf5 := h5py.is_hdf5(file.path):
            _refuse_links(file.path)
        engine = "h5netcdf" if is_hdf5 else "scipy"
        # Opening a file loads its coordinates, so their sizes are checked with nothing decoded or indexed.
        with xarray.open_dataset(
            file.path, engine=engine, decode_cf=False, create_default_indexes=False
        ) as raw:
            file.limits.check_cells(sum(raw.sizes.values()))
        with xarray.open_dataset(file.path, engine=engine, decode_timedelta=False) as variables:
            return from_xarray(variables, file.chooser.variables, file.limits, "netcdf")[0]


def read_hdf5_mat(file: File) -> Dense:
    _require_extra()
    import h5py

    _refuse_links(file.path)
    with h5py.File(file.path) as root:
        shapes = {
            name: item.shape
            for name, item in root.items()
            if isinstance(item, h5py.Dataset)
            and item.dtype.kind in "fiu"
            and item.attrs.get("MATLAB_class") not in (b"char", b"logical")
        }
        name, about = choose_array(file, shapes, list(root))
        file.limits.check_cells(prod(shapes[name]))
        return Dense("mat", np.asarray(root[name]).T, **about)  # MATLAB stores its axes in reverse.


def _require_extra() -> None:
    if not all(find_spec(module) for module in ("h5netcdf", "h5py", "xarray")):
        raise InputError("file", "is NetCDF or HDF5, which needs Tensorfill installed with its netcdf extra")


def _refuse_links(path: Path) -> None:
    """HDF5 can take its data from other files, which would let an upload read those of the server."""
    import h5py

    def points_outside(name: str, link: object) -> bool | None:
        item = root[name] if isinstance(link, h5py.HardLink) else None
        is_stored_outside = isinstance(item, h5py.Dataset) and bool(item.external or item.is_virtual)
        return isinstance(link, h5py.ExternalLink) or is_stored_outside or None

    with h5py.File(path) as root:
        if root.visititems_links(points_outside):
            raise InputError("file", "takes its data from other files; save a copy that holds them itself")
