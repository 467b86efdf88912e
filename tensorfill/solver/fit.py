"""The one pipeline, which serves a whole fit and new slices alike.

cells + axes -> prepare -> split -> experts -> weigh -> judge -> refit on all the cells -> model
"""

from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import OnProgress, Report
from tensorfill.solver import starts
from tensorfill.solver.experts.low_rank import LowRankFit
from tensorfill.solver.experts.mean import Mean
from tensorfill.solver.experts.weighing import weigh
from tensorfill.solver.holdout.scores import score
from tensorfill.solver.kernels.threads import single_threaded_blas
from tensorfill.solver.predict.correction import Correction
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.predict.judging import Calibration, judge
from tensorfill.solver.reporting import describe
from tensorfill.solver.starts import Start


@dataclass(frozen=True)
class Result:
    estimator: Estimator
    report: Report
    components: dict[str, Floats]  # CP's or Tucker's own factors


def fit(cells: Observations, parameters: Parameters, on_progress: OnProgress | None) -> Result:
    with single_threaded_blas():
        return _run(cells, starts.afresh(cells, parameters, on_progress))


def transform(
    old: Estimator, report: Report, cells: Observations, axis: int, parameters: Parameters
) -> Result:
    """A model of new slices, which `cells` number from 0 along `axis`."""
    return _run(cells, starts.from_model(old, report, cells, axis, parameters))


def _run(cells: Observations, start: Start) -> Result:
    standard, split, quantities = start.standard, start.split, start.quantities
    low_rank, mean = start.low_rank.fit(standard, split), Mean().fit(standard, split)

    gain, estimates = 1.0, low_rank.estimates
    if start.may_fall_back:
        gain, estimates = weigh(standard, split, low_rank.estimates, mean.estimates)

    judged, holdout = judge(standard, split, estimates, low_rank.unknowns, start.corrected), None
    if len(split.held):
        held, rival = standard.take(split.held), mean.estimates[split.held]
        holdout = score(held, split, judged.estimates, rival, judged.ratios, quantities)

    final, gains = low_rank.refit(), np.full(len(quantities.scales), gain)
    shifts, (solution, frame) = (1 - gains) * mean.refit(), (final.solution, final.frame)
    train = frame.train(solution.train, gains, shifts, start.parameters.most_numbers)
    errors = cells.values - train.at(frame.fold.indices(cells.indices))
    calibration = _calibration(judged.calibration, final, start)
    correction = Correction.of(calibration.correction_weights, errors, cells, quantities)
    estimator = Estimator(cells, train, frame.fold, quantities, calibration.intervals, correction)

    own = solution.components
    components = {} if own is None else frame.components(own, gains, shifts).in_normal_form()
    return Result(estimator, describe(estimator, errors, solution, holdout, gain, start), components)


def _calibration(learnt: Calibration, final: LowRankFit, start: Start) -> Calibration:
    """What the holdout taught and, where it taught nothing, what an earlier model had."""
    inherited = final.inherited or learnt
    weights = inherited.correction_weights if learnt.correction_weights is None else learnt.correction_weights
    intervals = learnt.intervals if len(start.split.held) else inherited.intervals
    return Calibration(weights, intervals if start.parameters.holdout else None)
