"""What a query gives, from a model or from the service."""

from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from tensorfill.core.arrays import Floats, Indices, Mask

Ranking = Literal["highest", "lowest", "uncertain"]


class Numbers(NamedTuple):
    values: Floats
    observed: Mask
    lower: Floats | None = None
    upper: Floats | None = None


class Answer(Numbers):
    """A model with categories adds each cell's level and its chance, which are None and NaN for a number."""

    labels: NDArray[Any] | None = None
    chances: Floats | None = None

    def with_levels(self, labels: NDArray[Any], chances: Floats) -> Answer:
        answer = Answer(*self)
        answer.labels, answer.chances = labels, chances
        return answer


class Totals(NamedTuple):
    """For each group of cells, their sum and its interval."""

    values: Floats
    lower: Floats
    upper: Floats


class Top(NamedTuple):
    """Gaps, the best first. A model with no intervals has no `lower` and `upper`."""

    indices: Indices
    values: Floats
    lower: Floats | None
    upper: Floats | None


class Suspects(NamedTuple):
    """Observed cells that the rest contradict, the worst first."""

    indices: Indices
    values: Floats
    expected: Floats
