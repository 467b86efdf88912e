"""The low-rank expert: any method, given tidy cells."""

from dataclasses import dataclass
from functools import partial

from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.solver.experts.expert import Trial
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.monitor import Monitor
from tensorfill.solver.predict.judging import Calibration
from tensorfill.solver.prepare.frame import Frame
from tensorfill.solver.task import Method, Resume, Solution, Task


@dataclass(frozen=True)
class LowRankFit:
    solution: Solution
    frame: Frame  # leads from the solution back to the user's units and slices
    inherited: Calibration | None = None  # from an earlier model, for whatever the holdout cannot tell


@dataclass(frozen=True)
class LowRank:
    method: Method
    frame: Frame
    parameters: Parameters
    monitor: Monitor

    def fit(self, cells: Observations, split: Split) -> Trial[LowRankFit]:
        tidy = self.frame.tidied(cells)
        solution, resume = self.method.solve(Task.of(tidy, split, self._scaled_parameters, self.monitor))
        estimates = solution.train.at(tidy.indices)
        if solution.cross_fitted is not None:
            estimates[split.held] = solution.cross_fitted
        refit = (
            partial(self._refit, resume, tidy)
            if len(split.held)
            else partial(LowRankFit, solution, self.frame)
        )
        return Trial(estimates, refit, max(solution.train.ranks))

    def _refit(self, resume: Resume, tidy: Observations) -> LowRankFit:
        return LowRankFit(
            resume(Task.without_holdout(tidy, self._scaled_parameters, self.monitor)), self.frame
        )

    @property
    def _scaled_parameters(self) -> Parameters:
        if (shrinkage := self.parameters.shrinkage) is None:
            return self.parameters
        return self.parameters.model_copy(update={"shrinkage": shrinkage / self.monitor.unit})
