"""The sampler's chain for a Tucker model. Its factors have every model's priors, and its core a plain one."""

from collections.abc import Sequence
from math import prod

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.solver.algebra.components import mode_product
from tensorfill.solver.algebra.ranks import tucker_ranks
from tensorfill.solver.algebra.rounding import Term
from tensorfill.solver.kernels.rows import CP
from tensorfill.solver.methods.tucker_conversion import train_cores
from tensorfill.solver.sampler.chain import Chain, Data, Style
from tensorfill.solver.sampler.effort import sweep_seconds
from tensorfill.solver.sampler.ranks import Sizing
from tensorfill.solver.sampler.tucker_factors import TuckerFactors

_CORE_STEPS = 4


def tucker_seconds(shape: Sequence[int], cells: int, ranks: Sequence[int]) -> float:
    """About what a sweep takes on one recent core."""
    passes, size = len(shape) + 2 * _CORE_STEPS + 2, prod(ranks)
    each = (
        cells * (4 * len(shape) + size / max(ranks) / 12)
        + 50_000 * len(shape)
        + size * sorted(shape)[-2] / 10
    )
    return sweep_seconds(shape, cells, ranks) + passes * each * 1e-9


class TuckerChain(Chain):
    factors: TuckerFactors

    def __init__(
        self, start: TuckerFactors, style: Style, limits: Sequence[int], hot: bool, rng: np.random.Generator
    ) -> None:
        super().__init__(CP, [factor[:, None] for factor in start.matrices()], style, limits, hot, rng)
        self.factors, self.name = start, f"tucker, {style.name}"

    @property
    def numbers(self) -> int:
        return super().numbers + self.factors.core.size

    def sweep_seconds(self, cells: int) -> float:
        return tucker_seconds(self.factors.shape, cells, self.factors.ranks)

    def draw(self) -> Term:
        cores = train_cores(self.factors.matrices(), self.factors.core)
        return Term([core.swapaxes(0, 1).astype(np.float32) for core in cores])

    def _draw_factors(self, data: Data, relearn: bool) -> float:
        self.factors.draw_core(
            data.layout, data.arranged, self._roots, self.noise, _CORE_STEPS, self._rng, self._heat
        )
        return super()._draw_factors(data, relearn)

    def _resized(self, sizing: Sizing) -> TuckerFactors:
        """Rotate each axis to its principal components, and keep those that stand above the noise."""
        bases, core = [], self.factors.core
        for axis, factor in enumerate(self.factors.matrices()):
            basis, triangle = np.linalg.qr(factor / len(factor) ** 0.5)
            bases.append(basis * len(factor) ** 0.5)
            core = mode_product(core, triangle, axis)
        wanted = []
        for axis, basis in enumerate(bases):
            rotation, energies = _principal(core, axis)
            bases[axis], core = basis @ rotation, mode_product(core, rotation.T, axis)
            wanted.append(sizing.rank(energies, len(basis) + core.size // len(energies)))
        ranks = tucker_ranks(self.limits, wanted)
        kept = tuple(slice(rank) for rank in ranks)
        model = balanced([basis[:, part] for basis, part in zip(bases, kept, strict=True)], core[kept])
        return widened(*model, ranks, self._rng)


def balanced(factors: list[Floats], core: Floats) -> tuple[list[Floats], Floats]:
    """The same tensor with a core that is even along every axis, as its prior is. The factors carry the sizes."""
    for _ in range(2):
        for axis, factor in enumerate(factors):
            rotation, energies = _principal(core, axis)
            sizes = np.sqrt((energies + 1e-12 * energies[0] + 1e-30) * len(energies))
            factors[axis] = factor @ (rotation * sizes @ rotation.T)
            core = mode_product(core, rotation / sizes @ rotation.T, axis)
    norms = np.array([np.sqrt(np.mean(factor**2)) for factor in factors]) + 1e-30
    return [
        factor * np.exp(np.log(norms).mean()) / norm for factor, norm in zip(factors, norms, strict=True)
    ], core


def widened(
    factors: Sequence[Floats], core: Floats, ranks: Sequence[int], rng: np.random.Generator
) -> TuckerFactors:
    """At higher `ranks`, with new components that are a fraction of the smallest."""
    whole, wider = rng.standard_normal(ranks) / core.size**0.5, []
    whole[tuple(slice(rank) for rank in core.shape)] = core
    for factor, rank in zip(factors, ranks, strict=True):
        size = 0.3 * np.sqrt(np.mean(factor[:, -1] ** 2))
        wider.append(np.hstack([factor, size * rng.standard_normal((len(factor), rank - factor.shape[1]))]))
    return TuckerFactors(wider, whole)


def _principal(core: Floats, axis: int) -> tuple[Floats, Floats]:
    """An unfolding's left singular vectors, and its squared singular values, falling."""
    unfolding = np.moveaxis(core, axis, 0).reshape(core.shape[axis], -1)
    energies, rotation = np.linalg.eigh(unfolding @ unfolding.T)
    return rotation[:, ::-1], np.maximum(energies[::-1], 0)
