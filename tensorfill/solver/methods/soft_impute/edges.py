"""A path whose penalty lies on every edge of the train, and on roughness along an axis.

While the cores on both sides of one are orthonormal, its entry (a, b) has the natural size left[a] * right[b], the
singular values of its two edges. A ridge that falls with that size shrinks the weak components of every unfolding,
as the nuclear norm does those of the first (compare Grasedyck and Krämer's SALSA, 2019).
"""

from dataclasses import dataclass, replace

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.kernels.factors import Factors
from tensorfill.solver.kernels.regression import SlicePrior, ridge
from tensorfill.solver.measures import FEW, PRECISION, rms
from tensorfill.solver.methods.soft_impute.problem import Iterate, Problem, as_factors, as_slices
from tensorfill.solver.sampler.policy import FOUND

_FALL = 1.25  # of the penalty's weight, at each sweep
_MOST_SWEEPS, _SETTLING = 90, 4
_TURNED = 1.02  # an error this far above its lowest, for some sweeps, will not come down again
_OVERSHOOT = 0.3
_MOST_LINKED = 0.995  # the correlation of a slice with the one before


@dataclass(frozen=True)
class Penalty:
    name: str
    power: float  # of an entry's squared size, by which its ridge is divided
    floor: float  # on a singular value, over the size that noise alone would give it
    smooths: bool = False
    about_the_mean: bool = False  # slices are drawn towards their mean, and not towards zero


# They err differently, and so average well. The first is most often the best.
PENALTIES = (
    Penalty("every edge, smooth about the mean", 1.0, 0.1, smooths=True, about_the_mean=True),
    Penalty("every edge", 0.85, 0.2),
    Penalty("every edge, smooth", 0.75, 0.3, smooths=True),
)


def search(
    problem: Problem, penalty: Penalty, ranks: list[int], rng: np.random.Generator, share: float
) -> Iterate:
    """Lower the penalty until the holdout's error stops falling, within a `share` of the user's limits."""
    edges = [1, *ranks, 1]
    cores = [rng.standard_normal(sides) / 2 for sides in zip(edges, problem.shape, edges[1:], strict=False)]
    for core in cores:  # the constant leads, and all else is small
        core[0] /= 5
        core[0, :, 0] = 1
    train = BlockTT.from_cores([core / np.sqrt(core.shape[1]) for core in cores], problem.axis_order)
    best, weight, since, deviation = None, 1.0, 0, float(problem.cells.values.std())
    for count in range(_MOST_SWEEPS):
        state = _step(
            problem, train, replace(penalty, smooths=penalty.smooths and count > 2), weight, "every edge"
        )
        train, weight, since = state.train, weight / _FALL, since + 1
        if best is None or rms(state.held_errors) < rms(best.held_errors):
            best, since = state, 0
        has_turned = since > _SETTLING and _TURNED * rms(best.held_errors) < min(
            rms(state.held_errors), FOUND * deviation
        )
        if has_turned or since > FEW or problem.monitor.limit_reached(share):
            break
    assert best is not None
    return best


def settle(problem: Problem, state: Iterate, penalty: Penalty) -> BlockTT:
    """A few more sweeps at the same weight, on other cells."""
    for _ in range(_SETTLING):
        if not problem.monitor.limit_reached():
            state = _step(problem, state.train, penalty, state.level, "final fit")
    return state.train


def _step(problem: Problem, train: BlockTT, penalty: Penalty, weight: float, phase: str) -> Iterate:
    """Refit each core once, from left to right. The result's `level` is the `weight`."""
    cores, spectra, cost = train.all_cores, _spectra(train), 0.0
    factors = as_factors(cores)
    for axis, size in enumerate(problem.shape):
        floor = penalty.floor * np.sqrt(weight * cores[axis].size / len(problem)) + PRECISION
        left, right = (np.hypot(spectra[edge], floor * (0 < edge < len(cores))) for edge in (axis, axis + 1))
        ridges = np.minimum(weight / np.outer(left, right).ravel() ** (2 * penalty.power), 1 / PRECISION)
        is_smooth = (
            penalty.smooths and size > 3 and problem.cells.axes[problem.axis_order[axis]].ordered is not False
        )
        prior = _prior(factors, axis, ridges, is_smooth, penalty.about_the_mean)
        factors.refit(axis, problem.layout, problem.values, prior, problem.roots, overshoot=_OVERSHOOT)
        cores[axis] = np.nan_to_num(factors[axis].transpose(1, 0, 2).astype(float)) / np.sqrt(size)
        cost += size * ridges @ np.sum(cores[axis] ** 2, 1).ravel() / 2
        if axis + 1 < len(cores):
            basis, spectra[axis + 1], turn = np.linalg.svd(
                cores[axis].reshape(-1, len(right)), full_matrices=False
            )
            cores[axis] = basis.reshape(cores[axis].shape)
            cores[axis + 1] = np.tensordot(spectra[axis + 1][:, None] * turn, cores[axis + 1], 1)
            factors[axis], factors[axis + 1] = as_slices(cores[axis]), as_slices(cores[axis + 1])
    after = _principal(cores, train.axis_order)
    level = cost / len(problem) / (after.S.sum() + 1e-100)  # at which the nuclear norm would cost as much
    return replace(problem.record(phase, train, after, level, 0.0), level=weight)


def _principal(cores: list[Floats], order: tuple[int, ...]) -> BlockTT:
    """Left-orthonormal cores as a train whose every edge lies along its singular vectors."""
    for axis in range(len(cores) - 1, 0, -1):
        turn, spectrum, basis = np.linalg.svd(cores[axis].reshape(len(cores[axis]), -1), full_matrices=False)
        cores[axis], cores[axis - 1] = basis.reshape(cores[axis].shape), cores[axis - 1] @ (turn * spectrum)
    return BlockTT(cores[0][0] / (spectrum + 1e-100), spectrum, tuple(cores[1:]), order)


def _spectra(train: BlockTT) -> list[Floats]:
    """The size of each component on each edge, with a 1 for either end."""
    spectra = [np.ones(1), train.S]
    for core in train.cores[:-1]:
        spectra.append(np.sqrt(spectra[-1] ** 2 @ np.sum(core**2, 1)))
    return [*spectra, np.ones(1)]


def _prior(factors: Factors, axis: int, ridges: Floats, is_smooth: bool, about_the_mean: bool) -> SlicePrior:
    """A smooth axis's slices follow one another as closely as they have so far."""
    prior, count = ridge(factors.slices(axis), 0), len(ridges)
    if is_smooth:
        slices = factors.slices(axis)[:, :count].astype(float)
        prior.mean[:count] = slices.mean(0) * about_the_mean
        slices -= prior.mean[:count]
        squares = np.sum(slices[1:] ** 2 + slices[:-1] ** 2, 0) / 2 + 1e-100
        own = np.sum(slices[1:] * slices[:-1], 0) / squares
        shared = np.average(
            own, weights=np.minimum(squares * ridges / len(slices), 1) * np.sqrt(squares) + 1e-200
        )
        links, taps = np.clip((own + shared) / 2, 0, _MOST_LINKED), np.pad(prior.taps, ((0, 1), (0, 0)))
        taps[1, :count], prior.strengths[0] = -links, 1 - min(shared**2, _MOST_LINKED)
        prior, ridges = prior._replace(lags=np.arange(2), taps=taps), ridges / (1 - links**2)
    prior.precision[np.diag_indices(count)] = ridges
    return prior
