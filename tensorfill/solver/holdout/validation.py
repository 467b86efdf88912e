"""All that the holdout decides about a fitted model: how far to believe it, its correction and its intervals."""

from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.split import WEAK, folds, has_wild_values
from tensorfill.solver.predict import correction
from tensorfill.solver.predict import intervals as spread
from tensorfill.solver.predict.intervals import Spread
from tensorfill.solver.prepare.quantities import rms

_EXACT = 1e-4


@dataclass(frozen=True)
class Validation:
    gain: float  # estimate = mean + gain * (model - mean)
    correction_weights: Floats | None
    spread: Spread
    estimates: Floats  # of the held cells, cross-fitted
    ratios: Floats  # their errors over those expected


def validate(
    train: Observations,
    fitted: Floats,
    held: Observations,
    estimates: Floats,
    means: Floats | None,
    rank: int,
    corrects: bool,
) -> Validation:
    """In standard units and the user's coordinates. With `means`, one per quantity, a weak fit is drawn to them."""
    gain = 1.0
    if means is not None and len(held):
        at_held, at_train = (
            means[0 if cells.quantity_axis is None else cells.indices[:, cells.quantity_axis]]
            for cells in (held, train)
        )
        gain, shrunk = _towards_the_mean(held.values - at_held, estimates - at_held)
        if gain < 1:
            estimates, fitted = at_held + shrunk, at_train + gain * (fitted - at_train)
    residuals = train.values - fitted
    guess = spread.first_guess(train, residuals, held, rank)
    if not len(held):
        return Validation(gain, None, guess, estimates, estimates)
    weights, local = None, spread.NO_FEATURES
    if corrects and rms(held.values - estimates) > _EXACT:
        # Noisy cells count for less, but not as much less as they are noisier: squared error is the aim.
        sizes = np.exp(guess.features(held.indices, estimates, local)[1] / 2)
        if learnt := correction.learn(train, residuals, held, estimates, sizes):
            weights, shifts, local = learnt
            estimates = estimates + shifts
    calibrated, ratios = spread.calibrated(guess, held, estimates, local)
    return Validation(gain, weights, calibrated, estimates, ratios)


def _towards_the_mean(values: Floats, estimates: Floats) -> tuple[float, Floats]:
    """The gain, and the estimates under the gain that other cells choose. Both arguments are centred."""
    sound = rms(values - estimates) <= WEAK * rms(values) or has_wild_values(values, estimates)
    if sound or (gain := _gain(values, estimates)) > 0.9:
        return 1.0, estimates
    parts = folds(len(values))
    gains = np.array(
        [_gain(values[parts != part], estimates[parts != part]) for part in range(parts[-1] + 1)]
    )
    return gain, gains[parts] * estimates


def _gain(values: Floats, estimates: Floats) -> float:
    """The regression's slope, less the part of it that chance could have given."""
    products = values * estimates
    if (total := products.sum()) <= 0:
        return 0.0
    return float(np.clip(total / (estimates @ estimates) * (1 - products @ products / total**2), 0, 1))
