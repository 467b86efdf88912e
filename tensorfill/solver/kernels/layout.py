"""Cells as the kernels read them: indices packed into a few words, and sorted once for each axis."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers, Singles
from tensorfill.core.observations import Observations
from tensorfill.solver.kernels.jit import kernel, subkernel
from tensorfill.solver.kernels.simd import item
from tensorfill.solver.kernels.threads import for_ranges, in_threads

_MOST_PIECES = 256
_SMALLEST_PIECE = 2048
_SCATTERING_COST = 100  # per cell, in multiplications


@cache
def bit_fields(shape: tuple[int, ...]) -> Integers:
    """For each axis, the word, shift and mask of its index in a packed key."""
    if len(shape) == 2:  # A matrix's two indices are one word already.
        return np.array([(0, 0, 2**31 - 1), (0, 32, 2**31 - 1)], np.int64)
    fields, word, shift = [], 0, 0
    for size in shape:
        bits = (size - 1).bit_length()
        if shift + bits > 63:
            word, shift = word + 1, 0
        fields.append((word, shift, (1 << bits) - 1))
        shift += bits
    return np.array(fields, np.int64)


def pack(indices: Indices, shape: tuple[int, ...]) -> Integers:
    """One key for each cell: cells x words."""
    indices, fields = np.ascontiguousarray(indices, np.int32), bit_fields(shape)
    if len(shape) == 2:
        return indices.view(np.int64)
    keys = np.zeros((len(indices), fields[-1, 0] + 1), np.int64)
    _pack(indices, fields, keys)
    return keys


@kernel
def _pack(indices: Indices, fields: Integers, keys: Integers) -> None:
    for cell in range(len(indices)):
        for axis in range(len(fields)):
            keys[cell, fields[axis, 0]] |= np.int64(indices[cell, axis]) << fields[axis, 1]


@subkernel
def unpack(keys: Integers, first: int, count: int, field: Integers, picks: Integers) -> None:
    """One axis's index for `count` cells."""
    words, word, shift, mask = keys.shape[1], field[0], field[1], field[2]
    for cell in range(count):
        picks[cell] = (item(keys, (first + cell) * words + word) >> shift) & mask


@dataclass(frozen=True)
class SortedCells:
    """The cells in the order of one axis, so that each slice's cells lie together."""

    keys: Integers
    starts: Integers  # slices + 1
    # Heavy slices are summed in pieces, so that threads can share them. The pieces depend on the data
    # alone, and so the thread count cannot change a sum.
    pieces: Integers  # pieces x (slice, first cell, last cell)
    first_piece: Integers  # slices + 1


class Layout:
    """The observed positions of a tensor, sorted along every axis."""

    def __init__(self, indices: Indices, shape: tuple[int, ...]) -> None:
        self.shape, self.keys = shape, pack(indices, shape)
        fields = bit_fields(shape)
        self.axes = in_threads(
            lambda axis: _sorted_along(self.keys, fields[axis], shape[axis]), range(len(shape))
        )

    def __len__(self) -> int:
        return len(self.keys)

    def counts(self, axis: int) -> Integers:
        """The number of cells in each slice."""
        return np.diff(self.axes[axis].starts)

    def arrange(self, values: Floats | Singles) -> Singles:
        """One number per cell, copied into each axis's order: axes x cells."""
        singles = values.astype(np.float32, copy=False)
        arranged = np.empty((len(self.axes), len(self)), np.float32)

        def scatter(first: int, last: int) -> None:
            for axis in range(first, last):
                _scatter(
                    singles, self.keys, bit_fields(self.shape)[axis], self.axes[axis].starts, arranged[axis]
                )

        for_ranges(scatter, len(self.axes), arranged.size * _SCATTERING_COST)
        return arranged


class SortedObservations:
    """Observed cells with their values, ready to be swept."""

    def __init__(self, observations: Observations) -> None:
        self.observations, self.layout = observations, Layout(observations.indices, observations.shape)
        self.values = observations.values
        self.arranged = self.layout.arrange(self.values)

    def __len__(self) -> int:
        return len(self.values)


def _sorted_along(keys: Integers, field: Integers, size: int) -> SortedCells:
    ordered, starts = np.empty_like(keys), np.zeros(size + 2, np.int64)
    _counting_sort(keys, field, ordered, starts)
    starts = starts[:-1]
    counts, limit = np.diff(starts), max(_SMALLEST_PIECE, len(keys) // _MOST_PIECES)
    shares = np.where(counts > limit, -(-counts // limit), 0)
    first_piece = np.concatenate([[0], np.cumsum(shares)])
    owner = np.repeat(np.arange(size), shares)
    part = np.arange(len(owner)) - first_piece[owner]
    first, last = (starts[owner] + counts[owner] * edge // shares[owner] for edge in (part, part + 1))
    return SortedCells(ordered, starts, np.stack([owner, first, last], 1), first_piece)


@kernel
def _counting_sort(keys: Integers, field: Integers, ordered: Integers, starts: Integers) -> None:
    word, shift, mask = field[0], field[1], field[2]
    for cell in range(len(keys)):
        starts[((keys[cell, word] >> shift) & mask) + 2] += 1
    for index in range(2, len(starts)):
        starts[index] += starts[index - 1]
    for cell in range(len(keys)):
        cursor = ((keys[cell, word] >> shift) & mask) + 1
        place = starts[cursor]
        starts[cursor] = place + 1
        for column in range(keys.shape[1]):
            ordered[place, column] = keys[cell, column]


@kernel
def _scatter(values: Singles, keys: Integers, field: Integers, starts: Integers, ordered: Singles) -> None:
    """Put the values where `_counting_sort` put their keys."""
    word, shift, mask, places = field[0], field[1], field[2], starts.copy()
    for cell in range(len(keys)):
        index = np.uint64((keys[cell, word] >> shift) & mask)
        ordered[np.uint64(places[index])] = values[cell]
        places[index] += 1
