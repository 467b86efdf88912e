"""Observed cells that the rest contradict.

A *witness* estimates each cell without its own value. Cells far from that are hidden, so that they stop accusing their
neighbours, and the witness is asked again. "Far" is beyond where the tail of the quantity's other errors would reach.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.ndimage import uniform_filter1d

from tensorfill.core.answer import Suspects
from tensorfill.core.arrays import Floats, Mask
from tensorfill.core.observations import Observations, hash_cells
from tensorfill.solver.algebra.gaussian import left_out
from tensorfill.solver.experts.specialists import gaussian_models
from tensorfill.solver.kernels.layout import pack
from tensorfill.solver.kernels.threads import single_threaded_blas
from tensorfill.solver.measures import ENOUGH, FEW, MANY, NEGLIGIBLE, quantiles_by
from tensorfill.solver.memory import Memory
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.prepare import screening
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.panel import Panel

# From the cells to hide, to each cell's estimate and the size of error to expect of that, in standard units.
Witness = Callable[[Mask], tuple[Floats, Floats]]

_PASSES = 3
_SWEEPS = 12
_TAIL = 2.3  # Past the 98th percentile by this many times its lead over the 90th, in logs, lies one error in 2,000.
_LEAST_ODD = 3.0  # times the 90th percentile, which is five deviations of a normal error
_SHORTLISTED = 0.5  # of the limit; a cell that is still in the fit has pulled its own estimate towards itself


def find(estimator: Estimator, memory: Memory | None, seed: int) -> Suspects:
    given, quantities = estimator.observations, estimator.quantities
    rows = np.flatnonzero(quantities.are_numbers(given))
    level = screening.levelled(given, estimator.faults.shifts)
    cells = quantities.observations(level.take(rows))
    spikes, stuck = (
        np.isin(rows, each)
        for each in screening.find_bad_readings(level, quantities.kinds, quantities.bounds)
    )
    with single_threaded_blas():
        witness, (estimates, sizes) = _best_witness(estimator, memory, cells, hidden := spikes | stuck, seed)
        for _ in range(_PASSES):
            odd = _oddness(estimator, cells, estimates, sizes, stuck)
            before, hidden = hidden, stuck | (_worst_nearby(cells, odd, hidden) & (odd > _SHORTLISTED))
            if np.array_equal(before, hidden):
                break
            estimates, sizes = witness(hidden)
    odd = _oddness(estimator, cells, estimates, sizes, stuck)
    found = np.flatnonzero(stuck | (hidden & (odd > 1)))
    found = found[np.argsort(-odd[found], kind="stable")]
    indices = cells.indices[found]
    expected = estimator.unbounded(indices, quantities.unscaled(indices, estimates[found]))
    return Suspects(
        indices, given.values[rows[found]], expected.clip(*quantities.bounds[:, quantities.of_cells(indices)])
    )


def _oddness(
    estimator: Estimator, cells: Observations, estimates: Floats, sizes: Floats, stuck: Mask
) -> Floats:
    """Each cell's error over the most that a sound one of its quantity would have."""
    quantities, (column, count) = estimator.quantities, cells.quantity_column()
    ratios = np.abs(quantities.shortest(cells.indices, cells.values - estimates)) / (sizes + NEGLIGIBLE / FEW)
    is_judged = (
        ~stuck & ~quantities.are(Kind.binary, cells.indices) & ~quantities.are(Kind.category, cells.indices)
    )
    if not is_judged.any():
        return np.zeros(len(cells))
    counts = np.bincount(column[is_judged], minlength=count)
    own = counts / (counts + MANY / 2)  # A few cells say little of their tail.
    usual, rare = (
        np.exp(
            own * np.log(quantiles_by(column[is_judged], ratios[is_judged], count, share) + 1e-3)
            + (1 - own) * np.log(np.quantile(ratios[is_judged], share) + 1e-3)
        )
        for share in (0.9, 0.98)
    )
    limits = np.maximum(rare * (rare / usual) ** _TAIL, _LEAST_ODD * np.maximum(usual, 1))
    return np.asarray(ratios / limits[column] * (is_judged | stuck) * (counts >= FEW)[column])


def _worst_nearby(cells: Observations, odd: Floats, hidden: Mask) -> Mask:
    """A wrong cell makes others in its row and its series look wrong too, but less so, and only while it is seen."""
    is_worst, rows = np.ones(len(cells), bool), np.flatnonzero((odd > _SHORTLISTED) & ~hidden)
    for axis, facts in enumerate(cells.axes):
        if facts.ordered or facts.quantities:
            fibres, steps = hash_cells(cells.indices[rows], without=axis), cells.indices[rows, axis]
            order = np.lexsort((steps, fibres))
            is_far = (np.diff(fibres[order]) != 0) | (bool(facts.ordered) & (np.diff(steps[order]) > 3))
            clusters, worst = np.cumsum(np.append(False, is_far))[: len(rows)], np.zeros(len(rows))
            np.maximum.at(worst, clusters, odd[rows[order]])
            is_worst[rows[order]] &= odd[rows[order]] == worst[clusters]
    return is_worst


def _best_witness(
    estimator: Estimator, memory: Memory | None, cells: Observations, hidden: Mask, seed: int
) -> tuple[Witness, tuple[Floats, Floats]]:
    """With its first testimony."""
    low_rank = estimator.low_rank(cells.indices)
    sizes = np.full(len(cells), np.median(np.abs(cells.values - low_rank)))
    if estimator.intervals is not None:
        sizes = estimator.intervals.expected_error(cells.indices, low_rank)
    if panel := Panel.of(cells, estimator.quantities, estimator.levels, needs_gaps=False):
        witness = partial(_by_the_table, estimator, panel, cells, seed)
        estimates, own_sizes = witness(hidden)
        if (
            np.isfinite(estimates).all()
            and np.mean(np.abs(cells.values - estimates)[~hidden]) < 1.2 * sizes.mean()
        ):
            return witness, (estimates, own_sizes)
    if memory is None or memory.chains is None:
        return lambda _: (low_rank, sizes), (low_rank, sizes)
    return partial(_by_a_chain, estimator, memory, cells, low_rank, sizes), (low_rank, sizes)


def _by_the_table(
    estimator: Estimator, panel: Panel, cells: Observations, seed: int, hidden: Mask
) -> tuple[Floats, Floats]:
    table = panel.table(cells.take(~hidden), estimator.observations)
    means, deviations = np.broadcast_to([[[[0.0]]], [[[np.inf]]]], (2, *table.shape)).copy()
    if not (models := list(gaussian_models(panel, table, seed))):
        return np.full((2, len(cells)), np.nan)  # type: ignore[return-value]
    for columns, scaling, rounds in models:
        found = (each.reshape(*table.shape[:2], -1) for each in left_out(next(rounds)))
        means[..., columns], deviations[..., columns] = scaling.back(*found)
    if panel.along is not None:
        deviations *= _restlessness(np.abs(table - means) / deviations)
    return panel.numbers(means, cells.indices), panel.numbers(deviations, cells.indices, is_deviation=True)


def _restlessness(ratios: Floats) -> Floats:
    """How much larger than usual the errors around each cell are, as in a storm. Its own error does not count."""
    is_seen = ~np.isnan(ratios)
    ratios, window = np.nan_to_num(ratios), ENOUGH // 2
    total, count = (
        uniform_filter1d(each, window, axis=1, mode="constant") * window - each
        for each in (ratios, 1.0 * is_seen)
    )
    return np.asarray((total + 2) / (count + 2))


def _by_a_chain(
    estimator: Estimator, memory: Memory, cells: Observations, fitted: Floats, sizes: Floats, hidden: Mask
) -> tuple[Floats, Floats]:
    frame = memory.frame(estimator)
    tidy, is_known = frame.located(cells.indices)
    ensemble = memory.ensemble(estimator, cells.take(is_known & ~hidden), most=1)
    chain, total = ensemble.members[0].chain, np.zeros(len(cells))
    keys = pack(tidy[:, ensemble.workspace.order], ensemble.workspace.effort.shape)
    for sweep in range(2 * _SWEEPS):
        chain.sweep()
        if sweep >= _SWEEPS:
            total += chain.factors.at(keys)
    return np.where(is_known & np.isfinite(total) & (memory.gain == 1), total / _SWEEPS, fitted), sizes
