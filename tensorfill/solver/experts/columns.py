"""What the experts that see a whole table share: a scale for each column, and groups of like columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from tensorfill.core.arrays import Floats, Integers, Mask
from tensorfill.solver.measures import FEW, MANY, PRECISION
from tensorfill.solver.prepare.kinds import OFTEN_ZERO

_SKEWED = 0.5
# The shifts to try for a warp, in the distance from a column's lowest value to its mean.
_KNEES = np.array([0.1, 0.2, 0.4, 0.8, 1.6, 3.2])
_MOST_CLUSTERED = 2000


class Filling(NamedTuple):
    """Two arrays like the table. Both are NaN in a column of which the expert can say nothing."""

    means: Floats
    deviations: Floats | None = None


@dataclass(frozen=True)
class Scaling:
    """Takes each column to mean 0 and deviation 1, a warped one through log(1 + (x - lowest) / knee).

    Beyond the observed values the warp goes on as a straight line, so that no extrapolation is exponential.
    """

    lowest: Floats
    knees: Floats
    tops: Floats  # the highest observed (x - lowest) / knee
    is_warped: Mask
    means: Floats
    deviations: Floats

    @staticmethod
    def of(table: Floats, warps: bool) -> Scaling:
        """With `warps`, skewed columns are warped, unless they are often at their lowest, as rain is."""
        rows = table.reshape(-1, table.shape[-1])
        rows = rows[:: len(rows) // (FEW * MANY) + 1] if np.isnan(rows).mean(0).max() < 0.5 else rows
        rows = np.where(np.isnan(rows).all(0), 0, rows)
        means, deviations = np.nanmean(rows, 0), np.nanstd(rows, 0) + PRECISION
        lowest = np.nanmin(rows, 0)
        is_warped = warps & (_skewness(rows) > _SKEWED)
        is_warped &= np.mean(rows == lowest, 0) < OFTEN_ZERO * np.mean(~np.isnan(rows), 0)
        lowest = np.maximum(lowest, means - 2 * deviations)
        reach, above = means - lowest + PRECISION, rows - lowest
        skews = [np.abs(_skewness(_warped(above / (knee * reach), np.inf))) for knee in _KNEES]
        knees = _KNEES[np.argmin(skews, 0)] * reach
        tops = np.nanmax(above, 0) / knees
        warped = Scaling(lowest, knees, tops, is_warped, np.zeros(1), np.ones(1)).forward(rows)
        return Scaling(
            lowest, knees, tops, is_warped, np.nanmean(warped, 0), np.nanstd(warped, 0) + PRECISION
        )

    def of_columns(self, columns: Integers) -> Scaling:
        return Scaling(*(each[columns] for each in vars(self).values()))

    def forward(self, table: Floats) -> Floats:
        warped, which = table.copy(), self.is_warped
        warped[..., which] = _warped(
            (table[..., which] - self.lowest[which]) / self.knees[which], self.tops[which]
        )
        return (warped - self.means) / self.deviations

    def back(self, means: Floats, variances: Floats) -> Filling:
        """A warped column's mean becomes its median."""
        means, deviations = means * self.deviations + self.means, np.sqrt(variances) * self.deviations
        which = self.is_warped
        bent, knees = means[..., which], self.knees[which]
        within = bent.clip(0, np.log1p(self.tops[which]))
        slopes = np.exp(within)
        means[..., which] = self.lowest[which] + knees * (slopes - 1 + slopes * (bent - within))
        deviations[..., which] *= knees * slopes
        return Filling(means, deviations)


def _warped(values: Floats, tops: Floats | float) -> Floats:
    """log(1 + x), which goes on as a straight line below 0 and above the `tops`."""
    within = values.clip(0, tops)
    warped: Floats = np.log1p(within) + (values - within) / (1 + within)
    return warped


def _skewness(rows: Floats) -> Floats:
    centred = rows - np.nanmean(rows, 0)
    squares = centred * centred
    skewness: Floats = np.nanmean(squares * centred, 0) / (np.nanmean(squares, 0) ** 1.5 + 1e-100)
    return skewness


def known_columns(table: Floats) -> Integers:
    """The columns that have enough cells to learn from."""
    return np.flatnonzero(np.sum(~np.isnan(table), (0, 1)) >= FEW / 2)


def scaled_groups(table: Floats, widest: int, warps: bool) -> Iterator[tuple[Integers, Scaling, Floats]]:
    """Groups of up to `widest` like columns: their numbers, their scaling, and their cells on that scale."""
    for columns in _groups(table, widest):
        scaling = Scaling.of(own := table.take(columns, 2), warps)
        yield columns, scaling, scaling.forward(own)


def _groups(table: Floats, widest: int) -> list[Integers]:
    columns = known_columns(table)
    if widest < len(columns) <= _MOST_CLUSTERED:
        rows = table.reshape(-1, table.shape[-1])[:, columns]
        rows = np.nan_to_num(Scaling.of(rows, warps=True).forward(rows))
        rows /= np.linalg.norm(rows, axis=0) + PRECISION
        distances = np.abs(1 - np.abs(rows.T @ rows))[np.triu_indices(len(columns), 1)]
        columns = columns[leaves_list(linkage(distances, "average"))]
    return np.array_split(columns, -(-len(columns) // widest)) if len(columns) else []
