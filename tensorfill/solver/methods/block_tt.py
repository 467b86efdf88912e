"""method="block-tt": sampled tensor trains, of which one learns a rank for each edge."""

import numpy as np

from tensorfill.solver.sampler import policy, search
from tensorfill.solver.sampler.blend import blend
from tensorfill.solver.sampler.factorisations.train import Train
from tensorfill.solver.task import Method, Resume, Solution, Task


def solve(task: Task) -> tuple[Solution, Resume]:
    rng = np.random.default_rng(task.parameters.seed)
    lean = search.best_train(task, rng)
    workspace = lean.workspace
    ranks = workspace.effort.train_ranks(2, search.train_limits(workspace))
    rich = [] if lean.exact else [workspace.rich_chain(Train, ranks, each, rng) for each in policy.RICH[:2]]
    return blend(workspace, [lean], rich)


METHOD = Method(solve, has_priors=True)
