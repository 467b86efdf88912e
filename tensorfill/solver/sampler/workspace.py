"""A task's cells with their axes in one order, and all that the chains on them share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorfill.solver.algebra.spectral import has_mean
from tensorfill.solver.kernels.layout import SortedObservations
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.chain import Chain
from tensorfill.solver.sampler.effort import Effort
from tensorfill.solver.sampler.factorisations.base import Factorisation
from tensorfill.solver.sampler.factorisations.cp import CP
from tensorfill.solver.sampler.gauge import Gauge
from tensorfill.solver.sampler.policy import Assumptions
from tensorfill.solver.sampler.state import ChainState, Stage
from tensorfill.solver.task import Task


@dataclass(frozen=True)
class Workspace:
    order: tuple[int, ...]
    task: Task  # with its axes in that order
    cells: SortedObservations
    gauge: Gauge
    effort: Effort

    @staticmethod
    def of(task: Task, order: Sequence[int] | None = None) -> Workspace:
        order = tuple(order or range(task.kept.order))
        task = task.transposed(order)
        effort = Effort(task.kept.shape, len(task.kept), task.parameters.most_numbers, task.effort)
        return Workspace(order, task, SortedObservations(task.kept), Gauge(task), effort)

    def with_effort(self, share: float) -> Workspace:
        return replace(self, effort=replace(self.effort, share=share * self.effort.share))

    def lean_chain(
        self,
        kind: type[Factorisation],
        rank: int,
        limits: Sequence[int],
        assumptions: Assumptions,
        rng: np.random.Generator,
    ) -> Chain:
        """A chain that starts at `rank`, and learns its ranks within `limits`."""
        kept = self.task.kept
        ranks, hot = kind.ranks_at(rank, kept.shape, limits), has_mean(kept.values)
        start = (
            kind.near_the_mean(kept.shape, ranks, rng) if hot else kind.from_the_spectrum(kept, ranks, rng)
        )
        return Chain(self._state(start, assumptions, limits, hot, "search", rng), self.cells)

    def chain_from(
        self, start: Factorisation, assumptions: Assumptions, limits: Sequence[int], rng: np.random.Generator
    ) -> Chain:
        """A chain that searches on from these factors."""
        return Chain(self._state(start, assumptions, limits, False, "search", rng), self.cells)

    def rich_chain(
        self,
        kind: type[Factorisation],
        ranks: Sequence[int],
        assumptions: Assumptions,
        rng: np.random.Generator,
    ) -> Chain:
        start = kind.near_the_mean(self.effort.shape, ranks, rng)
        return Chain(self._state(start, assumptions, ranks, True, "burn-in", rng), self.cells)

    def widened_chain(
        self, lean: Chain, rank: int, assumptions: Assumptions, rng: np.random.Generator
    ) -> Chain:
        """A rich CP chain that starts from a lean one's components, and so need not cool. `lean` is CP, or a matrix."""
        arrays, found = CP.near_the_mean(self.effort.shape, [rank], rng).arrays(), lean.factors.arrays()
        for array, own in zip(arrays, found, strict=True):
            array[:, 0, : own[0].size] = own.reshape(len(own), -1)[:, :rank]
        state = self._state(CP(arrays), assumptions, [rank], False, "burn-in", rng)
        return Chain(replace(state, noise=lean.noise, sweeps=policy.WARM_SWEEPS // 2), self.cells)

    def _state(
        self,
        start: Factorisation,
        assumptions: Assumptions,
        limits: Sequence[int],
        hot: bool,
        stage: Stage,
        rng: np.random.Generator,
    ) -> ChainState:
        seed, values = int(rng.integers(2**31)), self.cells.values
        return ChainState(
            start.name,
            start.arrays(),
            assumptions,
            list(limits),
            seed,
            hot,
            stage,
            first_rank=max(start.ranks),
            threshold=float(values.min() + values.max()) / 2 if self.task.is_binary else None,
        )
