"""Regressions and covariances from second moments, each shrunk as far as cross-validation says.

The moments come in blocks of neighbouring rows. Neighbours err alike, so leaving out single rows would flatter.
"""

import numpy as np

from tensorfill.core.arrays import Floats

_RIDGES = np.logspace(-6, 3, 19)  # in each regressor's own sum of squares
_SHRINKAGES = np.logspace(-6, 1, 15)  # in each variable's own variance
LEAST_VARIANCE = 1e-10  # of values near 1, whose moments are sums in double precision


def ridge_fit(moments: Floats, regressors: Floats, targets: Floats, price: float = 0.0) -> Floats:
    """The part of each target that the regressors predict. Both are columns of weights on the moments' variables.

    Each degree of freedom must cut the loss by the share `price`.
    """
    # Some regressors never vary, such as the steps of a straight line. A little noise in every variable keeps them
    # from fitting the moments' rounding errors with huge slopes.
    noise = LEAST_VARIANCE * moments.diagonal(0, 1, 2).mean() * np.eye(len(regressors))
    sided = regressors.T @ (moments + noise)
    grams, crosses = sided @ regressors, sided @ targets
    scales = np.sqrt(np.abs(grams.sum(0).diagonal()) + LEAST_VARIANCE)
    grams, crosses = grams / np.outer(scales, scales), crosses / scales[:, None]
    gram, cross, losses = grams.sum(0), crosses.sum(0), np.zeros((len(_RIDGES), targets.shape[1]))
    for own_gram, own_cross in zip(grams, crosses, strict=True):
        spectrum, basis = np.linalg.eigh(gram - own_gram)
        slopes = basis.T @ (cross - own_cross) / (spectrum.clip(0) + _RIDGES[:, None])[:, :, None]
        losses += np.sum(slopes * (basis.T @ own_gram @ basis @ slopes - 2 * basis.T @ own_cross), 1)
    spectrum, basis = np.linalg.eigh(gram)
    freedom = np.sum(spectrum.clip(0) / (spectrum.clip(0) + _RIDGES[:, None]), 1)
    squares = np.abs(np.einsum("vt,vt->t", targets, moments.sum(0) @ targets) + losses.min(0))
    losses += price * freedom[:, None] * squares
    best = basis @ (basis.T @ cross / (spectrum.clip(0)[:, None] + _RIDGES[losses.argmin(0)]))
    fitted: Floats = regressors @ (best / scales[:, None])
    return fitted


def shrunk_covariance(moments: Floats, count: float, most: float = np.inf) -> Floats:
    """A covariance, drawn towards its diagonal so that each variable is best predicted. `count` is of all rows."""
    scales = np.sqrt(np.abs(moments.sum(0).diagonal()) + count * LEAST_VARIANCE)
    blocks = moments / np.outer(scales, scales)
    whole, losses = blocks.sum(0), np.zeros((len(_SHRINKAGES), len(scales)))
    for own in blocks:
        spectrum, basis = np.linalg.eigh(whole - own)
        precisions = basis / (spectrum.clip(0) + _SHRINKAGES[:, None])[:, None] @ basis.T
        losses += np.sum(precisions @ own * precisions, 2) / precisions.diagonal(0, 1, 2) ** 2
    shrinkage = min(_SHRINKAGES[np.sqrt(np.abs(losses)).sum(1).argmin()], most)
    spectrum, basis = np.linalg.eigh(whole)
    covariance: Floats = basis * (spectrum.clip(0) + shrinkage) @ basis.T * np.outer(scales, scales)
    covariance /= count * (1 + shrinkage)
    return covariance + LEAST_VARIANCE * np.eye(len(scales))
