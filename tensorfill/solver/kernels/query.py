"""The one query kernel: a train's value at given cells, in double precision."""

from collections.abc import Sequence

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers
from tensorfill.solver.kernels.jit import kernel
from tensorfill.solver.kernels.rows import BLOCK, INNER, OFFSET, OUTER, STRIDE, advance, aligned
from tensorfill.solver.kernels.simd import LANES, item, load, padded, store, total
from tensorfill.solver.kernels.threads import for_ranges

_DOUBLES = LANES // 2


class QueryTable:
    """A train's cores, laid out so that each slice is contiguous. The last core's are padded with zeros."""

    def __init__(self, cores: Sequence[Floats], axis_order: Sequence[int]) -> None:
        strides = [core[:, 0].size for core in cores]
        strides[-1] = padded(2 * strides[-1]) // 2
        offsets = np.cumsum(
            [0, *(padded(core.shape[1] * stride) for core, stride in zip(cores, strides, strict=True))]
        )
        self._table, steps = aligned(2 * int(offsets[-1])).view(np.float64), []
        for axis, core, offset, stride in zip(axis_order, cores, offsets, strides, strict=False):
            left, size, right = core.shape
            slices = self._table[offset:][: size * stride].reshape(size, stride)
            slices[:, : left * right].reshape(size, left, right)[:] = core.swapaxes(0, 1)
            steps.append((axis, 0, 0, offset, stride, left, right))
        self._steps = np.array(steps, np.int64)
        self._span = padded(2 * int(self._steps[:, OUTER].max())) // 2
        self.cost = sum(60 + 6 * stride for stride in strides)  # of a cell, in multiplications

    def at(self, indices: Indices) -> Floats:
        values = np.empty(len(indices))
        for_ranges(
            lambda first, last: _values(
                self._table, self._steps, self._span, indices[first:last], values[first:last]
            ),
            len(indices),
            len(indices) * self.cost,
        )
        return values


@kernel
def _values(table: Floats, steps: Integers, span: int, indices: Indices, values: Floats) -> None:
    (cells, order), most = indices.shape, min(BLOCK, len(indices))
    vectors, products = aligned(2 * most * span).view(np.float64), aligned(2 * most * span).view(np.float64)
    picks, first, last = np.empty(most, np.int64), steps[0], steps[-1]
    for start in range(0, cells, BLOCK):
        count = min(BLOCK, cells - start)
        axis, stride = first[0], first[STRIDE]
        for column in range(0, first[OUTER], _DOUBLES):
            for cell in range(count):
                at = item(indices, (start + cell) * order + axis) * stride + column
                store(vectors, cell * span + column, load(table, at))
        for number in range(1, len(steps) - 1):
            axis = steps[number, 0]
            for cell in range(count):
                picks[cell] = item(indices, (start + cell) * order + axis)
            advance(vectors, span, table, picks, count, steps[number], products, span)
            vectors, products = products, vectors
        axis, offset, stride, rank = last[0], last[OFFSET], last[STRIDE], last[INNER]
        for cell in range(count):
            at = offset + item(indices, (start + cell) * order + axis) * stride
            sums = load(vectors, cell * span) * load(table, at)
            for column in range(_DOUBLES, rank, _DOUBLES):
                sums = sums + load(vectors, cell * span + column) * load(table, at + column)
            values[start + cell] = total(sums)
