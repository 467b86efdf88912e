"""Observed cells, as every file stores them, and the file of those that came with a job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorfill.archive import container
from tensorfill.archive.container import Arrays, File, Format, Stored, as_json, from_json
from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations

CELLS_PART = {"cells": r"cells_(shape|values|facts|indices_\d+)"}


@dataclass(frozen=True)
class Cells:
    """`Observations` with an array of indices for each axis, of any integer type."""

    indices: Sequence[NDArray[np.integer[Any]]]
    values: Floats
    shape: tuple[int, ...]
    quantity_axis: int | None = None
    periods: Mapping[int, tuple[int, ...]] = field(default_factory=dict)

    @staticmethod
    def of(cells: Observations) -> "Cells":
        return Cells(list(cells.indices.T), cells.values, cells.shape, cells.quantity_axis, cells.periods)

    def observations(self) -> Observations:
        indices = np.stack(self.indices, axis=1, dtype=np.int32)
        return Observations(
            indices, self.values, self.shape, quantity_axis=self.quantity_axis, periods=self.periods
        )


def encode_cells(cells: Cells) -> Arrays:
    """Each axis keeps its indices in the narrowest type that holds them."""
    arrays: Arrays = {
        "cells_shape": np.array(cells.shape, np.int64),
        "cells_values": cells.values,
        "cells_facts": as_json({"quantity_axis": cells.quantity_axis, "periods": dict(cells.periods)}),
    }
    for axis, (indices, size) in enumerate(zip(cells.indices, cells.shape, strict=True)):
        _check_range(indices, size)
        arrays[f"cells_indices_{axis}"] = indices.astype(np.min_scalar_type(size - 1), copy=False)
    return arrays


def decode_cells(arrays: Stored) -> Cells:
    shape, facts = tuple(arrays["cells_shape"].tolist()), from_json(arrays["cells_facts"])
    values = np.ascontiguousarray(arrays["cells_values"], np.float64)
    indices = [arrays[f"cells_indices_{axis}"] for axis in range(len(shape))]
    for column, size in zip(indices, shape, strict=True):
        _check_range(column, size)
        if column.shape != (len(values),):
            raise ValueError("each value needs an index on each axis")
    periods = {int(axis): tuple(cycles) for axis, cycles in facts["periods"].items()}
    return Cells(indices, values, shape, facts["quantity_axis"], periods)


def _check_range(indices: NDArray[Any], size: int) -> None:
    """Kernels do not check their indices."""
    if indices.dtype.kind not in "iu" or indices.min(initial=0) < 0 or indices.max(initial=0) >= size:
        raise ValueError("a cell lies outside the shape")


def _from_version_1(old: Stored) -> Stored:
    container.require(old, JOB_CELLS, {"cells": ["indices", "values", "shape"]})
    return encode_cells(Cells(list(old["indices"].T), old["values"], tuple(old["shape"].tolist())))


JOB_CELLS = Format("cells file", "job", CELLS_PART, (_from_version_1,))


def write_cells(file: File, cells: Observations) -> None:
    container.write(file, JOB_CELLS, encode_cells(Cells.of(cells)))


def read_cells(file: File) -> Observations:
    with container.read(file, JOB_CELLS) as arrays:
        return decode_cells(arrays).observations()
