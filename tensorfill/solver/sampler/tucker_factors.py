"""A Tucker model on the train's kernels.

It is a train whose outer cores form the Kronecker product of a cell's factor rows, and whose middle core is
Tucker's core times one factor. Any axis can be put at that train's end, where a slice is a row of its factor.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from math import prod

import numpy as np

from tensorfill.core.arrays import Floats, Integers, Singles
from tensorfill.solver.kernels.factors import Factors
from tensorfill.solver.kernels.layout import Layout
from tensorfill.solver.kernels.regression import NOTHING, SlicePrior
from tensorfill.solver.kernels.rows import CP, TRAIN


class TuckerFactors(Factors):
    """The factors are held as CP's are, each with its own rank, and `core` joins them."""

    def __init__(self, factors: Sequence[Floats], core: Floats) -> None:
        super().__init__(CP, [factor[:, None] for factor in factors])
        self.core = core
        # A train's ends are its cheapest places, so the longest axes go there.
        self._by_length = sorted(range(len(self)), key=lambda axis: -self.shape[axis])

    @property
    def ranks(self) -> list[int]:
        return list(self.core.shape)

    def matrices(self) -> list[Floats]:
        return [self[axis][:, 0].astype(float) for axis in range(len(self))]

    def at(self, keys: Integers) -> Singles:
        return self._train(self._by_length[1])[0].at(keys)

    def refit(
        self,
        axis: int,
        layout: Layout,
        values: Singles,
        prior: SlicePrior,
        roots: Singles | None = None,
        noise: float = 1.0,
        normals: Singles = NOTHING,
        overshoot: float = 0.0,
    ) -> float:
        train, last = self._train(axis)[0], len(self) - 1
        squares = train.refit(last, layout, values, prior, roots, noise, normals, overshoot)
        self[axis] = train[last].swapaxes(1, 2)
        return squares

    def draw_core(
        self,
        layout: Layout,
        values: Singles,
        roots: Singles | None,
        noise: float,
        steps: int,
        rng: np.random.Generator,
        heat: float = 1.0,
    ) -> None:
        """Refit the core to values and a prior mean that are both shaken, which draws it from its posterior.

        With a `heat` of 0, it goes to its mode. Its entries have independent priors of variance 1 / their
        number. Conjugate gradients start from the current core, and take `steps` passes over the cells.
        """
        train, order, middle = self._train(self._by_length[1])
        axis, penalty = order[middle], noise * self.core.size
        keys, factor = layout.axes[axis].keys, self[axis][:, 0]
        root = np.float32(1) if roots is None else roots[axis]

        def pull_of(weights: Singles) -> Floats:
            sums = factor.T @ train.correlate(middle, layout, weights * root)[:, 0]
            pull = sums.reshape(
                [self.core.shape[each] for each in (axis, *order[:middle], *order[middle + 1 :])]
            )
            return np.moveaxis(pull, 0, middle).transpose(np.argsort(order)).astype(float)

        def curvature(direction: Floats) -> Floats:
            train[middle] = self._middle_core(direction, order, middle)
            return pull_of(train.at(keys) * root) + penalty * direction

        shakes = np.float32(heat * noise**0.5) * rng.standard_normal(len(keys), np.float32)
        prior_mean = heat * rng.standard_normal(self.core.shape) / self.core.size**0.5
        pull = pull_of((values[axis] - train.at(keys)) * root + shakes) + penalty * (prior_mean - self.core)
        total = len(keys) * float(np.mean(root**2))
        self.core = self.core + _conjugate_gradients(
            curvature, pull, self._preconditioner(layout, total, penalty), steps
        )

    def _preconditioner(self, layout: Layout, weight: float, penalty: float) -> Callable[[Floats], Floats]:
        """The curvature's inverse if each axis's index were drawn independently: a Kronecker product."""
        spectra, bases = zip(
            *(
                np.linalg.eigh(factor.T * (layout.counts(axis) / len(layout)) @ factor)
                for axis, factor in enumerate(self.matrices())
            ),
            strict=True,
        )
        diagonal: Floats = weight * np.abs(reduce(np.kron, spectra)) + penalty

        def inverse(tensor: Floats) -> Floats:
            for basis in bases:  # each product moves the first axis to the end
                tensor = tensor.reshape(len(basis), -1).T @ basis
            tensor = tensor.ravel() / diagonal
            for basis in bases:
                tensor = tensor.reshape(len(basis), -1).T @ basis.T
            return tensor.reshape(self.ranks)

        return inverse

    def _train(self, last: int) -> tuple[Factors, list[int], int]:
        """The model as a train that ends with axis `last`, the train's axes, and its middle core's place."""
        first, *inner = (axis for axis in self._by_length if axis != last)
        order = [first, *inner, last]
        sizes = np.cumprod([self.core.shape[axis] for axis in order])
        middle = int(np.clip(np.searchsorted(sizes, self.core.size**0.5), min(1, len(inner)), len(inner)))
        arrays = []
        for place, axis in enumerate(order):
            if place < middle:
                before = sizes[place] // self.core.shape[axis]
                arrays.append(np.kron(np.eye(before, dtype=np.float32), self[axis]) if place else self[axis])
            elif place > middle:
                column, after = self[axis].swapaxes(1, 2), sizes[-1] // sizes[place]
                arrays.append(np.kron(column, np.eye(after, dtype=np.float32)) if after > 1 else column)
            else:
                arrays.append(self._middle_core(self.core, order, middle))
        return Factors(TRAIN, arrays, order), order, middle

    def _middle_core(self, core: Floats, order: Sequence[int], middle: int) -> Singles:
        axis, before = order[middle], prod(core.shape[each] for each in order[:middle])
        unfolding = core.transpose(axis, *order[:middle], *order[middle + 1 :]).reshape(core.shape[axis], -1)
        slices: Singles = self[axis][:, 0] @ unfolding.astype(np.float32)
        return slices.reshape(len(slices), before, -1)


def _conjugate_gradients(
    product: Callable[[Floats], Floats],
    residual: Floats,
    precondition: Callable[[Floats], Floats],
    steps: int,
) -> Floats:
    """At most `steps` steps, and fewer once the residual is a tenth of what it was."""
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
