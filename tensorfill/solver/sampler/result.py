"""From an ensemble's draws to one train."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorfill.core.arrays import Floats, Indices
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import StopReason
from tensorfill.solver.algebra.ranks import feasible_ranks, rank_limits, ranks_within, train_size
from tensorfill.solver.algebra.rounding import MOST_EDGE_RANK, Term, round_sum
from tensorfill.solver.algebra.train import BlockTT, truncated
from tensorfill.solver.kernels.simd import LANES
from tensorfill.solver.measures import NEGLIGIBLE, rms
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.effort import Effort
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.sampler.factorisations.base import Factorisation
from tensorfill.solver.sampler.saved import SavedChains
from tensorfill.solver.task import Solution

_ROUNDED_HARD = "The cap on the train's size may have cost accuracy. Raise max_factor_bytes, or try block-tt."


@dataclass(frozen=True)
class Posterior:
    """The blend's mean, as a sum of many terms whose axes are in `order`."""

    terms: list[Term]
    order: tuple[int, ...]
    leader: Factorisation | None  # the latest draw of the chain that counts most
    lean_alone: bool  # whether that chain is lean, and the only one
    members: dict[str, float]
    widths: list[int]  # for each edge, the sum of the chains' ranks
    error: float
    tolerance: float  # the RMS by which it may be moved
    cells: Indices  # some observed cells, in the task's own order of axes
    values: Floats  # the mean on those cells
    stop_reason: StopReason
    effort: Effort
    parameters: Parameters
    chains: SavedChains | None

    def solution(self, train: BlockTT) -> Solution:
        moved = rms(train.at(self.cells) - self.values)
        return Solution(
            train, self.stop_reason, members=self.members, rounding_error=moved, chains=self.chains
        )


# How a method turns the mean into the model that it returns.
Reduction = Callable[[Posterior], Solution]


def posterior(ensemble: Ensemble, errors: Floats, stop_reason: StopReason) -> Posterior:
    """`errors` are the blend's, on held cells if there were any."""
    members, workspace, gauge, error = ensemble.members, ensemble.workspace, ensemble.gauge, rms(errors)
    nothing = [Term([np.zeros((size, 1)) for size in workspace.effort.shape])]
    # Rounding must not disturb the quieter cells either.
    quiet = max(float(np.quantile(np.abs(errors), 1 / 3)), error / 20)
    return Posterior(
        terms=[term for member in members for term in member.terms] or nothing,
        order=workspace.order,
        leader=max(members, key=lambda member: member.weight).chain.factors if members else None,
        lean_alone=len(members) == 1 and members[0].lean,
        members={member.chain.name: member.weight for member in members},
        widths=np.sum(
            [member.chain.factors.term().ranks for member in members] or [nothing[0].ranks], 0
        ).tolist(),
        error=error,
        tolerance=2 * error if stop_reason == "exact_fit" else policy.ROUNDING * quiet,
        cells=np.ascontiguousarray(gauge.indices[gauge.observed][:, np.argsort(workspace.order)]),
        values=ensemble.values[gauge.observed],
        stop_reason=stop_reason,
        effort=workspace.effort,
        parameters=workspace.task.parameters,
        chains=SavedChains.of(ensemble, error),
    )


def as_train(mean: Posterior) -> Solution:
    """The usual reduction. It warns if a limit that the user did not set may have cost accuracy."""
    given, effort = mean.parameters, mean.effort
    solution = mean.solution(rounded(mean, rank_limits(len(mean.order), given, MOST_EDGE_RANK)))
    higher = [rank + 1 for rank in solution.train.ranks]
    capped = mean.stop_reason != "exact_fit" and train_size(effort.shape, higher) > effort.most_numbers
    if not given.has_ranks and (capped or solution.rounding_error > max(mean.error / 2, NEGLIGIBLE)):
        return replace(solution, warnings=(_ROUNDED_HARD,))
    return solution


def rounded(mean: Posterior, limits: Sequence[int]) -> BlockTT:
    """The mean, moved by about its tolerance at most, unless the `limits` on its ranks cut deeper."""
    useful = mean.widths if mean.lean_alone else policy.MEAN_OVER_DRAWS * np.maximum(mean.widths, LANES)
    limits = np.minimum(limits, useful).tolist()
    rng = np.random.default_rng(mean.parameters.seed)
    whole = round_sum(mean.terms, _sketch_ranks(mean.terms, limits, mean.effort), rng)
    binds = not mean.tolerance or any(
        len(core) > limit for core, limit in zip(whole[1:], limits, strict=True)
    )
    reference = BlockTT.from_cores(truncated(whole, 0, limits) if binds else whole, mean.order)
    values, allowed = reference.at(mean.cells), mean.tolerance
    # An error that is small over the whole tensor may lie just where the data do, so it is checked there.
    for _ in range(3):
        train = BlockTT.from_cores(truncated(reference.all_cores, allowed), mean.order)
        if (moved := rms(train.at(mean.cells) - values)) <= 2 * mean.tolerance or not allowed:
            return train
        allowed *= mean.tolerance / moved / 2
    return reference


def _sketch_ranks(terms: Sequence[Term], limits: Sequence[int], effort: Effort) -> list[int]:
    """Above the limits, for accuracy, but within the byte budget and a share of the fit's time."""
    whole = np.sum([term.ranks for term in terms], axis=0)
    roomy = np.minimum(whole, 2 * np.array(limits) + LANES // 2).clip(max=max(MOST_EDGE_RANK, *limits))
    ranks = feasible_ranks(effort.shape, roomy.tolist())
    if len(terms) > 1:
        widest = np.max([term.ranks for term in terms if term.arrays[0].ndim == 3] or [[0]], axis=0)
        affordable = effort.rounding_ranks(ranks, int(whole.max()))
        ranks = np.minimum(ranks, np.maximum(affordable, widest.clip(min=LANES))).tolist()
    return ranks_within(effort.shape, ranks, effort.most_numbers)
