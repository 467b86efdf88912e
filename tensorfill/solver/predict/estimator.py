"""A fitted model as queries see it: the train, and all that turns its values into answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers, Mask
from tensorfill.core.observations import Observations
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.kernels.lookup import CellIndex, narrow
from tensorfill.solver.kernels.threads import for_each
from tensorfill.solver.predict.correction import Correction, Neighbourhood
from tensorfill.solver.predict.intervals import NO_FEATURES, Intervals
from tensorfill.solver.prepare.folding import Fold
from tensorfill.solver.prepare.quantities import Quantities

_BATCH = 1 << 15  # cells at a time, so that the temporary arrays stay in the cache


class Answer(NamedTuple):
    values: Floats
    observed: Mask
    lower: Floats | None = None
    upper: Floats | None = None


@dataclass(frozen=True)
class Estimator:
    observations: Observations
    train: BlockTT
    fold: Fold
    quantities: Quantities
    intervals: Intervals | None
    correction: Correction | None

    def denoised(self, indices: Indices) -> Floats:
        return self.train.at(self.fold.indices(indices))

    def query(self, indices: Indices | Integers, level: float | None, denoise: bool) -> Answer:
        """32-bit indices are trusted. 64-bit ones are checked on the way, and may raise `IndexError`."""
        if len(indices) <= _BATCH:
            return self._answer(indices, level, denoise)
        # The first batch builds the tables, and shows which arrays an answer has.
        first = [part for part in self._answer(indices[:1], level, denoise) if part is not None]
        whole: list[Any] = [np.empty(len(indices), part.dtype) for part in first]

        def answer_batch(start: int) -> None:
            rows = slice(start, start + _BATCH)
            for array, part in zip(whole, self._answer(indices[rows], level, denoise), strict=False):
                array[rows] = part

        for_each(answer_batch, range(0, len(indices), _BATCH))
        return Answer(*whole)

    def _answer(self, given: Indices | Integers, level: float | None, denoise: bool) -> Answer:
        indices = np.empty(given.shape, np.int32)
        if given.dtype == np.int32:
            indices[:] = given
        elif not narrow(np.ascontiguousarray(given, np.int64).ravel(), self._sizes, indices.ravel()):
            raise IndexError("a cell is out of range")
        rows, denoised = self._index.rows(indices), self.denoised(indices)
        observed, which = rows >= 0, self.quantities.of_cells(indices)
        if denoise and level is None:
            return Answer(denoised, observed)
        estimates, local = denoised, NO_FEATURES
        if self._neighbourhood is not None:
            shifts, local = self._neighbourhood.apply(indices, self.quantities.standardise(indices, denoised))
            estimates = denoised + shifts * self.quantities.scales[which]
        lowest, highest = self.quantities.bounds[:, which]
        values = estimates = estimates.clip(lowest, highest) if self._is_bounded else estimates
        if denoise:
            values = denoised
        elif len(known := observed.nonzero()[0]):
            values = estimates.copy()
            values[known] = self.observations.values[rows[known]]
        if level is None or self.intervals is None:
            return Answer(values, observed)
        half = self.intervals.half_width(
            indices, self.quantities.standardise(indices, estimates), local, level
        )
        half *= self.quantities.scales[which]
        lower, upper = np.maximum(estimates - half, lowest), np.minimum(estimates + half, highest)
        return Answer(values, observed, np.minimum(lower, values), np.maximum(upper, values))

    @cached_property
    def _sizes(self) -> Integers:
        return np.tile(np.array(self.observations.shape, np.int64), 64)

    @cached_property
    def _is_bounded(self) -> bool:
        return bool(np.isfinite(self.quantities.bounds).any())

    @cached_property
    def _index(self) -> CellIndex:
        return CellIndex(self.observations.indices)

    @cached_property
    def _neighbourhood(self) -> Neighbourhood | None:
        if self.correction is None:
            return None
        return Neighbourhood(self.quantities.observations(self.observations), self.correction)
