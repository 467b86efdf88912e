"""Where the pipeline starts from: the cells alone, or an earlier model. A start prepares and splits the cells."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import OnProgress, Report
from tensorfill.solver.experts.expert import Expert
from tensorfill.solver.experts.folding import best_fold
from tensorfill.solver.experts.low_rank import LowRank, LowRankFit
from tensorfill.solver.experts.new_slices import NewSlices
from tensorfill.solver.holdout.split import Split, like_the_gaps, single_cells
from tensorfill.solver.methods import method_named
from tensorfill.solver.monitor import Monitor
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.prepare.folding import Fold
from tensorfill.solver.prepare.frame import Frame
from tensorfill.solver.prepare.quantities import (
    Quantities,
    choose_bounds,
    choose_quantities,
    quantities_along,
)

# New slices with this many cells can spare this share to be judged by, and to correct one another.
_TESTABLE, _HELD_OF_NEW = 250, 0.2


@dataclass(frozen=True)
class Start:
    parameters: Parameters
    monitor: Monitor
    quantities: Quantities
    standard: Observations  # the cells in standard units
    split: Split
    low_rank: Expert[LowRankFit]
    may_fall_back: bool  # on the mean, if the low-rank model is weak
    corrected: bool  # whether nearby cells may correct the estimates
    untested: str  # the report's summary if no cell is held out


def afresh(cells: Observations, parameters: Parameters, on_progress: OnProgress | None) -> Start:
    method, quantities = method_named(parameters.method), choose_quantities(cells, parameters)
    monitor, standard = (
        Monitor(parameters, on_progress, quantities.typical_scale),
        quantities.observations(cells),
    )
    rng = np.random.default_rng(parameters.seed)
    split, fold = like_the_gaps(standard, parameters.holdout, rng), Fold.of(cells.shape, parameters.fold)
    is_free = parameters.fold is None and parameters.axis_order is None and not parameters.has_ranks
    if method.has_priors and is_free and len(split.held):
        fold = best_fold(standard, split, quantities, method.corrected, parameters, monitor)
    frame = Frame.of(cells, fold, quantities, method.has_priors)
    if not method.has_priors:
        split = _sparing_every_slice(split, frame.tidied(standard), parameters.holdout, rng)
    # A given objective, or a whole tensor at given ranks, is a decomposition, and must be left as it is.
    is_whole = parameters.rank is not None and len(cells) == prod(cells.shape)
    cause = "there are too few cells to hold any out" if parameters.holdout else "the holdout was turned off"
    return Start(
        parameters,
        monitor,
        quantities,
        standard,
        split,
        LowRank(method, frame, parameters, monitor),
        may_fall_back=parameters.shrinkage is None and not is_whole,
        corrected=method.corrected,
        untested=f"The estimates are untested, because {cause}.",
    )


def _sparing_every_slice(split: Split, tidy: Observations, share: float, rng: np.random.Generator) -> Split:
    """A method with no priors can learn nothing from gaps that are whole slices, so it gets single cells."""
    spared = split.sparing_every_slice(tidy)
    if 2 * len(spared.held) >= len(split.held):
        return spared
    return single_cells(tidy, share, rng).sparing_every_slice(tidy)


def from_model(
    old: Estimator, report: Report, cells: Observations, axis: int, parameters: Parameters
) -> Start:
    quantities = _quantities_beside(old.quantities, cells, axis, parameters)
    share = _HELD_OF_NEW if old.intervals is not None and len(cells) >= _TESTABLE else 0
    return Start(
        parameters,
        Monitor(parameters, None, quantities.typical_scale),
        quantities,
        quantities.observations(cells),
        single_cells(cells, share, np.random.default_rng(0)),
        NewSlices(old, report, axis, cells.shape[axis], quantities),
        may_fall_back=False,
        corrected=method_named(parameters.method).corrected,
        untested=f"New slices of another model, with too few cells to test. Of that model: {report.summary}",
    )


def _quantities_beside(old: Quantities, cells: Observations, axis: int, parameters: Parameters) -> Quantities:
    """New quantities get their own units. A default floor holds only if the old cells and the new both keep to it."""
    floors: Floats
    if old.axis == axis:
        new = quantities_along(cells, axis, parameters)
        floors = np.minimum(new.bounds[0], old.bounds[0].min())
    else:
        new = replace(old, bounds=choose_bounds(cells, old.axis, parameters))
        seen = np.isin(np.arange(len(old.scales)), old.of_cells(cells.indices))
        floors = np.where(seen, np.minimum(new.bounds[0], old.bounds[0]), old.bounds[0])
    return replace(new, bounds=np.array([floors, new.bounds[1]]))
