"""Starts for data with no mean to follow: the leading vectors of their zero-filled unfoldings."""

import math
from collections.abc import Sequence

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers, Singles
from tensorfill.core.observations import Observations, hash_cells
from tensorfill.solver.kernels.moments import add_pair_products
from tensorfill.solver.kernels.simd import LANES
from tensorfill.solver.measures import PLENTY

# Ranks to start from. A low start is quicker, but a flat spectrum gives it nothing to hold.
LOW_START, HIGH_START = 4, 10
_CELLS_PER_ROW = 40  # of an unfolding, beyond which a sample will do
_KRYLOV_BLOCKS = 5


def has_mean(values: Floats) -> bool:
    """Whether one constant component explains enough to lead a chain to the others."""
    return bool(abs(values.mean()) > values.std() / 4)


def leading_vectors(cells: Observations, axis: int, rank: int, rng: np.random.Generator) -> Floats:
    """Slices x rank, with columns of RMS 1. A little noise fills any for which the axis is too short."""
    leading = _next_core(cells, [], [axis], min(rank, cells.shape[axis]), rng)[0][:, 0]
    return np.pad(leading, ((0, 0), (0, rank - leading.shape[1]))) + 0.05 * rng.standard_normal(
        (len(leading), rank)
    )


def spectral_train(cells: Observations, ranks: Sequence[int], rng: np.random.Generator) -> list[Floats]:
    """A TT-SVD of the zero-filled data, from the last axis back. The first sweep fills in the first axis."""
    cores: list[Floats] = []
    for axis in range(cells.order - 1, 0, -1):
        cores.append(_next_core(cells, cores, range(cells.order - 1, axis - 1, -1), ranks[axis - 1], rng)[0])
    first = rng.standard_normal((cells.shape[0], 1, ranks[0])) / ranks[0] ** 0.5
    return [first, *(core.swapaxes(1, 2) for core in reversed(cores))]


def least_entangled_order(cells: Observations, rng: np.random.Generator) -> tuple[int, ...]:
    """Grow a train from one end, each time adding the axis that leaves the most energy in few components."""
    order: list[int] = []
    cores: list[Floats] = []
    while len(others := [axis for axis in range(cells.order) if axis not in order]) > 1:
        left = cores[-1].shape[2] if cores else 1
        tried = {
            axis: _next_core(
                cells,
                cores,
                [*order, axis],
                min((LOW_START + HIGH_START) // 2, left * cells.shape[axis]),
                rng,
            )
            for axis in others
        }
        order.append(max(tried, key=lambda axis: tried[axis][1]))
        cores.append(tried[order[-1]][0])
    return (*others, *reversed(order))


def _next_core(
    cells: Observations, cores: Sequence[Floats], axes: Sequence[int], rank: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """The core for the last of `axes`, after `cores` for the others, and the sum of its squared energies.

    It holds the leading eigenvectors of the unfolding's Gram matrix. With few cells, the products of cells
    with themselves would swamp that matrix, so only pairs of cells in one column count.
    """
    size, left = cells.shape[axes[-1]], cores[-1].shape[2] if cores else 1
    others = [axis for axis in range(cells.order) if axis not in axes]
    columns = math.prod(cells.shape[axis] for axis in others)
    rows, ends = _shared_columns(cells.indices, others, columns, PLENTY + _CELLS_PER_ROW * size * left, rng)
    indices, vectors = cells.indices.take(rows, 0), cells.values[rows, None].clip(-1, 1).astype(np.float32)
    for axis, core in zip(axes, cores, strict=False):
        vectors = np.einsum("na,nab->nb", vectors, core.astype(np.float32).take(indices[:, axis], 0))
    energies, leading = _leading_vectors(
        vectors, indices[:, axes[-1]].astype(np.int64), ends, size * left, rank, rng
    )
    counts = np.diff(ends, prepend=0)
    energies = energies.clip(min=0) * size / max(counts @ (counts - 1), 1)
    return leading.reshape(size, left, rank) * math.sqrt(size), float(energies @ energies)


def _shared_columns(
    indices: Indices, others: Sequence[int], columns: int, enough: int, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """About `enough` rows of cells that share a column with another, by column, and where each column ends."""
    count = len(indices)
    wanted = max(enough, LANES * columns)
    rows = np.arange(count) if count <= wanted else np.flatnonzero(rng.random(count) < wanted / count)
    hashes = hash_cells(indices.take(rows, 0)[:, others]) >> np.uint64(1)
    share = enough / (len(rows) * -np.expm1(-len(rows) / min(columns, 1e300)))
    if share < 1:
        chosen = np.flatnonzero(hashes < share * 2**63)
        rows, hashes = rows[chosen], hashes[chosen]
    order = np.argsort(hashes)
    same = np.diff(hashes[order]) == 0
    follows, leads = np.append(False, same)[: len(rows)], np.append(same, False)[: len(rows)]
    return rows[order[follows | leads]], np.flatnonzero(~leads[follows | leads]) + 1


def _leading_vectors(
    vectors: Singles, picks: Integers, ends: Integers, size: int, rank: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Eigenvalues and vectors, by a block Krylov method, which spans the whole space when that is small."""
    basis, images = np.zeros((size, 0)), np.zeros((size, 0))
    block = rng.standard_normal((size, LANES))
    while basis.shape[1] < min(size, max(_KRYLOV_BLOCKS * LANES, rank)):
        block = block[:, : size - basis.shape[1]]
        block = block + 1e-6 * (np.abs(block).max() or 1) * rng.standard_normal(block.shape)
        for _ in range(2):
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
        given, image = np.zeros((2, size, LANES), np.float32)
        given[:, : block.shape[1]] = block
        add_pair_products(np.ascontiguousarray(vectors), picks, ends, given, image)
        basis, block = np.hstack([basis, block]), image[:, : block.shape[1]].astype(float)
        images = np.hstack([images, block])
    values, rotation = np.linalg.eigh(basis.T @ images)
    return values[::-1][:rank], basis @ rotation[:, ::-1][:, :rank]
