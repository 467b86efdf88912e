"""Cells as callers give them: checked against the shape, and looked up among the observed ones."""

import numpy as np

from tensorfill.core.arrays import Indices, Integers
from tensorfill.core.observations import HASH_MULTIPLIERS
from tensorfill.solver.kernels.jit import kernel, subkernel
from tensorfill.solver.kernels.simd import item

_MULTIPLIERS = HASH_MULTIPLIERS.view(np.int64)
_ROW = (1 << 31) - 1
_BLOCK = 256


class CellIndex:
    """A hash table from a cell to its row, behind a bit filter that is small enough to stay in the cache.

    Each slot holds a row number, and above it some bits of the cell's hash, which settle most probes.
    """

    def __init__(self, indices: Indices) -> None:
        self._indices = indices
        self._slots = np.full(1 << (2 * len(indices)).bit_length(), -1, np.int64)
        self._filter = np.zeros(max(1, len(self._slots) // 8), np.int64)
        _insert(indices, self._slots, self._filter)

    def rows(self, wanted: Indices) -> Indices:
        """Each wanted cell's row, or -1."""
        found = np.full(len(wanted), -1, np.int32)
        _find(self._indices, self._slots, self._filter, wanted, found)
        return found


@subkernel
def _hash(cells: Indices, start: int, count: int, hashes: Integers) -> None:
    order = cells.shape[1]
    for axis in range(0, order, 2):
        other = min(axis + 1, order - 1)
        first, second = item(_MULTIPLIERS, axis), item(_MULTIPLIERS, other) * (other - axis)
        for cell in range(count):
            at = (start + cell) * order
            so_far = item(hashes, cell) if axis else 0
            hashes[cell] = so_far + item(cells, at + axis) * first + item(cells, at + other) * second
    for cell in range(count):
        mixed = (hashes[cell] ^ (hashes[cell] >> 32)) * 0x2545F4914F6CDD1D
        hashes[cell] = (mixed ^ (mixed >> 29)) & ((1 << 63) - 1)


@kernel
def _insert(indices: Indices, slots: Integers, seen: Integers) -> None:
    hashes = np.empty(_BLOCK, np.int64)
    for start in range(0, len(indices), _BLOCK):
        count = min(_BLOCK, len(indices) - start)
        _hash(indices, start, count, hashes)
        for cell in range(count):
            mixed = hashes[cell]
            seen[(mixed >> 6) & (len(seen) - 1)] |= 1 << (mixed & 63)
            slot = mixed & (len(slots) - 1)
            while slots[slot] >= 0:
                slot = (slot + 1) & (len(slots) - 1)
            slots[slot] = (mixed & ~_ROW) | (start + cell)


@kernel
def _find(indices: Indices, slots: Integers, seen: Integers, wanted: Indices, found: Indices) -> None:
    passed, hashes = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.int64)
    for start in range(0, len(wanted), _BLOCK):
        count, candidates = min(_BLOCK, len(wanted) - start), 0
        _hash(wanted, start, count, hashes)
        for cell in range(count):  # with no branch to mispredict
            mixed, passed[np.uint32(candidates)] = hashes[cell], cell
            candidates += (item(seen, (mixed >> 6) & (len(seen) - 1)) >> (mixed & 63)) & 1
        for candidate in range(candidates):
            number, mixed = start + passed[candidate], hashes[passed[candidate]]
            slot = mixed & (len(slots) - 1)
            while slots[slot] >= 0 and found[number] < 0:
                same, row = (slots[slot] ^ mixed) <= _ROW, slots[slot] & _ROW
                for axis in range(indices.shape[1] if same else 0):
                    same &= indices[row, axis] == wanted[number, axis]
                found[number] = row if same else -1
                slot = (slot + 1) & (len(slots) - 1)


@kernel
def narrow(wide: Integers, sizes: Integers, narrowed: Indices) -> bool:
    """Copy flat indices to 32 bits, and say whether all are in range. `sizes` repeats the shape many times."""
    outside = 0
    for start in range(0, len(wide), len(sizes)):
        given, copied = wide[start : start + len(sizes)], narrowed[start:]
        for place in range(len(given)):
            outside |= given[place] | (sizes[place] - 1 - given[place])
            copied[place] = given[place]
    return outside >= 0
