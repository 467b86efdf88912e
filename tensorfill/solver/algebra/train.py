"""The block tensor train that every method ends in, and the algebra of its cores.

Here a core is left rank x slices x right rank, and a list of cores has one for every axis.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Singles
from tensorfill.solver.kernels.query import QueryTable

_MOST_GATHERED = 1 << 20


@dataclass(frozen=True)
class BlockTT:
    """X[i, j1, ..., jN] = (U[i] * S) @ cores[0][:, j1] @ ... @ cores[N-1][:, jN, 0], in `axis_order`."""

    U: Floats  # orthonormal columns
    S: Floats  # descending
    cores: tuple[Floats, ...]  # right-orthogonal
    axis_order: tuple[int, ...]

    @staticmethod
    def from_cores(cores: Sequence[Floats | Singles], axis_order: Sequence[int]) -> BlockTT:
        """The same tensor as any train, in orthogonal form."""
        first, second, *rest = right_orthogonalised(cores)
        U, S, Vt = np.linalg.svd(first[0], full_matrices=False)
        signs = np.where(U.sum(0) < 0, -1.0, 1.0)
        return BlockTT(U * signs, S, (np.tensordot(Vt * signs[:, None], second, 1), *rest), tuple(axis_order))

    @property
    def all_cores(self) -> list[Floats]:
        return [(self.U * self.S)[None], *self.cores]

    @property
    def ranks(self) -> list[int]:
        return [len(core) for core in self.cores]

    @property
    def nbytes(self) -> int:
        return self.U.nbytes + self.S.nbytes + sum(core.nbytes for core in self.cores)

    def at(self, indices: Indices) -> Floats:
        """The values at C-contiguous cells, which must be in range."""
        return self._table.at(indices)

    @cached_property
    def _table(self) -> QueryTable:
        return QueryTable(self.all_cores, self.axis_order)


def reversed_cores(cores: Sequence[Floats]) -> list[Floats]:
    return [core.transpose(2, 1, 0) for core in reversed(cores)]


def right_orthogonalised(cores: Sequence[Floats | Singles]) -> list[Floats]:
    """The same tensor, with all its weight in the first core."""
    result = [np.asarray(core, np.float64) for core in cores]
    for axis in range(len(result) - 1, 0, -1):
        left, size, right = result[axis].shape
        q, r = np.linalg.qr(result[axis].reshape(left, -1).T)
        result[axis] = np.ascontiguousarray(q.T).reshape(-1, size, right)
        result[axis - 1] = np.tensordot(result[axis - 1], r.T, 1)
    return result


def truncated(cores: Sequence[Floats], error: float, limits: Sequence[int] | None = None) -> list[Floats]:
    """The smallest train within an RMS `error` over all cells, unless `limits` on the ranks cut deeper."""
    result = right_orthogonalised(cores)
    allowed = error * prod(float(core.shape[1]) ** 0.5 for core in cores) / (len(cores) - 1) ** 0.5
    for axis in range(len(result) - 1):
        left, size, right = result[axis].shape
        U, S, Vt = np.linalg.svd(result[axis].reshape(-1, right), full_matrices=False)
        tails = np.hypot.accumulate(S[::-1])
        rank = max(1, int(np.sum(tails > max(allowed, 1e-14 * S[0]))))
        rank = rank if limits is None else min(rank, limits[axis])
        result[axis] = U[:, :rank].reshape(left, size, rank)
        result[axis + 1] = np.tensordot(S[:rank, None] * Vt[:rank], result[axis + 1], 1)
    return result


def plus_rank_one(cores: Sequence[Floats], vectors: Sequence[Floats]) -> list[Floats]:
    """The train plus the outer product of one vector per core."""
    result = []
    for core, vector in zip(cores, vectors, strict=True):
        grown = np.pad(core, ((0, 1), (0, 0), (0, 1)))
        grown[-1, :, -1] = vector
        result.append(grown)
    result[0], result[-1] = result[0].sum(0, keepdims=True), result[-1].sum(2, keepdims=True)
    return result


def interface(cores: Sequence[Floats], columns: Indices, count: int) -> Floats:
    """For each cell, the product of the slices that it picks: cells x the last rank."""
    vectors = np.ones((count, 1))
    for core, column in zip(cores, columns, strict=True):
        step = max(1, _MOST_GATHERED // core[:, 0].size)
        parts = [slice(at, at + step) for at in range(0, count, step)]
        vectors = np.concatenate(
            [np.einsum("na,anb->nb", vectors[part], core[:, column[part]]) for part in parts]
        )
    return vectors


def joined(
    cores: Sequence[Floats], order: Sequence[int], axes: Sequence[int]
) -> tuple[list[Floats], list[int]]:
    """The same tensor with `axes` made into one, the first of them slowest. Also returns the axes' new order."""
    result, order = list(cores), list(order)
    for axis in axes[1:]:
        while (place := order.index(axis)) != (target := order.index(axes[0])) + 1:
            at = place - 1 if place > target else place
            result[at : at + 2], order[at : at + 2] = _swapped(*result[at : at + 2]), order[at : at + 2][::-1]
        both = np.tensordot(result[target], result.pop(place), 1)
        result[target] = both.reshape(len(both), -1, both.shape[3])
        order.remove(axis)
    return result, order


def _swapped(one: Floats, other: Floats) -> list[Floats]:
    both = np.einsum("aib,bjc->ajic", one, other, optimize=True)
    U, S, Vt = np.linalg.svd(both.reshape(both.shape[0] * both.shape[1], -1), full_matrices=False)
    rank = max(1, int(np.sum(1e-13 * S[0] < S)))
    return [(U[:, :rank] * S[:rank]).reshape(*both.shape[:2], rank), Vt[:rank].reshape(rank, *both.shape[2:])]
