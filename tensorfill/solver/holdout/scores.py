"""A fit's scores on the held cells, beside those of the best simple rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers, Mask
from tensorfill.core.observations import Observations
from tensorfill.core.report import Coverage, Holdout, HoldoutSample, QuantityScores
from tensorfill.solver.holdout.cross_fit import PARTS, cross_fit
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.measures import MANY, rms
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.quantities import Quantities

WEAK = 0.8  # the error, over the mean's, from which a fit is in doubt
_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Contest:
    """How some held cells were missed by the fit, by each quantity's best simple rule, and by its mean.

    The square of an error is its kind's own loss: on the log scale for a positive quantity, around the circle for
    an angle, and Brier's for a binary one or a category. The last axis of each array is the cells.
    """

    column: Indices  # each cell's quantity
    groups: Integers  # cells of one group err alike
    actual: Floats
    predicted: Floats
    errors: Floats  # a row for each of the three, in standard units
    units: Floats  # the size of those
    misses: Floats  # the same three, in the user's units
    inside: Floats  # for each of the levels, 1 if the cell was inside its interval
    rivals: np.ndarray  # the name of each cell's
    is_number: Mask

    @staticmethod
    def joined(contests: Sequence[Contest]) -> Contest:
        arrays = zip(*(vars(each).values() for each in contests), strict=True)
        return Contest(*(np.concatenate(each, -1) for each in arrays))


def number_contest(
    held: Observations,
    split: Split,
    quantities: Quantities,
    ours: Floats,
    rules: Mapping[str, Floats],
    ratios: Floats,
) -> Contest:
    """Compare the fit with the `rules`, whose first is the mean. `ratios` are the errors over those expected."""
    (column, count), indices, table = held.quantity_column(), held.indices, np.array(list(rules.values()))
    losses = [
        np.bincount(column, quantities.shortest(indices, held.values - row) ** 2, count) for row in table
    ]
    best = np.argmin(losses, 0)[column]
    estimates = np.array([ours, table[best, np.arange(len(held))], table[0]])
    actual, answers = (quantities.restore(indices, each) for each in (held.values, estimates))
    misses = quantities.shortest(indices, actual - answers, is_standard=False)
    # A binary outcome is inside its interval unless its chance was under 1 - level.
    likely = np.abs(misses[0]) <= np.array(_LEVELS)[:, None]
    return Contest(
        column,
        split.gaps * PARTS + split.parts,
        actual,
        actual - misses[0],
        quantities.shortest(indices, held.values - estimates),
        quantities.scales[column],
        misses,
        np.where(quantities.are(Kind.binary, indices), likely, _covered(ratios, split).T),
        np.array(list(rules), object)[best],
        np.ones(len(held), bool),
    )


def category_contest(
    held: Observations, split: Split, levels: Floats, ours: Floats, rules: Mapping[str, Floats]
) -> Contest:
    """Of one quantity. The chances are cells x `levels`, and the first of the `rules` gives their shares.

    A level is inside the interval unless likelier ones make up the interval's whole chance.
    """
    truth = held.values[:, None] == levels
    misses = np.sqrt(np.sum((np.array([ours, *rules.values()]) - truth) ** 2, 2) / 2)
    best = int(np.argmin(np.sum(misses[1:] ** 2, 1)))
    misses, likelier = misses[[0, 1 + best, 1]], np.sum(ours * (ours > ours[truth][:, None]), 1)
    return Contest(
        held.quantity_column()[0],
        split.gaps * PARTS + split.parts,
        held.values,
        levels[ours.argmax(1)],
        misses,
        np.ones(len(held)),
        misses,
        (likelier < np.array(_LEVELS)[:, None]).astype(float),
        np.full(len(held), list(rules)[best], object),
        np.zeros(len(held), bool),
    )


def score(contest: Contest, cells: Observations, pattern: str, fingerprint: str) -> Holdout:
    """The figures for all quantities together are of the numbers, if any were held out."""
    column, errors = contest.column, contest.errors

    def scores(rows: Mask) -> dict[str, float | int | str]:
        ours, theirs, mean = (rms(each[rows]) for each in contest.misses)
        rivals = contest.rivals[rows].tolist()
        return {
            "cells": len(rivals),
            "rmse": ours,
            "mean_rmse": mean,
            "coverage": float(contest.inside[_LEVELS.index(0.9), rows].mean()),
            "rival": max(sorted(set(rivals)), key=rivals.count),
            "rival_rmse": theirs,
            "loss": rms(errors[0, rows] * contest.units[rows]),
            "over_rival": _share(errors[0, rows], errors[1, rows]),
        }

    listed = [] if cells.quantity_axis is None else np.unique(column)[:MANY].tolist()
    main = contest.is_number | (not contest.is_number.any())
    sample = np.flatnonzero(main)[:: -(-int(main.sum()) // MANY)]
    return Holdout.model_validate(
        scores(main)
        | {
            "pattern": pattern,
            "fingerprint": fingerprint,
            "relative_error": _share(errors[0, main], errors[2, main]),
            "wild_values": contest.is_number.any()
            and has_outliers(errors[2, main], (errors[2] - errors[0])[main]),
            "quantities": [
                QuantityScores.model_validate(
                    scores(column == at) | {"index": at, "name": cells.quantity_name(at)}
                )
                for at in listed
            ],
            "calibration": [
                Coverage(level=level, covered=each[main].mean())
                for level, each in zip(_LEVELS, contest.inside, strict=True)
            ],
            "sample": HoldoutSample(
                actual=contest.actual[sample].tolist(),
                predicted=contest.predicted[sample].tolist(),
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
    is_weak = bool(rms(errors) > WEAK * values.std())
    return is_weak and usual_error(errors) < 0.3 * usual_error(values - np.median(values))
