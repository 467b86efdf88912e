"""What the holdout teaches a fitted model: its correction, its mixture of experts, and its intervals."""

from dataclasses import dataclass, field, replace

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.measures import ENOUGH, EXACT, rms
from tensorfill.solver.predict import correction, listing, mixture, readout, remoteness
from tensorfill.solver.predict.advice import Advice
from tensorfill.solver.predict.intervals import Intervals, calibrated, first_guess, learn_widths, stacked
from tensorfill.solver.predict.listing import Recipe
from tensorfill.solver.prepare.quantities import Quantities


@dataclass(frozen=True)
class Calibration:
    intervals: Intervals | None
    correction_weights: Floats | None = None
    mixture_weights: Floats | None = None
    readout: Floats | None = None
    recipe: Recipe | None = None  # for listing the gaps, whose own mixture and intervals then stand


@dataclass(frozen=True)
class Judgement:
    """The arrays are of the held cells, in standard units."""

    calibration: Calibration
    estimates: Floats  # as a query would give them, and cross-fitted
    ratios: Floats  # their errors over those expected
    rivals: dict[str, Floats] = field(default_factory=dict)  # each simple rule's estimates
    shares: dict[str, float] = field(default_factory=lambda: {"low rank": 1.0})  # each expert's mean weight


def judge(
    cells: Observations,
    split: Split,
    fitted: Floats,
    unknowns: int,
    quantities: Quantities,
    improves: bool,
    advice: Advice | None = None,
) -> Judgement:
    """In standard units and the user's coordinates. `fitted` and `unknowns` are the low-rank `Trial`'s.

    With `improves`, nearby cells, the simple rules and the `advice` may improve on the low-rank estimates.
    """
    kept, held = cells.take(split.kept), cells.take(split.held)
    residuals = quantities.shortest(kept.indices, kept.values - fitted[split.kept])
    guess = first_guess(kept, residuals, held, unknowns)
    found = Judgement(Calibration(guess), fitted[split.held], np.zeros(0))
    if len(held):
        experts = mixture.Experts(kept, residuals, quantities)
        every = experts.rivals.estimates(held.indices, experts.rivals.around(held.indices))
        found = replace(found, rivals=dict(zip(experts.rivals.names, every, strict=True)))
        improves = improves and rms(held.values - found.estimates) > 10 * EXACT
        found = _Lesson(kept, residuals, held, split, quantities).taught(
            found, guess, experts, improves, advice
        )
    coefficients, estimates = _answers(cells, split, fitted, found.estimates, quantities)
    return replace(found, calibration=replace(found.calibration, readout=coefficients), estimates=estimates)


@dataclass(frozen=True)
class _Lesson:
    kept: Observations
    residuals: Floats
    held: Observations
    split: Split
    quantities: Quantities

    def taught(
        self,
        found: Judgement,
        guess: Intervals,
        experts: mixture.Experts,
        improves: bool,
        advice: Advice | None,
    ) -> Judgement:
        held, split, learnt = self.held, self.split, found.calibration
        low_rank = estimates = found.estimates
        local, mixed = [], None
        if improves:
            # Noisy cells count for less, but not as much less as they are noisier: squared error is the aim.
            sizes = np.exp(guess.log_noise(held.indices) / 2)
            if near := correction.learn(
                self.kept, self.residuals, self._truth(estimates), split, estimates, sizes
            ):
                learnt, estimates = replace(learnt, correction_weights=near[0]), estimates + near[1]
                local.append(near[2])
            opinions = experts.opinions(held.indices, low_rank, estimates, advice)
            # Identities are applied to listed gaps, and only a mixture lists them.
            has_identities = advice is not None and bool(advice.identities.found)
            if mixed := mixture.learn(
                opinions, self._truth(estimates).values - estimates, held, split, has_identities
            ):
                found = replace(found, shares=dict(zip(opinions.names, mixed.shares.tolist(), strict=True)))
            if mixed and advice is None:
                learnt, estimates = replace(learnt, mixture_weights=mixed.weights), estimates + mixed.shifts
                local.append(opinions.features)
        intervals, ratios = calibrated(guess, self._truth(estimates), split, estimates, stacked(local))
        learnt = replace(learnt, intervals=intervals)
        if mixed and advice is not None:
            expected = intervals.expected_error(held.indices, estimates, stacked(local))
            estimates = estimates + mixed.shifts
            features = np.nan_to_num(listing.features(advice, held.indices, estimates, expected))
            # The experts know their own doubt.
            firmness = ENOUGH / split.tests(held.quantity_column()[0]).mean()
            widths, ratios = learn_widths(
                features, listing.EXPECTED, self._truth(estimates), estimates, split, firmness
            )
            expected = widths.expected_error(features, held.quantity_column()[0])
            # A few long gaps may have been lucky, so no error counts as less than was expected.
            errors = np.maximum(np.abs(self._truth(estimates).values - estimates), expected)
            reached = remoteness.tested(advice, held, errors)
            learnt = replace(learnt, recipe=Recipe(mixed.weights, widths, reached))
            estimates = advice.reconciled(held.indices, estimates, expected)[0]
        return replace(found, calibration=learnt, estimates=estimates, ratios=ratios)

    def _truth(self, estimates: Floats) -> Observations:
        """The held cells. An angle's value is taken on the turn of its estimate."""
        held = self.held
        return replace(
            held, values=estimates + self.quantities.shortest(held.indices, held.values - estimates)
        )


def _answers(
    cells: Observations, split: Split, fitted: Floats, estimates: Floats, quantities: Quantities
) -> tuple[Floats | None, Floats]:
    """The readout, and the held cells' estimates after it and within their bounds."""
    indices, coefficients = cells.indices[split.held], None
    answers = quantities.restore(indices, estimates)
    if readout.is_needed(quantities):
        every = quantities.restore(cells.indices, fitted)
        every[split.held] = answers
        is_zero = cells.values == quantities.standardise(cells.indices, np.zeros(len(cells)))
        # Zeros are set exactly, as the way back from standard units would leave a rounding error.
        values = np.where(is_zero, 0, quantities.restore(cells.indices, cells.values))
        coefficients, answers = readout.learn(replace(cells, values=values), every, split, quantities)
    return coefficients, quantities.standardise(
        indices, answers.clip(*quantities.bounds[:, quantities.of_cells(indices)])
    )
