"""With no shrinkage given, the score chooses it and the ranks."""

from tensorfill.solver.algebra.spectral import LOW_START
from tensorfill.solver.measures import EXACT, PRECISION
from tensorfill.solver.methods.paths import FALL, WORTHWHILE
from tensorfill.solver.methods.soft_impute.path import FIRST_LEVEL, Path, next_fall
from tensorfill.solver.methods.soft_impute.problem import Iterate
from tensorfill.solver.methods.soft_impute.resizing import without_weakest
from tensorfill.solver.monitor import HOLDOUT_END


class ChosenPath(Path):
    fewest_in_a_stage, stage_goes_on, loosest_tolerance = 3, 0.99, 2e-3

    def search(self) -> Iterate:
        """Two paths, of which one lowers the level as soon as that helps, and one only once the ranks are spent."""
        # With no mean, no one component leads the way, and several must be found together.
        first = self.first_stage((1, 1), (LOW_START, 2), FIRST_LEVEL)
        best = self._simplest(self._level_first(first))
        return best if self.is_over(best) else min(best, self._ranks_first(first), key=self.score)

    def _level_first(self, best: Iterate) -> Iterate:
        """Try a lower level, a higher first rank and higher inner ranks in turn, until none helps."""
        fall = FALL
        while True:
            before, best = best, self.better(best, fall)
            if (fall := next_fall(fall, before, best)) == FALL:
                best = self.better(self.better(best, first=True), inner=True)
            if best is before:  # some components only help together
                best = self.better(best, fall, first=True, inner=True)
            if best is before:
                return best

    def _ranks_first(self, best: Iterate) -> Iterate:
        """Mazumder's path: the first rank follows the threshold. It wins where many weak components matter."""
        while not self.is_over(best) and best.level > PRECISION:
            binds = best.train.S[-1] > best.level / 10
            train = self.raised(self.raised(best.train, first=binds), first=binds)
            state = self.better(self.stage(train, best.level / 2), inner=True)
            if self.score(state) >= WORTHWHILE * self.score(best):
                break
            best = state
        return best

    def _simplest(self, best: Iterate) -> Iterate:
        """Drop the weakest component while the score allows. A surplus one can hide where no cell is observed."""
        while max(best.train.ranks) > 1 and not self.problem.monitor.limit_reached(HOLDOUT_END):
            trial = self.stage(without_weakest(best.train), best.level)
            if self.score(trial) > max(self.score(best), EXACT):
                break
            best = trial
        return best
