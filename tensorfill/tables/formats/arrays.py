"""NumPy's .npy and .npz. No pickle is ever loaded."""

import zipfile
from math import prod
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from tensorfill.core.axes import quote
from tensorfill.core.errors import InputError
from tensorfill.tables.account import listed
from tensorfill.tables.failures import reading_as
from tensorfill.tables.formats import File
from tensorfill.tables.sources import Dense, Shapes, Table, cell_table


def read_npy(file: File) -> Dense:
    with reading_as("a .npy file"), file.path.open("rb") as binary:
        _checked_shape(binary, file)
        binary.seek(0)
        return Dense("npy", npy.read_array(binary, allow_pickle=False))


def read_npz(file: File) -> Table | Dense:
    """One dense array, a matrix saved by SciPy, or the `indices`, `values` and `shape` that `fit` takes."""
    with reading_as("an .npz file"), zipfile.ZipFile(file.path) as archive, np.load(file.path) as arrays:
        shapes = {name: _checked_shape(archive.open(f"{name}.npy"), file, name) for name in arrays}
        if not file.chooser.named_arrays and {"format", "data", "shape"} <= shapes.keys():
            from scipy.sparse import load_npz

            return sparse_table("npz", load_npz(file.path))
        if not file.chooser.named_arrays and {"indices", "values", "shape"} <= shapes.keys():
            indices, values, shape = arrays["indices"], arrays["values"], arrays["shape"]
            if values.ndim != 1 or shape.ndim != 1 or indices.shape != (len(values), len(shape)):
                raise InputError(
                    "file", "indices should have a row for each value, and a column for each axis"
                )
            return cell_table("npz", indices, values, shape.tolist())
        numeric = {name: shape for name, shape in shapes.items() if shape}
        name, about = choose_array(file, numeric, list(shapes))
        return Dense("npz", arrays[name], **about)


def choose_array(file: File, numeric: Shapes, names: list[str]) -> tuple[str, dict[str, Any]]:
    """The array to read, and the fields of its source that record the choice."""
    if not numeric:
        raise InputError("file", "holds no array of numbers")
    chosen = file.chooser.array(numeric)
    others = [name for name in names if name != chosen]
    notes = [f"Read the array {quote(chosen)}, and not {listed(others)}."] if others else []
    return chosen, {"notes": notes, "choices": {"arrays": [chosen]}}


def _checked_shape(binary: IO[bytes], file: File, name: str | None = None) -> tuple[int, ...]:
    """The shape in a .npy header, checked before anything is allocated. In an archive, text has no shape."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(binary) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(binary)
    if dtype.hasobject and (name is None or name in file.chooser.named_arrays):
        raise InputError("file", "holds pickled objects, which are never loaded; save an array of numbers")
    file.limits.check_cells(prod(shape))
    file.limits.check_bytes(prod(shape) * dtype.itemsize)
    return shape if dtype.kind in "fiuc" else ()


def sparse_table(format: str, matrix: Any) -> Table:
    if hasattr(matrix, "check_format"):
        matrix.check_format()
    cells = matrix.tocoo()
    return cell_table(format, np.column_stack(cells.coords), cells.data, cells.shape)
