"""The one pipeline, which serves a whole fit, an update and new slices alike.

cells + axes -> prepare -> split -> experts -> weigh -> judge -> refit on all the cells -> model
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import OnProgress, Report
from tensorfill.solver import starts, updating
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.experts.low_rank import LowRankFit
from tensorfill.solver.experts.mean import Mean
from tensorfill.solver.experts.specialists import gaussian_shares
from tensorfill.solver.experts.weighing import weigh
from tensorfill.solver.holdout import persistence
from tensorfill.solver.holdout.scores import Contest, number_contest
from tensorfill.solver.kernels.threads import single_threaded_blas
from tensorfill.solver.memory import SPARE_BYTES, Memory
from tensorfill.solver.monitor import HOLDOUT_END
from tensorfill.solver.predict import categories
from tensorfill.solver.predict.advice import Advice
from tensorfill.solver.predict.categories import Categories
from tensorfill.solver.predict.correction import Correction
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.predict.floors import without_refuted_floors
from tensorfill.solver.predict.judging import Calibration, Judgement, judge
from tensorfill.solver.prepare.folding import Fold
from tensorfill.solver.prepare.kinds import Kind, presumed_floors
from tensorfill.solver.prepare.series import series_axis
from tensorfill.solver.reporting import describe
from tensorfill.solver.starts import Start


@dataclass(frozen=True)
class Result:
    estimator: Estimator
    report: Report
    components: dict[str, Floats]  # CP's or Tucker's own factors
    memory: Memory | None


def fit(cells: Observations, parameters: Parameters, on_progress: OnProgress | None) -> Result:
    with single_threaded_blas():
        return _run(starts.afresh(cells, parameters, on_progress))


def update(
    old: Result, cells: Observations, parameters: Parameters, on_progress: OnProgress | None
) -> Result:
    """`cells` are all of them, old and new. Where the earlier fit cannot be carried on, they are fitted afresh."""
    with single_threaded_blas(), suppress(updating.RefitNeededError):
        return _run(
            updating.from_earlier(old.estimator, old.report, old.memory, cells, parameters, on_progress)
        )
    return fit(cells, parameters, on_progress)


def transform(
    old: Estimator,
    report: Report,
    cells: Observations,
    axis: int,
    parameters: Parameters,
    are_alone: bool = False,
) -> Result:
    """A model of new slices, which `cells` number from 0 along `axis`.

    Those that `are_alone` teach one another nothing.
    """
    return replace(_run(starts.from_model(old, report, cells, axis, parameters, are_alone)), memory=None)


def _run(start: Start) -> Result:
    standard, split, quantities = start.numbers.cells, start.numbers.split, start.quantities
    trial, advice = start.advice or (None, None)
    low_rank, mean = start.low_rank.fit(standard, split), Mean().fit(standard, split)

    # A fit that time cut short is helped as auto always is, so that it is no worse than a simple rule.
    improves = start.improves or start.monitor.is_out_of_time(HOLDOUT_END)
    gain, fitted = 1.0 if start.earlier is None else start.earlier[1].gain, low_rank.estimates
    if start.may_fall_back and not (improves and series_axis(standard) is not None):
        gain, fitted = weigh(standard, split, low_rank.estimates, mean.estimates)

    judged = judge(standard, split, fitted, low_rank.unknowns, quantities, improves, trial)
    chances, contests = _categories(start, trial, advice)
    if len(held := start.numbers.held):
        contests.insert(
            0, number_contest(held, split, quantities, judged.estimates, judged.rivals, judged.ratios)
        )

    final, gains = low_rank.refit(), gain * (quantities.kinds != Kind.category)
    shifts, solution, frame = (1 - gains) * mean.refit(), final.solution, final.frame
    train = frame.train(solution.train, gains, shifts, start.parameters.most_numbers)
    estimator = _estimator(start, train, frame.fold, judged.calibration, final.inherited)
    if advice is not None and (recipe := judged.calibration.recipe or start.inherited.recipe):
        estimator = estimator.listed(recipe, advice)
    estimator = replace(estimator, categories=chances)
    if start.may_lift_floors:
        is_presumed = presumed_floors(start.cells, quantities.kinds, quantities.bounds, start.parameters)
        estimator = without_refuted_floors(estimator, is_presumed)

    own = solution.components
    components = {} if own is None else frame.components(own, gains, shifts).in_normal_form()
    contest = Contest.joined(contests) if contests else None
    report = describe(estimator, solution, contest, judged.shares, gain, start)
    return Result(estimator, report, components, _memory(start, final, train, judged, gain))


def _memory(start: Start, final: LowRankFit, train: BlockTT, judged: Judgement, gain: float) -> Memory:
    chains, held, cells = final.solution.chains, start.numbers.held, start.cells
    chains = chains and chains.within(train.nbytes + SPARE_BYTES)
    if start.earlier is not None:
        return replace(start.earlier[1], chains=chains, slices=final.frame.kept)
    errors = start.quantities.shortest(held.indices, held.values - judged.estimates)
    return Memory(
        chains,
        final.frame.kept,
        gain,
        start.effort,
        () if start.advice is None else tuple(start.advice.whole.means),
        (len(cells), float(prod(cells.shape) - len(cells))),
        persistence.learn(held, start.numbers.split, np.sign(errors), judged.ratios),
        gaussian_shares(start.advice and start.advice.trial, held, errors),
    )


def _categories(
    start: Start, trial: Advice | None, advice: Advice | None
) -> tuple[Categories | None, list[Contest]]:
    if not start.levels.quantities:
        return None, []
    weights, contests = categories.learn(start.categories, start.levels, trial)
    weights = weights if start.inherited.category_weights is None else start.inherited.category_weights
    return Categories.of(start.categories.cells, start.levels, weights, advice), contests


def _estimator(
    start: Start, train: BlockTT, fold: Fold, learnt: Calibration, inherited: Calibration | None
) -> Estimator:
    """Build the estimator from what the holdout taught or, where it taught nothing, from an earlier model."""
    standard, quantities, weights = start.numbers.cells, start.quantities, learnt.correction_weights
    if inherited is not None:
        weights = inherited.correction_weights if weights is None else weights
        learnt = learnt if len(start.numbers.split.held) else inherited
    intervals = learnt.intervals if start.parameters.holdout else None
    if intervals is not None and quantities.axis is not None and inherited is None:
        intervals = intervals.with_unknown(quantities.axis, quantities.doubt_about_empty(standard))
    estimator = Estimator(
        start.cells,
        train,
        fold,
        quantities,
        intervals,
        mixture=learnt.mixture_weights,
        readout=learnt.readout,
        faults=start.faults,
        train_units=quantities.train_units,
    )
    estimator = estimator if inherited else estimator.with_credit_for_features()
    if weights is None:
        return estimator
    return replace(
        estimator, correction=Correction(weights, estimator.residuals(standard).astype(np.float32))
    )
