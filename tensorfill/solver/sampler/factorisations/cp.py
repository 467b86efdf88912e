"""CP: a sum of rank-one components. It has one rank, and each array is slices x 1 x rank."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from tensorfill.core.arrays import Floats, Singles
from tensorfill.core.observations import Observations
from tensorfill.solver.algebra.rounding import Term
from tensorfill.solver.algebra.spectral import leading_vectors
from tensorfill.solver.kernels import rows
from tensorfill.solver.kernels.factors import Factors
from tensorfill.solver.measures import NEGLIGIBLE
from tensorfill.solver.sampler.factorisations.base import Factorisation, Sizing


class CP(Factorisation):
    name = "cp"

    def __init__(self, arrays: Sequence[Floats | Singles]) -> None:
        Factors.__init__(self, rows.CP, arrays)

    @staticmethod
    def ranks_at(rank: int, shape: Sequence[int], limits: Sequence[int]) -> list[int]:
        return [min(rank, *limits)]

    @classmethod
    def near_the_mean(cls, shape: Sequence[int], ranks: Sequence[int], rng: np.random.Generator) -> Self:
        """Each faint component has a mean on every axis, through which it can find the effects of pairs of axes."""
        (rank,), order = ranks, len(shape)
        size, first = NEGLIGIBLE ** (0.5 / order) / 2**0.5, np.eye(1, rank)
        deviations = np.where(first, 0.05, size)
        return cls(
            [
                np.where(first, 0.35 ** (1 / order), size * rng.standard_normal(rank))
                + deviations * rng.standard_normal((count, 1, rank))
                for count in shape
            ]
        )

    @classmethod
    def from_the_spectrum(cls, cells: Observations, ranks: Sequence[int], rng: np.random.Generator) -> Self:
        """The first sweep finds how the axes' leading vectors pair up."""
        size = ranks[0] ** (-0.5 / cells.order)
        return cls(
            [size * leading_vectors(cells, axis, ranks[0], rng)[:, None] for axis in range(cells.order)]
        )

    def resized(self, sizing: Sizing, limits: Sequence[int], rng: np.random.Generator) -> Self:
        """Each component gets the same size on every axis.

        A product of several small factors would never grow, so spare components are held at the noise's level.
        """
        arrays, order, unknowns = self.arrays(), len(self), sum(self.shape)
        norms = np.array([np.sqrt(np.mean(array.astype(float) ** 2, (0, 1))) for array in arrays]) + 1e-20
        sizes = np.exp(np.log(norms).mean(0))
        rank = min(sizing.rank(sizes ** (2 * order), unknowns), *limits)
        kept, lowest = np.argsort(-sizes)[:rank], min(sizing.noise * unknowns, 0.1) ** (0.5 / order)
        resized = []
        for array, norm in zip(arrays, norms, strict=True):
            units = (array / norm)[:, :, kept]
            new = (units[:, :, :1] + rng.standard_normal((len(array), 1, rank - len(kept)))) / 2**0.5
            resized.append(np.concatenate([units * np.maximum(sizes[kept], lowest), lowest * new], 2))
        return type(self)(resized)

    def term(self) -> Term:
        return Term([array[:, 0] for array in self.arrays()])
