"""Takes a set of chains through burn-in, weighs them on the holdout, and samples them on all the cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from tensorfill.core.arrays import Floats, Integers
from tensorfill.core.report import StopReason
from tensorfill.solver.holdout.weights import tamed
from tensorfill.solver.measures import FEW, NEGLIGIBLE, mean_gain, rms
from tensorfill.solver.monitor import BURN_IN_END, HOLDOUT_END, SEARCH_END
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.chain import Chain
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.sampler.result import Reduction, as_train, posterior
from tensorfill.solver.sampler.saved import SavedChains
from tensorfill.solver.sampler.search import Candidate
from tensorfill.solver.sampler.state import ChainState
from tensorfill.solver.sampler.weighing import drop_needless, held_errors, reweigh, weigh
from tensorfill.solver.sampler.workspace import Workspace
from tensorfill.solver.task import Resume, Solution, Task


@dataclass(frozen=True)
class Paused:
    """An ensemble between two tasks. It holds none of the first task's cells."""

    states: list[ChainState]
    weights: list[float]
    order: tuple[int, ...]
    stride: int
    worth: int
    held_errors: dict[str, Floats]  # of each chain
    gap_count: int

    @staticmethod
    def of(ensemble: Ensemble) -> Paused:
        members = ensemble.members
        states, weights = [member.chain.state() for member in members], [member.weight for member in members]
        return Paused(
            states,
            weights,
            ensemble.workspace.order,
            ensemble.stride,
            ensemble.worth,
            held_errors(ensemble),
            ensemble.workspace.task.gap_count,
        )

    def resumed(self, task: Task) -> Ensemble:
        workspace = Workspace.of(task, self.order)
        return Ensemble(
            [Chain(state, workspace.cells) for state in self.states],
            workspace,
            self.stride,
            self.weights,
            self.worth,
        )


def blend(
    workspace: Workspace,
    lean: Sequence[Candidate],
    others: Sequence[Chain],
    reduce: Reduction = as_train,
    prefers_lean: bool = False,
    most_sweeps: int = policy.MOST_SWEEPS,
    worthwhile: float = policy.WORTHWHILE,
) -> tuple[Solution, Resume]:
    """`others` have not been swept yet. With `prefers_lean`, a lean chain stands alone unless it is clearly beaten."""
    gauge = workspace.gauge
    seconds = sum(chain.factors.sweep_seconds(len(workspace.cells)) for chain in others)
    stride, rounds = workspace.effort.rounds(seconds, most_sweeps)
    ensemble = Ensemble(
        [*others, *(each.chain for each in lean if np.isfinite(each.error))], workspace, stride
    )
    if lean and lean[0].exact:
        return _exact(ensemble, reduce)
    ensemble.worth = round(stride * rounds * _burn_in(ensemble, rounds, worthwhile))
    ensemble.stride, rounds = workspace.effort.rounds(seconds, ensemble.worth)
    for member in ensemble.members:
        member.chain.enter("sampling")
    if not len(gauge.held):
        ensemble.keep([member for member in ensemble.members if not member.lean] or ensemble.members)
        solution = _sample(ensemble, rounds, gauge.training_errors(ensemble.values), None, reduce)
        return solution, lambda _: solution
    reason = ensemble.run("weighing", _share(rounds, BURN_IN_END, HOLDOUT_END), HOLDOUT_END, keep_draws=True)
    cross_fitted = weigh(ensemble, prefers_lean)
    errors = gauge.held_errors(ensemble.values)
    solution = reduce(posterior(ensemble, errors, reason or "effort_spent"))
    # Scores must not be flattered by the weights, nor spared what rounding cost.
    held = np.ascontiguousarray(gauge.held.indices[:, np.argsort(workspace.order)])
    rounding = solution.train.at(held) - (gauge.held.values - errors)
    solution = replace(solution, cross_fitted=cross_fitted + rounding)
    return solution, partial(_resume, Paused.of(ensemble), solution, rounds, errors, reduce)


def carry_on(
    chains: SavedChains, task: Task, places: Sequence[Integers], reduce: Reduction | None
) -> Solution:
    """Sample saved chains on more cells. They have long since burnt in, and their weights are known."""
    ensemble, reduce = chains.resumed(task, places), reduce or as_train
    gauge, cells = ensemble.gauge, len(task.kept)
    if chains.error < NEGLIGIBLE:
        ensemble.run("sampling", policy.PATIENCE, 1)
        return reduce(posterior(ensemble, gauge.training_errors(ensemble.values), "exact_fit"))
    seconds = sum(member.chain.factors.sweep_seconds(cells) for member in ensemble.members)
    ensemble.stride, rounds = ensemble.workspace.effort.rounds(seconds, chains.worth)
    ensemble.run("sampling", 1, 1)
    errors = gauge.training_errors(ensemble.values)
    return _sample(ensemble, policy.UPDATE * rounds, errors * chains.error / rms(errors), None, reduce)


def _share(rounds: float, start: float, end: float) -> int:
    """A phase gets the same share of the rounds as it does of the user's limits."""
    return max(1, round(rounds * (end - start) / (1 - SEARCH_END)))


def _burn_in(ensemble: Ensemble, rounds: float, worthwhile: float) -> float:
    """Doubles its length while the holdout gains from that. Returns the share of its `rounds` that it used."""
    for member in ensemble.members:
        member.chain.enter("burn-in")
    most, done, before = _share(rounds, SEARCH_END, BURN_IN_END), 0, None
    doublings = int(np.log2(max(most / -(-policy.SHORTEST_STRETCH // ensemble.stride), 1)))
    for end in np.ceil(most / 2.0 ** np.arange(doublings, -1, -1)).astype(int).tolist():
        errors = ensemble.gauge.held_errors(ensemble.mean_of("burn-in", end - done, BURN_IN_END))
        done = end
        if (is_warm := done * ensemble.stride >= policy.WARM_SWEEPS) or done == most:
            drop_needless(ensemble)
        if before is not None and _has_stalled(before, errors, worthwhile if is_warm else policy.WORTHWHILE):
            break
        before = errors
    return done / most


def _has_stalled(before: Floats, after: Floats, worthwhile: float) -> bool:
    """Whether the error has changed too little to matter, even if chance has hidden some of the change."""
    if not len(after):
        return False
    before, after = tamed(np.array([before, after]))
    gain, doubt = mean_gain(after, before)
    return bool(abs(gain) + doubt < 2 * worthwhile * np.mean(after**2))


def _exact(ensemble: Ensemble, reduce: Reduction) -> tuple[Solution, Resume]:
    """The holdout has nothing to add to an exact fit, unless some of it is still missed."""
    errors = ensemble.gauge.training_errors(ensemble.values)
    solution = reduce(posterior(ensemble, errors, "exact_fit"))
    if np.all(np.abs(ensemble.gauge.held_errors(ensemble.values)) <= 100 * rms(errors)):
        return solution, lambda _: solution
    return solution, partial(_resume_exact, Paused.of(ensemble), reduce)


def _resume_exact(paused: Paused, reduce: Reduction, task: Task) -> Solution:
    ensemble = paused.resumed(task)
    ensemble.run("sampling", policy.PATIENCE // ensemble.stride + 1, 1)
    return reduce(posterior(ensemble, ensemble.gauge.training_errors(ensemble.values), "exact_fit"))


def _resume(
    paused: Paused, first: Solution, rounds: float, errors: Floats, reduce: Reduction, task: Task
) -> Solution:
    """Sample on all the cells. If too little of the user's limits is left for that, keep the first solution."""
    if reason := task.monitor.limit_reached((HOLDOUT_END + 1) / 2):
        return replace(first, stop_reason=reason)
    # The first draws are still those of the kept cells alone, which matters where the holdout had whole fibres.
    (ensemble := paused.resumed(task)).run(
        "sampling", _share(rounds / FEW, HOLDOUT_END, 1), (HOLDOUT_END + 1) / 2
    )
    return _sample(ensemble, rounds, errors, paused, reduce)


def _sample(
    ensemble: Ensemble, rounds: float, errors: Floats, weighed: Paused | None, reduce: Reduction
) -> Solution:
    """Draw until the running mean settles. A user who sets when to stop may ask for more than the usual effort."""
    parameters = ensemble.workspace.task.parameters
    least = most = _share(rounds, HOLDOUT_END, 1)
    if parameters.tolerance is not None:
        least, most = 3, parameters.max_iterations or policy.MOST_SWEEPS
    reason: StopReason | None = None
    for done in count(1):
        if reason := ensemble.gauge.monitor.limit_reached():
            break
        if ensemble.round("sampling", keep_draws=True, noise=rms(errors)) and done >= least:
            reason = "converged"
        if reason or done >= most:
            break
    if weighed is not None:
        reweigh(ensemble, weighed.held_errors, weighed.gap_count)
    return reduce(posterior(ensemble, errors, reason or "effort_spent"))
