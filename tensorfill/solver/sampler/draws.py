"""The draws that a chain keeps, within a memory budget."""

from collections.abc import Sequence

import numpy as np

from tensorfill.core.arrays import Floats, Singles
from tensorfill.solver.algebra.rounding import Term

_MOST_DRAWS, _MOST_BYTES = 96, 96_000_000
_COLUMNS_IN_A_TERM = 256


class Draws:
    """Each time the store fills, it keeps half as many from then on."""

    def __init__(self, cells: int) -> None:
        self.count, self._total = 0, np.zeros(cells)
        self._kept: list[Term] = []
        self._window, self._in_last = 1, 1

    @property
    def mean(self) -> Floats:
        """Of every draw's values on the gauge's cells."""
        return self._total / self.count

    def add(self, draw: Term, values: Singles) -> None:
        self.count += 1
        self._total += values
        room = max(2, _MOST_BYTES // sum(array.nbytes for array in draw.arrays) // 2 * 2)
        # Large factors drift so slowly that neighbouring draws can be averaged. Small ones are thinned.
        averages = room < _MOST_DRAWS
        if self._in_last == self._window and len(self._kept) >= min(room, _MOST_DRAWS):
            pairs = zip(self._kept[::2], self._kept[1::2], strict=True)
            self._kept = [_between(*pair, 0.5) if averages else pair[1] for pair in pairs]
            self._window = self._in_last = 2 * self._window
        if self._in_last == self._window:
            self._kept.append(draw)
            self._in_last = 1
            return
        self._in_last += 1
        if averages:
            self._kept[-1] = _between(self._kept[-1], draw, 1 / self._in_last)

    def terms(self, weight: float) -> list[Term]:
        """Their mean, times `weight`. CP draws are joined, since wide matrices multiply faster."""
        each, first = weight / len(self._kept), self._kept[0].arrays[0]
        if first.ndim == 3:
            return [Term(draw.arrays, each) for draw in self._kept]
        step = max(1, _COLUMNS_IN_A_TERM // first.shape[1]) if self._window == 1 else 1
        return [_joined(self._kept[at : at + step], each) for at in range(0, len(self._kept), step)]


def _between(one: Term, other: Term, share: float) -> Term:
    return Term([a + share * (b - a) for a, b in zip(one.arrays, other.arrays, strict=True)])


def _joined(draws: Sequence[Term], weight: float) -> Term:
    if len(draws) == 1:
        return Term(draws[0].arrays, weight)
    return Term([np.hstack(arrays) for arrays in zip(*(draw.arrays for draw in draws), strict=True)], weight)
