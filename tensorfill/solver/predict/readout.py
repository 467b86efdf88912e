"""The last step from an estimate to an answer, for the kinds that are no plain numbers.

A binary quantity's estimate e becomes the chance 1 / (1 + exp(-a - b e)). An amount becomes 0 if e < a, and else b e.
"""

import numpy as np
from scipy.special import expit

from tensorfill.core.answer import Answer
from tensorfill.core.arrays import Floats, Indices, Mask
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.cross_fit import cross_fit
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.measures import rms
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.quantities import Quantities

_STEPS = 25  # of Newton's method
_MADE_UP = 3.0  # cells on either side, in a logistic regression
# A rule of thumb counts for this many held cells. A few storms alone would set an amount's line by luck.
_RULE_OF_THUMB = 100
_LIGHT, _GIVEN_BACK = 0.4, 1.15


def is_needed(quantities: Quantities) -> bool:
    return bool(np.isin(quantities.kinds, [Kind.amount, Kind.binary]).any())


def read_out(coefficients: Floats, quantities: Quantities, indices: Indices, estimates: Floats) -> Floats:
    """`coefficients` are a and b for each quantity. Estimates are in the user's units."""
    a, b = coefficients[:, quantities.of_cells(indices)]
    amounts = np.where(
        quantities.are(Kind.amount, indices), np.where(estimates < a, 0, b * estimates), estimates
    )
    return np.where(quantities.are(Kind.binary, indices), expit(a + b * estimates), amounts)


def as_filled(answer: Answer, quantities: Quantities, indices: Indices) -> Answer:
    """The answer, with the likelier of 0 and 1 in place of a binary quantity's chance."""
    if Kind.binary not in quantities.kinds:
        return answer
    is_binary, likelier = quantities.are(Kind.binary, indices) & ~answer.observed, answer.values > 0.5
    # An end of the interval that is no outcome is the chance itself, which the likelier outcome replaces.
    values, lower, upper = (
        None if each is None else np.where(is_binary & (each == answer.values), likelier, each)
        for each in (answer.values, answer.lower, answer.upper)
    )
    assert values is not None
    filled = Answer(values, answer.observed, lower, upper)
    if answer.labels is None or answer.chances is None:
        return filled
    return filled.with_levels(answer.labels, answer.chances)


def learn(
    cells: Observations, estimates: Floats, split: Split, quantities: Quantities
) -> tuple[Floats, Floats]:
    """The coefficients and the held cells' cross-fitted answers. All is in the user's units."""
    wanted = np.flatnonzero(np.isin(quantities.kinds, [Kind.amount, Kind.binary]))
    (column, count), held = cells.quantity_column(), split.held
    tests = split.tests(column[held])
    every = {index: np.flatnonzero(column == index) for index in wanted}

    def coefficients_from(others: Mask) -> Floats:
        coefficients = np.zeros((2, count))
        for index in wanted:
            rows = held[own := others & (column[held] == index)]
            if quantities.kinds[index] == Kind.binary:
                share = (cells.values[every[index]].sum() + 0.5) / (len(every[index]) + 1)
                coefficients[:, index] = _logistic(estimates[rows], cells.values[rows], tests[own], share)
                continue
            wet = cells.values[every[index]][cells.values[every[index]] > 0]
            # With too few held cells, the fitted ones must do.
            rows = rows if len(rows) else np.setdiff1d(every[index], held[~others])
            coefficients[0, index] = threshold = _threshold(estimates[rows], cells.values[rows], wet)
            coefficients[1, index] = _slope(estimates[rows], cells.values[rows], threshold)
        return coefficients

    def answers(others: Mask, own: Mask) -> Floats:
        return read_out(coefficients_from(others), quantities, cells.indices[held[own]], estimates[held[own]])

    return coefficients_from(np.ones(len(held), bool)), cross_fit(split.parts, answers)


def _threshold(estimates: Floats, values: Floats, positives: Floats) -> float:
    """The estimate below which 0 is the likelier value: the one that calls the fewest cells wrongly.

    As a rule of thumb, that is a _LIGHT share of the usual positive value, or the estimates' error if that is less.
    """
    order, is_positive = np.argsort(estimates), values > 0
    wrong = np.append(0, np.cumsum(np.where(is_positive[order], 1, -1)))
    found = np.concatenate([[0], np.nextafter(estimates[order], np.inf)])[wrong.argmin()]
    expected = min(_LIGHT * np.median(positives) if len(positives) else np.inf, rms(estimates - values))
    tests = np.bincount(is_positive, minlength=2).min()
    return float(np.average([found, expected], weights=[int(tests), _RULE_OF_THUMB]))


def _slope(estimates: Floats, values: Floats, threshold: float) -> float:
    """Scales the estimates above the threshold to their values' total.

    As a rule of thumb, they gain what the others lose by becoming 0, up to the factor _GIVEN_BACK.
    """
    if (total := estimates[above := estimates >= threshold].sum()) <= 0:
        return 1.0
    found, expected = (
        np.clip(values[above].sum() / total, 0.5, 2),
        min(estimates.clip(0).sum() / total, _GIVEN_BACK),
    )
    return float(np.average([found, expected], weights=[int(above.sum()), 2 * _RULE_OF_THUMB]))


def _logistic(estimates: Floats, outcomes: Floats, weights: Floats, share: float) -> Floats:
    """The a and b of greatest Bernoulli likelihood.

    A few made-up cells say that an estimate is itself the chance, on either side of the `share` of ones.
    """
    anchors = np.array([share / 4, (3 + share) / 4])
    design = np.column_stack([np.ones(len(estimates) + 2), np.append(estimates, anchors)])
    targets, coefficients = np.append(outcomes, anchors), np.zeros(2)
    weights = np.append(weights, [_MADE_UP, _MADE_UP])
    for _ in range(_STEPS):
        chances = expit(design @ coefficients)
        curvature = design.T * (weights * chances * (1 - chances)) @ design + 1e-10 * np.eye(2)
        coefficients += np.linalg.solve(curvature, design.T @ (weights * (targets - chances)))
    return coefficients
