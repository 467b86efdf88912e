"""The data set file: an upload's cells and axes, the account of its reading, and the plan that gave them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tensorfill.archive import container
from tensorfill.archive.axes import AXES_PART, axes_of_version_1
from tensorfill.archive.cells import CELLS_PARTS, Cells, decode_cells, encode_cells
from tensorfill.archive.container import File, Format, Stored, as_json, from_json


@dataclass(frozen=True)
class StoredDataset:
    """The reading and the plan are JSON here. `tables` gives them their meaning."""

    cells: Cells
    reading: Mapping[str, Any]
    plan: Mapping[str, Any] | None  # Version 1 stored none.


def _from_version_1(old: Stored) -> Stored:
    container.require(old, DATASET, {"reading": ["about"], "axes": ["axis_labels"]})
    about = from_json(old["about"])
    shape = tuple(about["reading"]["shape"])
    names = [f"indices_{axis}" for axis in range(len(shape))]
    container.require(old, DATASET, {"cells": ["values", *names]})
    container.refuse_strangers(old, DATASET, r"about|values|indices_\d+|" + AXES_PART["axes"])
    cells = Cells([old[name] for name in names], old["values"], shape, axes_of_version_1(old, shape, about))
    return container.with_arrays(old, encode_cells(cells) | {"reading": as_json(about["reading"])})


DATASET = Format(
    "data set file",
    "dataset",
    CELLS_PARTS | {"reading": "reading", "plan": "plan"},
    (_from_version_1,),
)


def write_dataset(file: File, dataset: StoredDataset) -> None:
    arrays = encode_cells(dataset.cells) | {"reading": as_json(dataset.reading)}
    container.write(file, DATASET, arrays | ({} if dataset.plan is None else {"plan": as_json(dataset.plan)}))


def read_dataset(file: File) -> StoredDataset:
    with container.read(file, DATASET) as arrays:
        cells, plan = decode_cells(arrays), from_json(arrays["plan"]) if "plan" in arrays else None
        return StoredDataset(cells, from_json(arrays["reading"]), plan)
