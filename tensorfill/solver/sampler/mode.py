"""The short way, for a given rank that the cells pin down: one chain, taken to its posterior mode."""

from tensorfill.core.observations import Observations
from tensorfill.solver.sampler.blend import Blend
from tensorfill.solver.solution import Resume, Solution

_MOST_ROUNDS = 100


class Mode(Blend):
    def solve(self) -> tuple[Solution, Resume]:
        ensemble = self._ensemble
        for member in ensemble.members:
            member.chain.fix_ranks(ensemble.data)
            member.chain.quench()
        return self._converge(0.85 if len(ensemble.gauge.held) else 1), self._resume

    def _resume(self, cells: Observations) -> Solution:
        self._move_to(cells)
        return self._converge(1)

    def _converge(self, until: float) -> Solution:
        ensemble = self._ensemble
        self._set_errors(ensemble.gauge.training_errors(ensemble.values))
        for _ in range(self._parameters.max_iterations or _MOST_ROUNDS):
            if reason := ensemble.gauge.monitor.limit_reached(until):
                return self._solution(reason)
            if ensemble.round("converging", noise=self._error):
                return self._solution("converged")
        return self._solution("effort_spent")
