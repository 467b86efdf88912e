"""With no parameters, the paths that penalise every edge are tried too, and averaged if that is clearly better."""

from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.solver.algebra.ranks import feasible_ranks, ranks_within
from tensorfill.solver.algebra.rounding import Term, round_sum
from tensorfill.solver.algebra.train import BlockTT, truncated
from tensorfill.solver.holdout.cross_fit import cross_fit
from tensorfill.solver.holdout.scores import usual_error
from tensorfill.solver.holdout.weights import best_weights
from tensorfill.solver.measures import CLEAR, ENOUGH, advantage
from tensorfill.solver.methods.soft_impute import edges
from tensorfill.solver.methods.soft_impute.problem import Iterate, Problem
from tensorfill.solver.monitor import HOLDOUT_END
from tensorfill.solver.sampler.effort import Effort
from tensorfill.solver.task import Solution, Task

_MATRIX_RANK, _TRAIN_RANK = 64, 16
_ROUNDING = 0.03  # of the usual error


@dataclass(frozen=True)
class Average:
    states: dict[edges.Penalty, Iterate]
    weights: Floats
    held_errors: Floats  # cross-fitted
    shrinkage: float  # the best for the paper's own objective

    @staticmethod
    def of(task: Task, problem: Problem, rival_errors: Floats, shrinkage: float) -> "Average | None":
        """None unless it clearly beats the path whose errors on the holdout are given."""
        shape, rng = problem.shape, np.random.default_rng(task.parameters.seed)
        limits = [_MATRIX_RANK if len(shape) == 2 else _TRAIN_RANK] * (len(shape) - 1)
        ranks = Effort(shape, len(problem), task.parameters.most_numbers).train_ranks(2, limits)
        states = {
            penalty: edges.search(problem, penalty, ranks, rng, HOLDOUT_END)
            for penalty in edges.PENALTIES
            if not task.monitor.limit_reached(HOLDOUT_END)
        }
        if not states:
            return None
        errors = np.array([state.held_errors for state in states.values()])

        def weights(own: Floats) -> Floats:
            return best_weights(own, np.full(len(own), 1 / len(own)), ENOUGH / (task.gap_count + ENOUGH))

        mixed = cross_fit(task.parts, lambda others, own: weights(errors[:, others]) @ errors[:, own])
        # Among a few wild errors, the sizes tell more than the squares.
        lead = max(advantage(mixed, rival_errors), advantage(np.abs(mixed) ** 0.5, np.abs(rival_errors) ** 0.5))
        return Average(states, weights(errors), mixed, shrinkage) if lead > CLEAR else None

    def trial(self, task: Task, problem: Problem) -> Solution:
        trains = [state.train for state in self.states.values()]
        return self._solution(task, problem, trains, task.held.values + self.held_errors)

    def resume(self, task: Task) -> Solution:
        problem = Problem(task)
        trains = [edges.settle(problem, state, penalty) for penalty, state in self.states.items()]
        return self._solution(task, problem, trains, None)

    def _solution(self, task: Task, problem: Problem, trains: list[BlockTT], cross_fitted: Floats | None) -> Solution:
        terms = [
            Term([core.swapaxes(0, 1) for core in problem.estimate(train).all_cores], weight)
            for train, weight in zip(trains, self.weights.tolist(), strict=True)
        ]
        ranks = feasible_ranks(problem.shape, np.sum([term.ranks for term in terms], 0).tolist())
        whole = round_sum(terms, ranks, np.random.default_rng(task.parameters.seed))
        limits = ranks_within(problem.shape, ranks, task.parameters.most_numbers)
        cores = truncated(whole, _ROUNDING * usual_error(self.held_errors), limits)
        return Solution(
            BlockTT.from_cores(cores, problem.axis_order),
            task.monitor.limit_reached() or "converged",
            self.shrinkage,
            cross_fitted=cross_fitted,
            members={each.name: weight for each, weight in zip(self.states, self.weights.tolist(), strict=True)},
        )
