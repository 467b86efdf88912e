"""Soft-impute on a block tensor train (Lee, "Block Tensor Train Decomposition for Missing Value Imputation")."""

from functools import partial

from tensorfill.solver.algebra.ranks import full_ranks
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.holdout.cross_fit import errors_of_the_best
from tensorfill.solver.methods.soft_impute import published
from tensorfill.solver.methods.soft_impute.averaging import with_every_edge
from tensorfill.solver.methods.soft_impute.chosen import ChosenPath
from tensorfill.solver.methods.soft_impute.given import GivenPath
from tensorfill.solver.methods.soft_impute.path import Path
from tensorfill.solver.methods.soft_impute.problem import Problem
from tensorfill.solver.methods.soft_impute.resizing import pruned
from tensorfill.solver.monitor import HOLDOUT_END
from tensorfill.solver.task import Method, Resume, Solution, Task


def solve(task: Task) -> tuple[Solution, Resume]:
    path, parameters, held = _path(task), task.parameters, task.held
    problem, shrinkage, cross_fitted = path.problem, parameters.shrinkage, None
    if parameters.accelerate or shrinkage is None:
        best = path.search()
        start, cross_fitted = best.train, held.values + errors_of_the_best(task.parts, path.held_errors)
        shrinkage = problem.shrinkage_of(best.level) if shrinkage is None else shrinkage
    else:
        start = published.start(problem, path.limits[0], path.rng)
        if len(held):
            start = published.iterate(problem, start, problem.level_of(shrinkage), parameters, HOLDOUT_END)[0]
    resume = partial(_resume, start, shrinkage)
    if not len(held):
        return _finish(path, start, shrinkage), resume
    reason = task.monitor.limit_reached() or "converged"
    solution = Solution(problem.estimate(pruned(start)), reason, shrinkage, cross_fitted=cross_fitted)
    is_free = parameters.accelerate and parameters.shrinkage is None
    return with_every_edge(task, solution, resume, is_sampled=False) if is_free else (solution, resume)


def _path(task: Task) -> Path:
    return (ChosenPath if task.parameters.shrinkage is None else GivenPath)(Problem(task), task.parameters)


def _resume(start: BlockTT, shrinkage: float, task: Task) -> Solution:
    return _finish(_path(task), start, shrinkage)


def _finish(path: Path, start: BlockTT, shrinkage: float) -> Solution:
    problem, level = path.problem, path.problem.level_of(shrinkage)
    if path.parameters.accelerate:
        train, reason = path.settle(start, level)
    else:
        train, reason = published.iterate(problem, start, level, path.parameters)
    train = pruned(train)
    return Solution(problem.estimate(train), reason, shrinkage, warnings=_warnings(path, len(train.S)))


def _warnings(path: Path, rank: int) -> tuple[str, ...]:
    """A given objective is not at its optimum if a limit that the user did not set held the rank down."""
    if path.parameters.rank or not path.parameters.shrinkage:
        return ()
    if not rank == path.limits[0] < full_ranks(path.problem.shape)[0]:
        return ()
    remedy = "Set a higher rank or max_factor_bytes, or raise shrinkage."
    return (f"The rank reached its limit of {rank}, so the objective could be lower. {remedy}",)


METHOD = Method(solve)
