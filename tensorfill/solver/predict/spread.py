"""The distribution of some cells' errors, as the holdout found it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from tensorfill.core.arrays import Floats, Mask
from tensorfill.solver.holdout.scores import conformal_quantile
from tensorfill.solver.measures import rms


@dataclass(frozen=True)
class Spread:
    """Errors are in standard units. Each is its expected size times a ratio, which is distributed as the holdout's."""

    centres: Floats  # on the link's scale
    scales: Floats  # of a standard unit there
    expected: Floats
    ceilings: Floats  # No error is larger than a normal one of this deviation would be.
    is_listed: Mask
    # Rising quantiles: for a cell that is worked out, and for one that is listed.
    ratios: tuple[Floats, Floats]
    unknown: Floats  # a variance that too few cells leave open, whatever the holdout says

    @property
    def deviations(self) -> Floats:
        usual = np.where(self.is_listed, rms(self.ratios[1]), rms(self.ratios[0]))
        variances: Floats = np.minimum(self.expected * usual, self.ceilings) ** 2 + self.unknown
        return np.sqrt(variances)

    def half_widths(self, level: float, score: float) -> Floats:
        """Half the width of each interval at `level`. `score` is the normal quantile for that level."""
        lazy, listed = (conformal_quantile(each, level) for each in self.ratios)
        half = np.minimum(self.expected * np.where(self.is_listed, listed, lazy), self.ceilings * score)
        return np.hypot(half, score * np.sqrt(self.unknown)) if self.unknown.any() else half

    def values(self, scores: Floats) -> Floats:
        """On the link's scale, those that are as rare as these standard normal `scores`."""
        sizes = np.abs(scores)
        ratios = np.interp(sizes, _SCORES, self._tables[1])
        if not self.is_listed.all():
            ratios = np.where(self.is_listed, ratios, np.interp(sizes, _SCORES, self._tables[0]))
        errors: Floats = np.sqrt(
            np.minimum(self.expected * ratios, self.ceilings * sizes) ** 2 + sizes**2 * self.unknown
        )
        return self.centres + self.scales * np.copysign(errors, scores, out=errors)

    @cached_property
    def _tables(self) -> list[Floats]:
        """The ratio at each of _SCORES. A wild value in the holdout must not be drawn again and again."""
        levels = 2 * ndtr(_SCORES[1:]) - 1
        tables = [
            np.array([0, *(conformal_quantile(each, level) for level in levels)]) for each in self.ratios
        ]
        return [
            np.minimum(each, np.interp(2, _SCORES, each) * np.maximum(_SCORES / 2, 1) ** 3) for each in tables
        ]


_SCORES = np.linspace(0, 4, 33)
