"""The simplest rival: each quantity's mean."""

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.solver.experts.expert import Trial
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.measures import CLEAR, slice_moments


class Mean:
    def fit(self, cells: Observations, split: Split) -> Trial[Floats]:
        """Each quantity's mean. It sees the held cells too, which can only make it a harder rival."""
        column, count = cells.quantity_column()
        counts, means, deviations = slice_moments(column, cells.values, count)
        # A mean costs the train a rank, which one that may as well be zero is not worth.
        means = np.where(np.abs(means) * np.sqrt(counts) > CLEAR * deviations, means, 0)
        estimates = np.broadcast_to(means, len(cells)) if count == 1 else means[column]
        return Trial(estimates, lambda: means)
