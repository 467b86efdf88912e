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
from tensorfill.solver.predict.mixture import Experts
from tensorfill.solver.predict.readout import read_out
from tensorfill.solver.prepare.folding import Fold
from tensorfill.solver.prepare.kinds import TURN, Kind
from tensorfill.solver.prepare.quantities import Quantities
from tensorfill.solver.prepare.screening import NO_FAULTS, Faults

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
    correction: Correction | None = None
    mixture: Floats | None = None  # the experts' weights: quantities x reaches x experts
    readout: Floats | None = None
    faults: Faults = NO_FAULTS

    def denoised(self, indices: Indices) -> Floats:
        return self.quantities.unlink(indices, self._linked(indices))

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
        rows, linked, quantities = self._index.rows(indices), self._linked(indices), self.quantities
        observed = rows >= 0
        if denoise and level is None:
            return Answer(quantities.unlink(indices, linked), observed)
        centres, local = self._improved(indices, linked)
        values = estimates = self._bounded(indices, self._read_out(indices, self._shifted(indices, centres)))
        if denoise:
            values = quantities.unlink(indices, linked)
        elif len(known := observed.nonzero()[0]):
            values = estimates.copy()
            values[known] = self.observations.values[rows[known]]
        if level is None or self.intervals is None:
            return Answer(values, observed)
        lower, upper = self._interval(indices, centres, estimates, local, level, self.intervals)
        return Answer(values, observed, np.minimum(lower, values), np.maximum(upper, values))

    def _linked(self, indices: Indices) -> Floats:
        return self.train.at(self.fold.indices(indices))

    def _improved(self, indices: Indices, linked: Floats) -> tuple[Floats, Floats]:
        """The train's values after the correction and the mixture, and the local features of their intervals."""
        if self.correction is None and self.mixture is None:
            return linked, NO_FEATURES
        low_rank, which = self.quantities.scaled(indices, linked), self.quantities.of_cells(indices)
        shifts, local = np.zeros(len(indices)), NO_FEATURES
        if self._neighbourhood is not None:
            shifts, local = self._neighbourhood.apply(indices, low_rank)
        if self.mixture is not None:
            opinions = self._experts.opinions(indices, low_rank, low_rank + shifts)
            shifts, local = (
                shifts + opinions.shift(self.mixture, which),
                np.array([*local, *opinions.features]),
            )
        return linked + shifts * self.quantities.scales[which], local

    def _shifted(self, indices: Indices, linked: Floats) -> Floats:
        values = self.quantities.unlink(indices, linked)
        return values if self.faults.shifts is None else values + self.faults.shifts.at(indices)

    def _read_out(self, indices: Indices, values: Floats) -> Floats:
        return values if self.readout is None else read_out(self.readout, self.quantities, indices, values)

    def _bounded(self, indices: Indices, values: Floats) -> Floats:
        bounds = self.quantities.bounds
        return values.clip(*bounds[:, self.quantities.of_cells(indices)]) if self._is_bounded else values

    def _interval(
        self,
        indices: Indices,
        centres: Floats,
        estimates: Floats,
        local: Floats,
        level: float,
        intervals: Intervals,
    ) -> tuple[Floats, Floats]:
        quantities, values = self.quantities, self._shifted(indices, centres)
        # An estimate that a bound holds back is the centre of its interval.
        centres = (
            centres
            + quantities.link(indices, self._bounded(indices, values))
            - quantities.link(indices, values)
        )
        half = intervals.half_width(indices, quantities.scaled(indices, centres), local, level)
        half *= quantities.scales[quantities.of_cells(indices)]
        lower, upper = (
            self._bounded(indices, self._shifted(indices, centres + side)) for side in (-half, half)
        )
        if Kind.angle in quantities.kinds:  # its ends may pass north, so that the lower stays the lower
            is_angle, half = quantities.are(Kind.angle, indices), np.minimum(half, TURN / 2)
            lower, upper = (
                np.where(is_angle, estimates - half, lower),
                np.where(is_angle, estimates + half, upper),
            )
        if Kind.binary in quantities.kinds:  # an outcome is left out if its chance is under 1 - level
            is_binary = quantities.are(Kind.binary, indices)
            lower, upper = (
                np.where(is_binary, estimates > level, lower),
                np.where(is_binary, estimates >= 1 - level, upper),
            )
        return lower, upper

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
        return Neighbourhood(self.standard, self.correction)

    @cached_property
    def _experts(self) -> Experts:
        indices = (cells := self.standard).indices
        return Experts(cells, self.quantities.scaled(indices, self._linked(indices)), self.quantities)

    @property
    def standard(self) -> Observations:
        """The cells as the fit saw them."""
        return self.quantities.observations(self.faults.removed_from(self.observations))
