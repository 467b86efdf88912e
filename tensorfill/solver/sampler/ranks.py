"""Ranks that follow the data: balance the factors, see which components stand above the noise, keep a few spare."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tensorfill.core.arrays import Floats, Singles
from tensorfill.solver.algebra.ranks import feasible_ranks
from tensorfill.solver.algebra.train import right_orthogonalised

_SIGNIFICANT = 2  # times what noise alone would give
_FAINT, _STRONG = 2, 10  # times what is significant


@dataclass(frozen=True)
class Sizing:
    noise: float  # the energy that pure noise gives a component, for each of its numbers
    least: int
    spare: int
    may_grow: bool
    gaps: list[bool] = field(
        default_factory=list
    )  # for each spectrum seen: does it fall clean into the noise?

    def rank(self, energies: Floats, unknowns: int) -> int:
        levels = energies / (_SIGNIFICANT * self.noise * unknowns)
        significant = int(np.sum(levels > 1))
        self.gaps.append(
            levels.min() < _FAINT < levels.max() and not np.any((levels > _FAINT) & (levels < _STRONG))
        )
        if self.may_grow:
            return max(self.least, significant + max(self.spare, significant // 3))
        return max(self.least, min(len(energies), significant + self.spare))


def resized_train(
    arrays: Sequence[Singles], sizing: Sizing, limits: Sequence[int], rng: np.random.Generator
) -> list[Floats]:
    """Rotate each edge to its principal axes, share its singular values between both sides, and resize it."""
    shape = [len(array) for array in arrays]
    cores = right_orthogonalised([array.swapaxes(0, 1) / len(array) ** 0.5 for array in arrays])
    spectra, wanted = [np.ones(1)], []
    for axis in range(len(cores) - 1):
        left, size, right = cores[axis].shape
        U, S, Vt = np.linalg.svd(cores[axis].reshape(-1, right), full_matrices=False)
        S = np.maximum(S, 1e-7 * S[0] + 1e-20)
        cores[axis] = U.reshape(left, size, -1)
        cores[axis + 1] = np.tensordot(S[:, None] * Vt, cores[axis + 1], 1)
        spectra.append(S)
        wanted.append(min(sizing.rank(S**2, left * size + cores[axis + 1][0].size), limits[axis]))
    spectra.append(np.ones(1))
    ranks, resized = [1, *feasible_ranks(shape, wanted), 1], []
    for axis, core in enumerate(cores):
        balanced = core.swapaxes(0, 1) * np.sqrt(shape[axis] * spectra[axis + 1] / spectra[axis][:, None])
        left, right, kept = ranks[axis], ranks[axis + 1], balanced[:, : ranks[axis], : ranks[axis + 1]]
        if kept.shape[1:] != (left, right):
            size = 0.3 * np.sqrt(min(spectra[axis][-1], spectra[axis + 1][-1]) / left)
            grown = size * rng.standard_normal((shape[axis], left, right))
            grown[:, : kept.shape[1], : kept.shape[2]] = kept
            kept = grown
        resized.append(kept)
    return resized


def resized_cp(
    arrays: Sequence[Singles], sizing: Sizing, limit: int, rng: np.random.Generator
) -> list[Floats]:
    """Give each component the same size on every axis, sort them, and change their number.

    A product of several small factors would never grow, so spare components are held at the noise's level.
    """
    order, unknowns = len(arrays), sum(map(len, arrays))
    norms = np.array([np.sqrt(np.mean(array.astype(float) ** 2, (0, 1))) for array in arrays]) + 1e-20
    sizes = np.exp(np.log(norms).mean(0))
    rank = min(sizing.rank(sizes ** (2 * order), unknowns), limit)
    kept, lowest = np.argsort(-sizes)[:rank], min(sizing.noise * unknowns, 0.1) ** (0.5 / order)
    resized = []
    for array, norm in zip(arrays, norms, strict=True):
        units = (array / norm)[:, :, kept]
        new = 0.7 * (units[:, :, :1] + rng.standard_normal((len(array), 1, rank - len(kept))))
        resized.append(np.concatenate([units * np.maximum(sizes[kept], lowest), lowest * new], 2))
    return resized
