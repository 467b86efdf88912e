"""How much work a fit gets. It follows from the data's size and never from a clock, so a seed repeats."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from tensorfill.solver.algebra.ranks import feasible_ranks, ranks_within, train_size, train_unknowns
from tensorfill.solver.kernels.simd import LANES, padded
from tensorfill.solver.sampler import policy

# CPU seconds for a tensor of order 3, against the number of cells, read on log scales.
_CELLS, _SECONDS = (
    np.log([30, 1e3, 3e3, 1e4, 1e5, 1e6, 1e7, 1e9]),
    np.log([0.1, 0.25, 2.5, 5, 14, 50, 240, 2e4]),
)
_MOST_MATRIX_RANK = 192  # a matrix's cores have one rank each, where a train's inner cores have two
# For each second of effort, rounding may spend this many products of a train's numbers and the draws' columns.
_PRODUCTS_PER_SECOND = 5e8


def sweep_seconds(shape: Sequence[int], cells: int, unknowns: Sequence[int]) -> float:
    """About what a sweep takes on one recent core."""
    widths = np.array([padded(count) for count in unknowns], float)
    per_cell, per_slice = 4 + 2 * len(shape) + widths**2 / 160, 500 + widths**2 * (1 + widths / 300)
    return float(np.sum(cells * per_cell + np.array(shape) * per_slice + 90_000 + 15 * widths**2)) * 1e-9


@dataclass(frozen=True)
class Effort:
    shape: tuple[int, ...]
    cells: int
    most_numbers: int  # in a model
    share: float = 1.0  # of the usual effort

    @property
    def seconds(self) -> float:
        usual = float(np.exp(np.interp(np.log(self.cells), _CELLS, _SECONDS))) * max(len(self.shape) / 3, 1)
        return self.share * usual

    def cp_rank(self, chains: int) -> int:
        """The highest rank that can be of use, and that `chains` chains can afford."""
        useful = min(prod(self.shape) // max(self.shape), self.most_numbers // sum(self.shape), self.cells)
        for rank in range(policy.MOST_RANK, 0, -LANES):
            if self._affords([rank] * len(self.shape), chains):
                break
        return max(1, min(rank, useful))

    def train_ranks(self, chains: int, limits: Sequence[int]) -> list[int]:
        for cap in range(
            _MOST_MATRIX_RANK if len(self.shape) == 2 else policy.MOST_RANK // 2, LANES // 2 - 1, -1
        ):
            ranks = feasible_ranks(self.shape, [min(cap, limit) for limit in limits])
            if self._affords(train_unknowns(ranks), chains):
                break
        return ranks_within(self.shape, ranks, self.most_numbers)

    def rounding_ranks(self, ranks: list[int], columns: int) -> list[int]:
        """The highest ranks to which it is affordable to round draws that have so many `columns` in all."""
        while max(ranks) > 1:
            # The orthogonalisations cost as much as 80 more columns for each rank.
            if (
                train_size(self.shape, ranks) * (columns + 80 * max(ranks))
                <= _PRODUCTS_PER_SECOND * self.seconds
            ):
                break
            ranks = ranks_within(self.shape, ranks, train_size(self.shape, ranks) - 1)
        return ranks

    def rounds(self, seconds_each: float, most_sweeps: int) -> tuple[int, float]:
        """The sweeps in a round, and the number of rounds, if one sweep of every chain takes `seconds_each`."""
        sweeps = max(int(min(self.seconds / (seconds_each or 1), most_sweeps)), policy.FEWEST_SWEEPS)
        stride = max(-(-sweeps // policy.MOST_ROUNDS), policy.STRIDE if seconds_each < 0.01 else 1)
        return stride, sweeps / stride

    def _affords(self, unknowns: Sequence[int], chains: int) -> bool:
        return chains * policy.ENOUGH_SWEEPS * sweep_seconds(self.shape, self.cells, unknowns) <= self.seconds
