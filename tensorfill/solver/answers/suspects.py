"""Observed cells that the rest contradict.

A *witness* estimates each cell without its own value. Cells far from that are hidden, so that they stop accusing their
neighbours, and the witness is asked again. "Far" is beyond where the tail of the quantity's other errors would reach.
"""

from collections.abc import Callable
from dataclasses import replace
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
from tensorfill.solver.prepare.frame import Frame
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.panel import Panel
from tensorfill.solver.sampler import policy, search
from tensorfill.solver.sampler.chain import Chain
from tensorfill.solver.sampler.workspace import Workspace
from tensorfill.solver.task import Task

# From the cells to hide, to each cell's estimate and the size of error to expect of that, in standard units.
Witness = Callable[[Mask], tuple[Floats, Floats]]

_PASSES = 3
_SWEEPS = 12
_TAIL = 2.3  # Past the 98th percentile by this many times its lead over the 90th, in logs, lies one error in 2,000.
_TAIL_WITH_A_SIGN = 1.1  # and one in 300
_LEAST_ODD = 3.0  # times the 90th percentile, which is five deviations of a normal error
_SHORTLISTED = 0.5  # of the limit; a cell that is still in the fit has pulled its own estimate towards itself


def find(estimator: Estimator, memory: Memory | None, seed: int) -> Suspects:
    case = _Case(estimator)
    hidden = case.is_outside | (case.runs > 0)
    with single_threaded_blas():
        witness, testimony = _best_witness(estimator, memory, case.cells, hidden, seed)
        for _ in range(_PASSES):
            odd = case.oddness(*testimony)
            is_worst = _worst_nearby(case.cells, odd, hidden)
            before, hidden = hidden, is_worst & (odd > _SHORTLISTED)
            testimony = witness(hidden)
            if np.array_equal(before, hidden):
                break
    odd = case.oddness(*testimony)
    found = np.flatnonzero(hidden & (odd > 1))
    found = found[np.argsort(-odd[found], kind="stable")]
    return Suspects(case.cells.indices[found], case.values[found], case.in_users_units(testimony[0])[found])


class _Case:
    """The numbers of a model, and what can be said against each with no witness."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator, given, quantities = estimator, estimator.observations, estimator.quantities
        rows = quantities.are_numbers(given)
        level = screening.levelled(given, estimator.faults.shifts).take(rows)
        self.cells, self.values = quantities.observations(level), given.values[rows]
        self._column, self._count = column, count = level.quantity_column()
        self._is_judged = (quantities.kinds < Kind.binary)[column] & (np.bincount(column) >= FEW)[column]
        low, high = (quantiles_by(column, level.values, count, share)[column] for share in (0.02, 0.98))
        self.is_outside = (
            (np.abs(level.values - (low + high) / 2) > high - low) & (high > low) & self._is_judged
        )
        self.runs = screening.stuck_runs(level, quantities.kinds, quantities.bounds, chance=np.inf)
        # These runs count as stuck, whatever a witness says.
        self._is_stuck = screening.stuck_runs(level, quantities.kinds, quantities.bounds) > 0

    def in_users_units(self, standard: Floats) -> Floats:
        indices, quantities = self.cells.indices, self._estimator.quantities
        values = self._estimator.unbounded(indices, quantities.unscaled(indices, standard))
        return values.clip(*quantities.bounds[:, quantities.of_cells(indices)])

    def oddness(self, estimates: Floats, sizes: Floats) -> Floats:
        """Each cell's error over the most that a sound one of its quantity would have.

        Less is allowed where there is a second sign: the value lies far outside all others, or a slipped decimal point
        would explain it. The cells of a run are as odd as the oddest of them, and are allowed least.
        """
        quantities, indices = self._estimator.quantities, self.cells.indices

        def ratios_of(standard: Floats) -> Floats:
            return np.abs(quantities.shortest(indices, standard - estimates)) / (sizes + NEGLIGIBLE / FEW)

        if not (is_sound := self._is_judged & (self.runs == 0)).any():
            return np.zeros(len(indices))
        ratios = ratios_of(self.cells.values)
        usual, rare = (self._quantile(ratios, is_sound, share) for share in (0.9, 0.98))
        slipped = np.min(
            [ratios_of(quantities.standardise(indices, self.values * each)) for each in (0.1, 10)], 0
        )
        has_sign = self.is_outside | (slipped < np.minimum(rare, ratios / _LEAST_ODD))
        limits = rare * (rare / usual) ** np.where(has_sign, _TAIL_WITH_A_SIGN, _TAIL)
        odd = ratios / np.maximum(limits, _LEAST_ODD * np.maximum(usual, 1) * np.where(has_sign, 0.8, 1))
        worst = np.zeros(self.runs.max() + 1)
        np.maximum.at(worst, self.runs, ratios / np.maximum(usual, 1) + self._is_stuck)
        return np.asarray(np.where(self.runs > 0, worst[self.runs], odd) * self._is_judged)

    def _quantile(self, ratios: Floats, rows: Mask, share: float) -> Floats:
        """For each cell, a quantile of its quantity's ratios. A quantity with few cells borrows from the others."""
        own = (counts := np.bincount(self._column[rows], minlength=self._count)) / (counts + MANY / 2)
        found = quantiles_by(self._column[rows], ratios[rows], self._count, share) + NEGLIGIBLE
        return np.asarray(found**own * (np.quantile(ratios[rows], share) + NEGLIGIBLE) ** (1 - own))[
            self._column
        ]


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
    """The witness that estimates the cells best, and its first estimates."""
    low_rank = estimator.low_rank(cells.indices)
    sizes = np.full(len(cells), np.median(np.abs(cells.values - low_rank)))
    if estimator.intervals is not None:
        sizes = estimator.intervals.expected_error(cells.indices, low_rank)
        sizes = np.sqrt(sizes * np.median(sizes))  # A wrong cell has raised its own slices'.
    witness: Witness
    if panel := Panel.of(cells, estimator.quantities, estimator.levels, needs_gaps=False):
        testimony = (witness := partial(_by_the_table, estimator, panel, cells, seed))(hidden)
        if np.mean(np.abs(cells.values - testimony[0])[~hidden]) < 1.2 * sizes.mean():
            return witness, testimony
    witness = _WaryChain(estimator, memory, cells, sizes, seed)
    return witness, witness(hidden)


def _by_the_table(
    estimator: Estimator, panel: Panel, cells: Observations, seed: int, hidden: Mask
) -> tuple[Floats, Floats]:
    table = panel.table(cells.take(~hidden), estimator.observations)
    means, deviations = np.broadcast_to([[[[0.0]]], [[[np.inf]]]], (2, *table.shape)).copy()
    if not (models := list(gaussian_models(panel, table, seed))):
        return np.full(len(cells), np.inf), np.ones(len(cells))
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


class _WaryChain:
    """A witness that allows for wrong cells. A new chain does so from its first sweep, and so has fitted none of them.

    Where it fails to find what the model's own chain did, that one is taken.
    """

    def __init__(
        self, estimator: Estimator, memory: Memory | None, cells: Observations, sizes: Floats, seed: int
    ) -> None:
        self._cells, self._sizes, self._fitted = cells, sizes, estimator.low_rank(cells.indices)
        self._frame = Frame.of(cells, estimator.fold, estimator.quantities, has_priors=True)
        workspace = Workspace.of(Task.plain(self._frame.tidied(cells)))
        chain = search.cp_chain(workspace, None, policy.ROBUST, np.random.default_rng(seed))
        chain.enter("burn-in")
        misses = np.abs(cells.values - self._estimates(chain, workspace, 6 * _SWEEPS))
        self._state, self._order = chain.state(), workspace.order
        if (
            memory
            and memory.chains
            and np.median(misses) > 1.5 * np.median(np.abs(cells.values - self._fitted))
        ):
            own, self._order, self._frame = (
                memory.chains.states[0],
                memory.chains.order,
                memory.frame(estimator),
            )
            self._state = replace(own, assumptions=replace(own.assumptions, outliers=True))

    def __call__(self, hidden: Mask) -> tuple[Floats, Floats]:
        cells, is_known = self._cells, self._frame.located(self._cells.indices)[1]
        workspace = Workspace.of(Task.plain(self._frame.tidied(cells.take(is_known & ~hidden))), self._order)
        estimates = self._estimates(
            Chain(replace(self._state, stage="sampling"), workspace.cells), workspace, 2 * _SWEEPS
        )
        # Wrong cells in the holdout make the model's own sizes too large.
        usual = 3 * np.median(np.abs(cells.values - estimates))
        return estimates, self._sizes * min(usual / (np.median(self._sizes) + 1e-300), 1)

    def _estimates(self, chain: Chain, workspace: Workspace, sweeps: int) -> Floats:
        tidy, is_known = self._frame.located(self._cells.indices)
        keys, total = pack(tidy[:, workspace.order], workspace.effort.shape), np.zeros(len(tidy))
        for left in range(sweeps, 0, -1):
            chain.sweep()
            if left <= _SWEEPS:
                total += chain.factors.at(keys) / _SWEEPS
        return np.where(is_known & np.isfinite(total), total, self._fitted)
