"""A fitted model as queries see it: the train, and all that turns its values into answers."""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from tensorfill.core.answer import Answer
from tensorfill.core.arrays import Floats, Indices, Integers, Mask
from tensorfill.core.observations import Observations
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.kernels.lookup import CellIndex, narrow
from tensorfill.solver.kernels.threads import for_each
from tensorfill.solver.measures import ENOUGH, MANY
from tensorfill.solver.predict import listing, remoteness
from tensorfill.solver.predict.advice import Advice
from tensorfill.solver.predict.categories import Categories
from tensorfill.solver.predict.correction import Correction, Neighbourhood
from tensorfill.solver.predict.intervals import NO_FEATURES, Intervals, stacked
from tensorfill.solver.predict.listing import Listing, Recipe
from tensorfill.solver.predict.mixture import Experts
from tensorfill.solver.predict.reach import Reach
from tensorfill.solver.predict.readout import read_out
from tensorfill.solver.predict.spread import Spread
from tensorfill.solver.prepare.features import unexplained
from tensorfill.solver.prepare.folding import Fold
from tensorfill.solver.prepare.kinds import TURN, Kind
from tensorfill.solver.prepare.levels import Levels
from tensorfill.solver.prepare.quantities import Quantities
from tensorfill.solver.prepare.screening import NO_FAULTS, Faults

_BATCH = 1 << 15  # cells at a time, so that the temporary arrays stay in the cache


@dataclass(frozen=True, eq=False)
class Estimator:
    observations: Observations
    train: BlockTT
    fold: Fold
    quantities: Quantities
    intervals: Intervals | None
    correction: Correction | None = None
    mixture: Floats | None = None  # the experts' weights: quantities x kinds of gap x experts
    readout: Floats | None = None
    faults: Faults = NO_FAULTS
    listing: Listing | None = None
    categories: Categories | None = None
    train_units: Floats | None = None  # of each quantity, if the train is not in the user's

    @cached_property
    def factors(self) -> BlockTT:
        """The train in the user's units."""
        if self.train_units is None:
            return self.train
        cores, order = self.train.all_cores, self.train.axis_order
        place = order.index(self.fold.first_part(self.quantities.axis or 0))
        cores[place] = cores[place] * self.train_units[:, None]
        return BlockTT.from_cores(cores, order)

    def denoised(self, indices: Indices) -> Floats:
        return self.quantities.unlink(indices, self._linked(indices))

    def low_rank(self, indices: Indices) -> Floats:
        """The train's values in standard units."""
        return self.quantities.scaled(indices, self._linked(indices))

    def residuals(self, standard: Observations) -> Floats:
        """What the train leaves of cells in standard units."""
        return self.quantities.shortest(standard.indices, standard.values - self.low_rank(standard.indices))

    def query(self, indices: Indices | Integers, level: float | None, denoise: bool) -> Answer:
        """32-bit indices are trusted. 64-bit ones are checked on the way, and may raise `IndexError`."""
        answer = (self._answer if len(indices) <= _BATCH else self._in_batches)(indices, level, denoise)
        if self.categories is None or denoise:
            return answer
        return answer.with_levels(*self.categories.describe(self.observations, indices, answer))

    def _in_batches(self, indices: Indices | Integers, level: float | None, denoise: bool) -> Answer:
        # The first batch builds the tables, and shows which arrays an answer has.
        first = [part for part in self._answer(indices[:1], level, denoise) if part is not None]
        whole: list[Any] = [np.empty(len(indices), part.dtype) for part in first]

        def answer_batch(start: int) -> None:
            rows = slice(start, start + _BATCH)
            for array, part in zip(whole, self._answer(indices[rows], level, denoise), strict=False):
                array[rows] = part

        for_each(answer_batch, range(0, len(indices), _BATCH))
        return Answer(*whole)

    def with_credit_for_features(self) -> Estimator:
        """A slice with features and no cells is as unknown as the other slices are, given their features."""
        cells, intervals, rng = self.observations, self.intervals, np.random.default_rng(0)
        for axis, facts in enumerate(cells.axes):
            if facts.features is None or intervals is None:
                continue
            is_seen = np.bincount(cells.indices[:, axis], minlength=cells.shape[axis]) > 0
            seen = rng.permutation(np.flatnonzero(is_seen))[:MANY]
            probes = np.tile(cells.indices[rng.integers(len(cells), size=ENOUGH)], (len(seen), 1))
            probes[:, axis] = np.repeat(seen, ENOUGH)
            left = unexplained(facts.features[seen], self.low_rank(probes).reshape(len(seen), -1))
            unknown, places = intervals.unknown.copy(), intervals.starts[axis] + np.flatnonzero(~is_seen)
            unknown[places] = np.minimum(unknown[places], left)
            intervals = replace(intervals, unknown=unknown)
        return replace(self, intervals=intervals)

    def listed(self, recipe: Recipe, advice: Advice) -> Estimator:
        """This estimator, with the specialists' advice mixed into its gaps."""
        quantities, cells = self.quantities, self.standard
        experts, least = self._experts, remoteness.least_errors(recipe.reached, advice)

        def answer(indices: Indices) -> tuple[Floats, Floats]:
            which, low_rank = quantities.of_cells(indices), self.low_rank(indices)
            shifts, local = self._corrected(indices, low_rank)
            opinions = experts.opinions(indices, low_rank, corrected := low_rank + shifts, advice)
            centres, expected = corrected + opinions.shift(recipe.mixture, which), np.ones(len(indices))
            if self.intervals is not None:
                expected = self.intervals.expected_error(indices, corrected, local)
            errors = recipe.widths.expected_error(listing.features(advice, indices, centres, expected), which)
            if advice.panel.along is None and self.intervals is not None:
                # Of an empty record the specialists know nothing, which the holdout may never have shown.
                is_empty, has_features = (
                    advice.is_alone(indices),
                    any(each.features is not None for each in cells.axes),
                )
                errors[is_empty & (has_features | (self.intervals.unknown_variance(indices) > 0))] = np.nan
                centres[is_empty & has_features] = np.nan
            return self._reach.reined(indices, centres, errors), np.maximum(errors, least(indices))

        return replace(self, listing=Listing.of(recipe, cells, answer).reconciled(advice))

    def _answer(self, given: Indices | Integers, level: float | None, denoise: bool) -> Answer:
        indices = np.empty(given.shape, np.int32)
        if given.dtype == np.int32:
            indices[:] = given
        elif not narrow(np.ascontiguousarray(given, np.int64).ravel(), self._sizes, indices.ravel()):
            raise IndexError("a cell is out of range")
        rows, linked, quantities = self._index.rows(indices), self._linked(indices), self.quantities
        observed = rows >= 0
        if denoise and level is None:
            return Answer(quantities.unlink(indices, linked), observed)
        centres, lazy, local = self._centres(indices, linked, observed & (level is None))
        values = estimates = self._bounded(indices, self.unbounded(indices, centres))
        if self.categories is not None:
            likeliest = self.categories.likeliest(self.observations, indices)[0]
            values = estimates = np.where(np.isnan(likeliest), estimates, likeliest)
        if denoise:
            values = quantities.unlink(indices, linked)
        elif len(known := observed.nonzero()[0]):
            values = estimates if level is None else estimates.copy()
            values[known] = self.observations.values[rows[known]]
        if level is None or self.intervals is None:
            return Answer(values, observed)
        spread = self._spread(indices, centres, lazy, local)
        half = spread.half_widths(level, -NormalDist().inv_cdf((1 - level) / 2))
        lower, upper = self.interval(indices, spread.centres, estimates, half, level)
        if self.categories is not None:  # its levels have no order, so its interval is its value
            lower, upper = (np.where(np.isnan(likeliest), each, values) for each in (lower, upper))
        return Answer(values, observed, np.minimum(lower, values), np.maximum(upper, values))

    def spread(self, indices: Indices) -> Spread:
        """What the cells could be, if they had not been observed. The model must have intervals."""
        return self._spread(
            indices, *self._centres(indices, self._linked(indices), np.zeros(len(indices), bool))
        )

    def sound_values(self, indices: Indices) -> tuple[Floats, Mask]:
        """As `query`, but a reading that the fit left out as faulty counts as a gap."""
        values, observed, *_ = self.query(indices, None, False)
        if (is_faulty := np.isin(self.rows(indices), np.append(self.faults.spikes, self.faults.stuck))).any():
            faulty = indices[is_faulty]
            centres = self._centres(faulty, self._linked(faulty), np.zeros(len(faulty), bool))[0]
            values[is_faulty] = self._bounded(faulty, self.unbounded(faulty, centres))
        return values, observed & ~is_faulty

    def rows(self, indices: Indices) -> Indices:
        """Each cell's row among the observed ones, or -1."""
        return self._index.rows(indices)

    def unbounded(self, indices: Indices, linked: Floats) -> Floats:
        """Turn values on the link's scale into answers, which may still lie beyond a bound."""
        values = self._shifted(indices, linked)
        return values if self.readout is None else read_out(self.readout, self.quantities, indices, values)

    def damped(self, indices: Indices, centres: Floats, linked: Floats) -> Floats:
        """Keep values that stray from their `centres` within reach. Both are on the link's scale."""
        if Kind.positive not in self.quantities.kinds:
            return linked
        return self._reach.damped(indices, centres, linked)

    def _spread(self, indices: Indices, centres: Floats, lazy: Mask | slice, local: Floats) -> Spread:
        intervals = self.intervals
        assert intervals is not None
        centres, is_listed, unknown = (
            self._held_back(indices, centres),
            np.ones(len(indices), bool),
            np.zeros(len(indices)),
        )
        listed = intervals.ratios if self.listing is None else self.listing.recipe.widths.ratios
        expected = (
            np.empty(len(indices))
            if self.listing is None
            else self.listing.errors[tuple(indices.T)].astype(float)
        )
        if len(rest := indices[lazy]):
            expected[lazy] = intervals.expected_error(
                rest, self.quantities.scaled(rest, centres[lazy]), local
            )
            is_listed[lazy], unknown[lazy] = False, intervals.unknown_variance(rest)
        scales = np.broadcast_to(self.quantities.scales[self.quantities.of_cells(indices)], len(indices))
        ceilings = np.maximum(intervals.limits_at(indices)[1], expected).clip(1)
        return Spread(centres, scales, expected, ceilings, is_listed, (intervals.ratios, listed), unknown)

    def _linked(self, indices: Indices) -> Floats:
        values = self.train.at(self.fold.indices(indices))
        return (
            values
            if self.train_units is None
            else values * self.train_units[self.quantities.of_cells(indices)]
        )

    def _centres(
        self, indices: Indices, linked: Floats, needless: Mask
    ) -> tuple[Floats, Mask | slice, Floats]:
        """The estimates on the link's scale; those whose interval is not listed; and their local features."""
        if self.listing is None:
            centres, local = self._improved(indices, linked)
            return centres, slice(None), local
        centres = self.quantities.unscaled(indices, self.listing.centres_at(indices))
        is_listed, lazy = ~np.isnan(centres), np.isnan(self.listing.errors[tuple(indices.T)]) & ~needless
        worked_out, local = linked.copy(), NO_FEATURES
        if lazy.any():
            worked_out[lazy], local = self._improved(indices[lazy], linked[lazy])
        return np.where(is_listed, centres, worked_out), lazy, local

    def _improved(self, indices: Indices, linked: Floats) -> tuple[Floats, Floats]:
        """The train's values after the correction and the mixture, and the local features of their intervals."""
        if self.correction is None and self.mixture is None:
            return linked, NO_FEATURES
        low_rank, which = self.quantities.scaled(indices, linked), self.quantities.of_cells(indices)
        shifts, local = self._corrected(indices, low_rank)
        if self.mixture is not None:
            opinions = self._experts.opinions(indices, low_rank, low_rank + shifts)
            shifts, local = shifts + opinions.shift(self.mixture, which), stacked([local, opinions.features])
        return linked + shifts * self.quantities.scales[which], local

    def _corrected(self, indices: Indices, low_rank: Floats) -> tuple[Floats, Floats]:
        if self._neighbourhood is None:
            return np.zeros(len(indices)), NO_FEATURES
        return self._neighbourhood.apply(indices, low_rank)

    def _shifted(self, indices: Indices, linked: Floats) -> Floats:
        values = self.quantities.unlink(indices, linked)
        return values if self.faults.shifts is None else values + self.faults.shifts.at(indices)

    def _bounded(self, indices: Indices, values: Floats) -> Floats:
        bounds = self.quantities.bounds
        return values.clip(*bounds[:, self.quantities.of_cells(indices)]) if self._is_bounded else values

    def _held_back(self, indices: Indices, centres: Floats) -> Floats:
        """An estimate that a bound holds back is the centre of its interval."""
        link, values = self.quantities.link, self._shifted(indices, centres)
        return centres + link(indices, self._bounded(indices, values)) - link(indices, values)

    def interval(
        self, indices: Indices, centres: Floats, estimates: Floats, half: Floats, level: float
    ) -> tuple[Floats, Floats]:
        """`centres` are on the link's scale, `estimates` in the user's units, and `half` in standard ones."""
        quantities = self.quantities
        half = half * quantities.scales[quantities.of_cells(indices)]
        lower, upper = (
            self._bounded(indices, self._shifted(indices, self.damped(indices, centres, centres + side)))
            for side in (-half, half)
        )
        if Kind.angle in quantities.kinds:  # its ends may pass north, so that the lower stays the lower
            is_angle, half = quantities.are(Kind.angle, indices), np.minimum(half, TURN / 2)
            lower, upper = (
                np.where(is_angle, estimates - half, lower),
                np.where(is_angle, estimates + half, upper),
            )
        if Kind.binary in quantities.kinds:  # an outcome is left out if its chance is under 1 - level
            is_binary = quantities.are(Kind.binary, indices)
            lower, upper = (
                np.where(is_binary, estimates > level, lower),
                np.where(is_binary, estimates >= 1 - level, upper),
            )
        return lower, upper

    @cached_property
    def _sizes(self) -> Integers:
        return np.tile(np.array(self.observations.shape, np.int64), 64)

    @cached_property
    def _is_bounded(self) -> bool:
        return bool(np.isfinite(self.quantities.bounds).any())

    @cached_property
    def _reach(self) -> Reach:
        return Reach.of(self.observations, self.quantities)

    @cached_property
    def _index(self) -> CellIndex:
        return CellIndex(self.observations.indices)

    @cached_property
    def _neighbourhood(self) -> Neighbourhood | None:
        if self.correction is None:
            return None
        return Neighbourhood(self.standard, self.correction)

    @cached_property
    def _experts(self) -> Experts:
        return Experts(cells := self.standard, self.residuals(cells), self.quantities)

    @property
    def levels(self) -> Levels:
        if self.categories is None:
            return Levels.of(self.observations, np.zeros(len(self.quantities.kinds), bool))
        return self.categories.levels

    @property
    def standard(self) -> Observations:
        """The numbers as the fit saw them."""
        return self.quantities.observations(
            self.quantities.numbers(self.faults.removed_from(self.observations))
        )
