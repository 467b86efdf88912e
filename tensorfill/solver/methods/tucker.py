"""method="tucker": sampled Tucker models, reduced to the truncated HOSVD of their mean."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from tensorfill.solver.algebra.ranks import full_ranks, train_size, tucker_ranks
from tensorfill.solver.algebra.rounding import MOST_EDGE_RANK
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.algebra.tucker import exact_train, hosvd, within_limits
from tensorfill.solver.sampler import policy, search
from tensorfill.solver.sampler.blend import blend
from tensorfill.solver.sampler.factorisations.tucker import Tucker, tucker_seconds
from tensorfill.solver.sampler.mode import is_well_determined, to_the_mode
from tensorfill.solver.sampler.result import Posterior, rounded
from tensorfill.solver.sampler.workspace import Workspace
from tensorfill.solver.task import Method, Resume, Solution, Task

# A core of up to the first many numbers is always allowed, and one of more than the second never.
_SMALL_CORE, _LARGE_CORE = 512, 2**16


def solve(task: Task) -> tuple[Solution, Resume]:
    if _has_nothing_to_estimate(task):
        return (solution := _decomposed(task)), lambda _: solution
    rng = np.random.default_rng(task.parameters.seed)
    lean = best_tucker(task, rng)
    if is_well_determined(lean):
        solution, resume = to_the_mode(lean, _as_tucker)
    else:
        chain = partial(lean.workspace.rich_chain, Tucker, lean.chain.limits, rng=rng)
        rich = [] if lean.exact else list(map(chain, policy.RICH[:2]))
        solution, resume = blend(lean.workspace, [lean], rich, _as_tucker)
    return solution, partial(_resume, resume)


def best_tucker(task: Task, rng: np.random.Generator) -> search.Candidate:
    return search.best_of(task, Tucker, [search.first_order(task)], _affordable_ranks, rng)


def _resume(resume: Resume, task: Task) -> Solution:
    return _decomposed(task) if _has_nothing_to_estimate(task) else resume(task)


def _affordable_ranks(workspace: Workspace) -> list[int]:
    """The highest ranks within the byte budget, the data's size and, unless the user gave them, the fit's effort."""
    effort, given = workspace.effort, workspace.task.parameters.rank
    wanted: int | Sequence[int] | None = (
        [given[axis] for axis in workspace.order] if isinstance(given, list) else given
    )

    def too_high(ranks: list[int]) -> bool:
        slow = (
            not given
            and policy.ENOUGH_SWEEPS * tucker_seconds(effort.shape, effort.cells, ranks) > effort.seconds
        )
        large = prod(ranks) > _SMALL_CORE and (slow or prod(ranks) > min(effort.cells, _LARGE_CORE))
        return large or train_size(effort.shape, full_ranks(ranks)) > effort.most_numbers

    ranks = tucker_ranks(effort.shape, wanted or policy.MOST_RANK)
    while max(ranks) > 1 and too_high(ranks):
        highest = max(range(len(ranks)), key=lambda axis: (ranks[axis], -effort.shape[axis]))
        ranks[highest] -= 1 + ranks[highest] // policy.MOST_RANK
    return tucker_ranks(ranks, None)


def _as_tucker(mean: Posterior) -> Solution:
    """Round the chains' mean to a train, and then to Tucker's form."""
    train, back = rounded(mean, [MOST_EDGE_RANK] * (len(mean.order) - 1)), np.argsort(mean.order)
    ranks = tucker_ranks([mean.effort.shape[place] for place in back], mean.parameters.rank)
    if mean.lean_alone and mean.leader is not None:
        ranks = [mean.leader.ranks[place] for place in back]
    model, train, _ = within_limits(hosvd(train, mean.tolerance, ranks), mean.parameters)
    return replace(mean.solution(train), components=model)


def _has_nothing_to_estimate(task: Task) -> bool:
    """Whether there is no gap, and the user gave ranks that do not bind."""
    shape, rank = task.kept.shape, task.parameters.rank
    return (
        len(task.kept) == prod(shape)
        and bool(rank)
        and tucker_ranks(shape, rank) == tucker_ranks(shape, None)
    )


def _decomposed(task: Task) -> Solution:
    cells, tensor = task.kept, np.zeros(task.kept.shape)
    tensor[tuple(cells.indices.T)] = cells.values
    model = hosvd(BlockTT.from_cores(exact_train(tensor), range(cells.order)), 0, cells.shape, tensor.size)
    model, train, lost = within_limits(model, task.parameters)
    return Solution(train, "exact_fit", components=model, rounding_error=lost)


METHOD = Method(solve, has_priors=True, reduce=_as_tucker)
