"""The experts for records: a Gaussian over a row's columns, and trees on top of it. Each row is filled alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice

import numpy as np
from scipy.special import softmax

from tensorfill.core.arrays import Floats, Integers, Mask
from tensorfill.solver.algebra.gaussian import Gaps, Posterior, Round, Term, second_moments, whitening
from tensorfill.solver.algebra.ridge import shrunk_covariance
from tensorfill.solver.experts.columns import Filling, Scaling, known_columns
from tensorfill.solver.experts.forests import Forest
from tensorfill.solver.holdout.cross_fit import PARTS
from tensorfill.solver.measures import ENOUGH, FEW, MANY, PLENTY

MOST_COLUMNS = 200  # the Gaussian's work grows with the cube of their number, and the trees' with the square
_ROUNDS = 12  # of drawing the gaps and refitting. The second half are averaged.
_FARTHEST = 30  # deviations; a new row may hold anything in a column that was all but constant
_MOST_FEATURES = 12  # to choose from at a split
_WORK = 500_000  # rows x features x forests; past it, each tree sees a sample of the rows


def _learning(rows: Floats, rng: np.random.Generator, most: float = np.inf) -> Iterator[tuple[Floats, Round]]:
    """Each round, with its covariance. Those after the usual number resample the rows, and so draw the parameters."""
    gaps, draw, every, ones = (
        Gaps(np.isnan(rows)),
        np.nan_to_num(rows),
        np.arange(len(rows)),
        np.ones(len(rows)),
    )
    for number in count(1):
        weights = rng.dirichlet(ones) * len(rows) if number > _ROUNDS else ones
        centre = weights @ draw / len(rows)
        blocks = [second_moments(draw, own, centre, weights[own]) for own in np.array_split(every, PARTS)]
        covariance = shrunk_covariance(np.array(blocks), len(rows), most)
        terms = [Term(whitening(covariance), centre, every, ones)]
        draw = (posterior := Posterior(gaps, draw, terms)).draw(rng)
        yield covariance, Round(terms, posterior)


def rounds(scaled: Floats, seed: int) -> Iterator[Round]:
    """As `Smoother.rounds`, for records. They shrink little, as that would weaken relations between the draws."""
    rows = scaled.reshape(-1, scaled.shape[-1])
    every = _learning(rows, np.random.default_rng(seed), most=rows.shape[1] / len(rows))
    return (found for _, found in islice(every, _ROUNDS - 1, None))


@dataclass(frozen=True)
class Gaussian:
    columns: Integers  # those of the table that it knows
    scaling: Scaling
    whiten: Floats
    centre: Floats

    @staticmethod
    def of(table: Floats, seed: int, is_late: Callable[[], bool]) -> Gaussian:
        columns, rng = known_columns(table), np.random.default_rng(seed)
        rows = table.reshape(-1, table.shape[-1])[:, columns]
        rows = rows[~np.isnan(rows).all(1)]
        scaling = Scaling.of(rows, warps=True)
        rows = scaling.forward(rows[:: len(rows) // PLENTY + 1])
        centres: list[Floats] = []
        covariances = []
        for covariance, found in _learning(rows, rng):
            centres.append(found.terms[0].centre)
            covariances.append(covariance)
            if len(centres) == _ROUNDS or is_late():
                break
        late = slice(len(centres) // 2, None)
        return Gaussian(columns, scaling, whitening(np.mean(covariances[late], 0)), np.mean(centres[late], 0))

    def view(self, table: Floats) -> View:
        posterior = self.posterior(table.reshape(-1, table.shape[-1])[:, self.columns])
        return View(self, table, posterior.mean, posterior.variances())

    def posterior(self, rows: Floats) -> Posterior:
        """On its own scale, for rows of the columns that it knows."""
        term = Term(self.whiten, self.centre, np.arange(len(rows)), np.ones(len(rows)))
        scaled = np.nan_to_num(self.scaling.forward(rows)).clip(-_FARTHEST, _FARTHEST)
        return Posterior(Gaps(np.isnan(rows)), scaled, [term])


@dataclass(frozen=True)
class View:
    """What a Gaussian makes of a table. The means and variances are rows x its columns, on its own scale."""

    gaussian: Gaussian
    table: Floats
    means: Floats
    variances: Floats

    @property
    def rows(self) -> Floats:
        return self.table.reshape(-1, self.table.shape[-1])

    @cached_property
    def filling(self) -> Filling:
        (means, deviations), columns = np.full((2, *self.rows.shape), np.nan), self.gaussian.columns
        means[:, columns], deviations[:, columns] = self.gaussian.scaling.back(self.means, self.variances)
        return Filling(means.reshape(self.table.shape), deviations.reshape(self.table.shape))


@dataclass(frozen=True)
class Trees:
    """One quantity's, on the Gaussian's view of the rest of the row.

    One forest fits the value itself, and one what the Gaussian leaves of it. A category also gets boosted trees.
    """

    own: Mask  # which of the Gaussian's columns are this quantity's
    direct: Forest
    residual: Forest
    boosted: Forest | None

    @staticmethod
    def of(gaussian: Gaussian, table: Floats, own: Mask, is_category: bool, forests: int, seed: int) -> Trees:
        """`forests` is how many quantities share the work."""
        rows = table.reshape(-1, table.shape[-1])[:, gaussian.columns]
        rows, tried = rows[~np.isnan(rows[:, own][:, 0])], min((len(own) + 2) // 2, _MOST_FEATURES)
        most, rng = max(_WORK // (tried * forests), MANY // 2), np.random.default_rng(seed)
        rows = rows[:: len(rows) // (FEW * most) + 1]
        # The quantity is hidden, or it would leak through the estimates of the row's gaps.
        posterior, targets = gaussian.posterior(np.where(own, np.nan, rows)), rows[:, own]
        variances = posterior.variances_in(int(own.argmax()))
        features, linear = _features(gaussian, own, posterior.mean, variances)
        direct, residual = (
            Forest.averaged(features, each, tried, leaf, most * 3 // 2, rng)
            for leaf, each in ((1, targets), (4, targets - linear))
        )
        boosted = None
        if is_category and 1 < len(np.unique(targets.argmax(1))) <= FEW and len(rows) >= 2 * ENOUGH:
            boosted = Forest.boosted(features[: most * 2], targets[: most * 2], rng)
        return Trees(own, direct, residual, boosted)

    def fill(self, view: View, direct: Floats, residual: Floats) -> None:
        """Write the estimates of this quantity's gaps into two arrays like the table."""
        rows, columns, first = view.rows, view.gaussian.columns, self.own.argmax()
        if not len(gaps := np.flatnonzero(np.isnan(rows[:, columns[first]]))):
            return
        features, linear = _features(view.gaussian, self.own, view.means[gaps], view.variances[gaps, first])
        estimates = self.direct.predict(features)
        if self.boosted is not None:
            estimates = (estimates + softmax(self.boosted.predict(features), 1)) / 2
        places = np.ix_(gaps, columns[self.own])
        direct.reshape(rows.shape)[places] = estimates
        residual.reshape(rows.shape)[places] = linear + self.residual.predict(features)


def _features(gaussian: Gaussian, own: Mask, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """What the trees see of rows that lack their quantity, and the Gaussian's estimates of it."""
    scaling = gaussian.scaling.of_columns(np.flatnonzero(own))
    return np.column_stack([means, variances]), scaling.back(
        means[:, own], np.zeros_like(means[:, own])
    ).means
