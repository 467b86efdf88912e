"""method="auto": a lean train and a lean CP model, blended with rich CP models and with penalised trains."""

from dataclasses import replace

import numpy as np

from tensorfill.solver.algebra.spectral import has_mean
from tensorfill.solver.kernels.simd import padded
from tensorfill.solver.measures import MANY
from tensorfill.solver.methods.soft_impute.averaging import with_every_edge
from tensorfill.solver.methods.tucker import best_tucker
from tensorfill.solver.monitor import SEARCH_END
from tensorfill.solver.sampler import policy, search
from tensorfill.solver.sampler.blend import blend
from tensorfill.solver.sampler.chain import Chain
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.sampler.factorisations.cp import CP
from tensorfill.solver.sampler.workspace import Workspace
from tensorfill.solver.task import Method, Resume, Solution, Task


def solve(task: Task) -> tuple[Solution, Resume]:
    rng = np.random.default_rng(task.parameters.seed)
    lean = [search.best_train(task, rng)]
    # For a matrix, CP is the same model.
    if not lean[0].exact and task.kept.order > 2 and not task.monitor.limit_reached(SEARCH_END):
        lean.append(search.best_cp(lean[0].workspace, None, rng))
    if exact := (lean[-1] if lean[-1].exact else _exact_tucker(task, lean[0], rng)):
        return blend(exact.workspace, [exact], [])
    plain = lean[-1]
    if len(task.kept) > policy.LARGE / 4:
        plain = replace(plain, workspace=plain.workspace.with_effort(policy.PLAIN_EFFORT))
    if (widened := _if_plain(plain, rng)) is None:
        return _long_run(task, lean, rng)
    chains = [widened, *_robust_chain(plain.workspace, rng)]
    # In noise, the lean chain would only repeat the one that goes on from it.
    return blend(plain.workspace, [plain] if plain.found else [], chains, most_sweeps=policy.PLAIN_SWEEPS)


def _exact_tucker(task: Task, train: search.Candidate, rng: np.random.Generator) -> search.Candidate | None:
    """Tucker may have fewer unknowns than a train. It is tried if there is no mean, and the train lacks cells."""
    is_short = len(task.kept) < policy.CELLS_PER_UNKNOWN / 2 * train.chain.factors.unknowns
    if (
        task.kept.order != 3
        or has_mean(task.kept.values)
        or not is_short
        or task.monitor.limit_reached(SEARCH_END)
    ):
        return None
    return found if (found := best_tucker(task, rng)).exact else None


def _if_plain(lean: search.Candidate, rng: np.random.Generator) -> Chain | None:
    """If the data are plain, a rich chain that goes on from the lean one, with room for a few more components."""
    workspace, rank, noise = lean.workspace, max(lean.chain.factors.ranks), lean.chain.noise
    is_matrix, is_quiet = len(workspace.order) == 2, lean.error < policy.QUIET * workspace.gauge.deviation
    if is_quiet or _has_features(workspace.task) or not (is_matrix or isinstance(lean.chain.factors, CP)):
        return None
    wider = min(workspace.effort.cp_rank(1), padded(policy.RICH_OVER_LEAN * rank))
    is_ordered = any(axis.ordered for axis in workspace.task.kept.axes)
    chain = workspace.widened_chain(lean.chain, wider, policy.RICH[0] if is_ordered else policy.NARROW, rng)
    # A matrix's search sees its true spectrum, and misses no strong structure. CP's may, and so needs a trial.
    seems_plain = lean.chain.has_clean_edge or not lean.found
    if is_matrix and seems_plain and lean.error < policy.UNSURPRISING * noise**0.5:
        return chain
    if 2 * rank > (wider if lean.chain.has_clean_edge else min(wider, policy.LOW_RANK)):
        return None
    probe = Ensemble([chain], workspace, policy.STRIDE)
    probe.run("search", policy.WARM_SWEEPS // policy.STRIDE, SEARCH_END)
    return chain if probe.members and chain.noise > policy.EXPLAINED * noise else None


def _long_run(task: Task, lean: list[search.Candidate], rng: np.random.Generator) -> tuple[Solution, Resume]:
    workspace, cells = lean[0].workspace, len(task.kept)
    rich = policy.RICH[:2] if cells > policy.LARGE else policy.RICH
    rank = workspace.effort.cp_rank(len(rich))
    chains = [workspace.rich_chain(CP, [rank], assumptions, rng) for assumptions in rich]
    worthwhile = policy.WORTHWHILE_IN_A_BLEND if len(task.held) >= MANY else policy.WORTHWHILE
    solution, resume = blend(
        workspace, lean, [*chains, *_robust_chain(workspace, rng)], worthwhile=worthwhile
    )
    # The penalised paths know nothing of features or of a probit.
    is_unsuited = _has_features(task) or task.is_binary
    if is_unsuited or len(solution.members) == 1 or cells > policy.LARGE / 4 or task.effort < 1:
        return solution, resume
    return with_every_edge(task, solution, resume, is_sampled=True)


def _robust_chain(workspace: Workspace, rng: np.random.Generator) -> list[Chain]:
    """A list with one robust chain if the values have spikes, and otherwise an empty one."""
    values = workspace.cells.values[:: len(workspace.cells) // policy.LARGE + 1]
    is_spiky = np.mean(((values - values.mean()) ** 2) ** 2) > policy.SPIKY * values.var() ** 2
    return [search.cp_chain(workspace, None, policy.ROBUST, rng)] if is_spiky else []


def _has_features(task: Task) -> bool:
    return any(axis.features is not None for axis in task.kept.axes)


METHOD = Method(solve, has_priors=True, improved=True)
