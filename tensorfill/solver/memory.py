"""What a model remembers of its fit, so that draws and updates can go on from there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats, Integers
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.prepare.frame import Frame
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.sampler.saved import SavedChains
from tensorfill.solver.task import Task

# The chains may take as much as the train does, and this much more.
SPARE_BYTES = 1_000_000


@dataclass(frozen=True)
class Memory:
    chains: SavedChains | None  # None for a method that samples nothing
    slices: Sequence[Integers | None]  # for each folded axis, those that the chains have; None for all
    gain: float  # the weight of low rank beside the mean
    effort: float
    specialists: tuple[str, ...]  # those that were consulted
    tested: tuple[int, float]  # the number of cells, and of gaps, when the holdout last spoke
    persistence: Floats  # how errors go together along each axis: see `holdout.persistence`
    # For each quantity of a table of records, how far its draws follow the Gaussian alone.
    gaussian_shares: Floats

    def frame(self, estimator: Estimator) -> Frame:
        return Frame(estimator.fold, estimator.quantities, self.slices)

    def ensemble(self, estimator: Estimator) -> Ensemble:
        """The chains, at work on the model's cells."""
        assert self.chains is not None
        ensemble = self.chains.resumed(Task.plain(self.frame(estimator).tidied(estimator.standard)))
        for member in ensemble.members:
            member.chain.enter("sampling")
        return ensemble

    def places(self, before: Frame, after: Frame) -> list[Integers]:
        """Where the slices of the chains lie in a frame that has them all, and perhaps more."""
        old = (
            np.arange(size) if own is None else own
            for own, size in zip(self.slices, before.fold.shape, strict=True)
        )
        return [
            own if new is None else np.searchsorted(new, own)
            for own, new in zip(old, after.kept, strict=True)
        ]
