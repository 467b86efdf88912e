"""New slices of a fitted model, from a few of their cells and with no refit."""

from dataclasses import replace

import numpy as np

from tensorfill.core.arrays import Floats, Indices
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import Report
from tensorfill.solver.algebra.train import (
    BlockTT,
    interface,
    joined,
    plus_rank_one,
    reversed_cores,
    truncated,
)
from tensorfill.solver.holdout import scores as scoring
from tensorfill.solver.holdout.split import split
from tensorfill.solver.holdout.validation import validate
from tensorfill.solver.predict.correction import Correction
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.predict.intervals import PRECISION, Spread
from tensorfill.solver.predict.new_slices import NewSlicePrior, Rows
from tensorfill.solver.prepare.folding import Fold
from tensorfill.solver.prepare.frame import Frame
from tensorfill.solver.prepare.quantities import Units, choose_bounds, quantity_moments, units_along

_HOLDOUT, _ENOUGH_HELD = 0.2, 50
_TUNING_SLICES, _TUNING_CELLS, _PROBES = 12, 250, 50


def slice_size(estimator: Estimator, axis: int) -> int:
    """About how many numbers each new slice adds."""
    fold, edges = estimator.fold, [1, *estimator.train.ranks, 1]
    places = [
        estimator.train.axis_order.index(fold.first_part(axis) + part)
        for part in range(len(fold.parts[axis]))
    ]
    return max(edges[place] * edges[place + 1] for place in places)


def transform(
    old: Estimator, report: Report, cells: Observations, axis: int, parameters: Parameters
) -> tuple[Estimator, Report]:
    """`cells` number the new slices from 0 along `axis`."""
    units = units_along(cells, axis, parameters) if old.units.axis == axis else old.units
    error = (report.train_rmse if report.holdout is None else report.holdout.rmse) / old.units.typical_scale
    standard, slices = units.observations(cells), _NewSlices(old, axis, cells.shape[axis], error)
    parts = split(standard, 0 if old.spread is None else _HOLDOUT, np.random.default_rng(0), imitate=False)
    weights, holdout = _inherited_weights(old, axis), None
    if len(parts.held) >= _ENOUGH_HELD:
        # With cells to spare, the new slices are judged by themselves, and may correct one another.
        train, held = standard.take(parts.kept), standard.take(parts.held)
        fitted = slices.fit(train).at(slices.fold.indices(cells.indices))
        corrects, rank = parameters.method == "auto", max(old.train.ranks)
        judged = validate(train, fitted[parts.kept], held, fitted[parts.held], None, rank, corrects)
        means = quantity_moments(train, units.axis)[1]
        holdout = scoring.score(held, judged.estimates, means, judged.ratios, units, parts.pattern)
        weights = weights if judged.correction_weights is None else judged.correction_weights
    model = slices.fit(standard)
    spread = slices.spread() if holdout is None else judged.spread
    frame = Frame(slices.fold, units, [None] * len(slices.fold.shape))
    restored = frame.train(model, 1, np.zeros(1), parameters.max_factor_bytes // 8)
    errors = cells.values - restored.at(slices.fold.indices(cells.indices))
    bounds, correction = _bounds(old, cells, units, parameters), Correction.of(weights, errors, cells, units)
    new = Estimator(cells, restored, slices.fold, units, bounds, spread, correction)
    facts = scoring.describe(new, errors)
    untested = f"New slices of another model, with too few cells to test. Of that model: {report.summary}"
    facts["summary"] = untested if holdout is None else scoring.verdict(holdout, True)
    facts["warnings"] = scoring.warnings(holdout, "converged", 1, facts["empty_slices"], None)
    return new, report.model_copy(update=facts | {"holdout": holdout})


class _NewSlices:
    """The old train in standard units, with the core of one axis left open. `error` is the old model's."""

    def __init__(self, old: Estimator, axis: int, count: int, error: float) -> None:
        self.fold = Fold((*old.fold.parts[:axis], (count,), *old.fold.parts[axis + 1 :]))
        self._cores, self._order = _standard_cores(old, axis)
        self._place = self._order.index(self.fold.first_part(axis))
        self._prior, self._typical = (
            NewSlicePrior(self._cores[self._place]),
            _spread_of_typical_slices(old, axis, count),
        )
        self._old, self._axis, self._count, self._error = old, axis, count, error
        self._samples: dict[int, Rows] = {}

    def fit(self, cells: Observations) -> BlockTT:
        cells, prior = cells.take(np.argsort(cells.indices[:, self._axis], kind="stable")), self._prior
        rows, found = (
            self._rows(cells.indices, cells.values),
            np.unique(cells.indices[:, self._axis], return_index=True, return_counts=True),
        )
        groups = {index: rows[start : start + count] for index, start, count in zip(*found, strict=True)}
        tuned = bool(self._samples)
        self._samples = {
            index: group[:: -(-len(group.values) // _TUNING_CELLS)] for index, group in groups.items()
        }
        if not tuned:
            prior.tune(list(self._samples.values())[:: -(-len(groups) // _TUNING_SLICES)])
        core = np.repeat(prior.mean[:, None], self._count, 1)
        core[:, list(groups)] = np.stack([prior.slice_given(group) for group in groups.values()], 1)
        return BlockTT.from_cores(
            [*self._cores[: self._place], core, *self._cores[self._place + 1 :]], self._order
        )

    def spread(self) -> Spread | None:
        """An old slice's, widened by what the last fit left unknown of each new one."""
        if (typical := self._typical) is None:
            return None
        sample = self._old.observations.indices[:: -(-len(self._old.observations) // _PROBES)].copy()
        sample[:, self._axis] = 0
        probes, prior, noise = self._rows(sample, np.zeros(len(sample))), self._prior, typical.noise.copy()
        variances = np.full(self._count, prior.variance_given(probes[:0], probes))
        variances[list(self._samples)] = [
            prior.variance_given(rows, probes) for rows in self._samples.values()
        ]
        noise[typical.starts[self._axis] :][: self._count] += np.log(max(prior.noise, 1) + variances) / 2
        return replace(typical, noise=noise)

    def _rows(self, indices: Indices, values: Floats) -> Rows:
        columns, place, error = self.fold.indices(indices)[:, self._order].T, self._place, self._error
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


def _standard_cores(old: Estimator, axis: int) -> tuple[list[Floats], list[int]]:
    """The old train in standard units, with one core for `axis` even if it was folded, and its axis order."""
    units, fold, order = old.units, old.fold, list(old.train.axis_order)
    cores, scaled = old.train.all_cores, order.index(fold.first_part(units.axis or 0))
    cores[scaled] = cores[scaled] / units.scales[:, None]
    if units.offsets.any():
        vectors = [np.ones(core.shape[1]) for core in cores]
        vectors[scaled] *= -units.offsets / units.scales
        cores = truncated(plus_rank_one(cores, vectors), 0)
    first, parts = fold.first_part(axis), len(fold.parts[axis])
    cores, order = joined(cores, order, range(first, first + parts))
    cores[order.index(first)] = cores[order.index(first)][:, : old.observations.shape[axis]]
    return cores, [number - (parts - 1) * (number > first) for number in order]


def _spread_of_typical_slices(old: Estimator, axis: int, count: int) -> Spread | None:
    if (spread := old.spread) is None:
        return None
    start, size = spread.starts[axis], old.observations.shape[axis]

    def table(entries: Floats) -> Floats:
        return np.concatenate(
            [
                entries[:start],
                np.full(count, np.median(entries[start : start + size])),
                entries[start + size :],
            ]
        )

    starts = spread.starts + (count - size) * (spread.starts > start)
    weights = np.array([spread.weights[0], 1, *spread.weights[2:]])
    noise = table(spread.noise * spread.weights[1])
    return replace(
        spread,
        starts=starts,
        noise=noise,
        sparsity=table(spread.sparsity),
        unknown=table(spread.unknown),
        weights=weights,
    )


def _inherited_weights(old: Estimator, axis: int) -> Floats | None:
    """The old correction's. New slices are not known to neighbour one another, so their own axis has none."""
    if old.correction is None:
        return None
    weights = old.correction.weights.copy()
    weights[axis] = 0
    return weights if weights.any() else None


def _bounds(old: Estimator, cells: Observations, units: Units, parameters: Parameters) -> Floats:
    """A default lower bound holds only if the old cells and the new both keep to it."""
    lowest, highest = choose_bounds(cells, units, parameters)
    if units is not old.units:
        return np.array([np.minimum(lowest, old.bounds[0].min()), highest])
    seen = np.isin(np.arange(len(lowest)), units.quantities(cells.indices))
    return np.array([np.where(seen, np.minimum(lowest, old.bounds[0]), old.bounds[0]), highest])
