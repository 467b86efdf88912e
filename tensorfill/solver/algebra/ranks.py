"""Arithmetic on the ranks of a train, whose edges lie between neighbouring axes."""

from collections.abc import Sequence
from math import prod

from tensorfill.core.parameters import Parameters


def rank_limits(order: int, parameters: Parameters, default: int) -> list[int]:
    """The user's limit on each edge: `rank` on the first and `tt_rank` on the rest, or else `default`."""
    first = parameters.rank if isinstance(parameters.rank, int) else default
    inner = parameters.tt_rank or default
    return [first, *(inner if isinstance(inner, list) else [inner] * (order - 2))]


def full_ranks(shape: Sequence[int]) -> list[int]:
    """The highest rank that each edge can have."""
    return [min(prod(shape[:edge]), prod(shape[edge:])) for edge in range(1, len(shape))]


def feasible_ranks(shape: Sequence[int], ranks: Sequence[int]) -> list[int]:
    """Lower each rank to what its neighbours and the axis between them can carry."""
    edges = [1, *ranks, 1]
    for edge in range(1, len(shape)):
        edges[edge] = min(edges[edge], edges[edge - 1] * shape[edge - 1])
    for edge in range(len(shape) - 1, 0, -1):
        edges[edge] = min(edges[edge], edges[edge + 1] * shape[edge])
    return edges[1:-1]


def train_unknowns(ranks: Sequence[int]) -> list[int]:
    """How many numbers one slice of each core holds."""
    return [left * right for left, right in zip([1, *ranks], [*ranks, 1], strict=True)]


def train_size(shape: Sequence[int], ranks: Sequence[int]) -> int:
    """How many numbers a train holds."""
    return sum(size * each for size, each in zip(shape, train_unknowns(ranks), strict=True))


def ranks_within(shape: Sequence[int], ranks: Sequence[int], numbers: float) -> list[int]:
    """Lower the highest ranks until the train holds at most `numbers` numbers, or all are 1."""
    cap = max(ranks)
    while (
        train_size(shape, capped := feasible_ranks(shape, [min(rank, cap) for rank in ranks])) > numbers
        and cap > 1
    ):
        cap = min(max(capped) - 1, int(cap * 0.95)) or 1
    return capped


def tucker_ranks(shape: Sequence[int], limit: int | Sequence[int] | None) -> list[int]:
    """A rank for each axis, within its length, its limit, and the product of the other ranks."""
    limits = [limit] * len(shape) if isinstance(limit, int) else limit or shape
    ranks = [min(pair) for pair in zip(shape, limits, strict=True)]
    return [min(rank, prod(ranks) // rank) for rank in ranks]
