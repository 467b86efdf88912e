"""NetCDF, which needs the netcdf extra."""

from contextlib import ExitStack
from typing import Any

from tensorfill.tables.failures import reading_as
from tensorfill.tables.formats import File
from tensorfill.tables.formats.hdf5 import refuse_links, require_extra
from tensorfill.tables.formats.xarray_objects import from_xarray
from tensorfill.tables.sources import Dense

# Indexing loads the coordinates, so it waits until their sizes have been checked. Times are decoded one by one.
_LAZILY: dict[str, Any] = {"create_default_indexes": False, "decode_times": False, "decode_timedelta": False}


def read_netcdf(file: File) -> Dense:
    require_extra()
    import h5py
    import xarray

    with reading_as("a NetCDF file"), ExitStack() as opened:
        if h5py.is_hdf5(file.path):
            refuse_links(file.path)
            groups = xarray.open_groups(file.path, engine="h5netcdf", phony_dims="access", **_LAZILY)
        else:
            groups = {"/": xarray.open_dataset(file.path, engine="scipy", **_LAZILY)}
        for group in groups.values():
            opened.callback(group.close)
        file.limits.check_cells(sum(sum(group.sizes.values()) for group in groups.values()))
        return from_xarray(groups, *file.chooser.variables(groups), file.limits, "netcdf")
