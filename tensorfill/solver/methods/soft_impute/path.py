"""A warm-started path, from low ranks and a heavy shrinkage to the model that is wanted. Two kinds follow it."""

from abc import ABC, abstractmethod
from math import inf, sqrt

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import StopReason
from tensorfill.solver.algebra.ranks import feasible_ranks
from tensorfill.solver.algebra.spectral import has_mean, spectral_train
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.measures import EXACT, PRECISION, rms
from tensorfill.solver.methods.paths import FALL, WORTHWHILE
from tensorfill.solver.methods.soft_impute.accelerated import Relaxation, sweep, thresholded
from tensorfill.solver.methods.soft_impute.problem import Iterate, Problem, as_core
from tensorfill.solver.methods.soft_impute.published import MOST_ITERATIONS
from tensorfill.solver.methods.soft_impute.resizing import highest_ranks, pruned, widened
from tensorfill.solver.monitor import HOLDOUT_END

FIRST_LEVEL = 0.1  # the last is PRECISION
LOWEST_FLOOR = 0.001  # in levels
_STEEPEST_FALL = 100.0
_MOST_IN_A_STAGE = 12


class Path(ABC):
    """A path of stages, each scored by the holdout's error or, without one, by generalised cross-validation."""

    fewest_in_a_stage: int
    stage_goes_on: float  # while a sweep cuts the score to this share
    loosest_tolerance: float

    def __init__(self, problem: Problem, parameters: Parameters) -> None:
        self.problem, self.parameters = problem, parameters
        self.rng = np.random.default_rng(parameters.seed)
        self.limits = highest_ranks(problem.shape, parameters)
        self.held_errors: list[Floats] = []  # of each stage so far

    @abstractmethod
    def search(self) -> Iterate:
        """The last stage worth keeping."""

    def settle(self, train: BlockTT, level: float) -> tuple[BlockTT, StopReason]:
        """Converge at one level."""
        relaxation, rmse = Relaxation(), 1.0
        for _ in range(self.parameters.max_iterations or MOST_ITERATIONS):
            if reason := self.problem.monitor.limit_reached():
                return pruned(train), reason
            tolerance = self.tolerance(rmse)
            after = sweep(
                self.problem, pruned(train) if train.S[-1] == 0 else train, level, 0, relaxation.factor
            )
            after, residuals = thresholded(self.problem, after, level)
            state = self.problem.record("final fit", train, after, level, tolerance, residuals)
            train, rmse = after, state.rmse
            relaxation.observe(state.change)
            if state.settled(tolerance):
                return pruned(train, tolerance), "converged"
            if rmse < EXACT and self.parameters.tolerance is None:
                return pruned(train, EXACT), "exact_fit"
        return pruned(train), "max_iterations"

    def tolerance(self, rmse: float = 1.0) -> float:
        """The user's tolerance or, by default, one that is well inside the fit's error."""
        given = self.parameters.tolerance
        return min(max(0.02 * rmse, 1e-6), self.loosest_tolerance) if given is None else given

    def first_stage(
        self, constant_ranks: tuple[int, int], spectral_ranks: tuple[int, int], level: float
    ) -> Iterate:
        """Start from a constant or, if the values have no mean, from their spectrum. Ranks are (first, inner)."""
        cells = self.problem.cells
        # For a matrix, sweeps are the power method, which needs no help.
        is_led = cells.order == 2 or has_mean(cells.values)
        cores, (first, inner) = (
            (self._constant, constant_ranks) if is_led else (self._spectral, spectral_ranks)
        )
        wanted = self._allowed([first, *[inner] * (cells.order - 2)])
        return self.stage(self.at_ranks(self._zero(cores(wanted)), wanted), level)

    def _constant(self, ranks: list[int]) -> list[Floats]:
        return [np.full((1, size, 1), size**-0.5) for size in self.problem.shape[1:]]

    def _spectral(self, ranks: list[int]) -> list[Floats]:
        cells = self.problem.cells.transposed(self.problem.axis_order)
        return [as_core(slices) for slices in spectral_train(cells, ranks, self.rng)[1:]]

    def _zero(self, cores: list[Floats]) -> BlockTT:
        rank = len(cores[0])
        return BlockTT(
            np.zeros((self.problem.shape[0], rank)), np.zeros(rank), tuple(cores), self.problem.axis_order
        )

    def stage(self, train: BlockTT, level: float) -> Iterate:
        """A few iterations at one level."""
        previous = inf
        for count in range(1, _MOST_IN_A_STAGE + 1):
            state = self.step(train, level, count)
            train, score = state.train, self.score(state)
            stalled = count >= self.fewest_in_a_stage and score >= self.stage_goes_on * previous
            if stalled or self.problem.monitor.limit_reached(HOLDOUT_END):
                break
            previous = score
        self.held_errors.append(state.held_errors)
        return state

    def step(self, train: BlockTT, level: float, count: int) -> Iterate:
        """A stage's iteration. The floor starts high, so that new components wake, and then falls."""
        after = sweep(self.problem, train, level, level * max(0.3 ** (count - 1), LOWEST_FLOOR))
        return self.problem.record("path", train, after, level, self.tolerance())

    def better(self, best: Iterate, fall: float = 1.0, first: bool = False, inner: bool = False) -> Iterate:
        """The stage after one move if it scores better, and otherwise `best`."""
        level = max(best.level / fall, min(best.level, PRECISION))
        train = self.raised(best.train, first, inner)
        if self.is_over(best) or (train is best.train and level == best.level):
            return best
        trial = self.stage(train, level)
        return trial if self.score(trial) < WORTHWHILE * self.score(best) else best

    def raised(self, train: BlockTT, first: bool = False, inner: bool = False) -> BlockTT:
        """The train at the next ranks up."""
        raises = zip(train.ranks, [first, *[inner] * len(train.cores)], strict=False)
        return self.at_ranks(train, [rank + up * max(1, round(0.4 * rank)) for rank, up in raises])

    def at_ranks(self, train: BlockTT, wanted: list[int]) -> BlockTT:
        """The train at these ranks. If the limits allow no more, it is the very train that was given."""
        ranks = self._allowed(wanted)
        return train if ranks == train.ranks else widened(train, ranks, self.rng)

    def _allowed(self, wanted: list[int]) -> list[int]:
        return feasible_ranks(
            self.problem.shape, [min(pair) for pair in zip(wanted, self.limits, strict=True)]
        )

    def is_over(self, best: Iterate, enough: float = EXACT) -> bool:
        exact = max(best.rmse, rms(best.held_errors)) < enough
        return exact or self.problem.monitor.limit_reached(HOLDOUT_END) is not None

    def score(self, state: Iterate) -> float:
        if len(state.held_errors):
            return sqrt(np.mean(state.held_errors**2))
        train = state.train
        freedom = train.S / np.maximum(train.S + state.level, 1e-300)  # the share that a ridge leaves
        per_component = len(train.U) + train.cores[0][0].size - 2 * np.arange(len(train.S)) - 1
        inner = sum(core.size - len(core) ** 2 for core in train.cores[1:])
        spare = 1 - (freedom @ per_component + freedom[0] * inner) / len(self.problem)
        return state.rmse / spare if spare > 0 else inf


def next_fall(fall: float, before: Iterate, after: Iterate) -> float:
    """An error that falls with the level is all bias. The ranks then suffice, and the path can hurry."""
    return min(fall**2, _STEEPEST_FALL) if after.rmse < before.rmse / fall**0.9 else FALL
