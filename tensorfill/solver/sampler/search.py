"""The search for plain low-rank structure: short runs of lean chains, from several starts and axis orders."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from tensorfill.solver.algebra.ranks import feasible_ranks, full_ranks, rank_limits
from tensorfill.solver.algebra.spectral import HIGH_START, LOW_START, has_mean, least_entangled_order
from tensorfill.solver.monitor import HOLDOUT_END, SEARCH_END
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.chain import Chain
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.sampler.factorisations.base import Factorisation
from tensorfill.solver.sampler.factorisations.cp import CP
from tensorfill.solver.sampler.factorisations.train import Train
from tensorfill.solver.sampler.faint import faint_starts
from tensorfill.solver.sampler.workspace import Workspace
from tensorfill.solver.task import Task


@dataclass(frozen=True)
class Candidate:
    """A lean chain after its search."""

    workspace: Workspace
    chain: Chain
    error: float
    exact: bool

    @property
    def found(self) -> bool:
        return self.error < policy.FOUND * self.workspace.gauge.deviation


def best_train(task: Task, rng: np.random.Generator) -> Candidate:
    best = best_of(task, Train, _train_orders(task, rng), train_limits, rng)
    if best.found or task.kept.order == 2 or has_mean(task.kept.values) or len(task.kept) > policy.LARGE / 4:
        return best
    workspace = Workspace.of(task, task.parameters.axis_order)
    limits = train_limits(workspace)
    for start in islice(faint_starts(workspace, limits, rng), policy.MOST_FAINT_STARTS):
        if (
            best := _better(best, run(workspace, workspace.chain_from(start, policy.LEAN, limits, rng)))
        ).found:
            break
    return best


def best_cp(workspace: Workspace, rank: int | None, rng: np.random.Generator) -> Candidate:
    """At a `rank` of at most that given."""
    return run(workspace, cp_chain(workspace, rank, policy.LEAN, rng))


def cp_chain(
    workspace: Workspace, rank: int | None, assumptions: policy.Assumptions, rng: np.random.Generator
) -> Chain:
    """A lean CP chain. It starts at a high rank, because a CP component that is added later grows slowly."""
    limit = rank or workspace.effort.cp_rank(len(policy.RICH))
    return workspace.lean_chain(CP, HIGH_START, [limit], assumptions, rng)


def best_of(
    task: Task,
    kind: type[Factorisation],
    orders: Iterable[tuple[int, ...]],
    limits_in: Callable[[Workspace], Sequence[int]],
    rng: np.random.Generator,
) -> Candidate:
    """Try each axis order. If none finds anything in data with no mean, try the best from another rank."""
    usual, other = (HIGH_START, LOW_START) if task.parameters.has_ranks else (LOW_START, HIGH_START)

    def better(best: Candidate | None, workspace: Workspace, rank: int) -> Candidate:
        return _better(
            best, run(workspace, workspace.lean_chain(kind, rank, limits_in(workspace), policy.LEAN, rng))
        )

    best = None
    for order in orders:
        best = better(best, Workspace.of(task, order), usual)
        if (
            best.exact
            or task.monitor.limit_reached(SEARCH_END)
            or (best.found and len(task.kept) > policy.LARGE)
        ):
            return best
    assert best is not None
    return best if best.found or has_mean(task.kept.values) else better(best, best.workspace, other)


def _better(best: Candidate | None, new: Candidate) -> Candidate:
    return new if best is None or new.exact or new.error < best.error else best


def first_order(task: Task) -> tuple[int, ...]:
    """The user's. Otherwise the two longest axes go to the ends, where a core has one rank and not two."""
    shape, parameters = task.kept.shape, task.parameters
    if parameters.axis_order or parameters.has_ranks:
        return tuple(parameters.axis_order or range(len(shape)))
    first = max(range(len(shape)), key=lambda axis: (shape[axis], -axis))
    last = max((axis for axis in range(len(shape)) if axis != first), key=lambda axis: (shape[axis], axis))
    first, last = sorted((first, last))
    return (first, *(axis for axis in range(len(shape)) if axis not in (first, last)), last)


def _train_orders(task: Task, rng: np.random.Generator) -> Iterator[tuple[int, ...]]:
    """The first; the data's own, which often means something; and the one that their spectra suggest."""
    if task.parameters.axis_order or task.parameters.has_ranks:
        yield first_order(task)
        return
    yield from (tried := dict.fromkeys([first_order(task), tuple(range(task.kept.order))]))
    if task.kept.order in policy.ORDERS_TO_ARRANGE:
        arranged = least_entangled_order(task.kept, rng)
        if arranged not in tried and arranged[::-1] not in tried:
            yield arranged


def train_limits(workspace: Workspace) -> list[int]:
    """The user's limit on each edge, or else what two chains can afford."""
    effort = workspace.effort
    given = rank_limits(len(effort.shape), workspace.task.parameters, 0)
    affordable = effort.train_ranks(
        2, [own or full for own, full in zip(given, full_ranks(effort.shape), strict=True)]
    )
    return feasible_ranks(effort.shape, [own or most for own, most in zip(given, affordable, strict=True)])


def run(workspace: Workspace, chain: Chain) -> Candidate:
    """Sweep until the fit is exact, or has stopped improving."""
    gauge, stride = workspace.gauge, policy.STRIDE if len(workspace.cells) < policy.SMALL else 1
    ensemble, lowest, improved = Ensemble([chain], workspace, stride), np.inf, 0
    is_led = len(workspace.order) == 2 and chain.is_hot
    while True:
        ensemble.round("search")
        if not ensemble.members:
            return Candidate(workspace, chain, np.inf, exact=False)
        values = ensemble.values
        candidate = Candidate(
            workspace, chain, gauge.error(values), gauge.is_exact(values, chain.factors.unknowns)
        )
        if candidate.error < policy.PROGRESS * lowest:
            lowest, improved = candidate.error, chain.sweeps
        # A chain that has found nothing yet may be about to, unless a matrix's mean would have led it there.
        patience = policy.PATIENCE * (1 if candidate.found or is_led else 2)
        spent = chain.sweeps >= min(improved + patience, policy.MOST_SWEEPS)
        # A chain that is closing in on an exact fit needs no later phase, and may use their share of the limits.
        end = HOLDOUT_END if candidate.error < policy.TOLERANCE else SEARCH_END
        if candidate.exact or spent or gauge.monitor.limit_reached(end):
            return candidate
