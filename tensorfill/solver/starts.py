"""Where the pipeline starts from: the cells alone, or an earlier model. A start prepares and splits the cells."""

from dataclasses import dataclass, field, replace
from functools import partial
from math import prod

import numpy as np

from tensorfill.core.axes import Axis
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import OnProgress, Report
from tensorfill.solver.experts import new_rows
from tensorfill.solver.experts.expert import Expert
from tensorfill.solver.experts.low_rank import LowRank, LowRankFit
from tensorfill.solver.experts.new_rows import Inheritance
from tensorfill.solver.experts.new_slices import NewSlices
from tensorfill.solver.experts.specialists import Specialists
from tensorfill.solver.experts.trials import Trials
from tensorfill.solver.holdout.split import Divided, like_the_gaps, single_cells
from tensorfill.solver.memory import Memory
from tensorfill.solver.methods import method_named
from tensorfill.solver.monitor import SEARCH_END, Monitor
from tensorfill.solver.predict.advice import Consultation
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.prepare import screening
from tensorfill.solver.prepare.facts import is_a_table, settled
from tensorfill.solver.prepare.features import with_telling_features
from tensorfill.solver.prepare.frame import Frame
from tensorfill.solver.prepare.kinds import (
    Kind,
    Kinds,
    choose_bounds,
    given_categories,
    in_order,
    likely_kinds,
    with_given_kinds,
)
from tensorfill.solver.prepare.levels import Levels
from tensorfill.solver.prepare.panel import Panel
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
    numbers: Divided  # the sound ones, in standard units
    categories: Divided
    levels: Levels
    advice: Consultation | None  # the specialists'
    low_rank: Expert[LowRankFit]
    may_fall_back: bool  # on the mean, if the low-rank model is weak
    improves: bool  # whether nearby cells and the simple rules may improve on that model
    untested: str  # the report's summary if no cell is held out
    inherited: Inheritance = field(default_factory=Inheritance)
    # Of the model that is being updated, whose holdout still stands.
    earlier: tuple[Report, Memory] | None = None
    effort: float = 1.0
    may_lift_floors: bool = True  # New slices keep their model's.


def afresh(cells: Observations, parameters: Parameters, on_progress: OnProgress | None) -> Start:
    method, monitor = method_named(parameters.method), Monitor(parameters, on_progress)
    cells = settled(with_telling_features(cells), parameters)
    # A given objective, or a whole tensor at given ranks, is a decomposition, and must be left as it is.
    is_decomposition = parameters.shrinkage is not None or (
        parameters.rank is not None and len(cells) == prod(cells.shape)
    )
    # Only tables are regular enough to screen. A bare tensor has a robust chain instead.
    faults, kinds = screened(cells, parameters, screens=not is_decomposition and is_a_table(cells))
    sound = faults.removed_from(cells)
    divided = Divided(sound, like_the_gaps(sound, parameters.holdout, np.random.default_rng(parameters.seed)))
    is_free = method.improved and not parameters.has_ranks
    plain, centred, logged = _possible_quantities(cells, sound, kinds, is_free, parameters)
    numbers = divided.among(plain.are_numbers(sound))
    categories = divided.among(plain.are(Kind.category, sound.indices))

    trials = Trials(numbers.cells, numbers.split, method.improved, parameters, monitor)
    monitor.unit = plain.typical_scale
    quantities = trials.choose(plain, centred, logged)
    monitor.unit = quantities.typical_scale
    standard = replace(numbers, cells=quantities.observations(numbers.cells))
    levels = Levels.of(sound, quantities.kinds == Kind.category)
    advice = None
    if method.improved and (panel := Panel.of(cells, quantities, levels)):
        is_late = partial(monitor.is_out_of_time, SEARCH_END)
        advice = Specialists(panel, parameters.seed, is_late).consult(standard, categories)

    fold = trials.best_fold(quantities) if method.has_priors else trials.given_fold
    frame = Frame.of(numbers.cells, fold, quantities, method.has_priors)
    effort = trials.effort(quantities, fold, advice and advice.trial)
    cause = "there are too few cells to hold any out" if parameters.holdout else "the holdout was turned off"
    return Start(
        parameters,
        monitor,
        cells,
        faults,
        quantities,
        standard,
        categories,
        levels,
        advice,
        LowRank(method, frame, parameters, monitor, effort),
        may_fall_back=not is_decomposition,
        improves=method.improved,
        untested=f"The estimates are untested, because {cause}.",
        effort=effort,
    )


def _possible_quantities(
    cells: Observations, sound: Observations, kinds: Kinds, is_free: bool, parameters: Parameters
) -> tuple[Quantities, Quantities, Quantities]:
    """What `Trials.choose` takes. A method that returns a model of the user's asking is not free to choose."""
    values = in_order(cells)
    kinds, plain = with_given_kinds(kinds * (is_free | (kinds == Kind.category)), cells, values, parameters)
    bounds = choose_bounds(cells, values, kinds, parameters.bounds)
    as_they_are = centred = Quantities.of(sound, plain, bounds, _far(parameters))
    if is_free and _has_columns(cells):
        centred = Quantities.of(sound, plain, bounds, None)
    return (
        as_they_are,
        centred,
        centred if (kinds == plain).all() else Quantities.of(sound, kinds, bounds, None),
    )


def screened(cells: Observations, parameters: Parameters, screens: bool) -> tuple[Faults, Kinds]:
    """The faults, and the kinds that the values suggest. Neither depends on the method."""
    is_category = given_categories(cells, parameters)[cells.quantity_column()[0]]
    shifts = screening.find_shifts(cells.take(~is_category)) if screens else None
    level = screening.levelled(cells, shifts)
    kinds = likely_kinds(level, values := in_order(level))
    kinds[given_categories(cells, parameters)] = Kind.category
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
    old: Estimator, report: Report, cells: Observations, axis: int, parameters: Parameters, are_alone: bool
) -> Start:
    """New slices are not known to neighbour one another, or the old ones."""
    axes = [
        replace(each, quantities=number == old.quantities.axis)
        for number, each in enumerate(old.observations.axes)
    ]
    axes[axis] = Axis(axes[axis].name, quantities=axes[axis].quantities)
    cells, improves = replace(cells, axes=tuple(axes)), method_named(parameters.method).improved
    specialists, levels, quantities = (
        new_rows.count_specialists(old, axis),
        old.levels,
        old.quantities,
    )
    if not (
        are_alone := are_alone or bool(specialists)
    ):  # or else no row may change the bounds or be held out
        quantities = _quantities_beside(
            quantities, cells, axis, parameters, improves and not parameters.has_ranks
        )
    if axis == quantities.axis:
        levels = Levels.of(cells, np.zeros(cells.shape[axis], bool))
    numbers, rng = quantities.observations(quantities.numbers(cells)), np.random.default_rng(0)
    categories = cells.take(quantities.are(Kind.category, cells.indices))
    is_testable = old.intervals is not None and len(numbers) >= _TESTABLE and not are_alone
    return Start(
        parameters,
        Monitor(parameters, None, quantities.typical_scale),
        cells,
        NO_FAULTS,
        quantities,
        Divided(numbers, single_cells(numbers, _HELD_OF_NEW * is_testable, rng)),
        Divided(categories, single_cells(categories, 0, rng)),
        levels,
        (new_rows.consult(old, specialists, parameters.seed, numbers, categories) if specialists else None),
        NewSlices(old, report, axis, cells.shape[axis], quantities, are_alone),
        inherited=new_rows.inheritance(old, specialists),
        may_fall_back=False,
        may_lift_floors=False,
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
    is_centred = is_free and _has_columns(cells) and old.offsets.any()
    kinds = np.full(len(values), Kind.positive if are_positive else Kind.number, np.int8)
    return Quantities.of(cells, kinds, bounds, None if is_centred else _far(parameters))
