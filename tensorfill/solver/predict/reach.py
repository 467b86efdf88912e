"""How far an answer on a log scale may go beyond the observed values.

A symmetric error in logs is a factor, and a large one is absurd: a town of a trillion people.
"""

from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats, Indices
from tensorfill.core.observations import Observations
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.quantities import Quantities

# In standard units, how far above the highest observed value a gap's may be expected to lie.
_STEP = 0.25


@dataclass(frozen=True)
class Reach:
    """The lowest and highest observed log of each positive quantity. Other quantities have no limit."""

    quantities: Quantities
    lowest: Floats
    highest: Floats

    @staticmethod
    def of(cells: Observations, quantities: Quantities) -> Reach:
        column, count = cells.quantity_column()
        lowest, highest = np.full(count, np.inf), np.zeros(count)
        np.minimum.at(lowest, column, cells.values)
        np.maximum.at(highest, column, cells.values)
        is_limited = (quantities.kinds == Kind.positive) & (lowest > 0) & (lowest < highest)
        return Reach(
            quantities,
            np.log(lowest, out=np.full(count, -np.inf), where=is_limited),
            np.log(highest, out=np.full(count, np.inf), where=is_limited),
        )

    def damped(self, indices: Indices, centres: Floats, logs: Floats) -> Floats:
        """Beyond both the observed values and its estimate, a value grows in proportion and no longer exponentially."""
        which = self.quantities.of_cells(indices)
        within = logs.clip(np.minimum(self.lowest[which], centres), np.maximum(self.highest[which], centres))
        damped: Floats = within + np.copysign(np.log1p(np.abs(logs - within)), logs - within)
        return damped

    def reined(self, indices: Indices, estimates: Floats, errors: Floats) -> Floats:
        """An estimate stays beyond the highest observed value only as far as it is sure. All is in standard units."""
        highest = self.quantities.scaled(indices, self.highest[self.quantities.of_cells(indices)])
        doubt = np.nan_to_num(errors**2 / (errors**2 + _STEP**2))
        reined: Floats = estimates - doubt * (estimates - highest).clip(0)
        return reined
