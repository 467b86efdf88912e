"""The observed cells of a tensor, as every method receives them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import shake_128

import numpy as np
from numpy.typing import NDArray

from tensorfill.core.arrays import Floats, Indices, Integers, Mask
from tensorfill.core.axes import Axis
from tensorfill.core.parameters import MAX_ORDER

HASH_MULTIPLIERS = np.frombuffer(shake_128(b"cells").digest(8 * MAX_ORDER), np.uint64) | np.uint64(1)
_CACHED_ROWS = 16_384


@dataclass(frozen=True)
class Observations:
    """Distinct cells, in range, with finite values, and what their source knows about the axes."""

    indices: Indices  # cells x order, C-contiguous
    values: Floats
    shape: tuple[int, ...]
    axes: tuple[Axis, ...] = ()  # left out, nothing is known about any
    # The cells that do not exist, and so are no gaps; it broadcasts to the shape.
    excluded: Mask | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "axes", self.axes or (Axis(),) * self.order)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def order(self) -> int:
        return len(self.shape)

    @property
    def quantity_axis(self) -> int | None:
        return next((number for number, axis in enumerate(self.axes) if axis.quantities), None)

    def are_excluded(self, indices: Indices) -> Mask:
        if self.excluded is None:
            return np.zeros(len(indices), bool)
        return np.asarray(np.broadcast_to(self.excluded, self.shape)[tuple(indices.T)])

    def quantity_column(self) -> tuple[Indices, int]:
        """Each cell's quantity, and how many there are."""
        if (axis := self.quantity_axis) is None:
            return np.zeros(len(self), np.int32), 1
        return self.indices[:, axis], self.shape[axis]

    def quantity_name(self, index: int) -> str:
        return "value" if (axis := self.quantity_axis) is None else self.axes[axis].label(index)

    def of_quantity(self, index: int) -> Observations:
        return self.take(self.quantity_column()[0] == index)

    def take(self, rows: Mask | Integers) -> Observations:
        chosen = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(self, indices=self.indices.take(chosen, 0), values=self.values.take(chosen))

    def transposed(self, order: Sequence[int]) -> Observations:
        """The same cells, with axis `order[n]` as axis n."""
        if list(order) == sorted(order):
            return self
        shape, axes = zip(*((self.shape[axis], self.axes[axis]) for axis in order), strict=True)
        return Observations(self.indices.take(order, 1), self.values, shape, axes)


def hash_cells(indices: Indices, without: int | None = None) -> NDArray[np.uint64]:
    """64 well-mixed bits for each cell or, `without` one axis, for the fibre that it lies on."""
    multipliers = HASH_MULTIPLIERS[: indices.shape[1]].copy()
    if without is not None:
        multipliers[without] = 0
    hashes = np.empty(len(indices), np.uint64)
    for start in range(0, len(indices), _CACHED_ROWS):
        block = indices[start : start + _CACHED_ROWS].T
        part = np.multiply(
            block[0], multipliers[0], hashes[start : start + _CACHED_ROWS], casting="unsafe", dtype=np.uint64
        )
        for column, multiplier in zip(block[1:], multipliers[1:], strict=True):
            part += np.multiply(column, multiplier, casting="unsafe", dtype=np.uint64)
    return hashes


def fibre_places(indices: Indices, axis: int, size: int) -> tuple[Integers, int]:
    """Numbers that sort cells by their fibre along `axis`, and then by their index, which is the low `bits`.

    The rest is a hash, so once in a great while two fibres are taken for one.
    """
    bits = size.bit_length() + 1  # one to spare, so that no two fibres' places are adjacent
    places = hash_cells(indices, without=axis).view(np.int64)
    places &= (1 << 62) - (1 << bits)
    places |= indices[:, axis]
    return places, bits
