"""The low-rank estimate mixed with the simple rules, by weights for each quantity and each length of gap.

Along a series there is one more expert: the low-rank estimate *anchored* to the observed cells on either side,
by adding a straight line between their residuals. It takes the level from the series and the shape from the model.
"""

from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers, Mask
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.cross_fit import cross_fit
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.holdout.weights import best_weights
from tensorfill.solver.measures import ENOUGH, FEW, MANY, rms, slice_moments
from tensorfill.solver.predict.intervals import NO_FEATURES
from tensorfill.solver.predict.rivals import Rivals
from tensorfill.solver.prepare.facts import is_a_table
from tensorfill.solver.prepare.quantities import Quantities

_REACHES = np.array(
    [3, 17]
)  # a gap's cell is near a reading, some way off, or far: the steps at which that changes
_WORTHWHILE = 0.995  # of the low-rank error


@dataclass(frozen=True)
class Opinions:
    """What the experts say of some cells."""

    shifts: (
        Floats  # experts x cells: each one's estimate less the low-rank one. The first is that one itself.
    )
    reaches: Integers  # for each cell, its class of distance to the nearest reading
    features: Floats  # for its interval

    def shift(self, weights: Floats, quantities: Indices | int) -> Floats:
        """`weights` are quantities x reaches x experts."""
        mixed: Floats = np.einsum("ne,en->n", weights[quantities, self.reaches], self.shifts)
        return mixed

    def take(self, rows: Mask) -> "Opinions":
        return Opinions(self.shifts[:, rows], self.reaches[rows], self.features)


class Experts:
    """In standard units. `fitted` are the low-rank values of the observed cells."""

    def __init__(self, cells: Observations, fitted: Floats, quantities: Quantities) -> None:
        self.rivals, self._quantities = Rivals(cells, quantities), quantities
        self._residuals = quantities.shortest(cells.indices, cells.values - fitted)

    def opinions(self, indices: Indices, low_rank: Floats, corrected: Floats) -> Opinions:
        around = self.rivals.around(indices)
        estimates = [corrected, *self.rivals.estimates(indices, around)]
        reaches, features = np.zeros(len(indices), np.int64), NO_FEATURES
        if around is not None:
            estimates.append(low_rank + self.rivals.interpolated(self._residuals, indices, around, 0))
            reaches = np.searchsorted(_REACHES, np.minimum(around.back, around.ahead), "right")
            features = np.log(1 / (1 / around.back + 1 / around.ahead))[None]  # as a random walk's variance
        return Opinions(
            self._quantities.shortest(indices, np.array(estimates) - corrected), reaches, features
        )


def learn(
    opinions: Opinions, errors: Floats, held: Observations, split: Split
) -> tuple[Floats, Floats] | None:
    """The weights and the held cells' cross-fitted shifts, if mixing helps. `errors` are the low-rank expert's."""
    column, count = held.quantity_column()
    table = errors - opinions.shifts

    def weights_from(rows: Mask) -> Floats:
        return _weights(table[:, rows], column[rows], count, opinions.reaches[rows], split.gaps[rows])

    shifts = cross_fit(
        split.parts, lambda others, own: opinions.take(own).shift(weights_from(others), column[own])
    )
    before, after = (np.bincount(column, each**2) + 1e-300 for each in (errors, errors - shifts))
    helps = np.average(np.log(after / before), weights=np.bincount(column)) / 2 < np.log(_WORTHWHILE)
    is_table = len(opinions.features) and is_a_table(held)
    # A few gaps of a series cannot show that low rank is safe alone.
    if not (helps or (is_table and split.gap_count < MANY)):
        return None
    return weights_from(np.ones(len(held), bool)), shifts


def _weights(errors: Floats, column: Indices, count: int, reaches: Integers, gaps: Integers) -> Floats:
    """Each reach leans on its quantity, and each quantity on them all."""

    def of(rows: Integers | slice, wider: Floats, sizes: Floats | float = 1.0) -> Floats:
        if not (tests := len(np.unique(gaps[rows]))):
            return wider
        own = errors[:, rows] / sizes
        # Few gaps cannot tell good experts apart, and then their average is the safest.
        losses = np.sum(own**2, 1) + 1e-300
        prior = (wider + 1e-12) * (losses.min() / losses) ** (min(tests, ENOUGH) / 4)
        return best_weights(own, prior / prior.sum(), FEW / tests)

    least = np.sqrt(np.min([slice_moments(column, each**2, count)[1] for each in errors], 0))
    overall = of(slice(None), np.ones(len(errors)), least[column] + 1e-8 * rms(errors) + 1e-100)
    weights = np.tile(overall, (count, len(_REACHES) + 1, 1))
    order = np.argsort(column, kind="stable")
    for index, rows in enumerate(np.split(order, np.cumsum(np.bincount(column, minlength=count))[:-1])):
        weights[index] = own = overall if len(rows) == len(column) else of(rows, overall + 1 / ENOUGH)
        if len(present := np.unique(reaches[rows])) > 1:
            weights[index, present] = [of(rows[reaches[rows] == reach], own) for reach in present]
    return weights
