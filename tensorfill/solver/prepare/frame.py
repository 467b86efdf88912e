"""The way from a user's cells to the tidy ones that a method fits, and from its factors back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorfill.core.arrays import Floats, Integers
from tensorfill.core.observations import Observations
from tensorfill.solver.algebra.components import Components
from tensorfill.solver.algebra.ranks import ranks_within, train_size
from tensorfill.solver.algebra.train import BlockTT, plus_rank_one, truncated
from tensorfill.solver.prepare.folding import Fold
from tensorfill.solver.prepare.quantities import Units

# A method with priors fills empty slices itself, unless they are so many that they would be most of its work.
_EMPTY_SLICES_ALLOWED, _EMPTY_PER_OBSERVED = 1000, 3


@dataclass(frozen=True)
class Frame:
    """Folds axes, standardises values, and leaves out empty slices, which return as the mean of the rest."""

    fold: Fold
    units: Units
    kept: Sequence[Integers | None]  # per folded axis, the slices that stay, or None for all

    @staticmethod
    def of(cells: Observations, fold: Fold, units: Units, has_priors: bool) -> "Frame":
        kept: list[Integers | None] = []
        for column, size in zip(fold.indices(cells.indices).T, fold.shape, strict=True):
            seen = np.zeros(size, bool)
            seen[column] = True
            used = np.count_nonzero(seen)
            allowed = _EMPTY_SLICES_ALLOWED + _EMPTY_PER_OBSERVED * used if has_priors else 0
            kept.append(np.flatnonzero(seen) if size - used > allowed else None)
        return Frame(fold, units, kept)

    def tidied(self, standard: Observations) -> Observations:
        """Cells in standard units, folded and without their empty slices."""
        cells = self.fold.observations(standard)
        if all(slices is None for slices in self.kept):
            return cells
        indices, shape = cells.indices.copy(), list(cells.shape)
        for axis, slices in enumerate(self.kept):
            if slices is not None:
                indices[:, axis], shape[axis] = np.searchsorted(slices, indices[:, axis]), len(slices)
        periods = {axis: cycles for axis, cycles in cells.periods.items() if self.kept[axis] is None}
        return replace(cells, indices=indices, shape=tuple(shape), periods=periods)

    def train(self, fitted: BlockTT, gain: float, shifts: Floats, most_numbers: int) -> BlockTT:
        """`gain * fitted + shifts`, in the user's units and with every slice. There is a shift per quantity."""
        order = fitted.axis_order
        cores = [
            self._with_every_slice(core, axis) for axis, core in zip(order, fitted.all_cores, strict=True)
        ]
        cores[0] = gain * cores[0]
        if (offsets := self._offsets(shifts)) is not None:
            cores = plus_rank_one(cores, [offsets[axis] for axis in order])
        sizes, ranks = [core.shape[1] for core in cores], [len(core) for core in cores[1:]]
        if offsets is not None or gain == 0 or train_size(sizes, ranks) > most_numbers:
            cores = truncated(cores, 0, ranks_within(sizes, ranks, most_numbers))
        place = order.index(self._scaled_axis)
        cores[place] = cores[place] * self.units.scales[:, None]
        return BlockTT.from_cores(cores, order)

    def components(self, fitted: Components, gain: float, shifts: Floats) -> Components:
        """The same tensor as `train` gives."""
        factors = [
            self._with_every_slice(factor[None], axis)[0] for axis, factor in enumerate(fitted.factors)
        ]
        result = Components([gain * factors[0], *factors[1:]], fitted.core)
        if (offsets := self._offsets(shifts)) is not None:
            result = result.plus_rank_one(offsets)
        factors = list(result.factors)
        factors[self._scaled_axis] = factors[self._scaled_axis] * self.units.scales[:, None]
        return Components(factors, result.core)

    @property
    def _scaled_axis(self) -> int:
        return self.fold.first_part(self.units.axis or 0)

    def _offsets(self, shifts: Floats) -> list[Floats] | None:
        """The vectors whose outer product is the offset in standard units, if there is one."""
        offsets = self.units.offsets / self.units.scales + shifts
        vectors = [np.ones(size) for size in self.fold.shape]
        vectors[self._scaled_axis] *= offsets
        return vectors if offsets.any() else None

    def _with_every_slice(self, core: Floats, axis: int) -> Floats:
        if (slices := self.kept[axis]) is None:
            return core
        whole = np.repeat(core.mean(1, keepdims=True), self.fold.shape[axis], 1)
        whole[:, slices] = core
        return whole
