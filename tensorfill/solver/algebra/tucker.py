"""Between a Tucker model and the train that every method ends in."""

from collections.abc import Sequence
from math import prod, sqrt

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.parameters import Parameters
from tensorfill.solver.algebra.components import Components, mode_product, principal_axes
from tensorfill.solver.algebra.ranks import full_ranks, train_size, train_unknowns, tucker_ranks
from tensorfill.solver.algebra.train import BlockTT, plus_rank_one

_LARGEST_CORE = 2**20
_LARGEST_SLICE = 2**14  # A query multiplies by one slice of each core, so this limits its time.


def within_limits(
    model: Components, parameters: Parameters, is_exact: bool = False
) -> tuple[Components, BlockTT, float]:
    """Drop each axis's weakest components, as far as `rank` and the train's byte budget require.

    Unless the user gave a rank or wants an exact result, queries of the train must also stay quick.
    Returns what is left, the same tensor as a train, and the RMS of what was dropped.
    """
    normal, shape = model.in_normal_form(), [len(factor) for factor in model.factors]
    whole, order = normal["tucker_core"], parameters.axis_order or list(range(len(shape)))
    ranks = tucker_ranks(list(whole.shape), parameters.rank)

    def size(order: list[int]) -> int:
        return train_size([shape[axis] for axis in order], full_ranks([ranks[axis] for axis in order]))

    def is_slow() -> bool:
        widest = max(train_unknowns(full_ranks([ranks[axis] for axis in order])))
        return widest > _LARGEST_SLICE and not (is_exact or parameters.rank)

    if size(order) > parameters.most_numbers and not (parameters.axis_order or parameters.rank):
        by_length = sorted(order, key=lambda axis: -shape[axis])
        order = min(order, by_length[::2] + by_length[1::2][::-1], key=size)  # a train's ends are cheapest
    while (size(order) > parameters.most_numbers or is_slow()) and max(ranks) > 1:
        ranks = tucker_ranks(ranks, max(ranks) - 1)
    core = whole[tuple(slice(rank) for rank in ranks)]
    factors = [normal[f"factor_{axis}"][:, :rank] for axis, rank in enumerate(ranks)]
    lost = max(np.sum(whole**2) - np.sum(core**2), 0) if core.size < whole.size else 0
    cores = train_cores([factors[axis] for axis in order], core.transpose(order))
    dropped = sqrt(lost) / prod(sqrt(length) for length in shape)
    return Components(factors, core), BlockTT.from_cores(cores, order), dropped


def with_rank_one(model: Components, vectors: Sequence[Floats]) -> Components:
    """The sum has every rank higher by one. On many axes no such core can be held, so its weakest parts are dropped."""
    if model.core is None or prod(rank + 1 for rank in model.core.shape) <= 16 * _LARGEST_CORE:
        return model.plus_rank_one(vectors)
    cores = plus_rank_one(train_cores(model.factors, model.core), vectors)
    return hosvd(BlockTT.from_cores(cores, range(len(cores))), 0, list(map(len, vectors)))


def balanced(factors: list[Floats], core: Floats) -> tuple[list[Floats], Floats]:
    """The same tensor with a core that is even along every axis. The factors carry the sizes."""
    for _ in range(2):
        for axis, factor in enumerate(factors):
            rotation, energies = principal_axes(core, axis)
            sizes = np.sqrt((energies + 1e-12 * energies[0] + 1e-30) * len(energies))
            factors[axis] = factor @ (rotation * sizes @ rotation.T)
            core = mode_product(core, rotation / sizes @ rotation.T, axis)
    norms = np.array([np.sqrt(np.mean(factor**2)) for factor in factors]) + 1e-30
    level = np.exp(np.log(norms).mean())
    return [factor * level / norm for factor, norm in zip(factors, norms, strict=True)], core


def train_cores(factors: Sequence[Floats], core: Floats) -> list[Floats]:
    """The same tensor as a train."""
    return [factor @ part for factor, part in zip(factors, exact_train(core), strict=True)]


def exact_train(tensor: Floats) -> list[Floats]:
    cores, rest = [], tensor.reshape(1, -1)
    for size in tensor.shape[:-1]:
        basis, triangle = np.linalg.qr(rest.reshape(len(rest) * size, -1))
        cores.append(basis.reshape(len(rest), size, -1))
        rest = triangle
    return [*cores, rest[:, :, None]]


def hosvd(
    train: BlockTT, error: float, limits: Sequence[int], largest_core: int = _LARGEST_CORE
) -> Components:
    """The train's truncated HOSVD, found from its cores: within an RMS `error`, unless `limits` cut deeper."""
    cores, order = train.all_cores, train.axis_order
    allowed = error * prod(sqrt(core.shape[1]) for core in cores) / sqrt(len(cores))
    bases, spectra = [], []
    carried: Floats = np.ones((1, 1))
    for axis, core in zip(order, cores, strict=True):
        # Between orthonormal neighbours, it has the unfolding's spectrum.
        centre = np.tensordot(carried, core, 1)
        U, S, _ = np.linalg.svd(centre.swapaxes(0, 1).reshape(core.shape[1], -1), full_matrices=False)
        needed = int(np.sum(np.hypot.accumulate(S[::-1]) > max(allowed, 1e-14 * S[0])))
        bases.append(U)
        spectra.append(list(S[: min(max(needed, 1), limits[axis])]))
        carried = np.linalg.qr(centre.reshape(-1, core.shape[2])).R
    while prod(map(len, spectra)) > largest_core:
        min((S for S in spectra if len(S) > 1), key=lambda S: S[-1]).pop()
    factors = [basis[:, : len(S)] for basis, S in zip(bases, spectra, strict=True)]
    small = np.ones(1)
    for factor, core in zip(factors, cores, strict=True):
        small = np.tensordot(small, factor.T @ core, 1)
    places = np.argsort(order)
    return Components([factors[place] for place in places], small[..., 0].transpose(places))
