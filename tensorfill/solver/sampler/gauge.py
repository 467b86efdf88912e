"""Measures a sampler's progress on a fixed, small set of cells."""

from collections.abc import Sequence
from math import prod

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Singles
from tensorfill.core.observations import Observations
from tensorfill.solver.kernels.layout import pack
from tensorfill.solver.kernels.lookup import CellIndex
from tensorfill.solver.measures import EXACT, MANY, NEGLIGIBLE, PLENTY, rms
from tensorfill.solver.monitor import convergence_ratio
from tensorfill.solver.sampler import policy
from tensorfill.solver.task import Task

_CORNER, _VECTORS = (64, 12), 4


class Gauge:
    """Its cells are the holdout, a sample of the kept cells, a corner of the first unfolding, and random gaps.

    The corner's leading singular vectors stand in for U in the convergence ratio.
    """

    def __init__(self, task: Task) -> None:
        kept, tolerance, rng = task.kept, task.parameters.tolerance, np.random.default_rng(0)
        sample = kept.take(rng.choice(len(kept), min(len(kept), 2 * MANY), replace=False))
        rows = rng.choice(kept.shape[0], min(kept.shape[0], _CORNER[0]), replace=False)
        corner = np.repeat(sample.indices[None, : _CORNER[1]], len(rows), 0)
        corner[:, :, 0] = rows[:, None]
        groups = task.held.indices, sample.indices, corner.reshape(-1, kept.order), _random_gaps(kept, rng)
        ends = np.cumsum([0, *map(len, groups)]).tolist()
        self._in_held, self._in_sample, self._in_corner, self.anywhere = map(
            slice, ends, ends[1:], strict=False
        )
        self.observed, self.indices = slice(ends[2]), np.concatenate(groups)
        self.keys, self.held, self.deviation = (
            pack(self.indices, kept.shape),
            task.held,
            float(kept.values.std()),
        )
        self.monitor, self.tolerance = task.monitor, policy.TOLERANCE if tolerance is None else tolerance
        self._exact = tolerance if tolerance is not None and tolerance <= NEGLIGIBLE else EXACT
        self._sample, self._rows, self._cells = sample.values, len(rows), len(kept)
        self._last, self._vectors = np.zeros(len(self.keys)), np.zeros((len(rows), _VECTORS))

    def held_errors(self, values: Floats | Singles) -> Floats:
        return self.held.values - values[self._in_held]

    def training_errors(self, values: Floats | Singles) -> Floats:
        return self._sample - values[self._in_sample]

    def error(self, values: Floats | Singles) -> float:
        """The RMSE on the holdout or, without one, on the training cells."""
        return rms(self.held_errors(values) if len(self.held) else self.training_errors(values))

    def is_exact(self, values: Floats, unknowns: int) -> bool:
        """Whether a model with so many unknowns has fitted the tensor, and not just its training cells."""
        if rms(self.training_errors(values)) >= self._exact:
            return False
        if len(self.held):  # a few held cells may lie in slices that have too few others
            return bool(np.quantile(np.abs(self.held_errors(values)), 0.95) < 5 * self._exact)
        return unknowns < self._cells

    def record(self, phase: str, ranks: Sequence[int], values: Floats, noise: float = 0.0) -> bool:
        """Report an iteration. Returns whether the ratio, and the change over `noise`, are within the tolerance."""
        corner = values[self._in_corner].reshape(self._rows, -1)
        U, S, _ = np.linalg.svd(corner, full_matrices=False)
        train_rmse, moved = rms(self.training_errors(values)), rms(values - self._last)
        # Vectors that are lost in the noise never settle.
        count = np.clip(np.sum(max(noise, train_rmse) * np.sqrt(corner.size) < S), 1, _VECTORS)
        ratio = convergence_ratio(self._vectors[:, :count], U[:, :count])
        self.monitor.record(
            phase,
            ranks,
            ratio=ratio,
            change=moved / (max(rms(values), rms(self._last)) or 1),
            objective=self._cells * train_rmse**2 / 2,
            train_rmse=train_rmse,
            holdout_rmse=self.error(values) if len(self.held) else None,
            tolerance=self.tolerance,
        )
        self._last, self._vectors = values, U
        return ratio <= self.tolerance and moved <= self.tolerance * noise


def _random_gaps(kept: Observations, rng: np.random.Generator) -> Indices:
    """How chains treat the cells that they fit says nothing of gaps. In a sparse tensor, nearly any cell is a gap."""
    cells = rng.integers(kept.shape, size=(min(len(kept) // 4, PLENTY) + 1, kept.order), dtype=np.int32)
    if 50 * len(kept) < prod(kept.shape):
        return cells
    index, is_observed = CellIndex(cells), np.zeros(len(cells) + 1, bool)
    is_observed[index.rows(kept.indices)] = True
    gaps: Indices = cells[~is_observed[index.rows(cells)]]
    return gaps if len(gaps) else cells
