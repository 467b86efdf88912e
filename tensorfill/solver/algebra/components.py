"""CP's and Tucker's own factors, which a result keeps beside its train for people who interpret them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats


@dataclass(frozen=True)
class Components:
    """A matrix of slices x rank for each axis, joined by Tucker's `core` or, with none, as in CP."""

    factors: Sequence[Floats]
    core: Floats | None = None

    @property
    def ranks(self) -> list[int]:
        return [self.factors[0].shape[1]] if self.core is None else list(self.core.shape)

    def plus_rank_one(self, vectors: Sequence[Floats]) -> Components:
        factors = [np.column_stack(pair) for pair in zip(self.factors, vectors, strict=True)]
        if self.core is None:
            return Components(factors)
        core = np.pad(self.core, (0, 1))
        core[(-1,) * core.ndim] = 1
        return Components(factors, core)

    def in_normal_form(self) -> dict[str, Floats]:
        """For CP, unit columns by falling weight; for Tucker, orthonormal ones and an all-orthogonal core."""
        if self.core is None:
            factors, weights = _normal_cp(self.factors)
            joint = {"weights": weights}
        else:
            factors, core = _normal_tucker(self.factors, self.core)
            joint = {"tucker_core": core}
        return joint | {f"factor_{axis}": factor for axis, factor in enumerate(factors)}


def mode_product(tensor: Floats, matrix: Floats, axis: int) -> Floats:
    return np.moveaxis(np.tensordot(matrix, tensor, (1, axis)), 0, axis)


def principal_axes(core: Floats, axis: int) -> tuple[Floats, Floats]:
    """An unfolding's left singular vectors, and its squared singular values, falling."""
    unfolding = np.moveaxis(core, axis, 0).reshape(core.shape[axis], -1)
    energies, rotation = np.linalg.eigh(unfolding @ unfolding.T)
    return rotation[:, ::-1], np.maximum(energies[::-1], 0)


def _signs(factor: Floats) -> Floats:
    return np.where(factor.sum(0) < 0, -1.0, 1.0)


def _normal_cp(factors: Sequence[Floats]) -> tuple[list[Floats], Floats]:
    norms = [np.linalg.norm(factor, axis=0) for factor in factors]
    signs = [_signs(factor) for factor in factors[1:]]
    signs.insert(0, np.prod(signs, axis=0))
    weights = np.prod(norms, axis=0)
    order = np.argsort(-weights, kind="stable")
    units = [
        np.where(norm > 0, factor * sign / np.where(norm > 0, norm, 1), len(factor) ** -0.5)[:, order]
        for factor, norm, sign in zip(factors, norms, signs, strict=True)
    ]
    return units, weights[order]


def _normal_tucker(factors: Sequence[Floats], core: Floats) -> tuple[list[Floats], Floats]:
    bases = []
    for axis, factor in enumerate(factors):
        basis, triangle = np.linalg.qr(factor)
        core = mode_product(core, triangle, axis)
        bases.append(basis)
    for axis, basis in enumerate(bases):
        scaled = core / (np.abs(core).max() or 1)  # Its squares could otherwise underflow.
        rotation = principal_axes(scaled, axis)[0][:, : core.size // core.shape[axis]]
        rotation = rotation * _signs(basis @ rotation)
        bases[axis], core = basis @ rotation, mode_product(core, rotation.T, axis)
    return bases, np.ascontiguousarray(core)
