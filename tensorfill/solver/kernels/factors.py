"""A model's factors, held in the one padded single-precision table that the kernels read."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorfill.core.arrays import Floats, Integers, Singles
from tensorfill.solver.kernels.correlation import correlate
from tensorfill.solver.kernels.layout import Layout, bit_fields
from tensorfill.solver.kernels.regression import NOTHING, SlicePrior, regress
from tensorfill.solver.kernels.rows import CP, TRAIN, Design, aligned, evaluate
from tensorfill.solver.kernels.simd import padded
from tensorfill.solver.kernels.threads import for_ranges


class Factors:
    """One array per axis, of slices x left x right: a train's cores or, with left = 1, CP's factors.

    `axes` says which of a layout's axes each array belongs to, if they are not in the layout's order.
    """

    def __init__(
        self, kind: int, arrays: Sequence[Floats | Singles], axes: Sequence[int] | None = None
    ) -> None:
        self.kind, self.shape = kind, tuple(len(array) for array in arrays)
        self.sides = [(array.shape[1], array.shape[2]) for array in arrays]
        widths = [padded(left * right) for left, right in self.sides]
        # A train's inner slices are stored a second time, transposed, for products from the right end.
        copies = [2 if kind == TRAIN and min(sides) > 1 else 1 for sides in self.sides]
        lengths = [size * width for size, width in zip(self.shape, widths, strict=True)]
        offsets = np.cumsum([0, *(length * copy for length, copy in zip(lengths, copies, strict=True))])
        self._table = aligned(int(offsets[-1]))
        self._copies = [
            self._table[offsets[axis] : offsets[axis + 1]].reshape(copies[axis], size, widths[axis])
            for axis, size in enumerate(self.shape)
        ]
        self._axes = list(range(len(arrays)) if axes is None else axes)
        in_layout = tuple(size for _, size in sorted(zip(self._axes, self.shape, strict=True)))
        self._fields = fields = bit_fields(in_layout)[self._axes]
        forward = np.column_stack([fields, offsets[:-1], widths, self.sides])
        backward = np.column_stack([fields, offsets[1:] - lengths, widths, np.array(self.sides)[:, ::-1]])
        span = padded(max(max(sides) for sides in self.sides))
        self._designs = [
            Design(
                kind,
                self._table,
                np.concatenate([forward[:axis], backward[:axis:-1]]),
                axis,
                left * right,
                widths[axis],
                span,
            )
            for axis, (left, right) in enumerate(self.sides)
        ]
        for axis, array in enumerate(arrays):
            self[axis] = array

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built anew. Copying the attributes would cut the views off from the table that the kernels read."""
        return Factors, (self.kind, self.arrays(), self._axes)

    def __len__(self) -> int:
        return len(self.shape)

    def __getitem__(self, axis: int) -> Singles:
        """A view, to be read only: slices x left x right."""
        left, right = self.sides[axis]
        return self.slices(axis)[:, : left * right].reshape(-1, left, right)

    def __setitem__(self, axis: int, array: Floats | Singles) -> None:
        self[axis][:] = array
        self._mirror(axis)

    def slices(self, axis: int) -> Singles:
        """The padded view: slices x width."""
        slices: Singles = self._copies[axis][0]
        return slices

    def arrays(self) -> list[Floats | Singles]:
        return [self[axis].copy() for axis in range(len(self))]

    @property
    def ranks(self) -> list[int]:
        return [right for _, right in self.sides[: 1 if self.kind == CP else -1]]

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
        """Run `regress` on one axis. `values` and `roots` come from `layout.arrange`."""
        own = self._axes[axis]
        weights = NOTHING if roots is None else roots[own]
        design, slices = self._designs[axis], self.slices(axis)
        squares = regress(
            design, slices, layout.axes[own], values[own], prior, weights, noise, normals, overshoot
        )
        self._mirror(axis)
        return squares

    def correlate(self, axis: int, layout: Layout, weights: Singles, beside: Floats | None = None) -> Singles:
        """Each slice's sum of its cells' rows times `weights`, which are sorted along `axis`.

        `beside` multiplies each cell by the line that it picks on axis 0: slices x columns x unknowns.
        """
        field = np.zeros(3, np.int64) if beside is None else self._fields[0]
        lines = np.ascontiguousarray([[1]] if beside is None else beside, np.float32)
        return correlate(self._designs[axis], layout.axes[self._axes[axis]], weights, lines, field)

    def at(self, keys: Integers) -> Singles:
        """The model's values at packed cells."""
        values, design, field = np.empty(len(keys), np.float32), self._designs[0], self._fields[0]
        for_ranges(
            lambda first, last: evaluate(design, self.slices(0), field, keys, first, last, values),
            len(keys),
            len(keys) * sum(150 + 3 * left * right for left, right in self.sides),
        )
        return values

    def _mirror(self, axis: int) -> None:
        if len(self._copies[axis]) == 2:
            left, right = self.sides[axis]
            mirrored = self._copies[axis][1, :, : left * right].reshape(-1, right, left)
            mirrored[:] = self[axis].transpose(0, 2, 1)
