"""What the pipeline asks of an expert. Cells and estimates are in standard units and the user's coordinates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.split import Split


@dataclass(frozen=True)
class Trial[Stored]:
    """An expert that has seen the kept cells. `Stored` is what it adds to the model, such as a train."""

    # Of every cell. A held cell's estimate comes from choices that its own part had no say in.
    estimates: Floats
    refit: Callable[[], Stored]  # with the holdout put back
    unknowns: int = 1  # about how many cells a slice needs before the expert knows it


class Expert[Stored](Protocol):
    def fit(self, cells: Observations, split: Split) -> Trial[Stored]: ...
