"""The parts of the report that judge a fit: its holdout scores, its warnings and its one-sentence verdict."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from tensorfill.core.arrays import Floats, Mask
from tensorfill.core.observations import Observations
from tensorfill.core.report import Coverage, EmptySlices, Holdout, HoldoutSample, QuantityScores, StopReason
from tensorfill.solver.holdout.split import folds, has_wild_values
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.predict.intervals import conformal_quantile
from tensorfill.solver.prepare.quantities import Units, quantity_column, rms

NO_BETTER = 0.97  # the relative error from which a fit is as good as the mean
_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)
_MOST_LISTED, _MOST_SAMPLED = 100, 1000
_REMEDIES: dict[StopReason, str] = {
    "max_iterations": "The fit stopped at max_iterations before it had settled; raise it, or leave it out.",
    "time_limit": "The fit stopped at its time limit before it had settled; raise time_limit.",
}


class Labelled(Protocol):
    """An axis as its user knows it."""

    @property
    def name(self) -> str: ...

    def label(self, index: int) -> str: ...


def score(
    held: Observations, estimates: Floats, means: Floats, ratios: Floats, units: Units, pattern: str
) -> Holdout:
    """`held`, `estimates` and the quantities' `means` are in standard units; `ratios` are as `spread` gives."""
    column, _ = quantity_column(held, units.axis)
    scales = units.scales[column]
    errors, baseline = held.values - estimates, held.values - means[column]
    covered = _covered(ratios)
    inside = covered[_LEVELS.index(0.9)]

    def scores(rows: Mask | slice) -> dict[str, float | int]:
        return {
            "cells": len(errors[rows]),
            "rmse": rms(errors[rows] * scales[rows]),
            "mean_rmse": rms(baseline[rows] * scales[rows]),
            "coverage": float(inside[rows].mean()),
        }

    listed = [] if units.axis is None else np.unique(column)[:_MOST_SAMPLED].tolist()
    sample = slice(None, None, -(-len(held) // _MOST_SAMPLED))
    actual, predicted = (
        units.restore(held.indices, values)[sample].tolist() for values in (held.values, estimates)
    )
    return Holdout.model_validate(
        scores(slice(None))
        | {
            "pattern": pattern,
            "relative_error": rms(errors) / rms(baseline) if rms(baseline) > 1e-9 else 0.0,
            "wild_values": has_wild_values(baseline, estimates - means[column]),
            "quantities": [
                QuantityScores.model_validate(scores(column == at) | {"index": at}) for at in listed
            ],
            "calibration": [
                Coverage(level=level, covered=share)
                for level, share in zip(_LEVELS, covered.mean(1), strict=True)
            ],
            "sample": HoldoutSample(
                actual=actual, predicted=predicted, quantity=column[sample].tolist() if listed else None
            ),
        }
    )


def _covered(ratios: Floats) -> Mask:
    """For each level, whether each cell is inside the interval that the other cells would have given it."""
    covered, parts = np.zeros((len(_LEVELS), len(ratios)), bool), folds(len(ratios))
    for part in np.unique(parts):
        own = parts == part
        others = np.sort(ratios[~own])
        covered[:, own] = [ratios[own] <= conformal_quantile(others, level) for level in _LEVELS]
    return covered


def describe(estimator: Estimator, errors: Floats) -> dict[str, Any]:
    """The fields of a report that follow from the model, and from its `errors` on the observed cells."""
    train, correction = estimator.train, estimator.correction
    return {
        "observed": len(errors),
        "ranks": train.ranks,
        "singular_values": train.S.tolist(),
        "axis_order": list(train.axis_order),
        "fold": estimator.fold.splits,
        "quantity_axis": estimator.units.axis,
        "corrected_axes": [] if correction is None else np.flatnonzero(correction.weights.any(1)).tolist(),
        "train_rmse": rms(errors),
        "empty_slices": _empty_slices(estimator.observations),
    }


def _empty_slices(cells: Observations) -> list[EmptySlices]:
    found = []
    for axis, size in enumerate(cells.shape):
        empty = np.ones(size, bool)
        empty[cells.indices[:, axis]] = False
        if count := int(np.count_nonzero(empty)):
            first = np.flatnonzero(empty[: size - count + _MOST_LISTED])[:_MOST_LISTED]
            found.append(EmptySlices(axis=axis, count=count, indices=first.tolist()))
    return found


def verdict(holdout: Holdout | None, asked_for_holdout: bool) -> str:
    if holdout is None:
        cause = (
            "there are too few cells to hold any out" if asked_for_holdout else "the holdout was turned off"
        )
        return f"The estimates are untested, because {cause}."
    if holdout.wild_values:
        return "Most held-out cells are fitted well, but a few wild values make up nearly all of the error."
    if holdout.relative_error >= NO_BETTER:
        return (
            "The fit is no better than the mean: on held-out cells it found no pattern, so do not rely on it."
        )
    if holdout.relative_error < 1e-3:
        return f"The fit is all but exact: it missed {holdout.cells:,} held-out cells by {holdout.rmse:.2g} (RMS)."
    grade = next(
        word
        for word, top in (("very good", 0.2), ("good", 0.5), ("fair", 0.8), ("weak", 1))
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
    axes: Sequence[Labelled] | None,
) -> list[str]:
    found = [_REMEDIES[stop_reason]] if stop_reason in _REMEDIES else []
    if holdout is not None and holdout.wild_values:
        found.append("A few values lie far from what the rest suggest. If they are faults, leave them out.")
    elif holdout is not None and holdout.relative_error >= NO_BETTER:
        found.append(
            "The fit is no better than the mean. Observe more cells, or check that the axes are the right ones."
        )
    if gain < 1:
        found.append(
            f"The data support little more than their mean, so the estimates were drawn {1 - gain:.0%} of the way "
            "towards it. More observed cells would help."
        )
    for slices in empty:
        name, label = (
            (slices.axis, str) if axes is None else (axes[slices.axis].name, axes[slices.axis].label)
        )
        listed = ", ".join(label(index)[:40] for index in slices.indices[:5]) + (
            ", …" if slices.count > 5 else ""
        )
        found.append(
            f"Axis {name!s:.60} has no observed cell in {slices.count:,} of its slices ({listed}). "
            "They are estimated from the other slices, with wide intervals; a few cells in each would help."
        )
    return found
