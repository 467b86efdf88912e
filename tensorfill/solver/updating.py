"""The start of an update: an earlier model's chains go on with more cells, and what its holdout taught still stands."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from tensorfill.core.arrays import Floats, Mask
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import OnProgress, Report
from tensorfill.solver.experts.expert import Trial
from tensorfill.solver.experts.low_rank import LowRank, LowRankFit
from tensorfill.solver.experts.new_rows import Inheritance
from tensorfill.solver.experts.specialists import Specialists
from tensorfill.solver.holdout.split import Divided, Split, single_cells
from tensorfill.solver.measures import NEGLIGIBLE
from tensorfill.solver.memory import Memory
from tensorfill.solver.methods import method_named
from tensorfill.solver.monitor import Monitor
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.predict.judging import Calibration
from tensorfill.solver.prepare.facts import is_a_table
from tensorfill.solver.prepare.frame import Frame
from tensorfill.solver.prepare.kinds import Kind, breaks, choose_bounds, in_order
from tensorfill.solver.prepare.levels import Levels
from tensorfill.solver.prepare.panel import Panel
from tensorfill.solver.sampler.blend import carry_on
from tensorfill.solver.starts import Start, screened

# Once the cells or a table's gaps have grown by this factor since the last holdout, its lessons are out of date.
_STALE = 1.5
_SURPRISING = 3  # times the old cells' usual error


class RefitNeededError(Exception):
    """The new cells call for choices that only a whole fit makes."""


def from_earlier(
    old: Estimator,
    report: Report,
    memory: Memory | None,
    cells: Observations,
    parameters: Parameters,
    on_progress: OnProgress | None,
) -> Start:
    """`cells` are all of them, old and new."""
    if memory is None or memory.chains is None or not _extends(old.observations, cells):
        raise RefitNeededError
    faults = screened(cells, parameters, screens=is_a_table(cells))[0]
    sound = faults.removed_from(cells)
    bounds = choose_bounds(cells, in_order(cells), old.quantities.kinds, parameters.bounds)
    quantities, method = replace(old.quantities, bounds=bounds), method_named(parameters.method)
    levels = Levels.of(sound, quantities.kinds == Kind.category)
    panel = Panel.of(cells, quantities, levels) if method.improved else None
    tested_cells, tested_gaps = memory.tested
    if (
        len(cells) > _STALE * tested_cells
        or (panel is not None and prod(cells.shape) - len(cells) > _STALE * tested_gaps)
        or (panel is None) == bool(memory.specialists)
        or faults.shift_count != old.faults.shift_count
        or not np.array_equal(levels.numbers, old.levels.numbers)
        or breaks(quantities.kinds, sound)
    ):
        raise RefitNeededError
    numbers, categories = (
        Divided(each, single_cells(each, 0, np.random.default_rng(0)))
        for each in (
            quantities.observations(quantities.numbers(sound)),
            sound.take(quantities.are(Kind.category, sound.indices)),
        )
    )
    is_used = panel is not None and (old.listing is not None or old.categories is not None)
    advice = None
    if panel is not None and is_used:
        advice = Specialists(panel, parameters.seed).consult_again(
            memory.specialists, numbers.cells, categories.cells
        )
        if advice is None:
            raise RefitNeededError
    monitor = Monitor(parameters, on_progress, quantities.typical_scale)
    frame = Frame.of(numbers.cells, old.fold.covering(cells.shape), quantities, True).with_those_of(
        memory.frame(old)
    )
    return Start(
        parameters,
        monitor,
        cells,
        faults,
        quantities,
        numbers,
        categories,
        levels,
        advice,
        _Resumed(LowRank(method, frame, parameters, monitor, memory.effort), old, memory),
        may_fall_back=False,
        improves=method.improved,
        untested=report.summary,
        inherited=Inheritance(
            None if old.listing is None else old.listing.recipe,
            None if old.categories is None else old.categories.weights,
        ),
        earlier=(report, memory),
    )


def _extends(old: Observations, cells: Observations) -> bool:
    """Whether every old slice is where it was, and the quantities are the same, with cells in the same ones."""
    pairs = zip(old.axes, cells.axes, strict=True)
    if any(
        (new.labels or ())[: len(own.labels or ())] != (own.labels or ()) or new.cycles != own.cycles
        for own, new in pairs
    ):
        return False
    before, after = (
        np.bincount(column, minlength=count)
        for column, count in (old.quantity_column(), cells.quantity_column())
    )
    return len(before) == len(after) and bool((after <= 2 * before).all())


@dataclass(frozen=True)
class _Resumed:
    low_rank: LowRank
    old: Estimator
    memory: Memory

    def fit(self, cells: Observations, split: Split) -> Trial[LowRankFit]:
        old, frame, chains = self.old, self.low_rank.frame, self.memory.chains
        assert chains is not None
        tidy, places = frame.tidied(cells), self.memory.places(self.memory.frame(old), frame)
        solution = carry_on(chains, self.low_rank.final_task(tidy), places, self.low_rank.method.reduce)
        estimates = solution.train.at(tidy.indices)
        self._check(np.abs(cells.values - estimates), old.rows(cells.indices) < 0)
        inherited = Calibration(
            None if old.intervals is None else old.intervals.grown(old.standard, cells),
            None if old.correction is None else old.correction.weights,
            old.mixture,
            old.readout,
        )
        return Trial(estimates, lambda: LowRankFit(solution, frame, inherited), max(solution.train.ranks))

    def _check(self, misses: Floats, is_new: Mask) -> None:
        """Cells that follow another law than the old ones would make the old scores untrue."""
        before = self.old.standard
        usual = np.abs(before.values - self.old.low_rank(before.indices)).mean()
        if (
            max(misses.mean(), misses[is_new].mean() if is_new.any() else 0)
            > _SURPRISING * usual + NEGLIGIBLE / 10
        ):
            raise RefitNeededError
