"""Convex Tucker (Tomioka, Hayashi and Kashima): the overlapped nuclear norm, by ADMM on the dense tensor.

It minimises 1/2 |P(Y - W)|^2 + shrinkage * mean over the axes of |W's unfolding|_* or, with a shrinkage
of 0, that mean alone among the tensors that match the observed cells.
"""

from dataclasses import replace
from math import inf, prod, sqrt

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.core.report import StopReason
from tensorfill.solver.algebra.components import Components, mode_product
from tensorfill.solver.algebra.tucker import within_limits
from tensorfill.solver.holdout.cross_fit import errors_of_the_best
from tensorfill.solver.kernels.threads import for_ranges
from tensorfill.solver.measures import rms
from tensorfill.solver.methods.paths import FALL, WORTHWHILE
from tensorfill.solver.monitor import HOLDOUT_END, Monitor, convergence_ratio
from tensorfill.solver.prepare.planning import dense_step_seconds
from tensorfill.solver.task import Method, Resume, Solution, Task

_TOLERANCE = 1e-4  # a stage on the path settles for its square root
_MOST_ITERATIONS = 400
_STEPS = 5  # ADMM steps in an iteration. The duality gap, which ends each, costs about two more.
_RELAXATION = 1.6
_PATH_LENGTH = 7
_SLOW_SECONDS = 0.02  # With longer steps, a time limit does not wait for the end of an iteration.


def solve(task: Task) -> tuple[Solution, Resume]:
    held, parameters, monitor = task.held, task.parameters, task.monitor
    admm = _Admm(task.kept, held, monitor)
    tolerance = _TOLERANCE if parameters.tolerance is None else parameters.tolerance
    most = parameters.max_iterations or _MOST_ITERATIONS

    def run(shrinkage: float, final: bool) -> Solution:
        reason = admm.run(shrinkage, tolerance if final else max(tolerance, sqrt(_TOLERANCE)), most, final)
        is_the_optimum = parameters.shrinkage is not None and reason != "time_limit"
        model, train, lost = within_limits(admm.components(), parameters, is_exact=is_the_optimum)
        return Solution(train, reason, shrinkage, model, rounding_error=lost)

    def resume(whole: Task) -> Solution:
        admm.observe(whole.kept, whole.held)
        reason = monitor.limit_reached()
        return replace(best, stop_reason=reason) if reason else run(best.shrinkage or 0, final=True)

    if parameters.shrinkage is not None or not len(held):
        best = run(parameters.shrinkage or 0, final=not len(held))
        return best, resume
    lowest, stages = inf, []
    for shrinkage in [*(admm.largest_singular_value / FALL ** np.arange(1, _PATH_LENGTH + 1)), 0]:
        solution = run(float(shrinkage), final=False)
        stages.append(errors := solution.train.at(held.indices) - held.values)
        previous = lowest
        if rms(errors) < lowest:
            best, lowest = solution, rms(errors)
        if lowest >= WORTHWHILE * previous or monitor.limit_reached(HOLDOUT_END):
            break
    return replace(best, cross_fitted=held.values + errors_of_the_best(task.parts, stages)), resume


METHOD = Method(solve)


class _Admm:
    """W, and for each axis a low-rank copy of it and that copy's multiplier, times `threshold`."""

    def __init__(self, cells: Observations, held: Observations, monitor: Monitor) -> None:
        self._shape, self._monitor = cells.shape, monitor
        self._is_slow = dense_step_seconds(cells.shape) > _SLOW_SECONDS
        self.observe(cells, held)
        self._W = np.zeros(prod(self._shape))
        self._W[self._seen] = cells.values
        self._copies = np.tile(self._W, (cells.order, 1))
        self._multipliers = np.zeros_like(self._copies)
        self._bases = [np.zeros((size, 0)) for size in self._shape]
        # Averaged over the unfoldings: about the shrinkage that makes W zero.
        spectra = self._spectra([self._W] * cells.order)
        self.largest_singular_value = float(np.mean([values.max() for values in spectra])) or 1.0
        self._threshold = 0.3 * self.largest_singular_value

    def observe(self, cells: Observations, held: Observations) -> None:
        self._values, self._held_values = cells.values, held.values
        self._seen, self._held = (
            np.ravel_multi_index(tuple(part.indices.T), self._shape) for part in (cells, held)
        )

    def run(self, shrinkage: float, tolerance: float, most: int, final: bool) -> StopReason:
        # Past this cap, a higher shrinkage would give zero just the same.
        shrinkage = min(shrinkage, 100 * self.largest_singular_value)
        for _ in range(most):
            before, U = self._W, self._leading_vectors()
            for _ in range(_STEPS):
                previous = self._W
                self._step(shrinkage)
                if self._is_slow and self._monitor.is_out_of_time(1.0 if final else HOLDOUT_END):
                    return "time_limit"
            self._balance(previous)
            errors, held_errors = self._W[self._seen] - self._values, self._W[self._held] - self._held_values
            objective, gap = self._objective_and_gap(shrinkage, errors)
            # Against the data's size where W is tiny, or a W that tends to zero would never settle.
            change = _norm(self._W - before) / (max(_norm(self._W), _norm(self._values)) or 1.0)
            ratio = convergence_ratio(U, self._leading_vectors())
            self._monitor.record(
                "final fit" if final else "path",
                [basis.shape[1] for basis in self._bases],
                ratio=ratio,
                change=change,
                objective=objective,
                train_rmse=rms(errors),
                holdout_rmse=rms(held_errors) if len(held_errors) else None,
                tolerance=tolerance,
                gap=gap,
            )
            if max(gap, change, ratio if final else 0) <= tolerance:
                return "converged"
            if reason := self._monitor.limit_reached(1.0 if final else HOLDOUT_END):
                return reason
        return "max_iterations"

    def components(self) -> Components:
        """W within the spans of its low-rank copies, where the optimum lies."""
        bases = [basis if basis.size else np.eye(len(basis), 1) for basis in self._bases]
        core = self._W.reshape(self._shape) * all(basis.size for basis in self._bases)
        for axis, basis in enumerate(bases):
            core = mode_product(core, basis.T, axis)
        return Components(bases, core)

    def _leading_vectors(self) -> Floats:
        """U without its faintest columns, which drift long after the gap has closed."""
        sizes = np.linalg.norm(self._bases[0].T @ self._unfolded(self._copies[0], 0), axis=1)
        return self._bases[0][:, sizes > sqrt(_TOLERANCE) * sizes.max(initial=0)]

    def _step(self, shrinkage: float) -> None:
        def shrink(first: int, last: int) -> None:
            for axis in range(first, last):
                copy, target = self._copies[axis], self._multipliers[axis]
                target += _RELAXATION * self._W
                target -= (_RELAXATION - 1) * copy
                self._bases[axis], low_rank = _soft_threshold(self._unfolded(target, axis), self._threshold)
                self._by_axis(copy, axis)[:] = low_rank.reshape(self._by_axis(copy, axis).shape)
                target -= copy

        for_ranges(shrink, len(self._shape), self._cost)
        self._W = (self._copies.sum(0) - self._multipliers.sum(0)) / len(self._shape)
        pull = self._threshold / (self._threshold + shrinkage)
        self._W[self._seen] = pull * self._values + (1 - pull) * self._W[self._seen]

    def _balance(self, previous: Floats) -> None:
        """Move the threshold so that the relative primal and dual residuals shrink together."""
        disagreement = sqrt(sum(_norm(copy - self._W) ** 2 for copy in self._copies))
        primal = disagreement * _norm(self._multipliers.ravel()) / len(self._shape)
        dual = _norm(self._W - previous) * _norm(self._W)
        if primal > 0 and dual > 0:
            factor = float(np.clip(sqrt(dual / primal / 2), 0.5, 2))
            self._threshold *= factor
            self._multipliers *= factor

    def _objective_and_gap(self, shrinkage: float, errors: Floats) -> tuple[float, float]:
        """The gap is to a feasible dual point: parts of spectral norm at most 1 whose mean is 0 off the cells."""
        order = len(self._shape)
        norm = float(np.mean([values.sum() for values in self._spectra([self._W] * order)]))
        excess = self._multipliers.mean(0)
        dual, excess[self._seen] = excess[self._seen], 0
        largest = max(values.max() for values in self._spectra(self._multipliers, excess))
        dual /= max(largest, self._threshold)
        lower = float(dual @ self._values - shrinkage * (dual @ dual) / 2)
        upper = norm + float(errors @ errors) / (2 * shrinkage) if shrinkage else norm
        return upper * shrinkage, float(np.clip(1 - lower / upper, 0, 1)) if upper > 0 else 0.0

    def _spectra(self, tensors: Floats | list[Floats], offset: Floats | float = 0.0) -> list[Floats]:
        """The singular values of each tensor, less `offset`, unfolded along its own axis."""
        spectra = [np.zeros(0)] * len(tensors)

        def work(first: int, last: int) -> None:
            for axis in range(first, last):
                matrix = self._unfolded(tensors[axis] - offset, axis)
                wide = matrix if len(matrix) <= matrix.shape[1] else matrix.T
                spectra[axis] = np.sqrt(np.maximum(np.linalg.eigvalsh(wide @ wide.T), 0))

        for_ranges(work, len(tensors), self._cost)
        return spectra

    @property
    def _cost(self) -> int:
        return prod(self._shape) * sum(100 + min(size, prod(self._shape) // size) for size in self._shape)

    def _by_axis(self, flat: Floats, axis: int) -> Floats:
        return flat.reshape(prod(self._shape[:axis]), self._shape[axis], -1).swapaxes(0, 1)

    def _unfolded(self, flat: Floats, axis: int) -> Floats:
        return self._by_axis(flat, axis).reshape(self._shape[axis], -1)


def _soft_threshold(matrix: Floats, threshold: float) -> tuple[Floats, Floats]:
    """The surviving left singular vectors, and the shrunken matrix. The smaller Gram matrix gives both."""
    tall = len(matrix) > matrix.shape[1]
    wide = matrix.T if tall else matrix
    squares, vectors = np.linalg.eigh(wide @ wide.T)
    surviving = np.flatnonzero(squares > threshold**2)[::-1]
    S, vectors = np.sqrt(squares[surviving]), vectors[:, surviving]
    scores = vectors.T @ wide
    shrunken = vectors * (1 - threshold / S) @ scores
    return (scores.T / S, shrunken.T) if tall else (vectors, shrunken)


def _norm(vector: Floats) -> float:
    return sqrt(vector @ vector)
