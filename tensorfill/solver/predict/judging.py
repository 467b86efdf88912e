"""What the holdout teaches a fitted model: its correction and its intervals."""

from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.split import Split
from tensorfill.solver.measures import EXACT, rms
from tensorfill.solver.predict import correction
from tensorfill.solver.predict.intervals import NO_FEATURES, Intervals, calibrated, first_guess


@dataclass(frozen=True)
class Calibration:
    correction_weights: Floats | None
    intervals: Intervals | None


@dataclass(frozen=True)
class Judgement:
    calibration: Calibration
    estimates: Floats  # of the held cells, corrected and cross-fitted
    ratios: Floats  # their errors over those expected


def judge(cells: Observations, split: Split, estimates: Floats, unknowns: int, corrected: bool) -> Judgement:
    """In standard units and the user's coordinates. `estimates` and `unknowns` are as in a `Trial`."""
    kept, held = cells.take(split.kept), cells.take(split.held)
    residuals, estimates = kept.values - estimates[split.kept], estimates[split.held]
    guess = first_guess(kept, residuals, held, unknowns)
    if not len(held):
        return Judgement(Calibration(None, guess), estimates, estimates)
    weights, local = None, NO_FEATURES
    if corrected and rms(held.values - estimates) > 10 * EXACT:
        # Noisy cells count for less, but not as much less as they are noisier: squared error is the aim.
        sizes = np.exp(guess.log_noise(held.indices) / 2)
        if learnt := correction.learn(kept, residuals, held, split.parts, estimates, sizes):
            weights, shifts, local = learnt
            estimates = estimates + shifts
    intervals, ratios = calibrated(guess, held, split.parts, estimates, local)
    return Judgement(Calibration(weights, intervals), estimates, ratios)
