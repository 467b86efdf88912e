"""Chains as a model keeps them: one state of each, from which they can go on, on the same cells or on more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorfill.core.arrays import Integers
from tensorfill.solver.sampler.chain import Chain
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.sampler.state import ChainState
from tensorfill.solver.sampler.workspace import Workspace
from tensorfill.solver.task import Task


@dataclass(frozen=True)
class SavedChains:
    """The heaviest comes first. Priors and noise levels are left out, as one sweep learns them again."""

    states: list[ChainState]
    weights: list[float]
    order: tuple[int, ...]  # of the axes in their arrays
    error: float  # of their blend on the holdout, in standard units
    worth: int  # see `Ensemble`

    @staticmethod
    def of(ensemble: Ensemble, error: float) -> SavedChains | None:
        members = sorted(ensemble.members, key=lambda member: -member.weight)
        states = [replace(member.chain.state(), priors=[], noise_levels=None) for member in members]
        weights = [member.weight for member in members]
        return (
            SavedChains(states, weights, ensemble.workspace.order, error, ensemble.worth) if members else None
        )

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for state in self.states for array in state.arrays)

    def first(self, count: int) -> SavedChains:
        return replace(self, states=self.states[:count], weights=self.weights[:count])

    def within(self, most_bytes: int) -> SavedChains:
        """As many of the chains as fit in so many bytes, but at least one."""
        fitting = (self.first(count) for count in range(len(self.states), 1, -1))
        return next((each for each in fitting if each.nbytes <= most_bytes), self.first(1))

    def resumed(self, task: Task, places: Sequence[Integers] | None = None, stride: int = 1) -> Ensemble:
        """`places` says, for each axis of the task, where the saved slices now lie. Any others are new."""
        workspace, chains = Workspace.of(task, self.order), []
        shape = workspace.effort.shape
        grown = [at for at, size in enumerate(shape) if len(self.states[0].arrays[at]) < size]
        for state in self.states:
            arrays = list(state.arrays)
            for at in grown:
                assert places is not None
                arrays[at] = np.repeat(arrays[at].mean(0, keepdims=True), shape[at], 0)
                arrays[at][places[self.order[at]]] = state.arrays[at]
            chains.append(Chain(replace(state, arrays=arrays), workspace.cells))
            chains[-1].settle(grown)
        return Ensemble(chains, workspace, stride, self.weights, self.worth)
