"""Lee's Algorithms 1 and 2: fill the gaps with X, take one sweep of a block-TT SVD, and threshold it.

The filled matrix is X plus the sparse residuals, so each product with it is a contraction of cores plus
one pass over the observed cells.
"""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from tensorfill.core.arrays import Floats, Singles
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import StopReason
from tensorfill.solver.algebra.spectral import has_mean
from tensorfill.solver.algebra.train import BlockTT, right_orthogonalised
from tensorfill.solver.methods.soft_impute.problem import Problem, as_core, as_factors
from tensorfill.solver.methods.soft_impute.resizing import highest_ranks, widened

TOLERANCE = 5e-4  # the paper's
MOST_ITERATIONS = 1000


def start(problem: Problem, rank: int, rng: np.random.Generator) -> BlockTT:
    """X = the values' mean, with a V of the smallest TT ranks that leave room for `rank` orthonormal columns.

    V is random, but for its first column if the values have a mean. From X = 0, the first SVD would pick out the few
    largest of very sparse cells, and leave the others on a saddle.
    """
    ranks, values = [rank], problem.cells.values
    for size in problem.shape[1:]:
        ranks.append(-(-ranks[-1] // size))
    if has_mean(values):
        U, *cores = (np.full((1, size, 1), size**-0.5) for size in problem.shape)
        constant = BlockTT(
            U[0] * np.sign(values.mean()),
            np.abs(values.mean(keepdims=True)),
            tuple(cores),
            problem.axis_order,
        )
        return widened(constant, ranks[:-1], rng)
    sides = zip([1, *ranks], problem.shape, ranks, strict=False)
    first, *cores = right_orthogonalised([rng.standard_normal(side) for side in sides])
    return BlockTT(np.zeros_like(first[0]), np.zeros(rank), tuple(cores), problem.axis_order)


def iterate(
    problem: Problem, train: BlockTT, level: float, parameters: Parameters, share: float = 1.0
) -> tuple[BlockTT, StopReason]:
    """Algorithm 2, within a `share` of the user's limits."""
    tolerance = TOLERANCE if parameters.tolerance is None else parameters.tolerance
    tt_ranks, residuals = highest_ranks(problem.shape, parameters)[1:], problem.residuals(train)
    for _ in range(parameters.max_iterations or MOST_ITERATIONS):
        if problem.monitor.iterations and (reason := problem.monitor.limit_reached(share)):
            return train, reason
        before = train
        train = sweep(problem, before, problem.layout.arrange(residuals), level, tt_ranks, tolerance)
        residuals = problem.residuals(train)
        state = problem.record("iteration", before, train, level, tolerance, residuals, whole_ratio=True)
        # A step is only as long as the share of cells observed, however far there is to go.
        if state.ratio <= tolerance and state.change <= tolerance * problem.share:
            return train, "converged"
    return train, "max_iterations"


def sweep(
    problem: Problem,
    old: BlockTT,
    residuals: Singles,
    level: float,
    tt_ranks: Sequence[int],
    tolerance: float,
) -> BlockTT:
    """Algorithm 1, and then the soft threshold."""
    step, last = problem.share / len(problem), len(old.cores) - 1
    pull = as_factors(old.all_cores).correlate(0, problem.layout, residuals[0])
    U = np.linalg.svd(old.U * old.S + step * sqrt(len(pull)) * pull[:, 0], full_matrices=False)[0]
    rank, accuracy = U.shape[1], tolerance * problem.share / sqrt(max(last, 1))

    # V's cores around the block, and their products with the old X from the left and from the right.
    cores = [old.cores[0][:1], *old.cores[1:]]
    lefts = {0: (U.T @ old.U * old.S)[:, None]}
    rights = {n: np.eye(core.shape[2]) for n, core in enumerate(old.cores)}

    def block(n: int) -> tuple[Floats, Floats, Floats]:
        """The SVD of Z at core n. The new block is rank x left x slices x right."""
        Z = np.tensordot(lefts[n], old.cores[n], 1) @ rights[n].T
        cores[n] = np.zeros(Z.shape[1:])
        frame = as_factors([np.ones((1, len(U), 1)) / sqrt(len(U)), *cores])
        sparse = frame.correlate(n + 1, problem.layout, residuals[n + 1], U * sqrt(len(U)))
        Z += step * len(sparse) * as_core(sparse).reshape(rank, len(sparse), *Z.shape[1::2]).swapaxes(1, 2)
        rotation, S, V = np.linalg.svd(Z.reshape(rank, -1), full_matrices=False)
        return rotation, S, V.reshape(Z.shape)

    for n in range(last):
        V = block(n)[2]
        unfolding = V.transpose(1, 2, 0, 3).reshape(V.shape[1] * V.shape[2], -1)
        basis = _leading_basis(unfolding, accuracy, -(-rank // cores[n + 1][0].size), tt_ranks[n])
        cores[n] = basis.reshape(*V.shape[1:3], -1)
        lefts[n + 1] = basis.T @ np.tensordot(lefts[n], old.cores[n], 1).reshape(rank, len(basis), -1)
    for n in range(last, 0, -1):
        V = block(n)[2]
        unfolding = V.reshape(rank * V.shape[1], -1).T
        basis = _leading_basis(unfolding, accuracy, -(-rank // cores[n - 1][..., 0].size), tt_ranks[n - 1])
        cores[n] = basis.T.reshape(-1, *V.shape[2:])
        rights[n - 1] = basis.T @ (old.cores[n] @ rights[n].T).reshape(-1, len(basis)).T
    rotation, S, V = block(0)
    S = np.maximum(S - level * problem.share, 0)
    return BlockTT(U @ rotation, S, (V[:, 0], *cores[1:]), old.axis_order)


def _leading_basis(matrix: Floats, accuracy: float, fewest: int, most: int) -> Floats:
    """The left singular vectors that give `matrix` to a relative `accuracy`. This sets a TT rank."""
    U, S, _ = np.linalg.svd(matrix, full_matrices=False)
    tails = np.hypot.accumulate(S[::-1])
    basis: Floats = U[:, : max(fewest, min(most, int(np.sum(tails > accuracy * tails[-1]))))]
    return basis
