"""The levels of the quantities that are categories. A cell holds its level's number."""

from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats, Integers, Mask
from tensorfill.core.observations import Observations


@dataclass(frozen=True)
class Levels:
    starts: Integers  # where each quantity's levels begin, and where the last one's end
    numbers: Floats  # rising within each quantity
    shares: Floats  # of the quantity's cells

    @staticmethod
    def of(cells: Observations, is_category: Mask) -> Levels:
        column, _ = cells.quantity_column()
        counts, numbers, shares = np.zeros(len(is_category) + 1, np.int64), [np.zeros(0)], [np.zeros(0)]
        for quantity in np.flatnonzero(is_category):
            own, sizes = np.unique(cells.values[column == quantity], return_counts=True)
            counts[quantity + 1] = len(own)
            numbers.append(own)
            shares.append(sizes / sizes.sum())
        return Levels(counts.cumsum(), np.concatenate(numbers), np.concatenate(shares))

    @property
    def counts(self) -> Integers:
        return np.diff(self.starts)

    @property
    def quantities(self) -> list[int]:
        return list(np.flatnonzero(self.counts).tolist())

    def own(self, quantity: int) -> slice:
        return slice(*self.starts[quantity : quantity + 2])

    def indicators(self, quantity: int, values: Floats) -> Floats:
        """Cells x levels: 1 at each cell's own level. One of a level that is not known has NaN."""
        found = values[:, None] == self.numbers[self.own(quantity)]
        return np.where(found.any(1, keepdims=True), found, np.nan)
