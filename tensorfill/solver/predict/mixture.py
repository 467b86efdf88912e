"""The low-rank estimate mixed with the simple rules and the specialists, by weights for each quantity and kind of gap.

Along a series there is one more expert: the low-rank estimate *anchored* to the observed cells on either side,
by adding a straight line between their residuals. It takes the level from the series and the shape from the model.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers, Mask
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.cross_fit import cross_fit
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.holdout.weights import best_weights
from tensorfill.solver.measures import CLEAR, ENOUGH, MANY, rms, slice_moments, tempered
from tensorfill.solver.predict.advice import Advice
from tensorfill.solver.predict.intervals import NO_FEATURES
from tensorfill.solver.predict.rivals import Rivals
from tensorfill.solver.prepare.facts import is_a_table
from tensorfill.solver.prepare.quantities import Quantities

# A gap's cell is near a reading, some way off, or far: the steps at which that changes.
_REACHES = np.array([3, 17])
_WORTHWHILE = 0.995  # of the low-rank error
_LONG_GAP = 60  # cells; a longer gap is more than one test
# The weight from which an expert that does not help in general can earn a place with one quantity.
_OPEN_MIND = 0.03
# In the weights that all quantities share, one quantity's best expert leads its median one by at most this factor.
# Without a limit, a quantity that one rule fills exactly would force that rule on the others.
_GREATEST_LEAD = 4.0
# In standard units, how far one expert can pull. Without a limit, a wild one would spoil a cell even at a small weight.
_FARTHEST = 5.0
_SPECIALIST = 4.0  # the trust in one, over that in any other expert


@dataclass(frozen=True)
class Opinions:
    """What the experts say of some cells."""

    names: list[str]
    trust: Floats  # in each expert, before the holdout speaks
    # Experts x cells: each one's estimate less the low-rank one. The first is that one itself.
    shifts: Floats
    kinds: Integers  # each cell's kind of gap: how far it is from a reading, and whether its row has any
    kind_count: int
    features: Floats  # for its interval

    def weights(self, every: Floats, quantities: Indices | int) -> Floats:
        """Cells x experts, from quantities x kinds of gap x experts."""
        return np.asarray(every[quantities, self.kinds])

    def shift(self, weights: Floats, quantities: Indices | int) -> Floats:
        """The weighted mean. An expert that is far from the weighted median counts as if it were less far."""
        weights = self.weights(weights, quantities)
        mixed: Floats = np.einsum("ne,en->n", weights, self.shifts)
        if len(torn := np.flatnonzero(np.ptp(self.shifts, 0) > _FARTHEST)):
            shifts, weights = self.shifts[:, torn].T, weights[torn]
            middle = _weighted_medians(shifts, weights)
            mixed[torn] = np.sum(weights * shifts.clip(middle - _FARTHEST, middle + _FARTHEST), 1)
        return mixed

    def take(self, rows: Mask) -> Opinions:
        return replace(self, shifts=self.shifts[:, rows], kinds=self.kinds[rows])


def _weighted_medians(rows: Floats, weights: Floats) -> Floats:
    """A column with one for each row. NumPy's weighted quantile would loop over the rows in Python."""
    order = np.argsort(rows, 1)
    middle = np.argmax(np.take_along_axis(weights, order, 1).cumsum(1) >= 0.5, 1, keepdims=True)
    return np.take_along_axis(rows, np.take_along_axis(order, middle, 1), 1)


class Mixed(NamedTuple):
    weights: Floats  # quantities x kinds of gap x experts
    shifts: Floats  # of the held cells, cross-fitted
    shares: Floats  # each expert's mean weight on them


class Experts:
    """The simple rules and anchored low rank, in standard units. `residuals` are low rank's, on observed cells."""

    def __init__(self, cells: Observations, residuals: Floats, quantities: Quantities) -> None:
        self.rivals, self._quantities, self._residuals = Rivals(cells, quantities), quantities, residuals

    def opinions(
        self, indices: Indices, low_rank: Floats, corrected: Floats, advice: Advice | None = None
    ) -> Opinions:
        around, names = self.rivals.around(indices), ["low rank", *self.rivals.names]
        estimates = [corrected, *self.rivals.estimates(indices, around)]
        kinds, count, features = np.zeros(len(indices), np.int64), len(_REACHES) + 1, NO_FEATURES
        if around is not None:
            names.append("low rank, anchored")
            estimates.append(low_rank + self.rivals.interpolated(self._residuals, indices, around, 0))
            kinds = np.searchsorted(_REACHES, np.minimum(around.back, around.ahead), "right")
            features = np.log(1 / (1 / around.back + 1 / around.ahead))[None]  # as a random walk's variance
        trust = [1.0] * len(names)
        if advice is not None:
            names, trust = [*names, *advice.means], trust + [_SPECIALIST] * len(advice.means)
            estimates.extend(advice.estimates(indices, corrected))
            kinds, count = kinds + count * advice.is_alone(indices), 2 * count
        shifts = self._quantities.shortest(indices, np.array(estimates) - corrected)
        if advice is not None:
            _rein_in(shifts, len(self.rivals.names), len(advice.means), np.exp(advice.doubts(indices)[0]))
        return Opinions(names, np.array(trust), shifts, kinds, count, features)


def _rein_in(shifts: Floats, rules: int, specialists: int, deviations: Floats) -> None:
    """Keep the simple rules near what the models say. One can go far astray in a gap unlike any that was held out."""
    models, room = shifts[[0, *range(-specialists, 0)]], np.nan_to_num(CLEAR * deviations, nan=np.inf)
    shifts[1 : 1 + rules] = shifts[1 : 1 + rules].clip(models.min(0) - room, models.max(0) + room)


def learn(
    opinions: Opinions, errors: Floats, held: Observations, split: Split, is_needed: bool
) -> Mixed | None:
    """Weigh the experts on the holdout. `errors` are the low-rank expert's.

    Returns None if mixing does not help, unless a mixture `is_needed` all the same.
    """
    (column, count), is_table = held.quantity_column(), is_a_table(held)

    def weights_from(rows: Mask) -> Floats:
        return _weights(opinions.take(rows), errors[rows], column[rows], count, split.gaps[rows], is_table)

    shifts = cross_fit(
        split.parts, lambda others, own: opinions.take(own).shift(weights_from(others), column[own])
    )
    before, after = (np.bincount(column, each**2) + 1e-300 for each in (errors, errors - shifts))
    helps = np.average(np.log(after) - np.log(before), weights=np.bincount(column)) / 2 < np.log(_WORTHWHILE)
    has_peers = len(opinions.features) or _SPECIALIST in opinions.trust  # and not only means
    # A table's few gaps cannot show that low rank is safe alone.
    if not (is_needed or helps or (is_table and split.gap_count < MANY and has_peers)):
        return None
    weights = weights_from(np.ones(len(held), bool))
    return Mixed(weights, shifts, opinions.weights(weights, column).mean(0))


def _weights(
    opinions: Opinions, misses: Floats, column: Indices, count: int, gaps: Integers, is_table: bool
) -> Floats:
    """Least squares for all the cells, and from there for each kind of gap. Each quantity then favours its own best.

    A quantity has too few gaps for a least squares of its own, which would follow their luck.
    """
    runs = np.unique(gaps * count + column, return_inverse=True)[1]
    errors, kinds = (
        _evened(misses - opinions.shifts, column, count, runs if is_table else None),
        opinions.kinds,
    )
    tests = np.maximum(1 / np.bincount(runs)[runs], 1 / _LONG_GAP)  # the share of a test that each cell is
    losses = np.sum(errors**2, 1)
    prior = opinions.trust * _merit(losses, tests.sum())
    overall = _least_squares(errors, prior, tests.sum())
    open_mind = _OPEN_MIND * opinions.trust / opinions.trust.mean() * _merit(losses, 0)
    by_kind, prior = np.tile(overall, (opinions.kind_count, 1)), overall + open_mind
    for kind in np.unique(kinds) if np.ptp(kinds) else ():
        rows = kinds == kind
        by_kind[kind] = _least_squares(errors[:, rows], prior, tests[rows].sum())
    weights, own_tests = np.tile(by_kind, (count, 1, 1)), np.bincount(column, tests, count)
    if np.count_nonzero(tested := own_tests > 0) > 1:
        own_losses = np.array([np.bincount(column, each**2, count) for each in errors]).T[tested]
        # About one cell's loss, or less for an exact expert.
        luck = own_losses.min(1, keepdims=True).clip(max=1)
        merits = _merit(own_losses + luck, own_tests[tested, None].astype(float))
        weights[tested] = (by_kind + open_mind) * merits[:, None]
    weights /= weights.sum(2, keepdims=True)
    return weights


def _least_squares(errors: Floats, prior: Floats, tests: float) -> Floats:
    """A poor expert is held nearer to its prior weight, since a little of it goes a long way."""
    poorness = 1 / _merit(np.sum(errors**2, 1), 0).clip(1e-3) ** 2
    return best_weights(errors, prior / prior.sum(), ENOUGH / tests * poorness)


def _evened(errors: Floats, column: Indices, count: int, runs: Integers | None) -> Floats:
    """Scale the errors so that no unit and no one flood decides. Given `runs`, every gap counts about alike."""
    typical = np.sqrt([slice_moments(column, each**2, count)[1] for each in errors])
    units = np.maximum(typical.min(0), np.median(typical, 0) / _GREATEST_LEAD)
    errors /= units[column] + 1e-8 * rms(errors) + 1e-100
    squares = np.average(errors**2, 0, _merit(np.sum(errors**2, 1), 0))
    if runs is None:
        errors *= tempered(np.sqrt(squares))
        return errors
    sizes = (np.bincount(runs, squares) + 2 * squares.mean()) / (np.bincount(runs) + 2)
    errors /= np.sqrt(sizes[runs] + 1e-100)
    return errors


def _merit(losses: Floats, tests: Floats | float) -> Floats:
    """A weight for each loss, which sharpens slowly with more `tests`. With none, it is the loss's inverse."""
    merit: Floats = ((losses.min(-1, keepdims=True) + 1e-100) / (losses + 1e-100)) ** np.clip(tests / 4, 1, 5)
    return merit
