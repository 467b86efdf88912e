"""What NetCDF 4 and MATLAB 7.3 share."""

from importlib.util import find_spec
from pathlib import Path

from tensorfill.core.errors import InputError


def require_extra() -> None:
    if not all(find_spec(module) for module in ("cftime", "h5netcdf", "h5py", "xarray")):
        raise InputError("file", "is NetCDF or HDF5, which needs Tensorfill installed with its netcdf extra")


def refuse_links(path: Path) -> None:
    """HDF5 can take its data from other files, which would let an upload read those of the server."""
    import h5py

    def points_outside(name: str, link: object) -> bool | None:
        item = root[name] if isinstance(link, h5py.HardLink) else None
        is_stored_outside = isinstance(item, h5py.Dataset) and bool(item.external or item.is_virtual)
        return isinstance(link, h5py.ExternalLink) or is_stored_outside or None

    with h5py.File(path) as root:
        if root.visititems_links(points_outside):
            raise InputError("file", "takes its data from other files; save a copy that holds them itself")
