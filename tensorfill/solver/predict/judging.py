"""What the holdout teaches a fitted model: its correction, its mixture with the simple rules, and its intervals."""

from dataclasses import dataclass, replace

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.measures import EXACT, rms
from tensorfill.solver.predict import correction, mixture, readout
from tensorfill.solver.predict.intervals import NO_FEATURES, Intervals, calibrated, first_guess
from tensorfill.solver.prepare.quantities import Quantities


@dataclass(frozen=True)
class Calibration:
    intervals: Intervals | None
    correction_weights: Floats | None = None
    mixture_weights: Floats | None = None
    readout: Floats | None = None


@dataclass(frozen=True)
class Judgement:
    """All but the first are of the held cells, in standard units."""

    calibration: Calibration
    estimates: Floats  # as a query would give them, and cross-fitted
    ratios: Floats  # their errors over those expected
    rivals: dict[str, Floats]  # each simple rule's estimates


def judge(
    cells: Observations, split: Split, fitted: Floats, unknowns: int, quantities: Quantities, improves: bool
) -> Judgement:
    """In standard units and the user's coordinates. `fitted` and `unknowns` are the low-rank `Trial`'s.

    With `improves`, nearby cells and the simple rules may improve on the low-rank estimates.
    """
    kept, held, low_rank = cells.take(split.kept), cells.take(split.held), fitted[split.held]
    residuals = quantities.shortest(kept.indices, kept.values - fitted[split.kept])
    guess = first_guess(kept, residuals, held, unknowns)
    learnt, estimates, local, rivals = Calibration(guess), low_rank, [], {}

    def nearest_truth() -> Observations:
        """An angle's value is taken on the turn of its estimate."""
        return replace(held, values=estimates + quantities.shortest(held.indices, held.values - estimates))

    ratios = np.zeros(0)
    if len(held):
        experts = mixture.Experts(kept, fitted[split.kept], quantities)
        every = experts.rivals.estimates(held.indices, experts.rivals.around(held.indices))
        rivals = dict(zip(experts.rivals.names, every, strict=True))
        if improves and rms(held.values - estimates) > 10 * EXACT:
            # Noisy cells count for less, but not as much less as they are noisier: squared error is the aim.
            sizes = np.exp(guess.log_noise(held.indices) / 2)
            if found := correction.learn(kept, residuals, nearest_truth(), split, estimates, sizes):
                learnt, estimates = replace(learnt, correction_weights=found[0]), estimates + found[1]
                local.append(found[2])
            opinions = experts.opinions(held.indices, low_rank, estimates)
            if mixed := mixture.learn(opinions, nearest_truth().values - estimates, held, split):
                learnt, estimates = replace(learnt, mixture_weights=mixed[0]), estimates + mixed[1]
                local.append(opinions.features)
        features = np.array([row for rows in local for row in rows]) if local else NO_FEATURES
        intervals, ratios = calibrated(guess, nearest_truth(), split, estimates, features)
        learnt = replace(learnt, intervals=intervals)
    coefficients, estimates = _answers(cells, split, fitted, estimates, quantities)
    return Judgement(replace(learnt, readout=coefficients), estimates, ratios, rivals)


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
        values = np.where(
            is_zero, 0, quantities.restore(cells.indices, cells.values)
        )  # with no rounding error
        coefficients, answers = readout.learn(replace(cells, values=values), every, split, quantities)
    return coefficients, quantities.standardise(
        indices, answers.clip(*quantities.bounds[:, quantities.of_cells(indices)])
    )
