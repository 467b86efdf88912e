"""Runs chains side by side, in rounds, and keeps the running mean of their blend."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats, Singles
from tensorfill.core.report import StopReason
from tensorfill.solver.algebra.rounding import Term
from tensorfill.solver.kernels.threads import for_each, thread_count
from tensorfill.solver.sampler.chain import Chain, Data
from tensorfill.solver.sampler.draws import Draws
from tensorfill.solver.sampler.gauge import Gauge

# Chains take a thread each, unless their sweeps are so short that they would only fight over the GIL,
# or so long that each can keep more threads busy than there are chains.
_MOSTLY_PYTHON, _SHORT = 0.0006, 0.005


@dataclass(eq=False)
class Member:
    chain: Chain
    weight: float = 1.0
    latest: Singles | None = None  # on the gauge's cells; None once the chain has broken down
    draws: Draws | None = None

    @property
    def lean(self) -> bool:
        return self.chain.style.learns_ranks

    @property
    def values(self) -> Floats:
        """The mean of its draws so far, or else the latest."""
        return np.asarray(self.latest, float) if self.draws is None else self.draws.mean

    @property
    def terms(self) -> list[Term]:
        return (
            [Term(self.chain.draw().arrays, self.weight)]
            if self.draws is None
            else self.draws.terms(self.weight)
        )


class Ensemble:
    def __init__(self, chains: Sequence[Chain], data: Data, gauge: Gauge, stride: int) -> None:
        self.data, self.gauge, self.stride = data, gauge, stride
        self.members = [Member(chain, latest=chain.factors.at(gauge.keys)) for chain in chains]
        self.keep(self.members)

    @property
    def values(self) -> Floats:
        return sum((member.weight * member.values for member in self.members), np.zeros(len(self.gauge.keys)))

    def keep(self, members: Sequence[Member]) -> None:
        """Go on with these alone, their weights scaled to sum to 1."""
        self.members, total = list(members), sum(member.weight for member in members)
        for member in members:
            member.weight /= total

    def round(self, phase: str, keep_draws: bool = False, noise: float = 0.0) -> bool:
        """Sweep each chain `stride` times. Returns whether the blend has settled, given its `noise`."""
        seconds = max(
            (member.chain.sweep_seconds(len(self.data.values)) for member in self.members), default=0
        )
        if _MOSTLY_PYTHON < seconds and (seconds < _SHORT or len(self.members) >= thread_count()):
            for_each(lambda member: self._advance(member, keep_draws), self.members)
        else:
            for member in self.members:
                self._advance(member, keep_draws)
        self.keep([member for member in self.members if member.latest is not None])
        ranks = (
            max(self.members, key=lambda member: member.weight).chain.factors.ranks if self.members else [1]
        )
        return self.gauge.record(phase, ranks, self.values, noise)

    def run(self, phase: str, rounds: int, until: float, keep_draws: bool = False) -> StopReason | None:
        """Up to `rounds` rounds, stopping when the share `until` of the user's limits is spent."""
        for _ in range(rounds):
            if reason := self.gauge.monitor.limit_reached(until):
                return reason
            self.round(phase, keep_draws)
        return None

    def _advance(self, member: Member, keep_draws: bool) -> None:
        """A chain that overflows drops out, and the rest go on."""
        member.latest = None
        try:
            with np.errstate(all="ignore"):
                for _ in range(self.stride):
                    member.chain.sweep(self.data)
        except np.linalg.LinAlgError:
            return
        values, draw = member.chain.factors.at(self.gauge.keys), member.chain.draw()
        if not all(np.isfinite(array).all() for array in (values, *draw.arrays)):
            return
        member.latest = values
        if keep_draws:
            member.draws = member.draws or Draws(len(values))
            member.draws.add(draw, values)
        else:
            member.draws = None
