"""The low-rank expert: any method, given tidy cells."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tensorfill.core.arrays import Mask
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.experts.expert import Trial
from tensorfill.solver.holdout.cross_fit import PARTS
from tensorfill.solver.holdout.split import Split, single_cells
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
    effort: float = 1.0

    def fit(self, cells: Observations, split: Split) -> Trial[LowRankFit]:
        tidy = self.frame.tidied(cells)
        emptied = [] if self.method.has_priors else _emptied_slices(tidy, split)
        own = self._own_split(tidy, split, emptied)
        task = Task.of(tidy, own, self._scaled_parameters, self.monitor)
        solution, resume = self.method.solve(self._briefed(task))
        estimates = _with_mean_slices(solution.train, emptied).at(tidy.indices)
        if solution.cross_fitted is not None:
            estimates[own.held] = solution.cross_fitted
        refit = (
            partial(self._refit, resume, tidy)
            if len(split.held)
            else partial(LowRankFit, solution, self.frame)
        )
        return Trial(estimates, refit, max(solution.train.ranks))

    def _own_split(self, tidy: Observations, split: Split, emptied: list[Mask]) -> Split:
        """A method with no priors can learn nothing from gaps that are whole slices. It is still scored on them.

        It makes its choices by the other held cells and, if those are few, by some single cells of its own.
        """
        is_lost = np.zeros(len(split.held), bool)
        for column, slices in zip(tidy.indices[split.held].T, emptied, strict=False):
            is_lost |= slices[column]
        if not is_lost.any():
            return split
        held, gaps, kept = split.held[~is_lost], split.gaps[~is_lost], split.kept.copy()
        if 2 * len(held) < len(split.held):
            rows, rng = np.flatnonzero(kept), np.random.default_rng(self.parameters.seed)
            more = rows[single_cells(tidy.take(rows), self.parameters.holdout, rng).held]
            held, gaps, kept[more] = (
                np.append(held, more),
                np.append(gaps, more + split.gaps.max() + 1),
                False,
            )
        count = len(held) if len(held) >= PARTS else 0
        return Split(kept, held[:count], gaps[:count], split.pattern)

    def _refit(self, resume: Resume, tidy: Observations) -> LowRankFit:
        return LowRankFit(resume(self.final_task(tidy)), self.frame)

    def final_task(self, tidy: Observations) -> Task:
        return self._briefed(Task.without_holdout(tidy, self._scaled_parameters, self.monitor))

    def _briefed(self, task: Task) -> Task:
        is_binary = self.frame.quantities.are_all_binary and np.ptp(task.kept.values) > 0
        return replace(task, effort=self.effort, is_binary=bool(is_binary))

    @property
    def _scaled_parameters(self) -> Parameters:
        if (shrinkage := self.parameters.shrinkage) is None:
            return self.parameters
        return self.parameters.model_copy(update={"shrinkage": shrinkage / self.monitor.unit})


def _emptied_slices(tidy: Observations, split: Split) -> list[Mask]:
    """For each axis, the slices that the holdout leaves with no cell."""
    columns = zip(tidy.indices.T, tidy.shape, strict=True)
    return [np.bincount(column[split.kept], minlength=size) == 0 for column, size in columns]


def _with_mean_slices(train: BlockTT, emptied: list[Mask]) -> BlockTT:
    """An emptied slice is estimated as a truly empty one will be."""
    if not any(slices.any() for slices in emptied):
        return train
    cores = [
        np.where(emptied[axis][:, None], core[:, ~emptied[axis]].mean(1, keepdims=True), core)
        for axis, core in zip(train.axis_order, train.all_cores, strict=True)
    ]
    return BlockTT.from_cores(cores, train.axis_order)
