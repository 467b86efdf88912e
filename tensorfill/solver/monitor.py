"""Counts a fit's iterations and seconds, and passes its progress to the caller."""

import time
from collections.abc import Sequence

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import OnProgress, Progress, StopReason

# The one schedule. Each step ends by this share of the user's limits on time and iterations.
TRIALS_END = 0.15  # of trying log scales and folds
SEARCH_END = 0.3  # of the specialists' work, and of trying axis orders and starts
BURN_IN_END = 0.55
HOLDOUT_END = 0.7  # then the holdout is put back
_FITTING = 0.9  # of the time limit; the rest is for rounding and reporting


class Monitor:
    """One per fit. An exception raised by the callback ends the fit, which is how a job is cancelled."""

    def __init__(self, parameters: Parameters, on_progress: OnProgress | None, unit: float = 1.0) -> None:
        """`unit` is what the values were divided by."""
        self._parameters, self._on_progress, self.unit = parameters, on_progress, unit
        self._began = time.perf_counter()
        self.iterations = 0

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._began

    def limit_reached(self, share: float = 1.0) -> StopReason | None:
        """The user's limit, if any, of which `share` is now used up."""
        iterations = self._parameters.max_iterations
        if iterations is not None and self.iterations >= int(share * iterations):
            return "max_iterations"
        return "time_limit" if self.is_out_of_time(share) else None

    def is_out_of_time(self, share: float) -> bool:
        seconds = self._parameters.time_limit
        return seconds is not None and self.elapsed >= share * _FITTING * seconds

    def record(self, phase: str, ranks: Sequence[int], **figures: float | None) -> None:
        """Count one iteration. `figures` are the remaining fields of `Progress`."""
        self.iterations += 1
        if self._on_progress is not None:
            known = {"iteration": self.iterations, "elapsed": self.elapsed, "phase": phase, "ranks": ranks}
            for name, power in (("train_rmse", 1), ("holdout_rmse", 1), ("objective", 2)):
                if (figure := figures[name]) is not None:
                    figures[name] = figure * self.unit**power
            self._on_progress(Progress.model_validate(known | figures))


def convergence_ratio(before: Floats, after: Floats) -> float:
    """Lee's equation (10), with each column's sign aligned and missing columns taken as zero."""
    shared = min(before.shape[1], after.shape[1])
    old, new = before[:, :shared], after[:, :shared]
    signs = np.where(np.einsum("ir,ir->r", old, new) < 0, -1.0, 1.0)
    moved = (
        np.sum((old - new * signs) ** 2) + np.sum(before[:, shared:] ** 2) + np.sum(after[:, shared:] ** 2)
    )
    size = max(np.sum(before**2), np.sum(after**2))
    return float(np.sqrt(moved / size)) if size > 0 else 0.0
