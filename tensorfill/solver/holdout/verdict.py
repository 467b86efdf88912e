"""What the scores mean, in words: one sentence on how far to trust a fit, and its warnings."""

from collections.abc import Sequence

from tensorfill.core.axes import Axis
from tensorfill.core.report import EmptySlices, Holdout, StopReason
from tensorfill.solver.holdout.scores import WEAK
from tensorfill.solver.measures import NEGLIGIBLE

_NO_BETTER = 0.97  # the relative error from which a fit is as good as the mean
_REMEDIES: dict[StopReason, str] = {
    "max_iterations": "The fit stopped at max_iterations before it had settled; raise it, or leave it out.",
    "time_limit": "The fit stopped at its time limit before it had settled; raise time_limit.",
}


def summary(holdout: Holdout) -> str:
    if holdout.wild_values:
        return "Most held-out cells are fitted well, but a few wild values make up nearly all of the error."
    if holdout.relative_error >= _NO_BETTER:
        return (
            "The fit is no better than the mean: on held-out cells it found no pattern, so do not rely on it."
        )
    if holdout.relative_error < NEGLIGIBLE:
        return f"The fit is all but exact: it missed {holdout.cells:,} held-out cells by {holdout.rmse:.2g} (RMS)."
    grade = next(
        word
        for word, top in (("very good", 0.2), ("good", 0.5), ("fair", WEAK), ("weak", 1))
        if holdout.relative_error < top
    )
    size = "" if holdout.quantities else f" {holdout.rmse:.3g} (RMS), which is"
    return (
        f"The fit is {grade}: on {holdout.cells:,} held-out cells its error was{size} "
        f"{100 * holdout.relative_error:.2g}% of the error of guessing the mean."
    )


def warnings(
    holdout: Holdout | None,
    stop_reason: StopReason,
    gain: float,
    empty: list[EmptySlices],
    axes: Sequence[Axis],
) -> list[str]:
    """`gain` is the low-rank model's weight beside the mean."""
    found = [_REMEDIES[stop_reason]] if stop_reason in _REMEDIES else []
    if holdout is not None and holdout.wild_values:
        found.append("A few values lie far from what the rest suggest. If they are faults, leave them out.")
    elif holdout is not None and holdout.relative_error >= _NO_BETTER:
        found.append(
            "The fit is no better than the mean. Observe more cells, or check that the axes are the right ones."
        )
    if gain < 1:
        found.append(
            f"The data support little more than their mean, so the estimates were drawn {1 - gain:.0%} of the way "
            "towards it. More observed cells would help."
        )
    return found + [_about_empty_slices(slices, axes[slices.axis]) for slices in empty]


def _about_empty_slices(slices: EmptySlices, axis: Axis) -> str:
    named = [f"{axis.label(index):.40}" for index in slices.indices[:5]]
    listed = ", ".join(named + ["…"] * (slices.count > len(named)))
    return (
        f"Axis {axis.name or slices.axis!s:.60} has no observed cell in {slices.count:,} of its slices ({listed}). "
        "They are estimated from the other slices, with wide intervals; a few cells in each would help."
    )
