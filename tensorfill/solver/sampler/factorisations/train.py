"""A tensor train, with a rank for each edge. Each array is slices x left rank x right rank."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from tensorfill.core.arrays import Floats, Singles
from tensorfill.core.observations import Observations
from tensorfill.solver.algebra.ranks import feasible_ranks
from tensorfill.solver.algebra.rounding import Term
from tensorfill.solver.algebra.spectral import spectral_train
from tensorfill.solver.algebra.train import right_orthogonalised
from tensorfill.solver.kernels import rows
from tensorfill.solver.kernels.factors import Factors
from tensorfill.solver.measures import PRECISION
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.factorisations.base import Factorisation, Sizing


class Train(Factorisation):
    name = "block-tt"

    def __init__(self, arrays: Sequence[Floats | Singles]) -> None:
        Factors.__init__(self, rows.TRAIN, arrays)

    @staticmethod
    def ranks_at(rank: int, shape: Sequence[int], limits: Sequence[int]) -> list[int]:
        return feasible_ranks(shape, [min(rank, limit) for limit in limits])

    @classmethod
    def near_the_mean(cls, shape: Sequence[int], ranks: Sequence[int], rng: np.random.Generator) -> Self:
        sides = zip(shape, [1, *ranks], [*ranks, 1], strict=True)
        return cls(
            [
                0.9 * np.eye(a, b) + 0.2 * rng.standard_normal((n, a, b)) / max(a, b) ** 0.5
                for n, a, b in sides
            ]
        )

    @classmethod
    def from_the_spectrum(cls, cells: Observations, ranks: Sequence[int], rng: np.random.Generator) -> Self:
        return cls(spectral_train(cells, ranks, rng))

    def resized(self, sizing: Sizing, limits: Sequence[int], rng: np.random.Generator) -> Self:
        """Each edge is rotated to its principal axes, and its singular values are shared between both sides."""
        cores = right_orthogonalised([array.swapaxes(0, 1) / len(array) ** 0.5 for array in self.arrays()])
        spectra, wanted = [np.ones(1)], []
        for axis in range(len(cores) - 1):
            left, size, right = cores[axis].shape
            U, S, Vt = np.linalg.svd(cores[axis].reshape(-1, right), full_matrices=False)
            S = np.maximum(S, PRECISION * S[0] + 1e-20)
            cores[axis] = U.reshape(left, size, -1)
            cores[axis + 1] = np.tensordot(S[:, None] * Vt, cores[axis + 1], 1)
            spectra.append(S)
            wanted.append(min(sizing.rank(S**2, left * size + cores[axis + 1][0].size), limits[axis]))
        spectra.append(np.ones(1))
        ranks, resized = [1, *feasible_ranks(self.shape, wanted), 1], []
        for axis, (core, size) in enumerate(zip(cores, self.shape, strict=True)):
            balanced = core.swapaxes(0, 1) * np.sqrt(size * spectra[axis + 1] / spectra[axis][:, None])
            left, right, kept = ranks[axis], ranks[axis + 1], balanced[:, : ranks[axis], : ranks[axis + 1]]
            if kept.shape[1:] != (left, right):
                weakest = np.sqrt(min(spectra[axis][-1], spectra[axis + 1][-1]) / left)
                grown = policy.NEWBORN * weakest * rng.standard_normal((size, left, right))
                grown[:, : kept.shape[1], : kept.shape[2]] = kept
                kept = grown
            resized.append(kept)
        return type(self)(resized)

    def term(self) -> Term:
        return Term(self.arrays())
