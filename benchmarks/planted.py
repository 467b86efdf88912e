"""The random low-rank problems of Lee's and Tomioka's experiments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import tensorfill
from tensorfill.core.arrays import Floats, Integers


@dataclass(frozen=True)
class Planted:
    """A dense tensor, and the cells of it that a method sees."""

    truth: Floats
    indices: Integers
    values: Floats

    @staticmethod
    def of(truth: Floats, share: float, rng: np.random.Generator, noise: float = 0.0) -> Planted:
        seen = rng.choice(truth.size, round(share * truth.size), replace=False)
        values = truth.ravel()[seen] + noise * truth.std() * rng.standard_normal(len(seen))
        return Planted(truth, np.stack(np.unravel_index(seen, truth.shape), 1), values)

    def fit(self, method: str, **parameters: object) -> tensorfill.Model:
        return tensorfill.fit(self.indices, self.values, self.truth.shape, method, **parameters)

    def error(self, estimate: Floats) -> float:
        """The relative error on the hidden cells."""
        hidden = np.ones(self.truth.shape, bool)
        hidden[tuple(self.indices.T)] = False
        return float(np.linalg.norm((estimate - self.truth)[hidden]) / np.linalg.norm(self.truth[hidden]))


def dense(model: tensorfill.Model) -> Floats:
    """The model's X, multiplied out."""
    tensor = model.U * model.S
    for core in model.cores:
        tensor = np.tensordot(tensor, core, 1)
    return tensor[..., 0].transpose(np.argsort(model.axis_order))


def block_tt(shape: Sequence[int], rng: np.random.Generator, rank: int = 4, tt_rank: int = 2) -> Floats:
    """U S V' with orthonormal U, S uniform on [0.5, 1], and V an orthonormal block TT."""
    tensor = _orthonormal(shape[0], rank, rng) * rng.uniform(0.5, 1, rank)
    for size, right in zip(shape[1:], [*[tt_rank] * (len(shape) - 2), 1], strict=True):
        core = _orthonormal(size * right, tensor.shape[-1], rng).T.reshape(-1, size, right)
        tensor = np.tensordot(tensor, core, 1)
    return tensor[..., 0]


def tucker(shape: Sequence[int], ranks: Sequence[int], rng: np.random.Generator) -> Floats:
    """A standard normal core, and orthonormal factors."""
    tensor = rng.standard_normal(ranks)
    for size, rank in zip(shape, ranks, strict=True):
        tensor = np.tensordot(tensor, _orthonormal(size, rank, rng), (0, 1))
    return tensor


def cp(shape: Sequence[int], rank: int, rng: np.random.Generator) -> Floats:
    """Standard normal factors."""
    terms = np.ones(rank)
    for size in shape:
        terms = terms[..., None, :] * rng.standard_normal((size, rank))
    return terms.sum(-1)


def _orthonormal(rows: int, columns: int, rng: np.random.Generator) -> Floats:
    return np.linalg.qr(rng.standard_normal((rows, columns)))[0]
