"""Low-rank problems too large to hold densely: some cells to fit, and others to test on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

import tensorfill
from benchmarks.harness import timed
from tensorfill.core.arrays import Floats, Integers
from tensorfill.core.observations import hash_cells
from tensorfill.solver.algebra.train import BlockTT

HIDDEN = 5000


@dataclass(frozen=True)
class Problem:
    shape: tuple[int, ...]
    indices: Integers
    values: Floats
    hidden_indices: Integers
    hidden_values: Floats

    def fit(self, method: str = "auto", **parameters: object) -> tensorfill.Model:
        return tensorfill.fit(self.indices, self.values, self.shape, method, **parameters)

    def timed(self, method: str = "auto", **parameters: object) -> tuple[float, float]:
        """The error of a fit, and its seconds."""
        model, seconds = timed(lambda: self.fit(method, **parameters))
        return self.rmse(model.predict(self.hidden_indices)), seconds

    def rmse(self, estimates: Floats) -> float:
        return float(np.sqrt(np.mean((estimates - self.hidden_values) ** 2)))


def sampled(
    truth: Callable[[Integers], Floats],
    shape: Sequence[int],
    cells: int,
    rng: np.random.Generator,
    noise: float = 0.0,
    skew: float = 0.0,
) -> Problem:
    """About `cells` distinct cells, scaled to a deviation of 1. The share `skew` of them lie in one slice."""
    indices = rng.integers(shape, size=(cells + HIDDEN, len(shape)), dtype=np.int32)
    indices[rng.random(len(indices)) < skew, 0] = 0
    indices = indices[np.sort(np.unique(hash_cells(indices), return_index=True)[1])]
    values = truth(indices)
    values /= values.std()
    noisy = values[HIDDEN:] + noise * rng.standard_normal(len(values) - HIDDEN)
    return Problem(tuple(shape), indices[HIDDEN:], noisy, indices[:HIDDEN], values[:HIDDEN])


def block_tt(
    shape: Sequence[int], ranks: Sequence[int], rng: np.random.Generator
) -> Callable[[Integers], Floats]:
    """Lee's model: orthonormal U and cores, and S uniform on [0.5, 1]."""
    U = np.linalg.qr(rng.standard_normal((shape[0], ranks[0])))[0]
    cores = tuple(
        np.linalg.qr(rng.standard_normal((size * right, left)))[0].T.reshape(left, size, right)
        for left, size, right in zip(ranks, shape[1:], [*ranks[1:], 1], strict=True)
    )
    return BlockTT(U, rng.uniform(0.5, 1, ranks[0]), cores, tuple(range(len(shape)))).at


def cp(
    shape: Sequence[int], rank: int, rng: np.random.Generator, spread: float = 0.5
) -> Callable[[Integers], Floats]:
    """Factors normal about 1, as measurements mostly are."""
    factors = [rng.normal(1, spread, (rank, size)) for size in shape]

    def at(indices: Integers) -> Floats:
        values = np.zeros(len(indices))
        for component in range(rank):
            term = np.ones(len(indices))
            for factor, column in zip(factors, indices.T, strict=True):
                term *= factor[component].take(column)
            values += term
        return values

    return at
