"""What every method takes and returns. Its cells are tidy: folded, and scaled to an RMS near 1."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from tensorfill.core.arrays import Floats, Integers
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import StopReason
from tensorfill.solver.algebra.components import Components
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.monitor import Monitor

if TYPE_CHECKING:
    from tensorfill.solver.sampler.result import Reduction
    from tensorfill.solver.sampler.saved import SavedChains


@dataclass(frozen=True)
class Task:
    kept: Observations  # the cells to fit
    held: Observations  # the cells by which to make choices; there may be none
    parts: Integers  # each held cell's part, for `cross_fit`
    gap_count: int  # how many gaps the held cells make
    parameters: Parameters  # its shrinkage is scaled as the values are
    monitor: Monitor
    effort: float = 1.0  # the share of the usual work that it is worth
    is_binary: bool = False  # whether every value is one of two, which stand for 0 and 1

    @staticmethod
    def of(cells: Observations, split: Split, parameters: Parameters, monitor: Monitor) -> Task:
        return Task(
            cells.take(split.kept), cells.take(split.held), split.parts, split.gap_count, parameters, monitor
        )

    @staticmethod
    def without_holdout(cells: Observations, parameters: Parameters, monitor: Monitor) -> Task:
        nothing = np.zeros(0, np.int64)
        return Task(cells, cells.take(nothing), nothing, 0, parameters, monitor)

    @staticmethod
    def plain(cells: Observations) -> Task:
        """A task for work outside a fit, which has no limits and reports no progress."""
        parameters = Parameters.model_validate({})
        return Task.without_holdout(cells, parameters, Monitor(parameters, None))

    def transposed(self, order: tuple[int, ...]) -> Task:
        return replace(self, kept=self.kept.transposed(order), held=self.held.transposed(order))


@dataclass(frozen=True)
class Solution:
    """A method's answer, in the units and coordinates of the cells that it was given."""

    train: BlockTT
    stop_reason: StopReason
    shrinkage: float | None = None
    components: Components | None = None  # the same tensor as `train`
    # Estimates of the held cells, each made with choices that its own cell had no part in.
    cross_fitted: Floats | None = None
    members: Mapping[str, float] = field(default_factory=dict)
    rounding_error: float = 0.0
    warnings: tuple[str, ...] = ()
    chains: SavedChains | None = None


# Carries on with all the cells, keeping the choices that the holdout made. It is called only if there was a
# holdout. It must not refer to the first task's cells, so that they are freed before the second's are sorted.
Resume = Callable[[Task], Solution]


@dataclass(frozen=True)
class Method:
    """Each module in `methods/` has one, named METHOD."""

    solve: Callable[[Task], tuple[Solution, Resume]]
    has_priors: bool = False  # with which it can estimate an empty slice from its neighbours
    improved: bool = False  # whether links, nearby cells and the simple rules may improve its estimates
    reduce: Reduction | None = None  # from its chains' mean to its model, if that is more than a train
