"""MATLAB's .mat. Version 7.3 is HDF5, and needs the netcdf extra."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from scipy.io import loadmat, matlab, whosmat
from scipy.sparse import csc_array, issparse

from tensorfill.tables.failures import reading_as
from tensorfill.tables.formats import File
from tensorfill.tables.formats.arrays import choose_array, sparse_table
from tensorfill.tables.formats.hdf5 import refuse_links, require_extra
from tensorfill.tables.sources import Dense, Table

_NUMBERS = ("double", "single", "sparse", "int", "uint")


def read_mat(file: File) -> Table | Dense:
    with reading_as("a .mat file"):
        is_hdf5 = matlab.matfile_version(file.path, appendmat=False)[0] == 2
        array, about = (_load_hdf5 if is_hdf5 else _load)(file)
        if issparse(array):
            return replace(sparse_table("mat", array), **about)
        return Dense("mat", np.asarray(array), **about)


def _load(file: File) -> tuple[Any, dict[str, Any]]:
    found = {name: (shape, kind) for name, shape, kind in whosmat(file.path, appendmat=False)}
    shapes = {name: shape for name, (shape, kind) in found.items() if kind.startswith(_NUMBERS)}
    name, about = choose_array(file, shapes, list(found))
    if found[name][1] != "sparse":
        file.limits.check_cells(prod(shapes[name]))
    return loadmat(file.path, appendmat=False, variable_names=[name], spmatrix=False)[name], about


def _load_hdf5(file: File) -> tuple[Any, dict[str, Any]]:
    """A dense array has its axes in reverse. A sparse one is a group that holds its compressed columns."""
    require_extra()
    import h5py

    refuse_links(file.path)
    with h5py.File(file.path) as root:
        shapes = {}
        for name, item in root.items():
            if item.attrs.get("MATLAB_class") in (b"char", b"logical"):
                continue
            if isinstance(item, h5py.Dataset) and item.dtype.kind in "fiu":
                shapes[name] = item.shape[::-1]
            elif "MATLAB_sparse" in item.attrs and "data" in item:
                shapes[name] = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
        name, about = choose_array(file, shapes, list(root))
        if isinstance(item := root[name], h5py.Dataset):
            file.limits.check_cells(item.size)
            return np.asarray(item).T, about
        file.limits.check_cells(sum(item[part].size for part in ("data", "ir", "jc")))
        rows, starts = (np.asarray(item[part], np.int64) for part in ("ir", "jc"))
        return csc_array((np.asarray(item["data"]), rows, starts), shapes[name]), about
