"""A fit's scores on the held cells."""

import numpy as np

from tensorfill.core.arrays import Floats, Mask
from tensorfill.core.observations import Observations
from tensorfill.core.report import Coverage, Holdout, HoldoutSample, QuantityScores
from tensorfill.solver.holdout.cross_fit import cross_fit
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.measures import MANY, rms
from tensorfill.solver.prepare.quantities import Quantities, quantity_column

WEAK = 0.8  # the error, over the mean's, from which a fit is in doubt
_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)


def score(
    held: Observations, split: Split, estimates: Floats, means: Floats, ratios: Floats, quantities: Quantities
) -> Holdout:
    """`held` and its `estimates` and `means` are in standard units. `ratios` are its errors over those expected."""
    column, _ = quantity_column(held, quantities.axis)
    scales = quantities.scales[column]
    errors, baseline = held.values - estimates, held.values - means
    covered = dict(zip(_LEVELS, _covered(ratios, split).T, strict=True))

    def scores(rows: Mask | slice) -> dict[str, float | int]:
        return {
            "cells": len(errors[rows]),
            "rmse": rms(errors[rows] * scales[rows]),
            "mean_rmse": rms(baseline[rows] * scales[rows]),
            "coverage": float(covered[0.9][rows].mean()),
        }

    listed = [] if quantities.axis is None else np.unique(column)[:MANY].tolist()
    sample = slice(None, None, -(-len(held) // MANY))
    actual, predicted = (
        quantities.restore(held.indices, values)[sample].tolist() for values in (held.values, estimates)
    )
    return Holdout.model_validate(
        scores(slice(None))
        | {
            "pattern": split.pattern,
            "relative_error": rms(errors) / rms(baseline) if rms(baseline) > 1e-10 else 0.0,
            "wild_values": has_outliers(baseline, estimates - means),
            "quantities": [
                QuantityScores.model_validate(scores(column == at) | {"index": at}) for at in listed
            ],
            "calibration": [Coverage(level=level, covered=each.mean()) for level, each in covered.items()],
            "sample": HoldoutSample(
                actual=actual, predicted=predicted, quantity=column[sample].tolist() if listed else None
            ),
        }
    )


def _covered(ratios: Floats, split: Split) -> Floats:
    """Cells x levels: 1 where the cell is inside the interval that the other parts would have given it."""

    def inside(others: Mask, own: Mask) -> Floats:
        rising = np.sort(ratios[others])
        return (ratios[own, None] <= [conformal_quantile(rising, level) for level in _LEVELS]).astype(float)

    return cross_fit(split.parts, inside)


def conformal_quantile(rising: Floats, level: float) -> float:
    """The quantile of a sample that covers a new member at `level`. Past the sample's end, the tail is exponential."""
    # A small holdout may be a lucky one, so the level is raised by most of its standard error.
    tail = 1 - level
    tail -= min(0.75 * np.sqrt(level * tail / len(rising)), tail / 2)
    place = (1 - tail) * (len(rising) + 1)
    if place <= len(rising):
        return float(np.interp(place, np.arange(len(rising) + 1), np.append(0, rising)))
    return float(rising[-1] * np.log(tail) / -np.log(len(rising) + 1))


def usual_error(errors: Floats) -> float:
    """The size that four errors in five stay under, which outliers cannot move."""
    return float(np.quantile(np.abs(errors), 0.8))


def has_outliers(values: Floats, estimates: Floats) -> bool:
    """Whether the RMS error is nearly the mean's, although the usual error is far below a constant's."""
    errors = values - estimates
    return rms(errors) > WEAK * values.std() and usual_error(errors) < 0.3 * usual_error(
        values - np.median(values)
    )
