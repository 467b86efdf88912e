"""A Tucker model on the train's kernels.

It is a train whose outer cores form the Kronecker product of a cell's factor rows, and whose middle core is
Tucker's core times one factor. Any axis can be put at that train's end, where a slice is a row of its factor.
"""

from collections.abc import Callable
from functools import reduce
from math import prod

import numpy as np

from tensorfill.core.arrays import Floats, Singles
from tensorfill.solver.kernels.factors import Factors
from tensorfill.solver.kernels.layout import Layout, SortedObservations
from tensorfill.solver.kernels.rows import TRAIN

CORE_STEPS = 4  # of conjugate gradients in a sweep, each of which takes a pass over the cells


class TuckerTrain:
    def __init__(self, matrices: Factors, core: Floats, last: int | None = None) -> None:
        """The train ends with axis `last`. Its ends are its cheapest places, so the longest axes go there."""
        by_length = sorted(range(len(matrices)), key=lambda axis: -matrices.shape[axis])
        last = by_length[1] if last is None else last
        first, *inner = (axis for axis in by_length if axis != last)
        self._matrices, self._core, self._order = matrices, core, [first, *inner, last]
        sizes = np.cumprod([core.shape[axis] for axis in self._order])
        self._middle = int(np.clip(np.searchsorted(sizes, core.size**0.5), min(1, len(inner)), len(inner)))
        arrays = []
        for place, axis in enumerate(self._order):
            own = matrices[axis]
            if place < self._middle:
                before = sizes[place] // core.shape[axis]
                arrays.append(np.kron(np.eye(before, dtype=np.float32), own) if place else own)
            elif place > self._middle:
                column, after = own.swapaxes(1, 2), sizes[-1] // sizes[place]
                arrays.append(np.kron(column, np.eye(after, dtype=np.float32)) if after > 1 else column)
            else:
                arrays.append(self._middle_core(core))
        self.factors = Factors(TRAIN, arrays, self._order)

    def drawn_core(
        self,
        cells: SortedObservations,
        roots: Singles | None,
        noise: float,
        rng: np.random.Generator,
        heat: float = 1.0,
        steps: int = CORE_STEPS,
    ) -> Floats:
        """The core, refitted to values and a prior mean that are both shaken, which draws it from its posterior.

        With a `heat` of 0, it goes to its mode. Its entries have independent priors of variance 1 / their
        number. Conjugate gradients start from the current core, and use `factors` as their scratch space.
        """
        train, order, middle, core, layout = self.factors, self._order, self._middle, self._core, cells.layout
        axis, penalty = order[middle], noise * core.size
        keys, factor = layout.axes[axis].keys, self._matrices[axis][:, 0]
        root = np.float32(1) if roots is None else roots[axis]

        def pull_of(weights: Singles) -> Floats:
            sums = factor.T @ train.correlate(middle, layout, weights * root)[:, 0]
            pull = sums.reshape([core.shape[each] for each in (axis, *order[:middle], *order[middle + 1 :])])
            return np.moveaxis(pull, 0, middle).transpose(np.argsort(order)).astype(float)

        def curvature(direction: Floats) -> Floats:
            train[middle] = self._middle_core(direction)
            return pull_of(train.at(keys) * root) + penalty * direction

        shakes = np.float32(heat * noise**0.5) * rng.standard_normal(len(keys), np.float32)
        prior_mean = heat * rng.standard_normal(core.shape) / core.size**0.5
        pull = pull_of((cells.arranged[axis] - train.at(keys)) * root + shakes) + penalty * (
            prior_mean - core
        )
        precondition = self._preconditioner(layout, len(keys) * float(np.mean(root**2)), penalty)
        return core + _conjugate_gradients(curvature, pull, precondition, steps)

    def _preconditioner(self, layout: Layout, weight: float, penalty: float) -> Callable[[Floats], Floats]:
        """The curvature's inverse if each axis's index were drawn independently: a Kronecker product."""
        matrices = [self._matrices[axis][:, 0].astype(float) for axis in range(len(self._order))]
        grams = (
            matrix.T * (layout.counts(axis) / len(layout)) @ matrix for axis, matrix in enumerate(matrices)
        )
        spectra, bases = zip(*map(np.linalg.eigh, grams), strict=True)
        diagonal: Floats = weight * np.abs(reduce(np.kron, spectra)) + penalty

        def inverse(tensor: Floats) -> Floats:
            for basis in bases:  # each product moves the first axis to the end
                tensor = tensor.reshape(len(basis), -1).T @ basis
            tensor = tensor.ravel() / diagonal
            for basis in bases:
                tensor = tensor.reshape(len(basis), -1).T @ basis.T
            return tensor.reshape(self._core.shape)

        return inverse

    def _middle_core(self, core: Floats) -> Singles:
        order, middle = self._order, self._middle
        axis, before = order[middle], prod(core.shape[each] for each in order[:middle])
        unfolding = core.transpose(axis, *order[:middle], *order[middle + 1 :]).reshape(core.shape[axis], -1)
        slices: Singles = self._matrices[axis][:, 0] @ unfolding.astype(np.float32)
        return slices.reshape(len(slices), before, -1)


def _conjugate_gradients(
    product: Callable[[Floats], Floats],
    residual: Floats,
    precondition: Callable[[Floats], Floats],
    steps: int,
) -> Floats:
    """Solve in at most `steps` steps, and in fewer once the residual is a tenth of what it was."""
    solution, direction, sizes = np.zeros_like(residual), np.zeros_like(residual), [1.0]
    for _ in range(steps):
        gradient = precondition(residual)
        sizes.append(size := float(np.vdot(gradient, residual)))
        if size <= 0.01 * sizes[1]:
            break
        direction = gradient + size / sizes[-2] * direction
        image = product(direction)
        if not (curvature := float(np.vdot(direction, image))) > 0:
            break
        solution += size / curvature * direction
        residual = residual - size / curvature * image
    return solution
