"""A file's observed cells and labels, the account of how it was read, and the plan that it was read by."""

from dataclasses import dataclass
from functools import cached_property

from tensorfill.archive import dataset_file
from tensorfill.archive.cells import Cells
from tensorfill.archive.container import File
from tensorfill.core.axes import Axis
from tensorfill.core.observations import Observations
from tensorfill.tables.account import Reading
from tensorfill.tables.plan import Plan, dump_plan


@dataclass(frozen=True)
class Dataset:
    """Distinct cells with finite values."""

    cells: Cells
    reading: Reading
    plan: Plan

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.cells.axes

    @cached_property
    def observations(self) -> Observations:
        return self.cells.observations()

    def save(self, file: File) -> None:
        stored = dataset_file.StoredDataset(self.cells, self.reading.model_dump(), dump_plan(self.plan))
        dataset_file.write_dataset(file, stored)
