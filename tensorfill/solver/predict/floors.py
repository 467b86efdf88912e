"""A quantity with no negative value is presumed to have a floor at 0. The fitted model may show that it has none.

A thermometer that was down through the only frost is such a case, and so is a profit whose only loss is a gap.
"""

from dataclasses import replace
from math import prod

import numpy as np

from tensorfill.core.arrays import Indices, Mask
from tensorfill.core.observations import Observations
from tensorfill.solver.measures import CLEAR, PLENTY, quantiles_by
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.prepare.series import series_axis

_PROOF = 10  # An estimate that lies this many deviations below a floor refutes it with no other evidence.
_LEAST_DEVIATION = 0.01  # in standard units, since a nearly exact model is less sure at the edge of its data


def without_refuted_floors(estimator: Estimator, is_presumed: Mask) -> Estimator:
    """`is_presumed` marks the quantities whose floor rests on nothing but the lack of a negative value."""
    if estimator.intervals is None or not is_presumed.any():
        return estimator
    cells, quantities = estimator.observations, estimator.quantities
    probes = _probes(cells)
    probes = probes[is_presumed[quantities.of_cells(probes)] & (estimator.rows(probes) < 0)]
    if series_axis(cells) is not None:
        # The train must agree, since a trend that is carried far enough passes any floor.
        probes = probes[estimator.denoised(probes) < 0]
    probes = probes[estimator.query(probes, None, False).values == 0]
    if not len(probes):
        return estimator

    free = _without_floors(estimator, is_presumed)
    spread = free.spread(probes)
    deviations = spread.scales * np.hypot(spread.deviations, _LEAST_DEVIATION)
    depths = np.zeros(len(is_presumed))  # how many deviations below 0 each quantity's lowest estimate lies
    np.maximum.at(depths, quantities.of_cells(probes), -free.unbounded(probes, spread.centres) / deviations)
    is_refuted = (depths > _PROOF) | _are_like_a_signed_one(cells, depths > CLEAR)
    return _without_floors(estimator, is_refuted) if is_refuted.any() else estimator


def _are_like_a_signed_one(cells: Observations, which: Mask) -> Mask:
    """Those of `which` that have the level and the spread of a quantity with negative values, and so its units."""
    found = np.zeros_like(which)
    if which.any():
        column, count = cells.quantity_column()
        lowest, low, middle, high = quantiles_by(column, cells.values, count, np.c_[[0, 0.25, 0.5, 0.75]])
        spreads, is_signed = high - low, lowest < 0
        for own in np.flatnonzero(which):
            is_as_wide = (spreads < 2 * spreads[own]) & (spreads[own] < 2 * spreads)
            found[own] = np.any(is_signed & is_as_wide & (np.abs(middle - middle[own]) < spreads[own]))
    return found


def _probes(cells: Observations) -> Indices:
    """Every cell of a table, or a sample of a tensor that is large or sparse."""
    if prod(cells.shape) <= np.clip(4 * len(cells), PLENTY, 100 * PLENTY):
        return np.ascontiguousarray(np.indices(cells.shape, np.int32).reshape(cells.order, -1).T)
    return np.random.default_rng(0).integers(cells.shape, size=(PLENTY, cells.order), dtype=np.int32)


def _without_floors(estimator: Estimator, which: Mask) -> Estimator:
    bounds = estimator.quantities.bounds.copy()
    bounds[0, which] = -np.inf
    return replace(estimator, quantities=replace(estimator.quantities, bounds=bounds))
