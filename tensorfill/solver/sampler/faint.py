"""A longer search, for a tensor that has no mean and so few cells that the usual search finds nothing in it.

An ordinary chain then fits the largest values by chance, and stays stuck. This one sees little more than each
value's sign, and is kept noisy, so it wanders until it meets the structure.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tensorfill.solver.algebra.spectral import LOW_START
from tensorfill.solver.measures import ENOUGH, FEW, rms
from tensorfill.solver.monitor import SEARCH_END
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.sampler.factorisations.train import Train
from tensorfill.solver.sampler.workspace import Workspace


def faint_starts(workspace: Workspace, limits: list[int], rng: np.random.Generator) -> Iterator[Train]:
    """The trains that agree with the holdout beyond chance, for as long as the budget lasts."""
    task, kept = workspace.task, workspace.task.kept
    if len(task.held) < ENOUGH:
        return
    size = rms(np.tanh(policy.SQUASH * kept.values)) or 1
    kept, held = (
        replace(each, values=np.tanh(policy.SQUASH * each.values) / size) for each in (kept, task.held)
    )
    squashed = Workspace.of(replace(task, kept=kept, held=held))
    start = Train.from_the_spectrum(kept, Train.ranks_at(LOW_START, kept.shape, limits), rng)
    chain = squashed.chain_from(start, policy.WANDERING, limits, rng)
    ensemble, rounds = Ensemble([chain], squashed, 2 * policy.STRIDE), FEW // 2
    sweeps = min(2 * workspace.effort.seconds / start.sweep_seconds(len(kept)), policy.MOST_WANDERING)
    while chain.sweeps < sweeps and ensemble.members and not task.monitor.limit_reached(SEARCH_END):
        estimates = held.values - squashed.gauge.held_errors(ensemble.mean_of("search", rounds, SEARCH_END))
        products = held.values * np.tanh(policy.SQUASH * estimates)
        if products.sum() > policy.UNMISTAKABLE * np.linalg.norm(products):
            yield Train(chain.factors.arrays())
