"""Which chains count, and for how much, by their errors on the holdout."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from tensorfill.core.arrays import Floats
from tensorfill.solver.holdout.cross_fit import cross_fit
from tensorfill.solver.holdout.scores import has_outliers, usual_error
from tensorfill.solver.measures import CLEAR, ENOUGH, advantage, rms, tempered
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.ensemble import Ensemble, Member


def drop_rich_if_plain(ensemble: Ensemble) -> None:
    """Real spectra fade gradually. Rich chains have nothing to add to a lean leader whose spectrum has a clean edge.

    That holds only with many cells for each unknown. With few, weak components hide in the noise.
    """
    if sizes := _mean_errors(ensemble):
        best = min(sizes, key=lambda member: sizes[member])
        plenty = len(ensemble.workspace.cells) >= policy.CELLS_PER_UNKNOWN * best.chain.factors.unknowns
        if best.chain.has_clean_edge and plenty:
            ensemble.keep([member for member in ensemble.members if member.lean])


def drop_laggards(ensemble: Ensemble) -> None:
    if sizes := _mean_errors(ensemble):
        most = policy.LAGGING * min(sizes.values())
        ensemble.keep([member for member, size in sizes.items() if size <= most or not member.lean])


def _mean_errors(ensemble: Ensemble) -> dict[Member, float]:
    members = ensemble.members if len(ensemble.gauge.held) else []
    return {member: float(np.abs(ensemble.gauge.held_errors(member.values)).mean()) for member in members}


def weigh(ensemble: Ensemble, prefers_lean: bool) -> Floats:
    """Set the weights. Returns each held cell's estimate under the weights that the other parts choose."""
    gauge = ensemble.gauge
    if not ensemble.members:
        return np.zeros(len(gauge.held))
    errors = {member: gauge.held_errors(member.values) for member in ensemble.members}
    members = _simplest(_trusted(errors, gauge.held.values), errors, prefers_lean)
    table = np.array([errors[member] for member in members])
    for member, weight in zip(members, _weights(table), strict=True):
        member.weight = float(weight)
    ensemble.keep([member for member in members if member.weight >= policy.LEAST_WEIGHT])
    parts = ensemble.workspace.task.parts
    return gauge.held.values - cross_fit(
        parts, lambda others, own: _weights(table[:, others]) @ table[:, own]
    )


def _trusted(errors: dict[Member, Floats], held: Floats) -> list[Member]:
    robust = [member for member in errors if member.chain.assumptions == policy.ROBUST]
    usual = {member: usual_error(each) for member, each in errors.items()}
    is_spoilt = any(has_outliers(held, held - each) for each in errors.values())
    if robust and is_spoilt and usual[robust[0]] <= 1.2 * min(usual.values()):
        return robust
    best = min(errors, key=lambda member: rms(errors[member]))
    return [member for member in errors if member is best or member not in robust]


def _simplest(
    members: Sequence[Member], errors: dict[Member, Floats], prefers_lean: bool
) -> Sequence[Member]:
    """A lean chain stands alone if it clearly beats the rest or, where it is preferred, is not clearly beaten."""
    best = min(members, key=lambda member: rms(errors[member]))
    for member in members:
        if prefers_lean and member.lean and advantage(errors[best], errors[member]) < CLEAR:
            return [member]
    rivals = [errors[member] for member in members if member is not best]
    return (
        [best] if best.lean and all(advantage(errors[best], rival) > CLEAR for rival in rivals) else members
    )


def _weights(errors: Floats) -> Floats:
    """For members x cells of errors: the least-squares weights that sum to 1, with none negative.

    A ridge worth ENOUGH cells draws them towards being equal.
    """
    errors = errors * tempered(np.median(np.abs(errors), 0))
    sizes = np.linalg.norm(errors, axis=1)
    members, cells = errors.shape
    ridge = np.sqrt(ENOUGH / cells) * np.eye(members)
    # The sum of squares is homogeneous, so pulling the weights' sum towards 1 changes their size and not their shares.
    rows = np.vstack([errors.T / (sizes.min() + 1e-100), ridge, np.ones(members)])
    weights: Floats = nnls(rows, np.eye(1, len(rows), len(rows) - 1)[0])[0]
    return weights / float(weights.sum())
