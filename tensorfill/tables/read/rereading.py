"""Read a stored data set's file again, just as it was read for the fit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tensorfill.archive.dataset_file import StoredDataset
from tensorfill.core.errors import InputError
from tensorfill.tables.options import Limits
from tensorfill.tables.plan import load_plan
from tensorfill.tables.read.applying import apply_plan
from tensorfill.tables.read.placing import Placed, PlacedArray
from tensorfill.tables.read.recorded.plans import recorded_plan


def read_again(
    path: Path, dataset: StoredDataset, options: Mapping[str, Any], limits: Limits
) -> Placed | PlacedArray:
    """`options` are those of the upload, which only a data set with no plan needs."""
    plan = recorded_plan(path, dataset, options, limits) if dataset.plan is None else load_plan(dataset.plan)
    placed = apply_plan(path, plan, dataset.cells.axes, limits)
    shape = tuple(axis.size for axis in placed.axes)
    if (shape, _count_cells(placed)) != (dataset.cells.shape, len(dataset.cells.values)):
        raise InputError("file", "no longer gives the cells that were fitted")
    return placed


def _count_cells(placed: Placed | PlacedArray) -> int:
    if isinstance(placed, Placed) and placed.distinct_rows < len(placed.values):
        return pl.DataFrame(placed.observed_cells()[0], orient="col").n_unique()
    return int(np.count_nonzero(~np.isnan(placed.values)))
