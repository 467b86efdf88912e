"""method="auto": a lean train and a lean CP model, blended with rich CP models and with penalised trains."""

import numpy as np

from tensorfill.solver.kernels.simd import padded
from tensorfill.solver.methods.soft_impute.averaging import with_every_edge
from tensorfill.solver.monitor import SEARCH_END
from tensorfill.solver.sampler import policy, search
from tensorfill.solver.sampler.blend import blend
from tensorfill.solver.sampler.factorisations.cp import CP
from tensorfill.solver.task import Method, Resume, Solution, Task


def solve(task: Task) -> tuple[Solution, Resume]:
    rng, values = np.random.default_rng(task.parameters.seed), task.kept.values
    lean = [search.best_train(task, rng)]
    workspace = lean[0].workspace
    # For a matrix, CP is the same model.
    if not lean[0].exact and task.kept.order > 2 and not task.monitor.limit_reached(SEARCH_END):
        lean.append(search.best_cp(workspace, None, rng))
    if lean[-1].exact:
        return blend(lean[-1:], [])
    has_features = any(axis.features is not None for axis in task.kept.axes)
    is_plain = not has_features and _is_plain(lean[-1])
    is_thrifty = len(values) > policy.LARGE or (is_plain and not lean[-1].found)
    rich = policy.RICH[:2] if is_thrifty else policy.RICH
    rank = workspace.effort.cp_rank(len(rich))
    if is_plain:
        rank = min(rank, padded(policy.RICH_OVER_LEAN * max(lean[-1].chain.factors.ranks)))
    chains = [workspace.rich_chain(CP, [rank], assumptions, rng) for assumptions in rich]
    if np.mean((values - values.mean()) ** 4) > policy.SPIKY * values.var() ** 2:
        chains.append(search.cp_chain(workspace, None, policy.ROBUST, rng))
    most_sweeps = policy.PLAIN_SWEEPS if is_plain else policy.MOST_SWEEPS
    solution, resume = blend(lean, chains, most_sweeps=most_sweeps)
    # The penalised paths know nothing of features or of a probit.
    needs_no_more = has_features or task.is_binary or is_plain or len(solution.members) == 1
    if needs_no_more or len(values) > policy.LARGE / 4 or task.effort < 1:
        return solution, resume
    return with_every_edge(task, solution, resume, is_sampled=True)


def _is_plain(lean: search.Candidate) -> bool:
    """A matrix's search does not miss strong structure, so if it found none, the data are mostly noise."""
    if len(lean.workspace.order) == 2 and not lean.found:
        return True
    return lean.chain.has_clean_edge and lean.error > policy.QUIET * lean.workspace.gauge.deviation


METHOD = Method(solve, has_priors=True, improved=True)
