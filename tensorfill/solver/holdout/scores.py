"""A fit's scores on the held cells, beside those of the best simple rule."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats, Mask
from tensorfill.core.observations import Observations
from tensorfill.core.report import Coverage, Holdout, HoldoutSample, QuantityScores
from tensorfill.solver.holdout.cross_fit import cross_fit
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.measures import MANY, rms
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.quantities import Quantities

WEAK = 0.8  # the error, over the mean's, from which a fit is in doubt
_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Contest:
    """The held cells' estimates by the fit, by each quantity's best simple rule, and by its mean.

    They are in standard units, where the squared error is each kind's own loss: on the log scale for a positive
    quantity, around the circle for an angle, and Brier's for a binary one.
    """

    held: Observations
    split: Split
    quantities: Quantities
    estimates: Floats  # 3 x cells
    rivals: list[str]  # each quantity's

    @staticmethod
    def of(
        held: Observations, split: Split, quantities: Quantities, ours: Floats, rules: Mapping[str, Floats]
    ) -> "Contest":
        """The first of the `rules` is the mean."""
        (column, count), table = held.quantity_column(), np.array(list(rules.values()))
        losses = [
            np.bincount(column, quantities.shortest(held.indices, held.values - row) ** 2, count)
            for row in table
        ]
        best, names = np.argmin(losses, 0), list(rules)
        estimates = np.array([ours, table[best[column], np.arange(len(held))], table[0]])
        return Contest(held, split, quantities, estimates, [names[each] for each in best])

    @property
    def errors(self) -> Floats:
        return self.quantities.shortest(self.held.indices, self.held.values - self.estimates)


def score(contest: Contest, ratios: Floats) -> Holdout:
    """`ratios` are the errors over those that the intervals expected."""
    held, quantities, errors = contest.held, contest.quantities, contest.errors
    column, _ = held.quantity_column()
    actual, answers = (quantities.restore(held.indices, each) for each in (held.values, contest.estimates))
    misses = quantities.shortest(held.indices, actual - answers, is_standard=False)
    # A binary outcome is inside its interval unless its chance was under 1 - level.
    is_binary, likely = quantities.are(Kind.binary, held.indices), np.abs(misses[0])[:, None] <= _LEVELS
    inside = np.where(is_binary[:, None], likely, _covered(ratios, contest.split))
    covered = dict(zip(_LEVELS, inside.T, strict=True))

    def scores(rows: Mask | slice, rival: str) -> dict[str, float | int | str]:
        ours, theirs, mean = (rms(each[rows]) for each in misses)
        return {
            "cells": len(column[rows]),
            "rmse": ours,
            "mean_rmse": mean,
            "coverage": float(covered[0.9][rows].mean()),
            "rival": rival,
            "rival_rmse": theirs,
            "loss": rms((errors[0] * quantities.scales[column])[rows]),
            "over_rival": _share(errors[0, rows], errors[1, rows]),
        }

    listed = [] if quantities.axis is None else np.unique(column)[:MANY].tolist()
    names, wins = np.unique(np.array(contest.rivals)[column], return_counts=True)
    sample = slice(None, None, -(-len(held) // MANY))
    return Holdout.model_validate(
        scores(slice(None), str(names[wins.argmax()]))
        | {
            "pattern": contest.split.pattern,
            "relative_error": _share(errors[0], errors[2]),
            "wild_values": has_outliers(errors[2], errors[2] - errors[0]),
            "quantities": [
                QuantityScores.model_validate(
                    scores(column == at, contest.rivals[at]) | {"index": at, "name": held.quantity_name(at)}
                )
                for at in listed
            ],
            "calibration": [Coverage(level=level, covered=each.mean()) for level, each in covered.items()],
            "sample": HoldoutSample(
                actual=actual[sample].tolist(),
                predicted=(actual - misses[0])[sample].tolist(),
                quantity=column[sample].tolist() if listed else None,
            ),
        }
    )


def _share(errors: Floats, others: Floats) -> float:
    return rms(errors) / max(rms(others), 1e-10) if rms(errors) > 1e-10 else 0.0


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
