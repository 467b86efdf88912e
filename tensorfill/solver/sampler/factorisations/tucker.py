"""Tucker: a factor for each axis, joined by a core. The factors have every model's priors, and the core a plain one."""

from collections.abc import Sequence
from math import prod
from typing import Self

import numpy as np

from tensorfill.core.arrays import Floats, Integers, Singles
from tensorfill.core.observations import Observations
from tensorfill.solver.algebra.components import mode_product, principal_axes
from tensorfill.solver.algebra.ranks import tucker_ranks
from tensorfill.solver.algebra.rounding import Term
from tensorfill.solver.algebra.spectral import leading_vectors
from tensorfill.solver.algebra.tucker import balanced, train_cores
from tensorfill.solver.kernels import rows
from tensorfill.solver.kernels.factors import Factors
from tensorfill.solver.kernels.layout import Layout, SortedObservations
from tensorfill.solver.kernels.regression import NOTHING, SlicePrior
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.effort import sweep_seconds
from tensorfill.solver.sampler.factorisations.base import Factorisation, Sizing
from tensorfill.solver.sampler.factorisations.tucker_train import CORE_STEPS, TuckerTrain


def tucker_seconds(shape: Sequence[int], cells: int, ranks: Sequence[int]) -> float:
    """About what a sweep takes on one recent core."""
    passes, size = len(shape) + 2 * CORE_STEPS + 2, prod(ranks)
    per_cell = 4 * len(shape) + size / max(ranks) / 12
    nanoseconds = cells * per_cell + 50_000 * len(shape) + size * sorted(shape)[-2] / 10
    return sweep_seconds(shape, cells, ranks) + passes * nanoseconds * 1e-9


class Tucker(Factorisation):
    """A Tucker model. Its arrays are the factors, each slices x 1 x its own rank, and then the core."""

    name = "tucker"

    def __init__(self, arrays: Sequence[Floats | Singles]) -> None:
        Factors.__init__(self, rows.CP, arrays[:-1])
        self.core = np.asarray(arrays[-1], float)

    @classmethod
    def of(cls, matrices: Sequence[Floats], core: Floats) -> Self:
        return cls([*(matrix[:, None] for matrix in matrices), core])

    @staticmethod
    def ranks_at(rank: int, shape: Sequence[int], limits: Sequence[int]) -> list[int]:
        return tucker_ranks(limits, rank)

    @classmethod
    def near_the_mean(cls, shape: Sequence[int], ranks: Sequence[int], rng: np.random.Generator) -> Self:
        core = rng.standard_normal(ranks) / prod(ranks) ** 0.5
        core.flat[0] = core.size**-0.5
        level, sides = core.size ** (0.5 / len(shape)), zip(shape, ranks, strict=True)
        return cls.of(
            [0.9 * level * np.eye(1, rank) + 0.2 * rng.standard_normal((n, rank)) for n, rank in sides], core
        )

    @classmethod
    def from_the_spectrum(cls, cells: Observations, ranks: Sequence[int], rng: np.random.Generator) -> Self:
        """The first sweep finds the core that joins the axes' leading vectors."""
        return cls.of(
            [leading_vectors(cells, axis, rank, rng) for axis, rank in enumerate(ranks)], np.zeros(ranks)
        )

    def arrays(self) -> list[Floats | Singles]:
        return [*super().arrays(), self.core.copy()]

    def matrices(self) -> list[Floats]:
        return [self[axis][:, 0].astype(float) for axis in range(len(self))]

    @property
    def ranks(self) -> list[int]:
        return list(self.core.shape)

    @property
    def unknowns(self) -> int:
        return super().unknowns + self.core.size

    def sweep_seconds(self, cells: int) -> float:
        return tucker_seconds(self.shape, cells, self.ranks)

    def at(self, keys: Integers) -> Singles:
        return TuckerTrain(self, self.core).factors.at(keys)

    def refit(
        self,
        axis: int,
        layout: Layout,
        values: Singles,
        prior: SlicePrior,
        roots: Singles | None = None,
        noise: float = 1.0,
        normals: Singles = NOTHING,
        overshoot: float = 0.0,
    ) -> float:
        train, last = TuckerTrain(self, self.core, axis).factors, len(self) - 1
        squares = train.refit(last, layout, values, prior, roots, noise, normals, overshoot)
        self[axis] = train[last].swapaxes(1, 2)
        return squares

    def draw_core(
        self,
        cells: SortedObservations,
        roots: Singles | None,
        noise: float,
        rng: np.random.Generator,
        heat: float,
    ) -> None:
        self.core = TuckerTrain(self, self.core).drawn_core(cells, roots, noise, rng, heat)

    def resized(self, sizing: Sizing, limits: Sequence[int], rng: np.random.Generator) -> Self:
        """Each axis is rotated to its principal components."""
        bases, core = [], self.core
        for axis, factor in enumerate(self.matrices()):
            basis, triangle = np.linalg.qr(factor / len(factor) ** 0.5)
            bases.append(basis * len(factor) ** 0.5)
            core = mode_product(core, triangle, axis)
        wanted = []
        for axis, basis in enumerate(bases):
            rotation, energies = principal_axes(core, axis)
            bases[axis], core = basis @ rotation, mode_product(core, rotation.T, axis)
            wanted.append(sizing.rank(energies, len(basis) + core.size // len(energies)))
        ranks = tucker_ranks(limits, wanted)
        kept = tuple(slice(rank) for rank in ranks)
        factors, core = balanced(
            [basis[:, part] for basis, part in zip(bases, kept, strict=True)], core[kept]
        )
        whole, wider = rng.standard_normal(ranks) / core.size**0.5, []
        whole[tuple(slice(rank) for rank in core.shape)] = core
        for factor, rank in zip(factors, ranks, strict=True):
            size = policy.NEWBORN * np.sqrt(np.mean(factor[:, -1] ** 2))
            wider.append(
                np.hstack([factor, size * rng.standard_normal((len(factor), rank - factor.shape[1]))])
            )
        return self.of(wider, whole)

    def term(self) -> Term:
        return Term(
            [core.swapaxes(0, 1).astype(np.float32) for core in train_cores(self.matrices(), self.core)]
        )
