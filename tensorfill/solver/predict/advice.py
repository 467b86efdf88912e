"""What the experts that see a whole table say of its gaps."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from tensorfill.core.arrays import Floats, Indices, Mask, Singles
from tensorfill.solver.measures import ENOUGH, PRECISION
from tensorfill.solver.predict.identities import Identities
from tensorfill.solver.prepare.panel import Panel


@dataclass(frozen=True)
class Advice:
    """Each array is laid out as the panel's table is."""

    panel: Panel
    table: Floats  # what the experts saw
    means: Mapping[str, Floats]  # by expert
    deviations: Floats
    identities: Identities

    def estimates(self, indices: Indices, otherwise: Floats) -> Floats:
        """Experts x cells, in standard units."""
        found = np.array([self.panel.numbers(means, indices) for means in self.means.values()])
        return np.where(np.isnan(found), otherwise, found)

    def chances(self, quantity: int, indices: Indices) -> list[Floats]:
        """For each expert, cells x levels. They may stray beyond 0 and 1, or be NaN."""
        return [self.panel.chances(means, quantity, indices) for means in self.means.values()]

    def doubts(self, indices: Indices) -> Floats:
        """The logs of the experts' own deviation, and of how restless the series is there.

        The first is NaN where they can say nothing.
        """
        deviations = self.panel.numbers(self.deviations, indices, is_deviation=True)
        return np.log([deviations + PRECISION, self._restlessness[self.panel.places(indices)]])

    def reconciled(self, indices: Indices, estimates: Floats, errors: Floats) -> tuple[Floats, Floats]:
        """The estimates of some gaps and their expected errors, once the table's identities hold.

        A row's other gaps are taken to be as the specialists say.
        """
        if not self.identities.found:
            return estimates, errors
        places, width = self.panel.places(indices), self.table.shape[2]
        means = np.mean(list(self.means.values()), 0).reshape(-1, width)
        sizes = self.deviations.reshape(-1, width).copy()
        means[places], sizes[places] = estimates, errors
        means, sizes = self.identities.enforced(self.table.reshape(-1, width), means, sizes)
        return means[places], sizes[places]

    def distances(self, indices: Indices) -> Floats:
        """How far each gap lies from its series' readings: the harmonic mean of the steps back and ahead.

        It is infinite in an empty series, and in records.
        """
        if self.panel.along is None:
            return np.full(len(indices), np.inf)
        return np.asarray(self._distances[self.panel.places(indices)], float)

    def is_alone(self, indices: Indices) -> Mask:
        """Whether the cell's row holds no reading."""
        return self._empty_rows[self.panel.places(indices)[0]]

    @cached_property
    def _empty_rows(self) -> Mask:
        return np.asarray(np.isnan(self.table).all(2).ravel())

    @cached_property
    def _distances(self) -> Singles:
        steps, is_gap = np.arange(self.table.shape[1], dtype=np.float32)[:, None], np.isnan(self.table)
        back = steps - np.maximum.accumulate(np.where(is_gap, -np.inf, steps), 1)
        ahead = np.minimum.accumulate(np.where(is_gap, np.inf, steps)[:, ::-1], 1)[:, ::-1] - steps
        with np.errstate(divide="ignore"):
            return np.asarray(2 / (1 / back + 1 / ahead), np.float32).reshape(-1, self.table.shape[2])

    @cached_property
    def _restlessness(self) -> Floats:
        """Rows x columns: the mean size of the steps nearby, over that of all the column's steps."""
        if self.panel.along is None:
            return np.broadcast_to(1.0, (self.table[..., 0].size, self.table.shape[2]))
        sizes = np.abs(np.diff(self.table, axis=1, prepend=np.nan))
        is_seen, sizes = ~np.isnan(sizes), np.nan_to_num(sizes)
        sizes *= is_seen.sum((0, 1)) / (sizes.sum((0, 1)) + 1e-100)

        def nearby(values: Floats) -> Floats:
            for _ in range(2):
                values = uniform_filter1d(values, ENOUGH // 2, axis=1, mode="constant")
            return np.abs(values) + 2 / ENOUGH

        return (nearby(sizes) / nearby(1.0 * is_seen)).reshape(-1, sizes.shape[2])


class Consultation(NamedTuple):
    trial: Advice  # without the holdout
    whole: Advice
