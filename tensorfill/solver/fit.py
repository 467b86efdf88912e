"""A whole fit, whatever its method: prepare the cells, fit, judge on the holdout, put it back, and report."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import MAX_ORDER, Parameters
from tensorfill.core.report import Report
from tensorfill.solver.experts.trial import trial
from tensorfill.solver.holdout import scores as scoring
from tensorfill.solver.holdout.split import Split, advantage, split
from tensorfill.solver.holdout.validation import Validation, validate
from tensorfill.solver.kernels.threads import single_threaded_blas
from tensorfill.solver.methods import METHODS
from tensorfill.solver.monitor import Monitor, OnProgress
from tensorfill.solver.predict.correction import Correction
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.prepare.folding import Fold
from tensorfill.solver.prepare.frame import Frame
from tensorfill.solver.prepare.quantities import choose_bounds, choose_units, quantity_moments, rms
from tensorfill.solver.solution import Solution

_FEWEST_CYCLES = 4
_WORTH_FOLDING = 2  # standard errors


@dataclass(frozen=True)
class Result:
    estimator: Estimator
    report: Report
    components: dict[str, Floats]


def fit(
    cells: Observations,
    parameters: Parameters,
    on_progress: OnProgress | None,
    axes: Sequence[scoring.Labelled] | None,
) -> Result:
    with single_threaded_blas():
        return _Fit(cells, parameters, Monitor(parameters, on_progress), axes).run()


class _Fit:
    def __init__(
        self,
        cells: Observations,
        parameters: Parameters,
        monitor: Monitor,
        axes: Sequence[scoring.Labelled] | None,
    ) -> None:
        self.axes = axes
        self.cells, self.parameters, self.monitor = cells, parameters, monitor
        self.method, self.units = METHODS[parameters.method], choose_units(cells, parameters)
        self.rng, self.standard = np.random.default_rng(parameters.seed), self.units.observations(cells)
        counts, means, deviations = quantity_moments(self.standard, self.units.axis)
        # Falling back on a mean costs a rank, which one that may as well be zero is not worth.
        self.means = np.where(np.abs(means) * np.sqrt(counts) > 2 * deviations, means, 0)
        monitor.unit = self.units.typical_scale

    def run(self) -> Result:
        parameters = self.parameters
        parts = split(self.cells, parameters.holdout, self.rng)
        frame = self._frame(self._choose_fold(parts))
        tidy = frame.tidied(self.standard)
        if not self.method.has_priors:
            parts = self._sparing_every_slice(parts, tidy)
        if parameters.shrinkage is not None:
            parameters = parameters.model_copy(update={"shrinkage": parameters.shrinkage / self.monitor.unit})
        solution, resume = self.method.solver()(
            tidy.take(parts.kept), tidy.take(parts.held), parameters, self.monitor
        )
        fitted = solution.train.at(tidy.indices)
        estimates = fitted[parts.held] if solution.cross_fitted is None else solution.cross_fitted
        validation = self._validate(parts, fitted[parts.kept], estimates, max(solution.train.ranks))
        return self._result(resume(tidy) if len(parts.held) else solution, frame, parts, validation)

    def _sparing_every_slice(self, parts: Split, tidy: Observations) -> Split:
        """A method with no priors can learn nothing from gaps that are whole slices, so it gets single cells."""
        spared = parts.sparing_every_slice(tidy)
        if 2 * len(spared.held) >= len(parts.held):
            return spared
        return split(self.cells, self.parameters.holdout, self.rng, imitate=False).sparing_every_slice(tidy)

    def _frame(self, splits: dict[int, list[int]] | None) -> Frame:
        return Frame.of(self.cells, Fold.of(self.cells.shape, splits), self.units, self.method.has_priors)

    def _validate(self, parts: Split, fitted: Floats, estimates: Floats, rank: int) -> Validation:
        train, held = self.standard.take(parts.kept), self.standard.take(parts.held)
        # A given objective, or a whole tensor at given ranks, is a decomposition: it never falls back to the mean.
        whole = self.parameters.rank is not None and len(self.cells) == prod(self.cells.shape)
        means = None if whole or self.parameters.shrinkage is not None else self.means
        return validate(train, fitted, held, estimates, means, rank, self.parameters.method == "auto")

    def _choose_fold(self, parts: Split) -> dict[int, list[int]] | None:
        """The user's fold or else, where a quick fit says that it helps, one of the axes' known cycles."""
        given, shape = self.parameters, self.cells.shape
        candidates: list[dict[int, list[int]]] = [
            {axis: [-(-shape[axis] // cycle), cycle]}
            for axis, cycles in self.cells.periods.items()
            for cycle in cycles[:2]
            if 1 < cycle <= shape[axis] / _FEWEST_CYCLES and axis != self.units.axis
        ]
        fixed = any(value is not None for value in (given.fold, given.rank, given.tt_rank, given.axis_order))
        if fixed or not (
            candidates and self.method.has_priors and len(parts.held) and len(shape) < MAX_ORDER
        ):
            return given.fold
        whole, *folded = (self._trial_errors(splits, parts) for splits in ({}, *candidates))
        best = int(np.argmin([rms(errors) for errors in folded]))
        helps = advantage(folded[best], whole) > _WORTH_FOLDING
        return candidates[best] if helps and not self.monitor.limit_reached(0.2) else None

    def _trial_errors(self, splits: dict[int, list[int]], parts: Split) -> Floats:
        tidy = self._frame(splits).tidied(self.standard)
        fitted, estimates = trial(tidy.take(parts.kept), tidy.take(parts.held), self.monitor, self.rng)
        return self._validate(parts, fitted, estimates, 1).estimates - tidy.values[parts.held]

    def _result(self, solution: Solution, frame: Frame, parts: Split, validation: Validation) -> Result:
        cells, units, parameters, gain = self.cells, self.units, self.parameters, validation.gain
        if parameters.shrinkage is None and np.ptp(cells.values) == 0:
            gain = 0  # one value is all offset, and a model could only add noise to it
        shifts = (1 - gain) * self.means
        train = frame.train(solution.train, gain, shifts, parameters.max_factor_bytes // 8)
        errors = cells.values - train.at(frame.fold.indices(cells.indices))
        correction, holdout = Correction.of(validation.correction_weights, errors, cells, units), None
        if len(parts.held):
            held = self.standard.take(parts.held)
            holdout = scoring.score(
                held, validation.estimates, self.means, validation.ratios, units, parts.pattern
            )
        spread = validation.spread if parameters.holdout else None
        estimator = Estimator(
            cells, train, frame.fold, units, choose_bounds(cells, units, parameters), spread, correction
        )
        facts = scoring.describe(estimator, errors)
        warnings = scoring.warnings(
            holdout, solution.stop_reason, validation.gain, facts["empty_slices"], self.axes
        )
        report = Report(
            summary=scoring.verdict(holdout, parameters.holdout > 0),
            method=parameters.method,
            stop_reason=solution.stop_reason,
            converged=solution.stop_reason in ("converged", "exact_fit"),
            iterations=self.monitor.iterations,
            seconds=self.monitor.elapsed,
            shrinkage=None if solution.shrinkage is None else solution.shrinkage * self.monitor.unit,
            members=dict(solution.members),
            rounding_error=solution.rounding_error * self.monitor.unit,
            holdout=holdout,
            warnings=[*warnings, *solution.warnings],
            **facts,
        )
        own = solution.components
        return Result(
            estimator, report, {} if own is None else frame.components(own, gain, shifts).in_normal_form()
        )
