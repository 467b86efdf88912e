"""The one query kernel: a train's value at given cells, in double precision."""

from collections.abc import Sequence

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers
from tensorfill.solver.kernels.jit import kernel, subkernel
from tensorfill.solver.kernels.rows import BLOCK, INNER, OFFSET, OUTER, STRIDE, advance, aligned
from tensorfill.solver.kernels.simd import LANES, item, load, padded, store, total
from tensorfill.solver.kernels.threads import for_ranges

_DOUBLES = LANES // 2
_STEP = np.repeat([1.0, 0.0], _DOUBLES)
_MOST_JOINED = 1 << 16  # numbers, which stay in the second-level cache


class QueryTable:
    """A train's cores, laid out so that each slice is contiguous.

    The two cores at either end are multiplied together if that gives a small table, which spares each cell a step.
    """

    def __init__(self, cores: Sequence[Floats], axis_order: Sequence[int]) -> None:
        # A cell's slice of a core is index[axis] * factor + index[other axis].
        cores, picks = list(cores), [(axis, 0, axis) for axis in axis_order]
        for pair in (slice(-2, None), slice(2)):
            (one, other), axes = cores[pair], picks[pair]
            if len(cores) > 2 and not axes[1][1] and one[:, :, 0].size * other[0].size <= _MOST_JOINED:
                cores[pair] = [np.tensordot(one, other, 1).reshape(len(one), -1, other.shape[2])]
                picks[pair] = [(axes[0][0], other.shape[1], axes[1][0])]
        strides = [core[:, 0].size for core in cores]
        offsets = np.cumsum(
            [0, *(padded(core.shape[1] * stride) for core, stride in zip(cores, strides, strict=True))]
        )
        self._table, steps = aligned(2 * int(offsets[-1])).view(np.float64), []
        for pick, core, offset, stride in zip(picks, cores, offsets, strides, strict=False):
            left, size, right = core.shape
            slices = self._table[offset:][: size * stride].reshape(size, stride)
            slices[:, : left * right].reshape(size, left, right)[:] = core.swapaxes(0, 1)
            steps.append((*pick, offset, stride, left, right))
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


@subkernel
def _pick(indices: Indices, start: int, count: int, step: Integers, picks: Integers) -> None:
    order, axis, factor, other = indices.shape[1], step[0], step[1], step[2]
    for cell in range(count):
        at = (start + cell) * order
        picks[cell] = item(indices, at + axis) * factor + item(indices, at + other)


@kernel
def _values(table: Floats, steps: Integers, span: int, indices: Indices, values: Floats) -> None:
    most = min(BLOCK, len(indices))
    vectors, products = aligned(2 * most * span).view(np.float64), aligned(2 * most * span).view(np.float64)
    picks, first, last = np.empty(most, np.int64), steps[0], steps[-1]
    for start in range(0, len(indices), BLOCK):
        count, stride = min(BLOCK, len(indices) - start), first[STRIDE]
        _pick(indices, start, count, first, picks)
        for column in range(0, first[OUTER], _DOUBLES):
            for cell in range(count):
                store(vectors, cell * span + column, load(table, item(picks, cell) * stride + column))
        for number in range(1, len(steps) - 1):
            _pick(indices, start, count, steps[number], picks)
            advance(vectors, span, table, picks, count, steps[number], products, span)
            vectors, products = products, vectors
        offset, stride, rank = last[OFFSET], last[STRIDE], last[INNER]
        _pick(indices, start, count, last, picks)
        whole = (rank - 1) // _DOUBLES * _DOUBLES
        mask = load(_STEP, _DOUBLES - (rank - whole))  # The last vector runs on into the next slice.
        for cell in range(count):
            at = offset + item(picks, cell) * stride
            sums = load(vectors, cell * span + whole) * (mask * load(table, at + whole))
            for column in range(0, whole, _DOUBLES):
                sums = sums + load(vectors, cell * span + column) * load(table, at + column)
            values[np.uint64(start + cell)] = total(sums)
