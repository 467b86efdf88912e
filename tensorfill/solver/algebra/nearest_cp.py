"""The CP model nearest to a sum of CP draws, found from their factors alone."""

from collections.abc import Sequence

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.solver.algebra.rounding import Term

_FEWEST_SWEEPS, _MOST_SWEEPS, _PRODUCTS = 20, 1000, 2e9
_HORIZON = 200  # sweeps at the present pace, within which a goal must be in reach


def nearest_cp(terms: Sequence[Term], start: Term, tolerance: float) -> list[Floats]:
    """The nearest CP model of at most `start`'s rank. A component with an RMS effect under `tolerance` is dropped."""
    shape = [len(array) for array in start.arrays]
    whole = [
        np.hstack([term.arrays[axis] for term in terms], dtype=float) / size**0.5
        for axis, size in enumerate(shape)
    ]
    whole[0] *= np.concatenate([np.full(term.ranks[0], term.weight) for term in terms])
    factors = [array.astype(float) / size**0.5 for array, size in zip(start.arrays, shape, strict=True)]
    sweeps = int(
        np.clip(_PRODUCTS / (sum(map(np.size, whole)) * start.ranks[0]), _FEWEST_SWEEPS, _MOST_SWEEPS)
    )
    factors, best = _alternate(whole, factors, sweeps, tolerance**2 / 1000)
    while factors[0].shape[1] > 1:
        gram = np.prod([factor.T @ factor for factor in factors], axis=0)
        least_missed = np.argmax(np.linalg.inv(_damped(gram)).diagonal())
        fewer, explained = _alternate(
            whole,
            [np.delete(f, least_missed, 1) for f in factors],
            sweeps,
            tolerance**2 / 1000,
            best - tolerance**2,
        )
        if best - explained > tolerance**2:
            break
        factors, best = fewer, explained
    return [factor * size**0.5 for factor, size in zip(factors, shape, strict=True)]


def _damped(gram: Floats) -> Floats:
    return gram + np.diag(1e-13 * gram.diagonal() + 1e-300)


def _alternate(
    whole: Sequence[Floats], factors: list[Floats], sweeps: int, least_gain: float, goal: float = -np.inf
) -> tuple[list[Floats], float]:
    """Alternating least squares. Also returns how much of the sum's mean square the result explains."""
    grams = [factor.T @ factor for factor in factors]
    crosses = [target.T @ factor for target, factor in zip(whole, factors, strict=True)]
    explained = -np.inf
    for _ in range(sweeps):
        for axis, target in enumerate(whole):
            gram, cross = (np.prod(both[:axis] + both[axis + 1 :], axis=0) for both in (grams, crosses))
            factors[axis] = np.linalg.solve(_damped(gram), (target @ cross).T).T
            grams[axis], crosses[axis] = factors[axis].T @ factors[axis], target.T @ factors[axis]
        before, explained = explained, float(2 * np.sum(cross * crosses[-1]) - np.sum(gram * grams[-1]))
        gain = explained - before
        if gain < least_gain + 1e-14 * abs(explained) or explained + _HORIZON * gain < goal:
            break
    return factors, explained
