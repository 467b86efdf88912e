"""Which members of a blend stay, and with what weight, by their errors on the holdout."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.solver.holdout.split import advantage, folds, has_wild_values, tempered
from tensorfill.solver.predict.intervals import slice_noise
from tensorfill.solver.prepare.quantities import rms
from tensorfill.solver.sampler.effort import CELLS_PER_UNKNOWN
from tensorfill.solver.sampler.ensemble import Ensemble, Member

_PRIOR_CELLS, _PRIOR_SHARE = 30, 0.004  # how hard the weights are drawn towards being equal
_LEAST_WEIGHT = 0.03
_RICH_SLACK = 10
_FAR = 4  # times the error that nine cells in ten stay under
_CLEAR = 2  # standard errors


def drop_laggards(ensemble: Ensemble, lean_slack: float) -> None:
    """Stop paying for chains whose error is some times the best. Rich ones start slowly, and get more slack."""
    if len(ensemble.gauge.held) and (members := ensemble.members):
        errors = np.array([np.abs(ensemble.gauge.held_errors(member.values)).mean() for member in members])
        # Real spectra fade gradually. If the best chain's has a clean edge, there is nothing for rich ones to add.
        best = members[errors.argmin()]
        # With few cells for each unknown, though, weak components hide in the noise, and rich chains find them.
        pinned = len(ensemble.data.values) >= CELLS_PER_UNKNOWN * best.chain.numbers
        rich_slack = 1 if best.lean and best.chain.clear_cut and pinned else _RICH_SLACK
        slack = np.array([lean_slack if member.lean else rich_slack for member in members])
        ensemble.keep(list(compress(members, errors <= errors.min() * slack)))


class Weigher:
    """Remembers the members' errors on the holdout, for after it is put back."""

    def __init__(self, ensemble: Ensemble, prefers_lean: bool) -> None:
        gauge, self._ensemble, self._prefers_lean = ensemble.gauge, ensemble, prefers_lean
        self._errors = {member: gauge.held_errors(member.values) for member in ensemble.members}
        self._has_wild_values = any(
            has_wild_values(gauge.held, gauge.held - each) for each in self._errors.values()
        )
        # Noisy slices count for less, but not as much less as they are noisier: squared error is the aim.
        noise = slice_noise(gauge.held_cells, gauge.held_errors(ensemble.values))
        self._sizes = np.exp(sum(map(np.take, noise, gauge.held_cells.indices.T)) / 2)
        if self._has_wild_values:  # a wrong reading, which every member misses, cannot tell them apart
            errors = np.abs(list(self._errors.values()))
            self._sizes = np.maximum(1, errors.min(0) / (_FAR * np.quantile(errors, 0.9, 1).min() + 1e-100))

    def weigh(self) -> Floats:
        """Set the weights. Returns each held cell's estimate under the weights that the other cells choose."""
        ensemble, held = self._ensemble, self._ensemble.gauge.held
        if not ensemble.members:
            return np.zeros(len(held))
        ensemble.keep(self._simplest_of(self._trusted(ensemble.members)))
        errors, wildness = self._evidence()
        estimates, parts = held.copy(), folds(len(held))
        for part in np.unique(parts):
            own = parts == part
            estimates[own] -= _weights(errors[:, ~own], wildness, self._sizes[~own]) @ errors[:, own]
        self.reweigh()
        return estimates

    def reweigh(self) -> None:
        if members := self._ensemble.members:
            for member, weight in zip(members, _weights(*self._evidence(), self._sizes), strict=True):
                member.weight = float(weight)
            self._ensemble.keep([member for member in members if member.weight >= _LEAST_WEIGHT])

    def _evidence(self) -> tuple[Floats, Floats]:
        """Members x cells of errors, and how much further each member now strays from the rest elsewhere.

        A member can go wild in a corner that the holdout missed, and random cells show that with no labels.
        """
        members, anywhere = self._ensemble.members, self._ensemble.gauge.anywhere
        errors = np.array([self._errors[member] for member in members])
        elsewhere = _straying(np.array([member.values[anywhere] for member in members]))
        return errors, np.maximum(elsewhere - _straying(errors), 0) * (len(members) > 2)

    def _trusted(self, members: Sequence[Member]) -> Sequence[Member]:
        """A chain that doubts spikes misses real peaks, which cost the most. So it must earn its place.

        Among wild values it stands alone if it fits the usual cell about best; otherwise it needs the least error.
        """
        wary = [member for member in members if member.lean and member.chain.style.outliers]
        usual = {member: np.quantile(np.abs(self._errors[member]), 0.8) for member in members}
        if wary and self._has_wild_values and usual[wary[0]] <= 1.2 * min(usual.values()):
            return wary
        best = min(members, key=lambda member: rms(self._errors[member]))
        return [member for member in members if member is best or member not in wary]

    def _simplest_of(self, members: Sequence[Member]) -> Sequence[Member]:
        """A lean chain stands alone if it clearly beats the rest or, where it is preferred, is not clearly beaten."""
        errors = self._errors
        best = min(members, key=lambda member: rms(errors[member]))
        for member in members:
            if self._prefers_lean and member.lean and advantage(errors[best], errors[member]) < _CLEAR:
                return [member]
        rivals = [errors[member] for member in members if member is not best]
        return (
            [best]
            if best.lean and all(advantage(errors[best], rival) > _CLEAR for rival in rivals)
            else members
        )


def _straying(values: Floats) -> Floats:
    squares: Floats = np.mean((values - np.median(values, 0)) ** 2, 1)
    return squares


def _weights(errors: Floats, wildness: Floats, sizes: Floats) -> Floats:
    """The least-squares weights that sum to 1, with none negative. Wildness counts as more squared error."""
    members, cells = errors.shape
    errors = errors / sizes * ((rms(errors) or 1) / (rms(errors / sizes) or 1))
    errors *= tempered(np.median(np.abs(errors), 0))
    products = errors @ errors.T / cells + np.diag(wildness)
    ridge = (_PRIOR_CELLS / cells + _PRIOR_SHARE) * products.diagonal().min() + 1e-100
    products = products / ridge + np.diag(1 + 1e-9 * products.diagonal() / ridge)
    weights, active = np.zeros(members), np.arange(members)
    while (solved := np.linalg.solve(products[np.ix_(active, active)], np.ones(len(active)))).min() < 0:
        active = np.delete(active, solved.argmin())
    weights[active] = solved / solved.sum()
    return weights
