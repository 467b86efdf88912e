"""Raising and lowering a train's ranks."""

from collections.abc import Sequence
from math import prod

import numpy as np

from tensorfill.core.parameters import Parameters
from tensorfill.solver.algebra.ranks import feasible_ranks, rank_limits, ranks_within
from tensorfill.solver.algebra.train import BlockTT, right_orthogonalised, truncated

_MATRIX_RANK, _FIRST_RANK, _INNER_RANK, _LEES_INNER_RANK = 512, 64, 16, 10


def highest_ranks(shape: Sequence[int], parameters: Parameters) -> list[int]:
    """The user's limits or, where there are none, ranks at which a sweep is still affordable."""
    inner = _INNER_RANK if parameters.shrinkage is None else _LEES_INNER_RANK
    limits = rank_limits(len(shape), parameters, inner)
    if parameters.rank is None:
        limits[0] = _MATRIX_RANK if len(shape) == 2 else _FIRST_RANK
    return ranks_within(shape, feasible_ranks(shape, limits), parameters.most_numbers)


def widened(train: BlockTT, ranks: Sequence[int], rng: np.random.Generator) -> BlockTT:
    """The same tensor at higher `ranks`. The new directions are random, and carry no weight yet."""
    cores = []
    for core, left, right in zip(train.cores, ranks, [*ranks[1:], 1], strict=True):
        old = np.pad(core, ((0, 0), (0, 0), (0, right - core.shape[2])))
        cores.append(np.concatenate([old, rng.standard_normal((left - len(core), *old.shape[1:]))]))
    first, *cores = right_orthogonalised([np.eye(ranks[0])[None], *cores])
    # The QR has left the old rows as they were, but for their signs.
    extra = ranks[0] - len(train.S)
    U = np.pad(train.U, ((0, 0), (0, extra))) * np.sign(np.diag(first[0]))
    return BlockTT(U, np.pad(train.S, (0, extra)), tuple(cores), train.axis_order)


def pruned(train: BlockTT, tolerance: float = 0.0) -> BlockTT:
    """The train at the lowest ranks that keep to a relative `tolerance`."""
    error = tolerance * np.linalg.norm(train.S) / prod(core.shape[1] ** 0.5 for core in train.all_cores)
    return BlockTT.from_cores(truncated(train.all_cores, error), train.axis_order)


def without_weakest(train: BlockTT) -> BlockTT:
    """One rank lower, on the edge where that loses least."""
    carried, weakest = np.diag(train.S), []
    for core in train.cores:
        weakest.append(float(np.linalg.norm(carried, -2)) if len(core) > 1 else np.inf)
        carried = np.linalg.qr(np.tensordot(carried, core, 1).reshape(-1, core.shape[2])).R
    limits = train.ranks
    limits[int(np.argmin(weakest))] -= 1
    return BlockTT.from_cores(truncated(train.all_cores, 0, limits), train.axis_order)
