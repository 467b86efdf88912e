"""The same objective by alternating ridge regressions on the observed cells alone.

|X|_* is the least (|A|^2 + |B|^2) / 2 over X = A B'. With the other cores of B orthonormal, |B| is the
norm of the core in hand, so each of its slices is a small ridge regression. Such a step does not
shorten as fewer cells are observed.
"""

from contextlib import suppress

import numpy as np

from tensorfill.core.arrays import Floats, Singles
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.kernels.regression import ridge
from tensorfill.solver.measures import PRECISION
from tensorfill.solver.methods.soft_impute.problem import Problem, as_core, as_factors, as_slices


def sweep(problem: Problem, train: BlockTT, level: float, floor: float, relaxation: float = 1.0) -> BlockTT:
    """Refit each core once, moving `relaxation` times as far as its regression says.

    Components are weighted as if they were at least `floor` in size. For one that the threshold would remove,
    a sweep is then a step of the power method on the residuals.
    """

    # Too small to bias a fit, but it keeps a slice with too few cells from running off.
    least_level = max(level, PRECISION)

    def refit(axis: int) -> Floats:
        prior = ridge(factors.slices(axis), least_level * len(problem) / problem.shape[axis])
        factors.refit(axis, problem.layout, problem.values, prior, overshoot=relaxation - 1)
        return as_core(factors[axis])

    root, cores = np.sqrt(np.maximum(train.S, max(floor, 1e-10))), list(train.cores)
    factors = as_factors([(train.U * (train.S / root))[None], root[:, None, None] * cores[0], *cores[1:]])
    A = refit(0)
    factors[0] = as_slices(A)
    for n, core in enumerate(cores):
        cores[n] = refit(n + 1)
        if n + 1 < len(cores):
            basis, carried = _qr(cores[n].reshape(-1, core.shape[2]))
            cores[n] = basis.reshape(core.shape)
            factors[n + 1], factors[n + 2] = (
                as_slices(cores[n]),
                as_slices(np.tensordot(carried, cores[n + 1], 1)),
            )
    carried = np.eye(1)
    for n, core in reversed(list(enumerate(cores))):
        basis, carried = _qr((core.reshape(-1, len(carried)) @ carried.T).reshape(len(core), -1).T)
        cores[n] = basis.T.reshape(core.shape)
    U, triangle = _qr(A[0])
    left, S, right = np.linalg.svd(triangle @ carried.T)
    return BlockTT(U @ left, S, (np.tensordot(right, cores[0], 1), *cores[1:]), train.axis_order)


def thresholded(problem: Problem, train: BlockTT, level: float) -> tuple[BlockTT, Singles | None]:
    """The fill-in step within the spans of U and V, where it can be about 1 / share times as long.

    It makes surplus components exactly zero, which sweeps only approach. Also returns the new residuals.
    """
    if train.S[-1] >= level:
        return train, None
    keys, factors = problem.layout.axes[0].keys, as_factors(train.all_cores)
    residuals, U = problem.values[0] - factors.at(keys), as_slices(train.U[None])[:, 0]
    pull = U.T @ factors.correlate(0, problem.layout, residuals)[:, 0] / len(problem)
    middle, length = np.diag(train.S), 1.0
    for _ in range(4):
        left, S, right = np.linalg.svd(middle + length * pull)
        S = np.maximum(S - length * level, 0)
        step = left * S @ right - middle
        factors[0] = (U @ step)[:, None]
        moves = factors.at(keys)
        # The curvature is 1 where the cells are evenly spread. Below 2 / length, the objective falls.
        squares, size = np.mean(np.square(moves), dtype=np.float64), np.sum(step**2)
        if length * squares <= 1.8 * size:
            cores = (np.tensordot(right, train.cores[0], 1), *train.cores[1:])
            return BlockTT(train.U @ left, S, cores, train.axis_order), residuals - moves
        length = float(size / squares)
    return train, residuals


def _qr(tall: Floats) -> tuple[Floats, Floats]:
    """QR through the Gram matrix, which is several times faster, unless the columns are nearly dependent."""
    gram = tall.T @ tall
    with suppress(np.linalg.LinAlgError):
        triangle = np.linalg.cholesky(gram, upper=True)
        if np.all(np.diag(triangle) ** 2 > 1e-4 * np.diag(gram)):
            return tall @ np.linalg.inv(triangle), np.asarray(triangle, np.float64)
    return np.linalg.qr(tall)


class Relaxation:
    """Young's rule for successive over-relaxation, from the rate at which the steps shrink."""

    _PERIOD, _HIGHEST = 3, 1.8

    def __init__(self) -> None:
        self.factor = 1.4
        self._changes: list[float] = []

    def observe(self, change: float) -> None:
        self._changes.append(change)
        if len(self._changes) < self._PERIOD:
            return
        *_, earlier, later = self._changes
        self._changes, factor = [], self.factor
        if (factor - 1) * earlier < later < earlier:
            rate = later / earlier
            plain_rate = min((rate + factor - 1) ** 2 / (rate * factor**2), 1)
            self.factor = min(2 / (1 + (1 - plain_rate) ** 0.5), factor + 0.3, self._HIGHEST)
