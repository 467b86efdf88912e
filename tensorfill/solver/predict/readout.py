"""The last step from an estimate to an answer, for the kinds that are no plain numbers.

A binary quantity's estimate e becomes the chance 1 / (1 + exp(-a - b e)). An amount becomes 0 if e < a, and else b e.
"""

import numpy as np
from scipy.special import expit

from tensorfill.core.arrays import Floats, Indices, Mask
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.cross_fit import cross_fit
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.measures import ENOUGH, FEW
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.quantities import Quantities

_STEPS = 25  # of Newton's method
_MADE_UP = 3.0


def is_needed(quantities: Quantities) -> bool:
    return bool(np.isin(quantities.kinds, [Kind.amount, Kind.binary]).any())


def read_out(coefficients: Floats, quantities: Quantities, indices: Indices, estimates: Floats) -> Floats:
    """`coefficients` are a and b for each quantity. Estimates are in the user's units."""
    a, b = coefficients[:, quantities.of_cells(indices)]
    amounts = np.where(
        quantities.are(Kind.amount, indices), np.where(estimates < a, 0, b * estimates), estimates
    )
    return np.where(quantities.are(Kind.binary, indices), expit(a + b * estimates), amounts)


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
            rows = tested = held[own := others & (column[held] == index)]
            if quantities.kinds[index] == Kind.binary:
                share = (cells.values[every[index]].sum() + 0.5) / (len(every[index]) + 1)
                coefficients[:, index] = _logistic(estimates[rows], cells.values[rows], tests[own], share)
                continue
            if (
                np.bincount(cells.values[rows] > 0, minlength=2).min() < FEW
            ):  # too few: the fitted cells must do
                rows = np.setdiff1d(every[index], held[~others])
            coefficients[0, index] = _threshold(estimates[rows], cells.values[rows] > 0)
            above = tested[estimates[tested] >= coefficients[0, index]]
            coefficients[1, index] = _slope(estimates[above], cells.values[above])
        return coefficients

    def answers(others: Mask, own: Mask) -> Floats:
        return read_out(coefficients_from(others), quantities, cells.indices[held[own]], estimates[held[own]])

    return coefficients_from(np.ones(len(held), bool)), cross_fit(split.parts, answers)


def _threshold(estimates: Floats, is_positive: Mask) -> float:
    """The estimate below which 0 is the likelier value. Those that call about the fewest cells wrongly are averaged."""
    order = np.argsort(estimates)
    wrong = np.append(0, np.cumsum(np.where(is_positive[order], 1, -1)))
    slack = (
        np.sqrt(wrong.min() + np.count_nonzero(~is_positive) + 1) / 2
    )  # about what chance moves that count by
    place = round(np.average(np.arange(len(wrong)), weights=np.exp((wrong.min() - wrong) / slack)))
    return float(np.concatenate([[0], np.nextafter(estimates[order], np.inf)])[place])


def _slope(estimates: Floats, values: Floats) -> float:
    """A fit to values that are mostly 0 tends to flatten the rest. Few cells leave the slope near 1."""
    slope = values.sum() / estimates.sum() if estimates.sum() > 0 else 1
    return float(1 + (np.clip(slope, 0.5, 2) - 1) * len(values) / (len(values) + ENOUGH))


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
