"""Whether the low-rank expert should fold a time axis on one of its cycles. A quick, rough fit of each decides."""

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.kernels.layout import pack
from tensorfill.solver.measures import CLEAR, advantage, rms
from tensorfill.solver.monitor import SEARCH_END, Monitor
from tensorfill.solver.predict.judging import judge
from tensorfill.solver.prepare.folding import Fold, cycle_folds
from tensorfill.solver.prepare.frame import Frame
from tensorfill.solver.prepare.quantities import Quantities
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.sampler.factorisations.cp import CP
from tensorfill.solver.sampler.workspace import Workspace
from tensorfill.solver.task import Task


def best_fold(
    cells: Observations,
    split: Split,
    quantities: Quantities,
    corrected: bool,
    parameters: Parameters,
    monitor: Monitor,
) -> Fold:
    """The best fold if it clearly beats none. `cells` are in standard units."""
    unfolded = Fold.of(cells.shape, None)

    def errors_with(fold: Fold) -> Floats:
        tidy = Frame.of(cells, fold, quantities, has_priors=True).tidied(cells)
        estimates = _rough_estimates(Task.of(tidy, split, parameters, monitor), tidy)
        return judge(cells, split, estimates, 1, corrected).estimates - cells.values[split.held]

    if not (folds := cycle_folds(cells)):
        return unfolded
    whole, *folded = map(errors_with, [unfolded, *folds])
    best = int(np.argmin([rms(errors) for errors in folded]))
    helps = advantage(folded[best], whole) > CLEAR and not monitor.limit_reached(SEARCH_END)
    return folds[best] if helps else unfolded


def _rough_estimates(task: Task, wanted: Observations) -> Floats:
    """The mean of one short chain's draws."""
    workspace, rng = Workspace.of(task), np.random.default_rng(task.parameters.seed)
    rank = min(policy.MOST_RANK // 2, workspace.effort.cp_rank(2))
    chain = workspace.rich_chain(CP, [rank], policy.RICH[0], rng)
    ensemble, rounds = Ensemble([chain], workspace, policy.STRIDE), policy.FEWEST_SWEEPS // policy.STRIDE
    keys, total, draws = pack(wanted.indices, wanted.shape), np.zeros(len(wanted)), 0
    ensemble.run("folding", rounds, SEARCH_END)
    while draws < rounds and ensemble.members and not ensemble.run("folding", 1, SEARCH_END):
        total, draws = total + np.nan_to_num(chain.factors.at(keys)), draws + 1
    return total / max(draws, 1)
