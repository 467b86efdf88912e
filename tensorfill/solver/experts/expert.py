"""What the pipeline asks of an expert. Cells and estimates are in standard units and the user's coordinates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.split import Split

# What an expert adds to the stored model: a train for low rank, and a number for each quantity for the mean.
Stored = TypeVar("Stored", covariant=True)


@dataclass(frozen=True)
class Trial(Generic[Stored]):
    """An expert that has seen the kept cells."""

    # Of every cell. A held cell's estimate comes from choices that its own part had no say in.
    estimates: Floats
    refit: Callable[[], Stored]  # with the holdout put back
    unknowns: int = 1  # about how many cells a slice needs before the expert knows it


class Expert(Protocol[Stored]):
    def fit(self, cells: Observations, split: Split) -> Trial[Stored]: ...
