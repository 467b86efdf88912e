"""Soft-impute on a block tensor train (Lee, "Block Tensor Train Decomposition for Missing Value Imputation")."""

import numpy as np

from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.solver.algebra.ranks import full_ranks
from tensorfill.solver.methods.soft_impute import published
from tensorfill.solver.methods.soft_impute.chosen import ChosenPath
from tensorfill.solver.methods.soft_impute.given import GivenPath
from tensorfill.solver.methods.soft_impute.path import Path
from tensorfill.solver.methods.soft_impute.problem import Problem
from tensorfill.solver.methods.soft_impute.resizing import pruned
from tensorfill.solver.monitor import Monitor
from tensorfill.solver.solution import FIRST_SHARE, Resume, Solution


def solve(
    cells: Observations, held: Observations, parameters: Parameters, monitor: Monitor
) -> tuple[Solution, Resume]:
    axis_order = parameters.axis_order or range(cells.order)
    problem, shrinkage, cross_fitted = Problem(cells, held, axis_order, monitor), parameters.shrinkage, None
    path = (ChosenPath if shrinkage is None else GivenPath)(problem, parameters)
    if parameters.accelerate or shrinkage is None:
        best = path.search()
        start, cross_fitted = best.train, held.values + path.cross_fit.errors
        shrinkage = problem.shrinkage_of(best.level) if shrinkage is None else shrinkage
    else:
        start = published.random_start(problem, path.limits[0], path.rng)
        if len(held):
            start = published.iterate(problem, start, problem.level_of(shrinkage), parameters, FIRST_SHARE)[0]

    def finish() -> Solution:
        level = problem.level_of(shrinkage)
        if parameters.accelerate:
            train, reason = path.settle(start, level)
        else:
            train, reason = published.iterate(problem, start, level, parameters)
        train = pruned(train)
        return Solution(problem.estimate(train), reason, shrinkage, warnings=_warnings(path, len(train.S)))

    def resume(everything: Observations) -> Solution:
        problem.observe(everything, held.take(np.zeros(0, np.int64)))
        return finish()

    if not len(held):
        return finish(), resume
    del problem.layout, problem.values  # kept while the holdout is scored, they would set the peak of memory
    reason = monitor.limit_reached() or "converged"
    return Solution(problem.estimate(pruned(start)), reason, shrinkage, cross_fitted=cross_fitted), resume


def _warnings(path: Path, rank: int) -> tuple[str, ...]:
    """A given objective is not at its optimum if a limit that the user did not set held the rank down."""
    if path.parameters.rank or not path.parameters.shrinkage:
        return ()
    if not rank == path.limits[0] < full_ranks(path.problem.shape)[0]:
        return ()
    remedy = "Set a higher rank or max_factor_bytes, or raise shrinkage."
    return (f"The rank reached its limit of {rank}, so the objective could be lower. {remedy}",)
