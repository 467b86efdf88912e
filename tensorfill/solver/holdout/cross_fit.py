"""Choosing a stage of a path on the holdout, without flattering the holdout's score."""

import numpy as np

from tensorfill.core.arrays import Floats

_HALVES = (slice(0, None, 2), slice(1, None, 2))


class CrossFit:
    """Gives each half of the holdout its errors at the stage that was best for the other half."""

    def __init__(self, cells: int) -> None:
        self.errors = np.zeros(cells)
        self._lowest = [np.inf, np.inf]

    def observe(self, errors: Floats) -> None:
        for number, (judge, judged) in enumerate((_HALVES, _HALVES[::-1])):
            if (loss := float(errors[judge] @ errors[judge])) < self._lowest[number]:
                self._lowest[number], self.errors[judged] = loss, errors[judged]
