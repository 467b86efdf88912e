"""What a query gives, from a model or from the service."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from tensorfill.core.arrays import Floats, Mask


class Numbers(NamedTuple):
    values: Floats
    observed: Mask
    lower: Floats | None = None
    upper: Floats | None = None


class Answer(Numbers):
    """A model with categories adds each cell's level and its chance, which are None and NaN for a number."""

    labels: NDArray[Any] | None = None
    chances: Floats | None = None

    def with_levels(self, labels: NDArray[Any], chances: Floats) -> "Answer":
        answer = Answer(*self)
        answer.labels, answer.chances = labels, chances
        return answer
