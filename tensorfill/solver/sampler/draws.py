"""What a chain remembers of its draws, within a memory budget: some of them whole, and the mean of them all."""

from collections.abc import Sequence

import numpy as np

from tensorfill.core.arrays import Floats, Singles
from tensorfill.solver.algebra.rounding import MOST_EDGE_RANK, Term
from tensorfill.solver.sampler.policy import MOST_ROUNDS

_MOST_BYTES = 96_000_000


class Draws:
    def __init__(self, example: Term, cells: int) -> None:
        room = _MOST_BYTES // sum(array.nbytes for array in example.arrays)
        # Small factors are averaged from the kept draws. Of large ones too few can be kept for that, but they
        # drift so slowly that a run of draws can be averaged factor by factor. Such a mean is no draw.
        is_large = room < MOST_ROUNDS // 2
        self._kept = _Runs(room // 4 if is_large else min(room, MOST_ROUNDS), averaged=False)
        self._means = _Runs(room, averaged=True) if is_large else None
        self._count, self._total = 0, np.zeros(cells)

    def add(self, draw: Term, values: Singles) -> None:
        """`values` are the draw's on the gauge's cells."""
        self._count += 1
        self._total += values
        self._kept.add(draw)
        if self._means is not None:
            self._means.add(draw)

    @property
    def kept(self) -> Sequence[Term]:
        """Evenly spaced draws, each just as it was drawn."""
        return self._kept.terms

    @property
    def mean(self) -> Floats:
        """The mean of all the draws, on the gauge's cells."""
        return self._total / self._count

    def terms(self, weight: float) -> list[Term]:
        """Terms whose sum is the draws' mean, times `weight`. CP's are joined, since wide matrices multiply faster."""
        terms = (self._means or self._kept).terms
        each, first = weight / len(terms), terms[0].arrays[0]
        step = 1 if first.ndim == 3 or self._means else max(1, MOST_EDGE_RANK // first.shape[1])
        return [_joined(terms[at : at + step], each) for at in range(0, len(terms), step)]


class _Runs:
    """One term for each run of draws: its first, or its mean. Whenever `room` is full, the runs double in length."""

    def __init__(self, room: int, averaged: bool) -> None:
        self.terms: list[Term] = []
        self._room, self._averaged, self._length, self._count = max(2, room // 2 * 2), averaged, 1, 0

    def add(self, draw: Term) -> None:
        if self._count == self._room * self._length:
            pairs = zip(self.terms[::2], self.terms[1::2], strict=True)
            self.terms, self._length = [self._merged(*pair, 0.5) for pair in pairs], 2 * self._length
        if before := self._count % self._length:
            self.terms[-1] = self._merged(self.terms[-1], draw, 1 / (before + 1))
        else:
            self.terms.append(draw)
        self._count += 1

    def _merged(self, one: Term, other: Term, share: float) -> Term:
        if not self._averaged:
            return one
        return Term([a + share * (b - a) for a, b in zip(one.arrays, other.arrays, strict=True)])


def _joined(draws: Sequence[Term], weight: float) -> Term:
    if len(draws) == 1:
        return Term(draws[0].arrays, weight)
    return Term([np.hstack(arrays) for arrays in zip(*(draw.arrays for draw in draws), strict=True)], weight)
