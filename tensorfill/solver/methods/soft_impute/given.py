"""A given shrinkage fixes the objective, and the ranks then grow for as long as they bind."""

from tensorfill.core.report import StopReason
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.kernels.simd import LANES
from tensorfill.solver.measures import EXACT, PRECISION
from tensorfill.solver.methods.paths import FALL
from tensorfill.solver.methods.soft_impute.accelerated import Relaxation, sweep, thresholded
from tensorfill.solver.methods.soft_impute.path import FIRST_LEVEL, LOWEST_FLOOR, Path, next_fall
from tensorfill.solver.methods.soft_impute.problem import Iterate
from tensorfill.solver.methods.soft_impute.published import TOLERANCE

_PATIENCE = 40  # sweeps for which spare components are kept, after the rank last grew


class GivenPath(Path):
    fewest_in_a_stage, stage_goes_on, loosest_tolerance = 2, 0.9, TOLERANCE

    def search(self) -> Iterate:
        """Lower the level to the user's, raising the inner ranks on the way."""
        target = self.problem.level_of(self.parameters.shrinkage or 0)
        best, fall = self.first_stage((self._batch, 2), (self._batch, 2), max(FIRST_LEVEL, target)), FALL
        while not self.is_over(best):
            before = best
            if best.level > max(target, PRECISION):
                best = self.stage(best.train, max(best.level / fall, target))
            if (fall := next_fall(fall, before, best)) == FALL:
                best = self.better(best, inner=True)
            if best is before:
                break
        # The objective takes all the TT rank that it is allowed, unless a holdout is there to set the limit.
        binding = self.parameters.tt_rank is not None or not len(best.held_errors)
        while binding and not self.is_over(best):
            if (train := self.raised(best.train, inner=True)) is best.train:
                break
            best = self.stage(train, best.level)
        return best

    def settle(self, train: BlockTT, level: float) -> tuple[BlockTT, StopReason]:
        """Spare components stay until it is clear that the threshold wants no more."""
        patience = _PATIENCE if level > 0 else 0
        while patience and not self.problem.monitor.limit_reached():
            state = self._with_spares("final fit", train, level, Relaxation().factor)
            if len(state.train.S) > len(train.S):
                patience = _PATIENCE
            else:
                patience = patience - 1 if state.change > 2 * self.tolerance(state.rmse) else 0
            train = state.train
        return super().settle(train, level)

    def step(self, train: BlockTT, level: float, count: int) -> Iterate:
        return self._with_spares("path", train, level) if train.S.any() else super().step(train, level, count)

    def is_over(self, best: Iterate, enough: float = EXACT) -> bool:
        return super().is_over(best, max(enough, self.parameters.tolerance or 0))

    @property
    def _batch(self) -> int:
        """Components are added this many at a time. For a matrix, one vector's worth cost no more than one."""
        return LANES if len(self.problem.shape) == 2 else 4

    def _with_spares(self, phase: str, before: BlockTT, level: float, relaxation: float = 1.0) -> Iterate:
        """An iteration with a few components beyond those that pass the threshold, so that the rank can follow."""
        train, (rank, *inner) = before, before.ranks
        if train.S[-1 - rank // LANES] > 3 * PRECISION:
            train = self.at_ranks(train, [rank + self._batch * max(1, rank // 2 // self._batch), *inner])
        train = sweep(self.problem, train, level, LOWEST_FLOOR * level, relaxation)
        train, residuals = thresholded(self.problem, train, level)
        return self.problem.record(phase, before, train, level, self.tolerance(), residuals)
