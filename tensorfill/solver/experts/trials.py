"""Choices that come before the low-rank fit, each decided by quick, rough fits: a log scale, a fold, and its effort."""

from dataclasses import dataclass, field

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.kernels.layout import pack
from tensorfill.solver.measures import CLEAR, MANY, advantage, rms
from tensorfill.solver.monitor import TRIALS_END, Monitor
from tensorfill.solver.predict.advice import Advice
from tensorfill.solver.predict.judging import judge
from tensorfill.solver.prepare.facts import is_a_table
from tensorfill.solver.prepare.folding import Fold, cycle_folds
from tensorfill.solver.prepare.frame import Frame
from tensorfill.solver.prepare.quantities import Quantities
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.ensemble import Ensemble
from tensorfill.solver.sampler.factorisations.cp import CP
from tensorfill.solver.sampler.search import best_train
from tensorfill.solver.sampler.workspace import Workspace
from tensorfill.solver.task import Task

_ROUGH_RANK = 32  # For a table with two axes, half as much serves.
_IMPOSSIBLE = 0.03  # a model that puts this share of positive values at 0 or below is the wrong model
# On a table, low rank never gets the full effort, since the specialists share its work. Behind one of them, it gets
# the lesser effort if this share of a rough fit cuts the error to that share, and else the minor one.
_SHARE_TRIED, _WORTHWHILE = 0.25, 0.99
_AHEAD, _LESSER_EFFORT, _MINOR_EFFORT = 0.5, 0.25, 0.1


@dataclass(frozen=True)
class Trials:
    cells: Observations  # in the user's units
    split: Split
    improves: bool
    parameters: Parameters
    monitor: Monitor
    _known: dict[tuple[Quantities, Fold], Floats] = field(default_factory=dict)

    def choose(self, plain: Quantities, centred: Quantities, logged: Quantities) -> Quantities:
        """Between values about their own zero, the same with no regard to that zero, and those with logs too.

        Shifts and logs would cost the first its exactness, if it is all but exactly of low rank.
        """
        chosen = logged if self._prefer_logs(logged, centred) else centred
        if chosen is plain or not len(self.split.held) or self.parameters.max_iterations or self._is_late:
            return chosen
        task = Task.of(self._tidy(plain, self.given_fold), self.split, self.parameters, self.monitor)
        lean = best_train(task, np.random.default_rng(self.parameters.seed))
        if lean.exact or chosen is centred:
            return plain if lean.exact else chosen
        return plain if 2 * lean.error < rms(self._errors(logged, plain)) else chosen

    def _prefer_logs(self, logged: Quantities, plain: Quantities) -> bool:
        """Logs are kept unless plain numbers give possible values, and miss by less in the user's own units."""
        held = self.cells.take(self.split.held)
        which = np.broadcast_to(plain.of_cells(held.indices), len(held))
        is_table, differ = is_a_table(self.cells), (logged.kinds != plain.kinds)[which]
        # A panel's largest units would decide the trial, at the cost of all the small ones.
        if differ.sum() < 2 or (is_table and self.cells.order > 2):
            return is_table
        with_logs, without = (self._errors(each, plain)[differ] for each in (logged, plain))
        estimates = held.values[differ] + without * plain.scales[which[differ]]
        if self._is_late or np.mean(estimates <= 1e-6 * held.values[differ]) > _IMPOSSIBLE:
            return True
        # Many cells can show which is better. A bare tensor then keeps its own scale, unless logs clearly win.
        allowed = CLEAR if differ.sum() < MANY else 0 if is_table else -CLEAR
        return advantage(without, with_logs) < allowed

    def _errors(self, quantities: Quantities, plain: Quantities) -> Floats:
        """On the held cells, in the standard units of `plain`."""
        held = self.cells.take(self.split.held)
        estimates = quantities.restore(held.indices, self._estimates(quantities, self.given_fold))
        return plain.shortest(
            held.indices,
            plain.standardise(held.indices, estimates) - plain.standardise(held.indices, held.values),
        )

    @property
    def given_fold(self) -> Fold:
        return Fold.of(self.cells.shape, self.parameters.fold)

    @property
    def _is_late(self) -> bool:
        return self.monitor.limit_reached(TRIALS_END) is not None

    def best_fold(self, quantities: Quantities) -> Fold:
        """The best fold on a known cycle, if it clearly beats none and the user has left the train's form open."""
        given = self.parameters
        if given.fold is not None or given.axis_order or given.has_ranks or not len(self.split.held):
            return self.given_fold
        unfolded, held = self.given_fold, quantities.observations(self.cells.take(self.split.held))
        if not (folds := cycle_folds(self.cells)):
            return unfolded
        whole, *folded = (
            quantities.shortest(held.indices, self._estimates(quantities, fold) - held.values)
            for fold in [unfolded, *folds]
        )
        best = int(np.argmin([rms(errors) for errors in folded]))
        helps = advantage(folded[best], whole) > CLEAR and not self._is_late
        return folds[best] if helps else unfolded

    def effort(self, quantities: Quantities, fold: Fold, advice: Advice | None) -> float:
        """Where a specialist beats a rough fit, low rank can only add a little to the mixture."""
        held = quantities.observations(self.cells.take(self.split.held))
        if advice is None or self.parameters.has_ranks or self._is_late:
            return 1.0
        if not len(held):  # only categories have gaps
            return _MINOR_EFFORT
        rough = self._estimates(quantities, fold)
        errors = quantities.shortest(
            held.indices, held.values - [rough, *advice.estimates(held.indices, rough)]
        )
        own, *others = sizes = np.abs(errors).mean(1)
        if own < min(others):
            return _AHEAD if is_a_table(self.cells) else 1.0
        best = errors[np.argmin(sizes)]
        adds = np.abs(best + _SHARE_TRIED * (errors[0] - best)).mean() < _WORTHWHILE * min(others)
        return _LESSER_EFFORT if adds else _MINOR_EFFORT

    def _estimates(self, quantities: Quantities, fold: Fold) -> Floats:
        """A rough fit's estimates of the held cells, in standard units."""
        if (key := (quantities, fold)) not in self._known:
            self._known[key] = self._fitted(quantities, fold)
        return self._known[key]

    def _fitted(self, quantities: Quantities, fold: Fold) -> Floats:
        tidy = self._tidy(quantities, fold)
        task = Task.of(tidy, self.split, self.parameters, self.monitor)
        is_flat = is_a_table(self.cells) and self.cells.order == 2
        fitted = _rough_estimates(task, tidy, _ROUGH_RANK // 2 if is_flat else _ROUGH_RANK)
        return judge(
            quantities.observations(self.cells), self.split, fitted, 1, quantities, self.improves
        ).estimates

    def _tidy(self, quantities: Quantities, fold: Fold) -> Observations:
        return Frame.of(self.cells, fold, quantities, has_priors=True).tidied(
            quantities.observations(self.cells)
        )


def _rough_estimates(task: Task, wanted: Observations, most_rank: int) -> Floats:
    """The mean of one short chain's draws."""
    workspace, rng = Workspace.of(task), np.random.default_rng(task.parameters.seed)
    rank = min(most_rank, workspace.effort.cp_rank(2))
    chain = workspace.rich_chain(CP, [rank], policy.RICH[0], rng)
    ensemble, rounds = Ensemble([chain], workspace, policy.STRIDE), policy.FEWEST_SWEEPS // policy.STRIDE
    keys, total, draws = pack(wanted.indices, wanted.shape), np.zeros(len(wanted)), 0
    ensemble.run("trials", rounds, TRIALS_END)
    while draws < rounds and ensemble.members and not ensemble.run("trials", 1, TRIALS_END):
        total, draws = total + np.nan_to_num(chain.factors.at(keys)), draws + 1
    return total / max(draws, 1)
