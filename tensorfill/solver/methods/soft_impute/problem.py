"""Lee's objective, 1/2 |P(Y - X)|^2 + lambda |X|_*, in units that do not depend on the tensor's size.

Every train in this package holds X / sqrt(the tensor's cells), so its singular values are shares of X's
RMS. The objective is then `observed * (mean(errors^2) / 2 + level * sum(S))`, and a component survives
roughly when its size exceeds the `level`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod, sqrt

import numpy as np

from tensorfill.core.arrays import Floats, Singles
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.kernels.factors import Factors
from tensorfill.solver.kernels.layout import Layout, pack
from tensorfill.solver.kernels.rows import TRAIN
from tensorfill.solver.measures import rms
from tensorfill.solver.monitor import convergence_ratio
from tensorfill.solver.task import Task

_HIGHEST_LEVEL = 1e15  # far past the one that makes X zero, and safe in single precision


@dataclass(frozen=True)
class Iterate:
    """A train, and how it compares with the data and with the train before it."""

    train: BlockTT
    level: float
    rmse: float
    held_errors: Floats
    ratio: float
    change: float

    def settled(self, tolerance: float) -> bool:
        return max(self.ratio, self.change) <= tolerance


class Problem:
    """The cells, with their axes in the train's order."""

    def __init__(self, task: Task, axis_order: Sequence[int] | None = None) -> None:
        self.cells, self.held, self.monitor = task.kept, task.held, task.monitor
        self.axis_order = tuple(axis_order or task.parameters.axis_order or range(self.cells.order))
        ordered = task.transposed(self.axis_order)
        self.shape = ordered.kept.shape
        self._root_of_size = prod(sqrt(size) for size in self.shape)
        self.share = len(self.cells) / self._root_of_size / self._root_of_size
        self._held_keys = pack(ordered.held.indices, self.shape)
        self.layout = Layout(ordered.kept.indices, self.shape)
        self.values = self.layout.arrange(self.cells.values)
        self.roots: Singles | None = None

    def weigh(self, noise: Floats) -> None:
        """Let the path on every edge count each cell by its relative `noise`."""
        self.roots = self.layout.arrange(1 / noise / rms(1 / noise))

    def __len__(self) -> int:
        return len(self.cells)

    def level_of(self, shrinkage: float) -> float:
        return min(shrinkage * self._root_of_size / len(self), _HIGHEST_LEVEL)

    def shrinkage_of(self, level: float) -> float:
        return level * len(self) / self._root_of_size

    def estimate(self, train: BlockTT) -> BlockTT:
        """X itself."""
        return BlockTT(train.U, train.S * self._root_of_size, train.cores, self.axis_order)

    def residuals(self, train: BlockTT) -> Floats:
        """In double precision, and in the cells' own order."""
        return self.cells.values - self.estimate(train).at(self.cells.indices)

    def record(
        self,
        phase: str,
        before: BlockTT,
        after: BlockTT,
        level: float,
        tolerance: float,
        residuals: Floats | Singles | None = None,
        whole_ratio: bool = False,
    ) -> Iterate:
        """Measure one iteration and report it."""
        factors = as_factors(after.all_cores)
        if residuals is None:
            residuals = factors.at(self.layout.axes[0].keys)
            residuals -= self.values[0]
        rmse = sqrt(np.mean(np.square(residuals), dtype=np.float64))
        held_errors = factors.at(self._held_keys) - self.held.values
        # Components within the threshold of zero are nearly equal in size, and trade places for a long time.
        clear = np.sum(after.S > (0 if whole_ratio else min(level, after.S[0] / 10)))
        ratio = convergence_ratio(before.U[:, :clear], after.U[:, :clear])
        result = Iterate(after, level, rmse, held_errors, ratio, _relative_change(before, after))
        self.monitor.record(
            phase,
            after.ranks,
            ratio=ratio,
            change=result.change,
            objective=len(self) * (rmse**2 / 2 + level * after.S.sum()),
            train_rmse=rmse,
            holdout_rmse=sqrt(np.mean(held_errors**2)) if len(held_errors) else None,
            tolerance=tolerance,
        )
        return result


def as_slices(core: Floats) -> Floats:
    """A core as the kernels take it. The mean over an axis stands for the sum, so nothing underflows."""
    return core.transpose(1, 0, 2) * sqrt(core.shape[1])


def as_core(slices: Singles | Floats) -> Floats:
    return np.ascontiguousarray(slices.transpose(1, 0, 2), np.float64) / sqrt(len(slices))


def as_factors(cores: Sequence[Floats]) -> Factors:
    return Factors(TRAIN, [as_slices(core) for core in cores])


def _relative_change(before: BlockTT, after: BlockTT) -> float:
    overlap = np.ones((1, 1))
    for old, new in zip(before.all_cores, after.all_cores, strict=True):
        overlap = (overlap.T @ old.reshape(len(old), -1)).reshape(-1, old.shape[2]).T @ new.reshape(
            -1, new.shape[2]
        )
    sizes = before.S @ before.S, after.S @ after.S
    return sqrt(max(sum(sizes) - 2 * overlap.item(), 0) / max(sizes)) if max(sizes) > 0 else 0.0
