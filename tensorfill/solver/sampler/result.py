"""From an ensemble's draws to one train."""

from collections.abc import Sequence

import numpy as np

from tensorfill.core.arrays import Floats, Indices
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import StopReason
from tensorfill.solver.algebra.components import Components
from tensorfill.solver.algebra.nearest_cp import nearest_cp
from tensorfill.solver.algebra.ranks import feasible_ranks, rank_limits, ranks_within, train_size
from tensorfill.solver.algebra.rounding import Term, round_sum
from tensorfill.solver.algebra.train import BlockTT, truncated
from tensorfill.solver.prepare.quantities import rms
from tensorfill.solver.sampler.effort import Effort
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.solution import Solution

_MOST_RANK, _LEAST_SKETCH = 256, 16
# For each second of effort, rounding may spend this many products of a train's numbers and the draws' columns.
_PRODUCTS_PER_SECOND = 5e8
_QR_COLUMNS = 80  # the orthogonalisations cost as much as this many more columns for each rank
_TIGHTENINGS = 3


def rounded(
    ensemble: Ensemble,
    order: Sequence[int],
    effort: Effort,
    tolerance: float,
    parameters: Parameters,
    reason: StopReason,
    rng: np.random.Generator,
) -> Solution:
    """The blend, changed by an RMS of about `tolerance` at most, unless the ranks' limits cut deeper."""
    members, gauge, components = ensemble.members, ensemble.gauge, None
    nothing = [Term([np.zeros((size, 1)) for size in effort.shape])]
    terms = [term for member in members for term in member.terms] or nothing
    limits = rank_limits(len(order), parameters, _MOST_RANK)
    if parameters.method == "cp":
        start = max(members, key=lambda member: member.weight).chain.draw() if members else terms[0]
        factors = nearest_cp(terms, start, tolerance)
        terms, components = [Term(factors)], Components([factors[place] for place in np.argsort(order)])
        limits, tolerance = terms[0].ranks, 0.0
    elif len(members) == 1 and members[0].lean:
        limits = np.minimum(limits, members[0].chain.draw().ranks).tolist()
    whole = round_sum(terms, _sketch_ranks(terms, limits, effort), rng)
    cells = np.ascontiguousarray(gauge.indices[gauge.observed][:, np.argsort(order)])
    train = _cut(whole, order, tolerance, limits, cells)
    moved = rms(train.at(cells) - ensemble.values[gauge.observed])
    weights = {member.chain.name: member.weight for member in members}
    return Solution(train, reason, components=components, members=weights, rounding_error=moved)


def _cut(
    whole: Sequence[Floats], order: Sequence[int], tolerance: float, limits: Sequence[int], cells: Indices
) -> BlockTT:
    """An error that is small over the whole tensor may lie just where the data do, so it is checked on `cells`."""
    binds = not tolerance or any(len(core) > limit for core, limit in zip(whole[1:], limits, strict=True))
    reference = BlockTT.from_cores(truncated(whole, 0, limits) if binds else whole, order)
    values, allowed = reference.at(cells), tolerance
    for _ in range(_TIGHTENINGS if tolerance else 0):
        train = BlockTT.from_cores(truncated(reference.all_cores, allowed), order)
        if (moved := rms(train.at(cells) - values)) <= 1.5 * tolerance:
            return train
        allowed *= 0.7 * tolerance / moved
    return reference


def _sketch_ranks(terms: Sequence[Term], limits: Sequence[int], effort: Effort) -> list[int]:
    """Above the limits, for accuracy, but within the byte budget and a share of the fit's time."""
    whole = np.sum([term.ranks for term in terms], axis=0)
    roomy = np.minimum(whole, 2 * np.array(limits) + 8).clip(max=max(_MOST_RANK, *limits))
    ranks = feasible_ranks(effort.shape, roomy.tolist())
    if len(terms) > 1:
        affordable, budget = ranks, _PRODUCTS_PER_SECOND * effort.seconds
        while max(affordable) > _LEAST_SKETCH:
            size = train_size(effort.shape, affordable)
            if size * (whole.max() + _QR_COLUMNS * max(affordable)) <= budget:
                break
            affordable = ranks_within(effort.shape, affordable, 0.9 * size)
        widest = np.max([term.ranks for term in terms if term.arrays[0].ndim == 3] or [[0]], axis=0)
        ranks = np.minimum(ranks, np.maximum(affordable, widest.clip(min=_LEAST_SKETCH))).tolist()
    return ranks_within(effort.shape, ranks, effort.most_numbers)
