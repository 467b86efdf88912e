"""The report that ends the pipeline."""

import hashlib
from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from tensorfill.core.arrays import Indices
from tensorfill.core.axes import Axis, quote
from tensorfill.core.observations import Observations
from tensorfill.core.report import EmptySlices, Fault, Holdout, Quantity, Report, StopReason, Verdict
from tensorfill.solver.holdout import verdict
from tensorfill.solver.holdout.scores import Contest, score
from tensorfill.solver.measures import MANY, rms
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.prepare.kinds import Kind, stated_categories
from tensorfill.solver.starts import Start
from tensorfill.solver.task import Solution

_MOST_INDICES, _MOST_NAMED = 100, 5
_REMEDIES: dict[StopReason, str] = {
    "max_iterations": "The fit stopped at max_iterations before it had settled; raise it, or leave it out.",
    "time_limit": "The fit stopped at its time limit before it had settled; raise time_limit.",
}
_FAULTS = {
    "spike": "The fit left out {readings} far from all around ({listed}).",
    "stuck": "The fit left out {readings} that repeat one value, as a stuck sensor does ({listed}).",
    "shift": "The fit allows for a new level, as after a meter's reset, from {readings} on ({listed}).",
}


def describe(
    estimator: Estimator,
    solution: Solution,
    contest: Contest | None,
    experts: dict[str, float],
    gain: float,
    start: Start,
) -> Report:
    train, cells, monitor = estimator.factors, estimator.observations, start.monitor
    pattern = (start.numbers if len(start.numbers.split.held) else start.categories).split.pattern
    holdout = None if contest is None else score(contest, cells, pattern, _fingerprint(start))
    quantities = _quantities(
        estimator, None if contest is None else verdict.verdicts(contest, len(estimator.quantities.kinds))
    )
    word, summary = _overall(holdout, quantities, start.untested)
    if start.earlier is not None:
        earlier = start.earlier[0]
        holdout, word, experts = earlier.holdout, earlier.verdict or "untested", earlier.experts or {}
        judged = zip(quantities, earlier.quantities or (), strict=False)
        quantities = [new.model_copy(update={"verdict": old.verdict}) for new, old in judged]
    empty, faults = _empty_slices(cells), _faults(estimator)
    numbers = estimator.quantities.numbers(cells)
    misses = numbers.values - estimator.denoised(numbers.indices)
    return Report(
        summary=summary,
        verdict=word,
        method=start.parameters.method,
        stop_reason=solution.stop_reason,
        converged=solution.stop_reason in ("converged", "exact_fit"),
        iterations=monitor.iterations,
        seconds=monitor.elapsed,
        observed=len(cells),
        tested=len(cells) if start.earlier is None else start.earlier[1].tested[0],
        ranks=train.ranks,
        component_ranks=None if solution.components is None else solution.components.ranks,
        singular_values=train.S.tolist(),
        axis_order=list(train.axis_order),
        fold=estimator.fold.splits,
        quantity_axis=estimator.quantities.axis,
        quantities=quantities[:MANY],
        ordered_axes=[number for number, axis in enumerate(cells.axes) if axis.ordered],
        featured_axes=[number for number, axis in enumerate(cells.axes) if axis.features is not None],
        faults=faults,
        shrinkage=None if solution.shrinkage is None else solution.shrinkage * monitor.unit,
        members=dict(solution.members),
        experts=experts,
        corrected_axes=[] if estimator.correction is None else estimator.correction.axes,
        train_rmse=rms(estimator.quantities.shortest(numbers.indices, misses, is_standard=False)),
        rounding_error=solution.rounding_error * monitor.unit,
        holdout=holdout,
        empty_slices=empty,
        warnings=[
            *_about_the_fit(holdout, solution.stop_reason, gain if len(experts) == 1 else 1),
            *(_about_fault(fault, cells.axes) for fault in faults),
            *(_about_empty_slices(slices, cells.axes[slices.axis]) for slices in empty),
            *_about_thin_quantities(cells),
            *solution.warnings,
        ],
    )


def _fingerprint(start: Start) -> str:
    digest = hashlib.sha256(repr(start.cells.shape).encode())
    for array in (start.cells.indices, start.cells.values, start.numbers.held.indices):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def _quantities(estimator: Estimator, words: Sequence[Verdict] | None) -> list[Quantity]:
    cells, quantities = estimator.observations, estimator.quantities
    column, count = cells.quantity_column()
    gaps = float(prod(cells.shape) // count) - np.bincount(column, minlength=count)
    return [
        Quantity(
            index=index,
            name=cells.quantity_name(index),
            kind=Kind(quantities.kinds[index]).name,  # type: ignore[arg-type]
            bounds=[bound if np.isfinite(bound) else None for bound in quantities.bounds[:, index]],  # type: ignore[arg-type]
            gaps=gaps[index],
            levels=list(stated_categories(cells).get(index, ())) or None,
            verdict="untested" if words is None else words[index],
        )
        for index in range(count)
    ]


def _overall(holdout: Holdout | None, quantities: Sequence[Quantity], untested: str) -> tuple[Verdict, str]:
    """Both follow the quantities that have gaps."""
    if holdout is None:
        return "untested", untested
    scores = {each.index: each for each in holdout.quantities}

    def from_the_worst(quantity: Quantity) -> tuple[int, float]:
        own = scores.get(quantity.index)
        return verdict.FROM_THE_WORST.index(quantity.verdict), -((own and own.over_rival) or 0)

    judged = sorted([each for each in quantities if each.gaps] or quantities, key=from_the_worst)
    worst, words = judged[0], [each.verdict for each in judged]
    own = None if worst.verdict == "untested" else scores.get(worst.index, holdout)
    # Outliers hide from the squared error that the other cells are fitted well.
    word = "fair" if holdout.wild_values and words == ["poor"] else worst.verdict
    return word, verdict.summary(holdout, words, [each.name for each in judged], own)


def _faults(estimator: Estimator) -> list[Fault]:
    indices, faults = estimator.observations.indices, estimator.faults
    found: dict[str, Indices] = {"spike": indices[faults.spikes], "stuck": indices[faults.stuck]}
    found["shift"] = indices[:0] if faults.shifts is None else faults.shifts.cells
    return [
        Fault.model_validate({"kind": kind, "count": len(cells), "indices": cells[:_MOST_INDICES].tolist()})
        for kind, cells in found.items()
        if len(cells)
    ]


def _empty_slices(cells: Observations) -> list[EmptySlices]:
    found = []
    for axis, size in enumerate(cells.shape):
        empty = np.ones(size, bool)
        empty[cells.indices[:, axis]] = False
        if cells.excluded is not None:
            empty &= ~cells.excluded.all(tuple(other for other in range(cells.order) if other != axis))
        if count := int(np.count_nonzero(empty)):
            first = np.flatnonzero(empty[: size - count + _MOST_INDICES])[:_MOST_INDICES]
            found.append(EmptySlices(axis=axis, count=count, indices=first.tolist()))
    return found


def _about_the_fit(holdout: Holdout | None, stop_reason: StopReason, gain: float) -> Iterator[str]:
    """`gain` is the low-rank model's weight beside the mean."""
    if stop_reason in _REMEDIES:
        yield _REMEDIES[stop_reason]
    if holdout is not None and holdout.wild_values:
        yield "A few values lie far from what the rest suggest. If they are faults, leave them out."
    elif holdout is not None and holdout.relative_error >= verdict.NO_BETTER:
        yield "The fit is no better than the mean. Observe more cells, or check that the axes are the right ones."
    if gain < 1:
        yield (
            f"The data support little more than their mean, so the estimates were drawn {1 - gain:.0%} of the way "
            "towards it. More observed cells would help."
        )


def _about_fault(fault: Fault, axes: Sequence[Axis]) -> str:
    named = [
        " at ".join(quote(axis.label(index), 40) for axis, index in zip(axes[::-1], cell[::-1], strict=True))
        for cell in fault.indices[:_MOST_NAMED]
    ]
    readings = f"{fault.count:,} reading" + "s" * (fault.count > 1)
    text = _FAULTS[fault.kind].format(readings=readings, listed=_listed(named, fault.count))
    return f"{text} Every reading comes back unchanged."


def _about_thin_quantities(cells: Observations) -> Iterator[str]:
    column, count = cells.quantity_column()
    if count > 1 and prod(cells.shape) > 2 * count:
        counts = np.bincount(column, minlength=count)
        for size, words in ((1, "one cell"), (2, "two cells")):
            if len(thin := np.flatnonzero(counts == size)):
                named = _listed(
                    [quote(cells.quantity_name(index), 40) for index in thin[:_MOST_NAMED]], len(thin)
                )
                each = " each" * (len(thin) > 1)
                yield f"The estimates of {named} rest on {words}{each}, and are little more than guesses."


def _about_empty_slices(slices: EmptySlices, axis: Axis) -> str:
    listed = _listed([f"{axis.label(index):.40}" for index in slices.indices[:_MOST_NAMED]], slices.count)
    return (
        f"Axis {axis.name or slices.axis!s:.60} has no observed cell in {slices.count:,} of its slices ({listed}). "
        "They are estimated from the other slices, with wide intervals; a few cells in each would help."
    )


def _listed(named: list[str], count: int) -> str:
    return ", ".join(named + ["…"] * (count > len(named)))
