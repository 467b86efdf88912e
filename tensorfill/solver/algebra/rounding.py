"""Rounds a weighted sum of many draws to one train, without forming the tensor or the sum's own train.

Each edge's subspace is found from a sketch of the sum (Al Daas and others, "Randomized algorithms for
rounding in the tensor-train format", 2023). A second pass, sketched by the first, sharpens it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats, Singles
from tensorfill.solver.algebra.ranks import full_ranks
from tensorfill.solver.algebra.train import reversed_cores
from tensorfill.solver.kernels.threads import for_each

MOST_EDGE_RANK = 256  # unless the user asks for more; a query costs its square
_GROUPS = 2  # summed side by side; fixed, so that the thread count cannot change the sum


@dataclass(frozen=True)
class Term:
    """One tensor of a sum. Its arrays are slices x left x right for a train, and slices x rank for CP."""

    arrays: Sequence[Floats | Singles]
    weight: float = 1.0

    @property
    def ranks(self) -> list[int]:
        return [array.shape[-1] for array in self.arrays[:-1]]

    def reversed(self) -> Term:
        return Term([array.swapaxes(1, -1) for array in reversed(self.arrays)], self.weight)

    def start(self) -> Floats:
        return np.ones((1, self.arrays[0].shape[1]))

    def extend(self, carry: Floats, axis: int) -> Floats:
        """The left part, as `carry` sees it, continued through one axis: (rows of carry x slices) x rank."""
        array = self.arrays[axis]
        if array.ndim == 2:
            products: Floats = carry[:, None, :] * array.astype(float)
            return products.reshape(-1, array.shape[1])
        return np.tensordot(carry, array, (1, 1)).reshape(-1, array.shape[2])

    def close(self, carry: Floats) -> Floats:
        """As `extend`, through the last axis, and then summed and weighted: rows of carry x slices."""
        array = self.arrays[-1]
        return self.weight * carry @ array.reshape(len(array), -1).T


def round_sum(terms: Sequence[Term], ranks: Sequence[int], rng: np.random.Generator) -> list[Floats]:
    """Cores, with at most the given feasible ranks, whose train is near the sum."""
    shape, first = [len(array) for array in terms[0].arrays], terms[0]
    if len(terms) == 1 and first.arrays[0].ndim == 3 and list(ranks) == first.ranks:
        cores = [array.swapaxes(0, 1).astype(float) for array in first.arrays]
        return [first.weight * cores[0], *cores[1:]]
    backwards = [term.reversed() for term in terms]
    sketches = _random_sketches(backwards, shape[::-1], ranks[::-1], rng)
    cores, carries = _sweep(terms, sketches[::-1], ranks)
    whole = np.sum([term.ranks for term in terms], axis=0)
    if all(rank >= min(most, full) for rank, most, full in zip(ranks, whole, full_ranks(shape), strict=True)):
        return cores
    return reversed_cores(_sweep(backwards, carries[::-1], ranks[::-1])[0])


def _project(
    terms: Sequence[Term], carries: Sequence[Floats], axis: int, basis: Floats | None
) -> list[Floats]:
    """Carry every term through an axis, onto `basis`, or whole if there is none."""
    projected = list(carries)

    def work(group: int) -> None:
        for number in range(group, len(terms), _GROUPS):
            extended = terms[number].extend(carries[number], axis)
            projected[number] = extended if basis is None else basis.T @ extended

    for_each(work, range(_GROUPS))
    return projected


def _sketched(
    terms: Sequence[Term], carries: Sequence[Floats], axis: int, sketches: Sequence[Floats]
) -> Floats:
    sums = np.zeros((_GROUPS, len(carries[0]) * len(terms[0].arrays[axis]), len(sketches[0])))

    def work(group: int) -> None:
        for number in range(group, len(terms), _GROUPS):
            term = terms[number]
            sums[group] += term.extend(carries[number], axis) @ (term.weight * sketches[number].T)

    for_each(work, range(_GROUPS))
    total: Floats = sums.sum(0)
    return total


def _random_sketches(
    terms: Sequence[Term], shape: Sequence[int], ranks: Sequence[int], rng: np.random.Generator
) -> list[list[Floats]]:
    carries, sketches = [term.start() for term in terms], []
    for axis, rank in enumerate(ranks):
        rows = len(carries[0]) * shape[axis]
        basis = rng.standard_normal((rows, rank)) / np.sqrt(rows) if rank < rows else None
        sketches.append(carries := _project(terms, carries, axis, basis))
    return sketches


def _sweep(
    terms: Sequence[Term], sketches: Sequence[Sequence[Floats]], ranks: Sequence[int]
) -> tuple[list[Floats], list[list[Floats]]]:
    """Left-orthogonal cores, and each term's left part in their bases."""
    carries, cores, history = [term.start() for term in terms], [], []
    for axis, rank in enumerate(ranks):
        left, size = len(carries[0]), len(terms[0].arrays[axis])
        basis = (
            np.linalg.qr(_sketched(terms, carries, axis, sketches[axis]))[0] if rank < left * size else None
        )
        cores.append((np.eye(left * size) if basis is None else basis).reshape(left, size, -1))
        history.append(carries := _project(terms, carries, axis, basis))
    last = sum(term.close(carry) for term, carry in zip(terms, carries, strict=True))
    return [*cores, np.asarray(last)[:, :, None]], history
