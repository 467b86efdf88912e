"""The gaps of a table, listed with their estimates. The experts that see a whole table cannot answer lazily."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Singles
from tensorfill.core.observations import Observations
from tensorfill.solver.kernels.threads import for_each
from tensorfill.solver.predict.advice import Advice
from tensorfill.solver.predict.intervals import Widths, log_size

_BATCH = 1 << 16
# The weights of `features` before the holdout speaks. A normal variable's mean size is exp(-0.2) deviations.
EXPECTED = np.array([-0.2, 1.0, 0.7, 0.5, 0.0, 0.0])


@dataclass(frozen=True)
class Recipe:
    """What the holdout taught."""

    mixture: Floats  # quantities x kinds of gap x experts
    widths: Widths
    reached: Floats  # how far from a reading the held cells lay; see `remoteness.tested`

    def with_only_the_last(self, experts: int) -> Recipe:
        mixture = (self.mixture + 1e-3) * (np.arange(self.mixture.shape[2])[::-1] < experts)
        return replace(self, mixture=mixture / mixture.sum(2, keepdims=True))


@dataclass(frozen=True)
class Listing:
    """Estimates and errors in standard units, in the tensor's shape. NaN marks a cell that a query works out."""

    recipe: Recipe
    centres: Floats
    errors: Singles  # to be expected

    @staticmethod
    def of(
        recipe: Recipe, cells: Observations, answer: Callable[[Indices], tuple[Floats, Floats]]
    ) -> Listing:
        """`answer` gives the centres and expected errors of some of the gaps between `cells`."""
        is_gap = np.ones(cells.shape, bool)
        is_gap[tuple(cells.indices.T)] = False
        gaps, size = np.flatnonzero(is_gap), prod(cells.shape)
        centres, errors = np.full(size, np.nan), np.full(size, np.nan, np.float32)

        def list_batch(start: int) -> None:
            places = gaps[start : start + _BATCH]
            indices = np.stack(np.unravel_index(places, cells.shape), 1, dtype=np.int32, casting="same_kind")
            centres[places], errors[places] = answer(indices)

        for_each(list_batch, range(0, len(gaps), _BATCH))
        return Listing(recipe, centres.reshape(cells.shape), errors.reshape(cells.shape))

    def reconciled(self, advice: Advice) -> Listing:
        """This listing, with the table's identities holding in every row."""
        if not advice.identities.found:
            return self
        is_listed = ~np.isnan(self.centres + self.errors)
        indices = np.argwhere(is_listed).astype(np.int32)
        centres, errors = self.centres.copy(), self.errors.copy()
        centres[is_listed], errors[is_listed] = advice.reconciled(
            indices, centres[is_listed], errors[is_listed].astype(float)
        )
        return Listing(self.recipe, centres, errors)

    def centres_at(self, indices: Indices) -> Floats:
        return np.asarray(self.centres[tuple(indices.T)])


def features(advice: Advice, indices: Indices, estimates: Floats, low_rank_errors: Floats) -> Floats:
    """Rows of logs that tell how large an error to expect. A record's follow from its own row alone."""
    deviation, restlessness = advice.doubts(indices)
    apart = advice.panel.quantities.shortest(indices, advice.estimates(indices, estimates) - estimates)
    if advice.panel.along is None:
        apart, low_rank_errors = apart - apart.mean(0), np.ones(len(indices))
    discord = np.log1p(np.abs(apart).min(0) / np.exp(deviation))
    rows = [deviation, restlessness, discord, log_size(estimates), np.log(low_rank_errors)]
    return np.array([np.ones(len(indices)), *rows])
