"""The gaps of a table, given its other cells, when each window of a few rows is Gaussian.

In the order of the table's own cells, their precision is banded. One Cholesky factor of it gives their exact mean,
variances and joint draws, at a cost that is linear in the number of rows. With no lags, each row stands alone.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tensorfill.core.arrays import Floats, Integers, Mask
from tensorfill.solver.kernels import skyline

_NUMBERS_AT_ONCE = 1 << 19


@dataclass(frozen=True)
class Term:
    """The log density gains -weight * |(window - centre) @ whiten|² / 2 for the window that ends at each row."""

    whiten: Floats  # the cells of a window, earliest row first, x independent shocks of variance 1
    centre: Floats
    ends: Integers
    weights: Floats


def windows(table: Floats, ends: Integers, centre: Floats) -> Iterator[tuple[slice, Floats]]:
    """The windows that end at those rows, less their `centre`, a few thousand at a time."""
    width, length = table.shape[1], _NUMBERS_AT_ONCE // len(centre) + 1
    every = sliding_window_view(table.ravel(), len(centre))[::width]
    for start in range(0, len(ends), length):
        part = slice(start, start + length)
        found = every[ends[part] + 1 - len(centre) // width]
        found -= centre
        yield part, found


def second_moments(table: Floats, ends: Integers, centre: Floats, weights: Floats) -> Floats:
    total = np.zeros((len(centre), len(centre)))
    for part, found in windows(table, ends, centre):
        found *= np.sqrt(weights[part, None])
        total += found.T @ found
    return total


def whitening(covariance: Floats) -> Floats:
    """What to multiply rows of this covariance by, to make them independent with variance 1."""
    root: Floats = np.linalg.inv(np.linalg.cholesky((covariance + covariance.T) / 2)).T
    return root


class Gaps:
    """The `missing` cells of sequences of `length` rows, laid end to end. Windows have at most `lags` + 1 rows."""

    def __init__(self, missing: Mask, lags: int = 0, length: int = 1) -> None:
        self.places = np.flatnonzero(missing)
        self.before = np.append(0, np.cumsum(missing.sum(1)))  # how many gaps lie above each row
        rows = self.places // missing.shape[1]
        reach = np.minimum(rows + lags + 1, (rows // length + 1) * length)
        self.starts = np.append(0, np.cumsum(self.before[reach] - np.arange(len(rows))))


class Posterior:
    """`table` holds any guess in its gaps. The nearer that is, the less rounding matters."""

    def __init__(self, gaps: Gaps, table: Floats, terms: Iterable[Term]) -> None:
        self.gaps, self._band, slopes = gaps, np.zeros(gaps.starts[-1]), np.zeros(len(gaps.places))
        for term in terms:
            self._add(term, table, slopes)
        skyline.factorise(self._band, gaps.starts)
        skyline.solve_forward(self._band, gaps.starts, slopes)
        skyline.solve_backward(self._band, gaps.starts, slopes)
        self.mean = table.copy()
        self.mean.ravel()[gaps.places] -= slopes

    def draw(self, rng: np.random.Generator) -> Floats:
        """The table with one joint draw in its gaps."""
        table = self.mean.copy()
        table.ravel()[self.gaps.places] += self.deviates(rng)
        return table

    def deviates(self, rng: np.random.Generator) -> Floats:
        """One joint draw of the gaps, less their mean."""
        noise = rng.standard_normal(len(self.gaps.places))
        skyline.solve_backward(self._band, self.gaps.starts, noise)
        return noise

    def variances(self) -> Floats:
        """The variance of each cell of the table. It is 0 for an observed cell."""
        starts, inverse, table = self.gaps.starts, self._band.copy(), np.zeros_like(self.mean)
        skyline.invert(inverse, starts, np.empty(np.diff(starts).max(initial=0)))
        table.ravel()[self.gaps.places] = inverse[starts[:-1]].clip(0)
        return table

    def variances_in(self, column: int) -> Floats:
        """The variances in one column alone, which is much cheaper. Windows must have no lags."""
        rows, columns = np.divmod(self.gaps.places, self.mean.shape[1])
        roots = (columns == column).astype(float)
        skyline.solve_forward(self._band, self.gaps.starts, roots)
        return np.bincount(rows, roots**2, len(self.mean)).astype(float)

    def _add(self, term: Term, table: Floats, slopes: Floats) -> None:
        gaps, width, whiten = self.gaps, table.shape[1], np.ascontiguousarray(term.whiten)
        tops = term.ends + 1 - len(whiten) // width
        spans = np.column_stack([tops * width, gaps.before[tops], gaps.before[term.ends + 1]])
        has_gaps = spans[:, 2] > spans[:, 1]
        spans, weights, hessian = spans[has_gaps], term.weights[has_gaps], whiten @ whiten.T
        for part, found in windows(table, term.ends[has_gaps], term.centre):
            shocks = found @ whiten
            skyline.add_windows(
                self._band,
                gaps.starts,
                slopes,
                gaps.places,
                spans[part],
                weights[part],
                hessian,
                whiten,
                shocks,
            )


@dataclass(frozen=True)
class Round:
    """One step of learning a model through a table's gaps, by drawing them and refitting in turn."""

    terms: list[Term]
    posterior: Posterior  # of the table less `offsets`
    offsets: Floats | float = 0.0

    @property
    def means(self) -> Floats:
        return self.posterior.mean + self.offsets


def left_out(found: Round) -> tuple[Floats, Floats]:
    """The mean and the variance of each cell, given all the others. Gaps count as known, at their means."""
    table, places = found.posterior.mean, found.posterior.gaps.places
    slopes, curvatures = np.zeros((2, *table.shape))
    for term in found.terms:
        hessian, lags = term.whiten @ term.whiten.T, len(term.centre) // table.shape[1]
        for part, centred in windows(table, term.ends, term.centre):
            pulls = (centred @ term.whiten @ term.whiten.T).reshape(len(centred), lags, -1)
            for lag, own in enumerate(hessian.diagonal().reshape(lags, -1)):
                rows, weights = term.ends[part] + 1 - lags + lag, term.weights[part, None]
                slopes[rows] += weights * pulls[:, lag]
                curvatures[rows] += weights * own
    means, variances = table - slopes / curvatures, 1 / curvatures
    variances.ravel()[places] = found.posterior.variances().ravel()[places]
    return means + found.offsets, variances
