"""The short way, for a given rank that the cells determine well: one chain, taken to its posterior mode."""

from functools import partial

from tensorfill.core.report import StopReason
from tensorfill.solver.measures import rms
from tensorfill.solver.monitor import HOLDOUT_END
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.blend import Paused
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.sampler.result import Reduction, posterior
from tensorfill.solver.sampler.search import Candidate
from tensorfill.solver.task import Resume, Solution, Task


def is_well_determined(candidate: Candidate) -> bool:
    """Whether the data are noisy, but so well observed at the user's rank that a blend would add little.

    A chain that stops short of that rank, or finds nothing, may be stuck where others would not be.
    """
    chain, layout = candidate.chain, candidate.workspace.cells.layout
    return (
        candidate.workspace.task.parameters.rank is not None
        and candidate.found
        and not candidate.exact
        and chain.factors.ranks == chain.limits
        and len(layout) >= policy.CELLS_PER_UNKNOWN * chain.factors.unknowns
        and all(layout.counts(axis).min() > max(chain.limits) for axis in range(len(layout.shape)))
    )


def to_the_mode(candidate: Candidate, reduce: Reduction) -> tuple[Solution, Resume]:
    candidate.chain.enter("mode")
    ensemble = Ensemble([candidate.chain], candidate.workspace, policy.STRIDE)
    solution = _converge(ensemble, reduce)
    return solution, partial(_resume, Paused.of(ensemble), reduce)


def _resume(paused: Paused, reduce: Reduction, task: Task) -> Solution:
    return _converge(paused.resumed(task), reduce)


def _converge(ensemble: Ensemble, reduce: Reduction) -> Solution:
    gauge = ensemble.gauge
    errors = gauge.training_errors(ensemble.values)
    reason: StopReason | None = None
    for _ in range(ensemble.workspace.task.parameters.max_iterations or policy.MOST_ROUNDS):
        reason = gauge.monitor.limit_reached(HOLDOUT_END if len(gauge.held) else 1)
        if reason is None and ensemble.round("converging", noise=rms(errors)):
            reason = "converged"
        if reason:
            break
    return reduce(posterior(ensemble, errors, reason or "effort_spent"))
