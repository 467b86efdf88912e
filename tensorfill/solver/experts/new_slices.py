"""The low-rank expert for new slices: an earlier model's train, with one core fitted anew."""

from dataclasses import replace
from functools import partial

import numpy as np

from tensorfill.core.arrays import Floats, Indices
from tensorfill.core.observations import Observations
from tensorfill.core.report import Report
from tensorfill.solver.algebra.train import (
    BlockTT,
    interface,
    joined,
    plus_rank_one,
    reversed_cores,
    truncated,
)
from tensorfill.solver.experts.expert import Trial
from tensorfill.solver.experts.low_rank import LowRankFit
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.measures import PRECISION
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.predict.intervals import Intervals
from tensorfill.solver.predict.judging import Calibration
from tensorfill.solver.predict.new_slices import NewSlicePrior, Rows
from tensorfill.solver.prepare.folding import Fold
from tensorfill.solver.prepare.frame import Frame
from tensorfill.solver.prepare.quantities import Quantities
from tensorfill.solver.task import Solution

# Samples that keep the work to milliseconds: of slices and their cells, to tune the prior; of old cells, for intervals.
_TUNING_SLICES, _TUNING_CELLS, _PROBES = 12, 250, 50


def slice_size(estimator: Estimator, axis: int) -> int:
    """About how many numbers each new slice adds."""
    fold, edges = estimator.fold, [1, *estimator.train.ranks, 1]
    places = [
        estimator.train.axis_order.index(fold.first_part(axis) + part)
        for part in range(len(fold.parts[axis]))
    ]
    return max(edges[place] * edges[place + 1] for place in places)


class NewSlices:
    """The old train in standard units, with the core of `axis` left open for `count` new slices."""

    def __init__(
        self, old: Estimator, report: Report, axis: int, count: int, quantities: Quantities, are_alone: bool
    ) -> None:
        """If they `are_alone`, the prior is tuned on old slices, and not on them."""
        self._are_alone = are_alone
        self._fold = Fold((*old.fold.parts[:axis], (count,), *old.fold.parts[axis + 1 :]))
        self._frame = Frame(self._fold, quantities, [None] * len(self._fold.shape))
        self._cores, self._order = _standard_cores(old, axis)
        self._place = self._order.index(self._fold.first_part(axis))
        self._prior = NewSlicePrior(self._cores[self._place])
        self._typical = _intervals_of_typical_slices(old, axis, count)
        self._old, self._axis, self._count, self._members = old, axis, count, report.members
        error = report.train_rmse if report.holdout is None else report.holdout.rmse
        self._error = error / old.quantities.typical_scale
        if (
            old.quantities.has_links
        ):  # the error in the user's units then says little of that in standard ones
            self._error = (report.holdout.relative_error if report.holdout else 0.5) * float(
                old.standard.values.std()
            )

    def fit(self, cells: Observations, split: Split) -> Trial[LowRankFit]:
        slices = self._slices(cells.take(split.kept))
        samples = list((self._slices(self._old_sample()) if self._are_alone else slices).values())
        self._prior.tune([_thinned(rows) for rows in samples[:: -(-len(samples) // _TUNING_SLICES)]])
        train = self._train(slices)
        refit = partial(self._refit, cells) if len(split.held) else partial(self._untested, train, slices)
        return Trial(train.at(self._fold.indices(cells.indices)), refit, max(self._old.train.ranks))

    def _old_sample(self) -> Observations:
        cells = self._old.standard
        used = np.unique(cells.indices[:, self._axis])
        return cells.take(np.isin(cells.indices[:, self._axis], used[:: -(-len(used) // _TUNING_SLICES)]))

    def _refit(self, cells: Observations) -> LowRankFit:
        return self._result(self._train(self._slices(cells)), None)

    def _untested(self, train: BlockTT, slices: dict[int, Rows]) -> LowRankFit:
        return self._result(train, self._intervals(slices))

    def _result(self, train: BlockTT, intervals: Intervals | None) -> LowRankFit:
        readout = None if self._old.quantities.axis == self._axis else self._old.readout
        inherited = Calibration(intervals, _inherited_weights(self._old, self._axis), readout=readout)
        return LowRankFit(Solution(train, "converged", members=self._members), self._frame, inherited)

    def _slices(self, cells: Observations) -> dict[int, Rows]:
        """The cells of each new slice that has any."""
        cells = cells.take(np.argsort(cells.indices[:, self._axis], kind="stable"))
        rows = self._rows(cells.indices, cells.values)
        found = np.unique(cells.indices[:, self._axis], return_index=True, return_counts=True)
        return {index: rows[start : start + count] for index, start, count in zip(*found, strict=True)}

    def _train(self, slices: dict[int, Rows]) -> BlockTT:
        core = np.repeat(self._prior.mean[:, None], self._count, 1)
        core[:, list(slices)] = np.stack([self._prior.slice_given(rows) for rows in slices.values()], 1)
        return BlockTT.from_cores(
            [*self._cores[: self._place], core, *self._cores[self._place + 1 :]], self._order
        )

    def _intervals(self, slices: dict[int, Rows]) -> Intervals | None:
        """An old slice's, widened by what its cells leave unknown of each new one."""
        if (typical := self._typical) is None:
            return None
        sample = self._old.observations.indices[:: -(-len(self._old.observations) // _PROBES)].copy()
        sample[:, self._axis] = 0
        probes, prior, noise = self._rows(sample, np.zeros(len(sample))), self._prior, typical.noise.copy()
        variances = np.full(self._count, prior.variance_given(probes[:0], probes))
        variances[list(slices)] = [prior.variance_given(_thinned(rows), probes) for rows in slices.values()]
        noise[typical.starts[self._axis] :][: self._count] += np.log(max(prior.noise, 1) + variances) / 2
        return replace(typical, noise=noise)

    def _rows(self, indices: Indices, values: Floats) -> Rows:
        indices = indices * (np.arange(indices.shape[1], dtype=np.int32) != self._axis)  # All are alike.
        columns, place, error = self._fold.indices(indices)[:, self._order].T, self._place, self._error
        left = interface(self._cores[:place], columns[:place], len(values))
        right = interface(reversed_cores(self._cores[place + 1 :]), columns[:place:-1], len(values))
        usual = np.einsum("nb,nb->n", left @ self._prior.mean, right)
        expected = (
            np.full(len(values), error)
            if self._typical is None
            else self._typical.expected_error(indices, usual)
        )
        # Quiet cells are trusted more, but not so much that they could swing the loud ones.
        return Rows(left, right, np.sqrt(error * (expected + error / 2)) + PRECISION, values - usual)


def _thinned(rows: Rows) -> Rows:
    return rows[:: -(-len(rows.values) // _TUNING_CELLS)]


def _standard_cores(old: Estimator, axis: int) -> tuple[list[Floats], list[int]]:
    """The old train in standard units, with one core for `axis` even if it was folded, and its axis order."""
    units, fold, order = old.quantities, old.fold, list(old.train.axis_order)
    cores, scaled = old.train.all_cores, order.index(fold.first_part(units.axis or 0))
    if old.train_units is None:
        cores[scaled] = cores[scaled] / units.scales[:, None]
    if units.offsets.any():
        vectors = [np.ones(core.shape[1]) for core in cores]
        vectors[scaled] *= -units.offsets / units.scales
        cores = truncated(plus_rank_one(cores, vectors), 0)
    first, parts = fold.first_part(axis), len(fold.parts[axis])
    cores, order = joined(cores, order, range(first, first + parts))
    cores[order.index(first)] = cores[order.index(first)][:, : old.observations.shape[axis]]
    return cores, [number - (parts - 1) * (number > first) for number in order]


def _intervals_of_typical_slices(old: Estimator, axis: int, count: int) -> Intervals | None:
    if (intervals := old.intervals) is None:
        return None
    start, size = intervals.starts[axis], old.observations.shape[axis]
    if axis == intervals.quantity_axis:
        intervals = replace(intervals, limits=np.median(intervals.limits, 1, keepdims=True))

    def table(entries: Floats) -> Floats:
        return np.concatenate(
            [
                entries[:start],
                np.full(count, np.median(entries[start : start + size])),
                entries[start + size :],
            ]
        )

    starts = intervals.starts + (count - size) * (intervals.starts > start)
    weights = np.array([intervals.weights[0], 1, *intervals.weights[2:]])
    noise = table(intervals.noise * intervals.weights[1])
    return replace(
        intervals,
        starts=starts,
        noise=noise,
        sparsity=table(intervals.sparsity),
        unknown=table(intervals.unknown),
        weights=weights,
    )


def _inherited_weights(old: Estimator, axis: int) -> Floats | None:
    """The old correction's. New slices are not known to neighbour one another, so their own axis has none."""
    if old.correction is None:
        return None
    weights = old.correction.weights.copy()
    weights[axis] = 0
    return weights if weights.any() else None
