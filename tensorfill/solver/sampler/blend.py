"""Takes a set of chains through burn-in, weighs them on the holdout, and samples them on all the cells."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import StopReason
from tensorfill.solver.algebra.ranks import train_size
from tensorfill.solver.prepare.quantities import rms
from tensorfill.solver.sampler.chain import Chain, Data
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.sampler.gauge import Gauge
from tensorfill.solver.sampler.result import rounded
from tensorfill.solver.sampler.search import Attempt, reordered
from tensorfill.solver.sampler.weighing import Weigher, drop_laggards
from tensorfill.solver.solution import Resume, Solution

_MOST_ROUNDS, _FEWEST_SWEEPS_IN_A_ROUND = 120, 3
_BURN_IN, _WEIGHING, _SETTLING, _SAMPLING = 0.35, 0.2, 0.05, 0.4  # shares of the rounds
_ROUNDING = 0.15  # of the error in the quieter cells
_NEGLIGIBLE = 1e-3
_ROUNDED_HARD = "The cap on the train's size may have cost accuracy. Raise max_factor_bytes, or try block-tt."


class Blend:
    def __init__(
        self, lean: Sequence[Attempt], rich: Sequence[Chain], parameters: Parameters, rng: np.random.Generator
    ) -> None:
        setting, self._exact = lean[0].setting, lean[0].exact
        self._order, self._effort = setting.order, setting.effort
        self._parameters, self._rng = parameters, rng
        self._weigher: Weigher | None = None
        chains = [*rich, *(attempt.chain for attempt in lean if np.isfinite(attempt.error))]
        seconds = sum(chain.sweep_seconds(self._effort.cells) for chain in rich)
        sweeps = self._effort.sweeps(seconds or 1)
        stride = max(-(-sweeps // _MOST_ROUNDS), _FEWEST_SWEEPS_IN_A_ROUND if seconds < 0.01 else 1)
        self._rounds, self._ensemble = sweeps / stride, Ensemble(chains, setting.data, setting.gauge, stride)
        self._error = self._finest = min(attempt.error for attempt in lean)

    def solve(self) -> tuple[Solution, Resume]:
        ensemble = self._ensemble
        if self._exact or self._burn_in():
            self._exact, self._error = True, rms(ensemble.gauge.training_errors(ensemble.values))
            self._first = self._solution("exact_fit")
            return self._first, self._resume_exact
        for member in ensemble.members:
            member.chain.fix_ranks(ensemble.data)
        if not len(ensemble.gauge.held):
            ensemble.keep([member for member in ensemble.members if not member.lean] or ensemble.members)
            self._set_errors(ensemble.gauge.training_errors(ensemble.values))
            return self._sample(), self._resume
        reason = ensemble.run("weighing", self._share(_WEIGHING), until=0.65, keep_draws=True)
        self._weigher = Weigher(ensemble, prefers_lean=self._parameters.method == "cp")
        cross_fitted = self._weigher.weigh()
        self._set_errors(ensemble.gauge.held_errors(ensemble.values))
        solution = self._solution(reason or "effort_spent")
        # Scores must not be flattered by the weights, nor spared what rounding cost.
        held = ensemble.gauge.indices[: len(cross_fitted), np.argsort(self._order)]
        rounding = solution.train.at(np.ascontiguousarray(held)) - ensemble.values[: len(held)]
        self._first = replace(solution, cross_fitted=cross_fitted + rounding)
        self._release()
        return self._first, self._resume

    def _burn_in(self) -> bool:
        """Returns whether a lean chain went on to fit exactly, in which case it alone is kept."""
        ensemble = self._ensemble
        for member in ensemble.members:
            member.chain.elaborate()
        for until, lean_slack in [(0.4, 2.0), (0.45, 1.5), (0.5, 1.15)]:
            ensemble.run("burn-in", self._share(_BURN_IN / 3), until)
            for member in ensemble.members:
                if member.lean and ensemble.gauge.is_exact(member.values, member.chain.numbers):
                    ensemble.keep([member])
                    return True
            drop_laggards(ensemble, lean_slack)
        return False

    def _set_errors(self, errors: Floats) -> None:
        """The RMS error, and the level of the quieter cells, which rounding must not disturb."""
        self._error = rms(errors)
        self._finest = max(float(np.quantile(np.abs(errors), 1 / 3)), self._error / 20)

    def _share(self, share: float) -> int:
        return max(1, round(share * self._rounds))

    def _resume_exact(self, cells: Observations) -> Solution:
        """The holdout has nothing to add, unless some of it is still missed."""
        gauge, values = self._ensemble.gauge, self._ensemble.values
        if np.abs(gauge.held_errors(values)).max() <= 100 * rms(gauge.training_errors(values)):
            return self._first
        self._move_to(cells)
        self._ensemble.run("sampling", 5, until=1)
        self._error = rms(self._ensemble.gauge.training_errors(self._ensemble.values))
        return self._solution("exact_fit")

    def _resume(self, cells: Observations) -> Solution:
        if reason := self._ensemble.gauge.monitor.limit_reached(0.9):
            return replace(self._first, stop_reason=reason)
        self._move_to(cells)
        self._ensemble.run("sampling", self._share(_SETTLING), until=0.7)
        return self._sample()

    def _release(self) -> None:
        """Free all that belongs to the training cells."""
        for member in self._ensemble.members:
            member.chain.forget_cells()
            member.draws = None
        self._ensemble.data.release()

    def _move_to(self, cells: Observations) -> None:
        self._release()
        ensemble, cells = self._ensemble, reordered(cells, self._order)
        ensemble.data, old = Data(cells), ensemble.gauge
        ensemble.gauge = Gauge(cells, cells.take(np.zeros(0, np.int64)), old.monitor, old.tolerance)
        for member in ensemble.members:
            member.latest = member.chain.factors.at(ensemble.gauge.keys)

    def _sample(self) -> Solution:
        reason = self._draw()
        if self._weigher is not None:
            self._weigher.reweigh()
        return self._solution(reason)

    def _draw(self) -> StopReason:
        """Draw until the running mean settles. A user who sets when to stop may ask for more than the usual effort."""
        ensemble, planned = self._ensemble, self._share(_SAMPLING)
        least, most = planned, 1.5 * planned
        if self._parameters.tolerance is not None:
            least, most = 3, 20 * planned if self._parameters.max_iterations is None else np.inf
        for done in count(1):
            if reason := ensemble.gauge.monitor.limit_reached():
                return reason
            if ensemble.round("sampling", keep_draws=True, noise=self._error) and done >= least:
                return "converged"
            if done >= most:
                break
        return "effort_spent"

    def _solution(self, reason: StopReason) -> Solution:
        members = self._ensemble.members
        tolerance = 2 * self._error if self._exact else _ROUNDING * self._finest
        if self._parameters.method == "cp" and not self._exact and all(member.lean for member in members):
            tolerance = self._error * min(np.sqrt(2 * sum(self._effort.shape) / self._effort.cells), 0.5)
        given = self._parameters
        solution = rounded(self._ensemble, self._order, self._effort, tolerance, given, reason, self._rng)
        free = given.method != "cp" and given.rank is None and given.tt_rank is None
        higher = [rank + 1 for rank in solution.train.ranks]
        capped = not self._exact and train_size(self._effort.shape, higher) > self._effort.most_numbers
        if free and (capped or solution.rounding_error > max(self._error / 2, _NEGLIGIBLE)):
            return replace(solution, warnings=(_ROUNDED_HARD,))
        return solution
