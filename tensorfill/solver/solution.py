"""What every method takes and returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import StopReason
from tensorfill.solver.algebra.components import Components
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.monitor import Monitor

# The share of the user's limits that may be spent before the final fit.
FIRST_SHARE = 0.7


@dataclass(frozen=True)
class Solution:
    """A method's answer, in the units and coordinates of the cells that it was given."""

    train: BlockTT
    stop_reason: StopReason
    shrinkage: float | None = None
    components: Components | None = None  # the same tensor as `train`
    # Estimates of the holdout, each made with choices that its own cell had no part in.
    cross_fitted: Floats | None = None
    members: Mapping[str, float] = field(default_factory=dict)
    rounding_error: float = 0.0
    warnings: tuple[str, ...] = ()


# Carries on from a solution, with the holdout put back and its choices kept.
Resume = Callable[[Observations], Solution]
# Takes the training cells and the holdout, scaled to an RMS near 1, as is `parameters.shrinkage`.
# With an empty holdout, its `Resume` is never called.
Solver = Callable[[Observations, Observations, Parameters, Monitor], tuple[Solution, Resume]]
