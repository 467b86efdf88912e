"""method="cp": sampled CP models, reduced to the one nearest to their mean, whose components can be interpreted."""

from dataclasses import replace

import numpy as np

from tensorfill.solver.algebra.components import Components
from tensorfill.solver.algebra.nearest_cp import nearest_cp
from tensorfill.solver.algebra.rounding import Term
from tensorfill.solver.sampler import policy, search
from tensorfill.solver.sampler.blend import blend
from tensorfill.solver.sampler.factorisations.cp import CP
from tensorfill.solver.sampler.mode import is_well_determined, to_the_mode
from tensorfill.solver.sampler.result import Posterior, rounded
from tensorfill.solver.sampler.workspace import Workspace
from tensorfill.solver.task import Method, Resume, Solution, Task


def solve(task: Task) -> tuple[Solution, Resume]:
    rng, workspace = np.random.default_rng(task.parameters.seed), Workspace.of(task, search.first_order(task))
    given = task.parameters.rank if isinstance(task.parameters.rank, int) else None
    lean = search.best_cp(workspace, given, rng)
    if is_well_determined(lean):
        return to_the_mode(lean, _as_cp)
    rank = min(workspace.effort.cp_rank(2), given or policy.MOST_RANK)
    rich = [] if lean.exact else [workspace.rich_chain(CP, [rank], each, rng) for each in policy.RICH[:2]]
    # A lean chain's components are the true ones.
    return blend(workspace, [lean], rich, _as_cp, prefers_lean=True)


def _as_cp(mean: Posterior) -> Solution:
    tolerance, effort = mean.tolerance, mean.effort
    if mean.lean_alone and mean.stop_reason != "exact_fit":  # drop any component that noise alone could make
        tolerance = mean.error * min(np.sqrt(policy.SIGNIFICANT * sum(effort.shape) / effort.cells), 0.5)
    factors = nearest_cp(mean.terms, mean.terms[0] if mean.leader is None else mean.leader.term(), tolerance)
    nearest = Term(factors)
    train = rounded(replace(mean, terms=[nearest], tolerance=0.0), nearest.ranks)
    components = Components([factors[place] for place in np.argsort(mean.order)])
    return replace(mean.solution(train), components=components)


METHOD = Method(solve, has_priors=True, reduce=_as_cp)
