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
    """Takes each column to mean 0 and deviation 1, a warped one through log(1 + (x - lowest) / knee)."""

    lowest: Floats
    knees: Floats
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
        skews = [np.abs(_skewness(_warped(above / (knee * reach)))) for knee in _KNEES]
        knees = _KNEES[np.argmin(skews, 0)] * reach
        warped = Scaling(lowest, knees, is_warped, np.zeros(1), np.ones(1)).forward(rows)
        return Scaling(lowest, knees, is_warped, np.nanmean(warped, 0), np.nanstd(warped, 0) + PRECISION)

    def of_columns(self, columns: Integers) -> Scaling:
        return Scaling(*(each[columns] for each in vars(self).values()))

    def forward(self, table: Floats) -> Floats:
        warped, which = table.copy(), self.is_warped
        warped[..., which] = _warped((table[..., which] - self.lowest[which]) / self.knees[which])
        return (warped - self.means) / self.deviations

    def back(self, means: Floats, variances: Floats) -> Filling:
        """A warped column's mean becomes its median."""
        means, deviations = means * self.deviations + self.means, np.sqrt(variances) * self.deviations
        bent, knees = means[..., self.is_warped].clip(max=FEW), self.knees[self.is_warped]
        means[..., self.is_warped] = self.lowest[self.is_warped] + knees * np.where(
            bent > 0, np.expm1(bent), bent
        )
        deviations[..., self.is_warped] *= knees * np.exp(bent.clip(0))
        return Filling(means, deviations)


def _warped(values: Floats) -> Floats:
    """log(1 + x), which goes on as a straight line below 0."""
    return np.log1p(values, where=values > 0, out=values.copy())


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
