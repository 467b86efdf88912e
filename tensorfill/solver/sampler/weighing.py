"""Which chains count, and for how much, by their errors on the holdout."""

from collections.abc import Mapping, Sequence

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.solver.holdout.cross_fit import cross_fit
from tensorfill.solver.holdout.scores import has_outliers, usual_error
from tensorfill.solver.holdout.weights import best_weights, tamed
from tensorfill.solver.measures import CLEAR, ENOUGH, FEW, advantage, rms
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.ensemble import Ensemble, Member


def drop_needless(ensemble: Ensemble) -> None:
    """Stop paying for chains that will not count: searched ones that lag, and rich ones if the structure is plain.

    Real spectra fade gradually, so rich chains have nothing to add to a lean leader whose spectrum has a clean edge.
    That holds only with many cells for each unknown. With few, weak components hide in the noise.
    """
    if len(ensemble.gauge.held) and (members := ensemble.members):
        sizes = {member: np.abs(ensemble.gauge.held_errors(member.values)).mean() for member in members}
        best = min(members, key=lambda member: sizes[member])
        plenty = len(ensemble.workspace.cells) >= policy.CELLS_PER_UNKNOWN * best.chain.factors.unknowns
        is_plain, most = best.chain.has_clean_edge and plenty, policy.SLACK * sizes[best]
        searched = [each for each in members if each.chain.assumptions == policy.LEAN]
        ensemble.keep(
            [
                each
                for each in members
                if (sizes[each] <= most if each in searched else not is_plain or each.lean)
            ]
        )


def held_errors(ensemble: Ensemble) -> dict[str, Floats]:
    """Each chain's, by its name."""
    return {member.chain.name: ensemble.gauge.held_errors(member.values) for member in ensemble.members}


def weigh(ensemble: Ensemble, prefers_lean: bool) -> Floats:
    """Set the weights. Returns each held cell's estimate under the weights that the other parts choose."""
    held, task = ensemble.gauge.held.values, ensemble.workspace.task
    if not ensemble.members:
        return np.zeros(len(held))
    errors = {member: ensemble.gauge.held_errors(member.values) for member in ensemble.members}
    ensemble.keep(_robust_among_outliers(errors, held) or _simplest(errors, prefers_lean, task.gap_count))
    table, astray = _evidence(ensemble, by_name := held_errors(ensemble))
    reweigh(ensemble, by_name, task.gap_count)
    return held - cross_fit(
        task.parts, lambda others, own: _weights(table[:, others], astray, task.gap_count) @ table[:, own]
    )


def reweigh(ensemble: Ensemble, errors: Mapping[str, Floats], gaps: int) -> None:
    """By the chains' `errors` on the holdout, which may since have been put back, and by how they stray now."""
    if members := ensemble.members:
        for member, weight in zip(members, _weights(*_evidence(ensemble, errors), gaps), strict=True):
            member.weight = float(weight)
        ensemble.keep([member for member in members if member.weight >= policy.LEAST_WEIGHT])


def _evidence(ensemble: Ensemble, errors: Mapping[str, Floats]) -> tuple[Floats, Floats]:
    """Chains x cells of errors, and how much further each chain strays from the rest on random gaps than there.

    A chain can go astray in a corner that the holdout missed. Random gaps show that, with no need of their values.
    """
    table = np.array([errors[member.chain.name] for member in ensemble.members])
    elsewhere = _straying(np.array([member.values[ensemble.gauge.anywhere] for member in ensemble.members]))
    return table, np.maximum(elsewhere - _straying(table), 0)


def _robust_among_outliers(errors: dict[Member, Floats], held: Floats) -> list[Member]:
    """Outliers among the held cells drown the chains' differences in squared error, so the usual error decides."""
    if not any(has_outliers(held, held - each) for each in errors.values()):
        return []
    most = policy.SLACK * min(map(usual_error, errors.values()))
    return [
        each
        for each in errors
        if each.chain.assumptions == policy.ROBUST and usual_error(errors[each]) <= most
    ]


def _simplest(errors: dict[Member, Floats], prefers_lean: bool, gaps: int) -> Sequence[Member]:
    """A lean chain stands alone if it clearly beats the rest or, where it is preferred, is not clearly beaten."""
    members = list(errors)
    best = min(members, key=lambda member: rms(errors[member]))
    clear = CLEAR * np.sqrt(len(errors[best]) / gaps)  # the cells of one gap err alike
    for member in members:
        if prefers_lean and member.lean and advantage(errors[best], errors[member]) < clear:
            return [member]
    rivals = [errors[member] for member in members if member is not best]
    return (
        [best] if best.lean and all(advantage(errors[best], rival) > clear for rival in rivals) else members
    )


def _straying(values: Floats) -> Floats:
    """Each chain's mean squared distance from the median chain."""
    squares: Floats = np.mean((values - np.median(values, 0)) ** 2, 1)
    return squares


def _weights(errors: Floats, astray: Floats, gaps: int) -> Floats:
    """`astray` counts as more squared error. The fewer the cells or gaps, the more equal the weights."""
    pull = max(ENOUGH / errors.shape[1], FEW / (gaps + ENOUGH))
    return best_weights(tamed(errors), np.full(len(errors), 1 / len(errors)), pull, astray)
