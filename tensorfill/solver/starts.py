"""Where the pipeline starts from: the cells alone, or an earlier model. A start prepares and splits the cells."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from tensorfill.core.axes import Axis
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import OnProgress, Report
from tensorfill.solver.experts.expert import Expert
from tensorfill.solver.experts.low_rank import LowRank, LowRankFit
from tensorfill.solver.experts.new_slices import NewSlices
from tensorfill.solver.experts.trials import Trials
from tensorfill.solver.holdout.split import Split, like_the_gaps, single_cells
from tensorfill.solver.methods import method_named
from tensorfill.solver.monitor import Monitor
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.prepare import screening
from tensorfill.solver.prepare.facts import is_a_table, settled
from tensorfill.solver.prepare.frame import Frame
from tensorfill.solver.prepare.kinds import (
    Kind,
    Kinds,
    choose_bounds,
    in_order,
    likely_kinds,
    with_given_kinds,
)
from tensorfill.solver.prepare.quantities import FAR, FAR_AT_A_GIVEN_RANK, Quantities
from tensorfill.solver.prepare.screening import NO_FAULTS, Faults

# New slices with this many cells can spare this share to be judged by, and to correct one another.
_TESTABLE, _HELD_OF_NEW = 250, 0.2


@dataclass(frozen=True)
class Start:
    parameters: Parameters
    monitor: Monitor
    cells: Observations  # as they were given, with the facts about their axes settled
    faults: Faults
    quantities: Quantities
    standard: Observations  # the sound cells, in standard units
    split: Split
    low_rank: Expert[LowRankFit]
    may_fall_back: bool  # on the mean, if the low-rank model is weak
    improves: bool  # whether nearby cells and the simple rules may improve on that model
    untested: str  # the report's summary if no cell is held out


def afresh(cells: Observations, parameters: Parameters, on_progress: OnProgress | None) -> Start:
    method, monitor, cells = (
        method_named(parameters.method),
        Monitor(parameters, on_progress),
        settled(cells, parameters),
    )
    # A given objective, or a whole tensor at given ranks, is a decomposition, and must be left as it is.
    is_decomposition = parameters.shrinkage is not None or (
        parameters.rank is not None and len(cells) == prod(cells.shape)
    )
    # Only tables are regular enough to screen. A bare tensor has a robust chain instead.
    faults, kinds = _screened(cells, screens=not is_decomposition and is_a_table(cells))
    sound = faults.removed_from(cells)
    split = like_the_gaps(sound, parameters.holdout, np.random.default_rng(parameters.seed))
    trials = Trials(sound, split, method.improved, parameters, monitor)

    # A method that returns a model of the user's asking fits plain numbers, about their own zero.
    is_free = method.improved and not parameters.has_ranks
    values = in_order(cells)
    kinds, plain = with_given_kinds(kinds * is_free, cells, values, parameters)
    bounds = choose_bounds(cells, values, kinds, parameters.bounds)
    quantities = centred = Quantities.of(sound, plain, bounds, _far(parameters))
    monitor.unit = quantities.typical_scale
    if is_free and _has_columns(cells):
        centred = Quantities.of(sound, plain, bounds, None)
    logged = centred if (kinds == plain).all() else Quantities.of(sound, kinds, bounds, None)
    quantities = trials.choose(quantities, centred, logged)
    monitor.unit = quantities.typical_scale

    fold = trials.given_fold
    may_fold = parameters.fold is None and parameters.axis_order is None and not parameters.has_ranks
    if method.has_priors and may_fold and len(split.held):
        fold = trials.best_fold(quantities)
    cause = "there are too few cells to hold any out" if parameters.holdout else "the holdout was turned off"
    return Start(
        parameters,
        monitor,
        cells,
        faults,
        quantities,
        quantities.observations(sound),
        split,
        LowRank(method, Frame.of(sound, fold, quantities, method.has_priors), parameters, monitor),
        may_fall_back=not is_decomposition,
        improves=method.improved,
        untested=f"The estimates are untested, because {cause}.",
    )


def _screened(cells: Observations, screens: bool) -> tuple[Faults, Kinds]:
    """The faults, and the kinds that the values suggest. Neither depends on the method."""
    shifts = screening.find_shifts(cells) if screens else None
    level = screening.levelled(cells, shifts)
    kinds = likely_kinds(level, values := in_order(level))
    if shifts is not None:  # a shift is a sum, which a log scale or a readout would undo wrongly
        kinds[0 if cells.quantity_axis is None else shifts.cells[:, cells.quantity_axis]] = Kind.number
    if not screens:
        return NO_FAULTS, kinds
    bounds = choose_bounds(level, values, kinds, None)
    return Faults(*screening.find_bad_readings(level, kinds, bounds), shifts), kinds


def _has_columns(cells: Observations) -> bool:
    return cells.quantity_axis is not None and is_a_table(cells)


def _far(parameters: Parameters) -> float:
    """How many deviations from zero a quantity's mean must be to be taken off."""
    if parameters.shrinkage is not None:  # one scale, applied to the shrinkage too, changes no objective
        return np.inf
    return FAR if parameters.rank is None else FAR_AT_A_GIVEN_RANK


def from_model(
    old: Estimator, report: Report, cells: Observations, axis: int, parameters: Parameters
) -> Start:
    """New slices are not known to neighbour one another, or the old ones."""
    axes = [
        replace(each, quantities=number == old.quantities.axis)
        for number, each in enumerate(old.observations.axes)
    ]
    axes[axis] = Axis(axes[axis].name, quantities=axes[axis].quantities)
    cells, improves = replace(cells, axes=tuple(axes)), method_named(parameters.method).improved
    quantities = _quantities_beside(
        old.quantities, cells, axis, parameters, improves and not parameters.has_ranks
    )
    share = _HELD_OF_NEW if old.intervals is not None and len(cells) >= _TESTABLE else 0
    return Start(
        parameters,
        Monitor(parameters, None, quantities.typical_scale),
        cells,
        NO_FAULTS,
        quantities,
        quantities.observations(cells),
        single_cells(cells, share, np.random.default_rng(0)),
        NewSlices(old, report, axis, cells.shape[axis], quantities),
        may_fall_back=False,
        improves=improves,
        untested=f"New slices of another model, with too few cells to test. Of that model: {report.summary}",
    )


def _quantities_beside(
    old: Quantities, cells: Observations, axis: int, parameters: Parameters, is_free: bool
) -> Quantities:
    """New quantities get their own units. A bound that the old cells showed holds only if the new keep to it."""
    values, bounds = in_order(cells), old.bounds
    if old.axis == axis:
        bounds = np.tile([[bounds[0].min()], [bounds[1].max()]], len(values))
    if parameters.bounds is None:
        extremes = np.array([(own.min(initial=np.inf), own.max(initial=-np.inf)) for own in values]).T
        is_broken = np.array([extremes[0] < bounds[0], extremes[1] > bounds[1]])
        is_broken &= old.axis == axis or old.kinds != Kind.angle
        bounds = np.where(is_broken, [[-np.inf], [np.inf]], bounds)
    if old.axis != axis:
        return replace(old, bounds=bounds)
    are_positive = (old.kinds == Kind.positive).all() and cells.values.min() > 0
    kinds = np.full(len(values), Kind.positive if are_positive else Kind.number, np.int8)
    return Quantities.of(cells, kinds, bounds, None if is_free and _has_columns(cells) else _far(parameters))
