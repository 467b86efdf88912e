"""The one way in which estimates are weighed against each other, be they chains' or experts'."""

import numpy as np
from scipy.optimize import nnls

from tensorfill.core.arrays import Floats
from tensorfill.solver.measures import tempered


def best_weights(
    errors: Floats, prior: Floats, pull: float | Floats, penalties: Floats | float = 0.0
) -> Floats:
    """For estimates x cells of errors: the least-squares weights that sum to 1, with none negative.

    They are drawn towards the `prior` ones, by a ridge of `pull` (one, or one each) times the least sum of squares.
    `penalties` are added to each one's mean squared error.
    """
    (count, cells), least = errors.shape, np.linalg.norm(errors, axis=1).min()
    misfit = np.vstack([np.linalg.qr(errors.T, "r"), np.sqrt(cells * penalties) * np.eye(count)])
    misfit /= max(least, 1e-8 * np.abs(misfit).max(), 1e-100)
    # Both sums of squares are homogeneous, so pulling the weights' sum towards 1 changes only their common size.
    ridge = np.reshape(np.sqrt(pull), (-1, 1)) * (np.eye(count) - prior[:, None])
    rows = np.vstack([misfit, ridge, np.ones(count)])
    weights: Floats = nnls(rows, np.eye(1, len(rows), len(rows) - 1)[0])[0]
    return weights / float(weights.sum())


def tamed(errors: Floats) -> Floats:
    """The errors, scaled down at the few cells that every estimate misses badly, so those cannot decide alone."""
    return errors * tempered(np.median(np.abs(errors), 0))
