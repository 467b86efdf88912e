"""The experts that see a whole table at once. Each runs only where it can help."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tensorfill.core.arrays import Floats, Integers, Mask
from tensorfill.core.observations import Observations
from tensorfill.solver.algebra.gaussian import Round
from tensorfill.solver.experts import dynamics, records
from tensorfill.solver.experts.columns import Filling, Scaling, known_columns, scaled_groups
from tensorfill.solver.experts.records import MOST_COLUMNS, Gaussian, Trees, View
from tensorfill.solver.holdout.split import Divided
from tensorfill.solver.kernels.threads import in_threads
from tensorfill.solver.measures import CLEAR, ENOUGH, FEW, NEGLIGIBLE, PRECISION, advantage, rms
from tensorfill.solver.predict.advice import Advice, Consultation
from tensorfill.solver.predict.identities import Identities
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.panel import Panel

DYNAMICS, GAUSSIAN, TREES = ("dynamics", "seasonal dynamics"), "Gaussian", ("trees", "trees on the Gaussian")
# A few series may be unrelated, and then each does best alone. Among many, some are always related.
_ALONE, _FEW_SERIES = "dynamics of each series", 8
# Where neighbouring rows cut the Gaussian's error to less than this share, trees add nothing.
_PAST_HELPS = 0.75

Fillings = dict[str, Filling]
_Experts = dict[str, Callable[[Floats], Filling | View]]


@dataclass(frozen=True)
class RowModel:
    """The experts for records, fitted. They fill any table of the same columns."""

    gaussian: Gaussian
    trees: list[Trees] | None

    def fill(self, view: View) -> Fillings:
        """`view` is this Gaussian's."""
        found = {GAUSSIAN: view.filling}
        if (trees := self.trees) is not None:
            direct, residual = (view.filling.means.copy() for _ in TREES)
            in_threads(lambda number: trees[number].fill(view, direct, residual), range(len(trees)))
            found |= dict(zip(TREES, (Filling(direct), Filling(residual)), strict=True))
        return found


@dataclass(frozen=True)
class Specialists:
    panel: Panel
    seed: int
    is_late: Callable[[], bool] = bool

    def consult(self, numbers: Divided, categories: Divided) -> Consultation | None:
        """Numbers need a holdout to weigh the specialists by. Categories have nothing else to go by."""
        if not (len(held := numbers.held) or len(categories.cells)):
            return None
        trial = self.panel.table(numbers.kept, categories.kept)
        if not (experts := self._experts(trial)) or self.is_late():
            return None
        tables = trial, self.panel.table(numbers.cells, categories.cells)
        found = self._fillings(experts, tables, partial(self._suits_trees, trial, held))
        first, second = (advice(self.panel, *pair) for pair in zip(tables, found, strict=True))
        return Consultation(first, _as_doubtful(second, first))

    def consult_again(
        self, names: Sequence[str], numbers: Observations, categories: Observations
    ) -> Consultation | None:
        """Consult the specialists that an earlier fit did, with no holdout. None if they do not all suit this table."""
        experts = self._experts(table := self.panel.table(numbers, categories))
        if list(experts) != [name for name in names if name not in TREES]:
            return None
        (fillings,) = self._fillings(experts, [table], lambda _: TREES[0] in names)
        return Consultation(found := advice(self.panel, table, fillings), found)

    def _fillings(
        self, experts: _Experts, tables: Sequence[Floats], needs_trees: Callable[[Fillings], bool]
    ) -> list[Fillings]:
        """Each table's. `needs_trees` is asked of the first, once the other experts have filled it."""
        jobs = [(name, number) for name in experts for number in range(len(tables))]
        done = in_threads(lambda job: experts[jobs[job][0]](tables[jobs[job][1]]), range(len(jobs)))
        found: list[Fillings] = [{} for _ in tables]
        for (name, number), result in zip(jobs, done, strict=True):
            found[number][name] = result.filling if isinstance(result, View) else result
        if needs_trees(found[0]):
            for fillings, view in zip(found, [each for each in done if isinstance(each, View)], strict=True):
                fillings |= self.row_model(view, np.isnan(view.rows).any(0)).fill(view)
        return found

    def view(self, table: Floats) -> View:
        """Fit the Gaussian to the table."""
        return Gaussian.of(table, self.seed, self.is_late).view(table)

    def row_model(self, view: View, with_trees: Mask | None) -> RowModel:
        """`with_trees` marks the columns whose quantities get trees."""
        gaussian = view.gaussian
        if with_trees is None:
            return RowModel(gaussian, None)
        owners = np.searchsorted(self.panel.starts, gaussian.columns, "right") - 1
        wanted = np.unique(owners[with_trees[gaussian.columns]])

        def grow(number: int) -> Trees | None:
            own, is_category = owners == wanted[number], bool(self.panel.levels.counts[wanted[number]])
            if self.is_late():
                return None
            return Trees.of(gaussian, view.table, own, is_category, len(wanted), self.seed)

        return RowModel(gaussian, [each for each in in_threads(grow, range(len(wanted))) if each])

    def _experts(self, table: Floats) -> _Experts:
        panel, width = self.panel, len(known_columns(table))
        experts: _Experts = {}
        if panel.along is not None and width:
            recent = partial(dynamics.recent, seed=self.seed)
            kinds = {
                DYNAMICS[0]: recent,
                DYNAMICS[1]: partial(dynamics.seasonal, cycles=panel.cycles, seed=self.seed),
            }
            if 1 < width <= _FEW_SERIES:
                kinds[_ALONE] = partial(recent, is_joint=False)
            experts |= {name: partial(dynamics.filling, each, self.is_late) for name, each in kinds.items()}
        if _suits_the_gaussian(panel, table):
            experts[GAUSSIAN] = self.view
        return experts

    def _suits_trees(self, table: Floats, held: Observations, fillings: Fillings) -> bool:
        if GAUSSIAN not in fillings or table[..., 0].size < 2 * ENOUGH or self.is_late():
            return False
        panel, errors = self.panel, {}
        for name, filling in fillings.items():
            misses = held.values - panel.numbers(filling.means, held.indices)
            errors[name] = rms(np.nan_to_num(panel.quantities.shortest(held.indices, misses)))
        has_more_to_learn = errors[GAUSSIAN] > NEGLIGIBLE or bool(panel.levels.quantities)
        return has_more_to_learn and min(errors.values()) >= _PAST_HELPS * errors[GAUSSIAN]


def _suits_the_gaussian(panel: Panel, table: Floats) -> bool:
    width = len(known_columns(table))
    return panel.across == panel.quantities.axis and 1 < width <= min(MOST_COLUMNS, table[..., 0].size)


def gaussian_models(
    panel: Panel, table: Floats, seed: int
) -> Iterator[tuple[Integers, Scaling, Iterator[Round]]]:
    """For each group of columns, a model under which its cells are jointly Gaussian: of series, or of records."""
    if panel.along is not None:
        for columns, scaling, smoother in dynamics.seasonal(table, panel.cycles, seed):
            yield columns, scaling, smoother.rounds()
    elif _suits_the_gaussian(panel, table):
        for columns, scaling, group in scaled_groups(table, MOST_COLUMNS, warps=True):
            yield columns, scaling, records.rounds(group, seed)


def gaussian_shares(trial: Advice | None, held: Observations, errors: Floats) -> Floats:
    """For each number of a table of records: 1 if the Gaussian describes it, and 0 if the mixture is clearly better.

    A mixture's estimates are drawn towards the mean, which would bias a regression on its draws.
    `errors` are its own on the `held` cells.
    """
    column, count = held.quantity_column()
    if trial is None or trial.panel.along is not None or not len(held):
        return np.zeros(count)
    own = np.nan_to_num(held.values - trial.panel.numbers(trial.means[GAUSSIAN], held.indices))
    leads = [
        advantage(errors[rows], own[rows]) if (rows := column == at).sum() >= FEW else 0
        for at in range(count)
    ]
    shares: Floats = np.clip(CLEAR + 0.5 - np.maximum(leads, advantage(errors, own)), 0, 1)
    return shares * (trial.panel.quantities.kinds <= Kind.positive)


def _as_doubtful(whole: Advice, trial: Advice) -> Advice:
    """The holdout calibrates the trial's deviations, so on the real gaps each column's must be as large as those."""
    is_gap = np.isnan(whole.table)
    logs = np.log(
        (trial.deviations + PRECISION) / (whole.deviations + PRECISION), where=is_gap, out=0.0 * is_gap
    )
    return replace(whole, deviations=whole.deviations * np.exp(logs.sum((0, 1)) / (is_gap.sum((0, 1)) + 1)))


def advice(panel: Panel, table: Floats, fillings: Fillings, identities: Identities | None = None) -> Advice:
    """The `identities` are sought in this table, unless they are known from an earlier one."""
    if identities is None:
        gaussian = fillings.get(GAUSSIAN)
        identities = Identities.of(panel, table, gaussian.means) if gaussian else Identities(panel, [])
    sources = [name for name in DYNAMICS if name in fillings] or [GAUSSIAN]
    deviations = np.mean([np.asarray(fillings[name].deviations) for name in sources], 0)
    return Advice(panel, table, {name: each.means for name, each in fillings.items()}, deviations, identities)
