"""Runs chains side by side, in rounds, and keeps the running mean of their blend."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats, Singles
from tensorfill.core.report import StopReason
from tensorfill.solver.algebra.rounding import Term
from tensorfill.solver.kernels.threads import for_each, thread_count
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.chain import Chain
from tensorfill.solver.sampler.draws import Draws
from tensorfill.solver.sampler.workspace import Workspace

# Chains take a thread each, unless their sweeps are so short that they would only fight over the GIL,
# or so long that each can keep more threads busy than there are chains. In seconds.
_MOSTLY_PYTHON, _SHORT = 0.0006, 0.005


@dataclass(eq=False)
class Member:
    chain: Chain
    weight: float
    latest: Singles  # on the gauge's cells
    draws: Draws | None = None

    @property
    def lean(self) -> bool:
        return self.chain.assumptions.lean

    @property
    def values(self) -> Floats:
        """The mean of its draws so far, or else the latest."""
        return np.asarray(self.latest, float) if self.draws is None else self.draws.mean

    @property
    def terms(self) -> list[Term]:
        if self.draws is None:
            return [Term(self.chain.factors.term().arrays, self.weight)]
        return self.draws.terms(self.weight)


class Ensemble:
    def __init__(
        self,
        chains: Sequence[Chain],
        workspace: Workspace,
        stride: int,
        weights: Sequence[float] | None = None,
        worth: int = policy.MOST_SWEEPS,
    ) -> None:
        """A round is `stride` sweeps. `worth` is the most sweeps that a whole fit of these cells can put to use."""
        self.workspace, self.gauge, self.stride, self.worth = workspace, workspace.gauge, stride, worth
        pairs = zip(chains, weights or [1.0] * len(chains), strict=True)
        self.keep([Member(chain, weight, chain.factors.at(self.gauge.keys)) for chain, weight in pairs])

    @property
    def values(self) -> Floats:
        return sum((member.weight * member.values for member in self.members), np.zeros(len(self.gauge.keys)))

    def keep(self, members: Sequence[Member]) -> None:
        """Go on with these alone, their weights scaled to sum to 1."""
        self.members, total = list(members), sum(member.weight for member in members)
        for member in members:
            member.weight /= total

    def round(self, phase: str, keep_draws: bool = False, noise: float = 0.0) -> bool:
        """Returns whether the blend has settled, given its `noise`. A chain that overflows drops out."""
        members, cells, sound = self.members, len(self.workspace.cells), set()

        def advance(member: Member) -> None:
            if self._advanced(member, keep_draws):
                sound.add(member)

        seconds = max((member.chain.factors.sweep_seconds(cells) for member in members), default=0)
        if _MOSTLY_PYTHON < seconds and (seconds < _SHORT or len(members) >= thread_count()):
            for_each(advance, members)
        else:
            for member in members:
                advance(member)
        self.keep([member for member in members if member in sound])
        ranks = max(self.members, key=lambda member: member.weight).chain.factors.ranks if sound else [1]
        return self.gauge.record(phase, ranks, self.values, noise)

    def run(self, phase: str, rounds: int, end: float, keep_draws: bool = False) -> StopReason | None:
        """Up to `rounds` rounds, stopping when the share `end` of the user's limits is spent."""
        for _ in range(rounds):
            if reason := self.gauge.monitor.limit_reached(end):
                return reason
            self.round(phase, keep_draws)
        return None

    def mean_of(self, phase: str, rounds: int, end: float) -> Floats:
        """As `run`, but gives the mean of the blend's values over those rounds, and keeps no draws."""
        total, done = 0.0 * self.values, 0
        while done < rounds and not self.run(phase, 1, end):
            total, done = total + self.values, done + 1
        return total / done if done else self.values

    def _advanced(self, member: Member, keep_draws: bool) -> bool:
        try:
            with np.errstate(all="ignore"):
                for _ in range(self.stride):
                    member.chain.sweep()
        except np.linalg.LinAlgError:
            return False
        values, draw = member.chain.factors.at(self.gauge.keys), member.chain.term()
        if not all(np.isfinite(array).all() for array in (values, *draw.arrays)):
            return False
        member.latest = values
        if keep_draws:
            member.draws = member.draws or Draws(draw, len(values))
            member.draws.add(draw, values)
        return True
