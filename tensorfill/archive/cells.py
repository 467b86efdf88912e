"""Observed cells and their axes, as every file stores them, and the file of those that came with a job."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorfill.archive import container
from tensorfill.archive.axes import AXES_PART, decode_axes, encode_axes
from tensorfill.archive.container import Arrays, File, Format, Stored
from tensorfill.core.arrays import Floats, Mask
from tensorfill.core.axes import Axis
from tensorfill.core.observations import Observations

CELLS_PARTS = {"cells": r"cells_(shape|values|indices_\d+)", "excluded": "cells_excluded", **AXES_PART}


@dataclass(frozen=True)
class Cells:
    """`Observations` with an array of indices for each axis, of any integer type."""

    indices: Sequence[NDArray[np.integer[Any]]]
    values: Floats
    shape: tuple[int, ...]
    axes: tuple[Axis, ...]
    excluded: Mask | None = None

    @staticmethod
    def of(cells: Observations) -> Cells:
        return Cells(list(cells.indices.T), cells.values, cells.shape, cells.axes, cells.excluded)

    def observations(self) -> Observations:
        return Observations(
            np.stack(self.indices, axis=1, dtype=np.int32), self.values, self.shape, self.axes, self.excluded
        )


def encode_cells(cells: Cells) -> Arrays:
    """Each axis keeps its indices in the narrowest type that holds them."""
    arrays: Arrays = {
        "cells_shape": np.array(cells.shape, np.int64),
        "cells_values": cells.values,
        **encode_axes(cells.axes),
        **({} if cells.excluded is None else {"cells_excluded": cells.excluded}),
    }
    for axis, (indices, size) in enumerate(zip(cells.indices, cells.shape, strict=True)):
        _check_range(indices, size)
        arrays[f"cells_indices_{axis}"] = indices.astype(np.min_scalar_type(size - 1), copy=False)
    return arrays


def decode_cells(arrays: Stored) -> Cells:
    shape = tuple(arrays["cells_shape"].tolist())
    values = np.ascontiguousarray(arrays["cells_values"], np.float64)
    indices = [arrays[f"cells_indices_{axis}"] for axis in range(len(shape))]
    for column, size in zip(indices, shape, strict=True):
        _check_range(column, size)
        if column.shape != (len(values),):
            raise ValueError("each value needs an index on each axis")
    if (excluded := arrays.get("cells_excluded")) is not None and np.broadcast_shapes(
        excluded.shape, shape
    ) != shape:
        raise ValueError("the excluded cells do not fit the shape")
    return Cells(indices, values, shape, decode_axes(arrays, shape), excluded)


def _check_range(indices: NDArray[Any], size: int) -> None:
    """Kernels do not check their indices."""
    if indices.dtype.kind not in "iu" or indices.min(initial=0) < 0 or indices.max(initial=0) >= size:
        raise ValueError("a cell lies outside the shape")


def _from_version_1(old: Stored) -> Stored:
    container.require(old, JOB_CELLS, {"cells": ["indices", "values", "shape"]})
    shape = tuple(old["shape"].tolist())
    return encode_cells(Cells(list(old["indices"].T), old["values"], shape, (Axis(),) * len(shape)))


JOB_CELLS = Format("cells file", "job", CELLS_PARTS, (_from_version_1,))


def write_cells(file: File, cells: Observations) -> None:
    container.write(file, JOB_CELLS, encode_cells(Cells.of(cells)))


def read_cells(file: File) -> Observations:
    with container.read(file, JOB_CELLS) as arrays:
        return decode_cells(arrays).observations()
