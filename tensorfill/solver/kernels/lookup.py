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
    """A weighted sum of each cell's indices, four axes at a time. Only its high bits are well mixed."""
    order = cells.shape[1]
    for axis in range(0, order, 4):
        # An axis past the last one reads the last one's index, and has a weight of 0.
        b, c, d = min(axis + 1, order - 1), min(axis + 2, order - 1), min(axis + 3, order - 1)
        of_a, of_b = item(_MULTIPLIERS, axis), item(_MULTIPLIERS, b) * (b - axis)
        of_c, of_d = item(_MULTIPLIERS, c) * (c - b), item(_MULTIPLIERS, d) * (d - c)
        for cell in range(count):
            at = (start + cell) * order
            total = item(cells, at + axis) * of_a + item(cells, at + b) * of_b
            total += item(cells, at + c) * of_c + item(cells, at + d) * of_d
            hashes[cell] = total + item(hashes, cell) if axis else total


@subkernel
def _filter_bits(hashed: int, words: int) -> tuple[int, int]:
    """The word of the filter that stands for a hash, and two bits in it."""
    return ((hashed >> 32) & _ROW) * words >> 31, 1 << (hashed >> 26 & 63) | 1 << (hashed >> 20 & 63)


@subkernel
def _mixed(hashed: int) -> int:
    """A number that is never negative, and whose low bits are well mixed too."""
    mixed = (hashed ^ (hashed >> 32)) * 0x2545F4914F6CDD1D
    return (mixed ^ (mixed >> 29)) & ((1 << 63) - 1)


@kernel
def _insert(indices: Indices, slots: Integers, seen: Integers) -> None:
    hashes = np.empty(_BLOCK, np.int64)
    for start in range(0, len(indices), _BLOCK):
        count = min(_BLOCK, len(indices) - start)
        _hash(indices, start, count, hashes)
        for cell in range(count):
            (word, bits), mixed = _filter_bits(hashes[cell], len(seen)), _mixed(hashes[cell])
            seen[word] |= bits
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
        for cell in range(count):  # This loop has no branch for the CPU to mispredict.
            (word, bits), passed[np.uint32(candidates)] = _filter_bits(hashes[cell], len(seen)), cell
            candidates += item(seen, word) & bits == bits
        for candidate in range(candidates):
            number, mixed = start + passed[candidate], _mixed(hashes[passed[candidate]])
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
