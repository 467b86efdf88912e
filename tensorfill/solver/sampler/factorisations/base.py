"""What a chain asks of the model that it samples."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from tensorfill.core.arrays import Floats, Singles
from tensorfill.core.observations import Observations
from tensorfill.solver.algebra.rounding import Term
from tensorfill.solver.kernels.factors import Factors
from tensorfill.solver.kernels.layout import SortedObservations
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.effort import sweep_seconds


@dataclass
class Sizing:
    """The rule by which a lean chain's ranks follow the data."""

    noise: float  # the energy that pure noise gives a component, for each of its numbers
    least: int
    grows: bool  # whether spare components are added, which may find more
    may_grow: bool
    clean_edges: bool = True  # whether, in each spectrum seen so far, a component is either strong or noise

    def rank(self, energies: Floats, unknowns: int) -> int:
        """The rank to keep, for components with these `energies`. Each component has so many `unknowns`."""
        levels, (faint, strong) = energies / (policy.SIGNIFICANT * self.noise * unknowns), policy.CLEAN_EDGE
        self.clean_edges &= bool(levels.min() < faint < levels.max()) and not np.any(
            (levels > faint) & (levels < strong)
        )
        significant = int(np.sum(levels > 1))
        if self.may_grow:
            return max(self.least, significant + max(1, significant // 3))
        return max(self.least, min(len(energies), significant + self.grows))


class Factorisation(Factors, ABC):
    """Factors whose slices a chain draws, one axis at a time. `type(self)(self.arrays())` is a copy."""

    name: ClassVar[str]

    @abstractmethod
    def __init__(self, arrays: Sequence[Floats | Singles]) -> None: ...

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.arrays(),)

    @staticmethod
    @abstractmethod
    def ranks_at(rank: int, shape: Sequence[int], limits: Sequence[int]) -> list[int]:
        """Ranks that are as near to `rank` as the shape and the `limits` allow."""

    @classmethod
    @abstractmethod
    def near_the_mean(cls, shape: Sequence[int], ranks: Sequence[int], rng: np.random.Generator) -> Self:
        """A start for a hot chain: a constant, and faint random components."""

    @classmethod
    @abstractmethod
    def from_the_spectrum(cls, cells: Observations, ranks: Sequence[int], rng: np.random.Generator) -> Self:
        """A start for data that have no mean to follow."""

    @abstractmethod
    def resized(self, sizing: Sizing, limits: Sequence[int], rng: np.random.Generator) -> Self:
        """Nearly the same tensor, balanced, at the ranks that `sizing` asks for."""

    @abstractmethod
    def term(self) -> Term:
        """A copy, as rounding takes it."""

    def draw_core(
        self,
        cells: SortedObservations,
        roots: Singles | None,
        noise: float,
        rng: np.random.Generator,
        heat: float,
    ) -> None:
        """Draw whatever joins the factors. Only Tucker has such a thing."""

    @property
    def unknowns(self) -> int:
        return sum(size * left * right for size, (left, right) in zip(self.shape, self.sides, strict=True))

    def sweep_seconds(self, cells: int) -> float:
        return sweep_seconds(self.shape, cells, [left * right for left, right in self.sides])
