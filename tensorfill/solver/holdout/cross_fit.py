"""The one cross-fit. Whatever the holdout chooses is scored on cells that had no part in the choice."""

from collections.abc import Callable, Sequence

import numpy as np

from tensorfill.core.arrays import Floats, Integers, Mask

PARTS = 5


def parts_of(gaps: Integers) -> Integers:
    """Each held cell's part, given a number for its gap. The cells of one gap must be next to each other.

    A gap's cells have like errors, so they share a part. Only a holdout that is nearly all one gap is cut in it.
    """
    count = len(gaps)
    even = np.arange(count) * PARTS // max(count, 1)
    begins = np.diff(gaps, prepend=-1) != 0
    parts = even[np.flatnonzero(begins)[np.cumsum(begins) - 1]]
    return parts if parts.any() else even


def cross_fit(parts: Integers, answer: Callable[[Mask, Mask], Floats]) -> Floats:
    """`answer(others, own)` learns from the held cells `others`, and gives a number or a row for each of `own`."""
    if not len(parts):
        return np.zeros(0)
    answers = [answer(parts != part, parts == part) for part in np.unique(parts)]
    return np.concatenate(answers)  # the parts rise, so this is the cells' order


def errors_of_the_best(parts: Integers, errors: Sequence[Floats]) -> Floats:
    """Each held cell's error under the model that is best for the other parts. `errors` has a row for each model."""
    table = np.array(errors)
    return cross_fit(parts, lambda others, own: table[np.argmin(table**2 @ others), own])
