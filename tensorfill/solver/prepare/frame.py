"""The way from a user's cells to the tidy ones that a method fits, and from its factors back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers, Mask
from tensorfill.core.observations import Observations
from tensorfill.solver.algebra.components import Components
from tensorfill.solver.algebra.ranks import ranks_within, train_size
from tensorfill.solver.algebra.train import BlockTT, plus_rank_one, truncated
from tensorfill.solver.algebra.tucker import with_rank_one
from tensorfill.solver.prepare.folding import Fold
from tensorfill.solver.prepare.quantities import Quantities

# A method with priors fills empty slices itself, unless they are so many that they would be most of its work.
_EMPTY_SLICES_ALLOWED, _EMPTY_PER_OBSERVED = 1000, 3


@dataclass(frozen=True)
class Frame:
    """Folds axes, standardises values, and leaves out empty slices, which return as the mean of the rest."""

    fold: Fold
    quantities: Quantities
    kept: Sequence[Integers | None]  # per folded axis, the slices that stay, or None for all

    @staticmethod
    def of(cells: Observations, fold: Fold, quantities: Quantities, has_priors: bool) -> Frame:
        kept: list[Integers | None] = []
        for number, (column, size) in enumerate(zip(fold.indices(cells.indices).T, fold.shape, strict=True)):
            seen = np.zeros(size, bool)
            seen[column] = True
            used = np.count_nonzero(seen)
            allowed = _EMPTY_SLICES_ALLOWED + _EMPTY_PER_OBSERVED * used if has_priors else 0
            if fold.axes(cells)[number].features is not None:
                allowed = size
            elif quantities.axis is not None and number == fold.first_part(quantities.axis):
                allowed = 0  # an empty column must change nothing for the others
            kept.append(np.flatnonzero(seen) if size - used > allowed else None)
        return Frame(fold, quantities, kept)

    def with_those_of(self, earlier: Frame) -> Frame:
        """This frame, with every slice that an earlier frame kept too."""
        sides = zip(self.kept, earlier.kept, earlier.fold.shape, strict=True)
        kept = [
            own if own is None else np.union1d(own, np.arange(size) if old is None else old)
            for own, old, size in sides
        ]
        return replace(self, kept=kept)

    def located(self, indices: Indices) -> tuple[Indices, Mask]:
        """Any cells as tidy ones, and whether each lies in slices that were kept. If not, its place means nothing."""
        tidy, is_kept = self.fold.indices(indices).copy(), np.ones(len(indices), bool)
        for column, slices in zip(tidy.T, self.kept, strict=True):
            if slices is not None:
                places = np.searchsorted(slices, column).clip(max=len(slices) - 1)
                is_kept &= slices[places] == column
                column[:] = places
        return tidy, is_kept

    def tidied(self, standard: Observations) -> Observations:
        """Cells in standard units, folded and without their empty slices."""
        cells = self.fold.observations(standard)
        if all(slices is None for slices in self.kept):
            return cells
        indices, shape, axes = self.located(standard.indices)[0], list(cells.shape), list(cells.axes)
        for axis, slices in enumerate(self.kept):
            if slices is not None:
                shape[axis] = len(slices)
                # Its steps are now uneven.
                axes[axis] = replace(axes[axis], labels=None, instants=None, cycles=(), features=None)
        return Observations(indices, cells.values, tuple(shape), tuple(axes))

    def train(self, fitted: BlockTT, gains: Floats, shifts: Floats, most_numbers: int) -> BlockTT:
        """`gains * fitted + shifts`, which has one of each per quantity, as a model holds it, with every slice."""
        order = fitted.axis_order
        place = order.index(self._scaled_axis)
        cores = [
            self._with_every_slice(core, axis) for axis, core in zip(order, fitted.all_cores, strict=True)
        ]
        cores[place] = cores[place] * gains[:, None]
        if (offsets := self._offsets(shifts)) is not None:
            cores = plus_rank_one(cores, [offsets[axis] for axis in order])
        sizes, ranks = [core.shape[1] for core in cores], [len(core) for core in cores[1:]]
        if offsets is not None or not gains.all() or train_size(sizes, ranks) > most_numbers:
            cores = truncated(cores, 0, ranks_within(sizes, ranks, most_numbers))
        if self.quantities.train_units is None:
            cores[place] = cores[place] * self.quantities.scales[:, None]
        return BlockTT.from_cores(cores, order)

    def components(self, fitted: Components, gains: Floats, shifts: Floats) -> Components:
        """As `train`, for CP's or Tucker's own factors."""
        factors = [
            self._with_every_slice(factor[None], axis)[0] for axis, factor in enumerate(fitted.factors)
        ]
        factors[self._scaled_axis] = factors[self._scaled_axis] * gains[:, None]
        result = Components(factors, fitted.core)
        if (offsets := self._offsets(shifts)) is not None:
            result = with_rank_one(result, offsets)
        factors = list(result.factors)
        factors[self._scaled_axis] = factors[self._scaled_axis] * self.quantities.scales[:, None]
        return Components(factors, result.core)

    @property
    def _scaled_axis(self) -> int:
        return self.fold.first_part(self.quantities.axis or 0)

    def _offsets(self, shifts: Floats) -> list[Floats] | None:
        """The vectors whose outer product is the offset in standard units, if there is one."""
        offsets = self.quantities.offsets / self.quantities.scales + shifts
        vectors = [np.ones(size) for size in self.fold.shape]
        vectors[self._scaled_axis] *= offsets
        return vectors if offsets.any() else None

    def _with_every_slice(self, core: Floats, axis: int) -> Floats:
        if (slices := self.kept[axis]) is None:
            return core
        whole = np.repeat(core.mean(1, keepdims=True), self.fold.shape[axis], 1)
        whole[:, slices] = core
        return whole
