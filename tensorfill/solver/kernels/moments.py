"""The sums over an axis's slices from which its prior is learnt. Rows are padded with zeros."""

import numpy as np

from tensorfill.core.arrays import Integers, Singles
from tensorfill.solver.kernels.cholesky import add_gram, factorise, solve
from tensorfill.solver.kernels.jit import kernel
from tensorfill.solver.kernels.rows import BLOCK, aligned
from tensorfill.solver.kernels.simd import LANES, item, load, splat, store


@kernel
def lagged_moments(centred: Singles, lags: Integers, strengths: Singles, moments: Singles) -> None:
    """moments[s, t] = the sum over j > 0 of strengths[j] * centred[j - lags[s]] * centred[j - lags[t]]."""
    count, width = centred.shape
    for near in range(len(lags)):
        for far in range(near, len(lags)):
            for column in range(0, width, LANES):
                sums = splat(np.float32(0))
                for index in range(max(1, lags[far]), count):
                    one = load(centred, (index - lags[near]) * width + column)
                    other = load(centred, (index - lags[far]) * width + column)
                    sums = sums + splat(item(strengths, index)) * one * other
                store(moments, (near * len(lags) + far) * width + column, sums)
                store(moments, (far * len(lags) + near) * width + column, sums)


@kernel
def draw_wishart(
    rows: Singles, size: int, spread: float, floor: float, bartlett: Singles, drawn: Singles
) -> None:
    """Draw a precision matrix, given the scatter of `rows` and Bartlett's triangle, the upper of `bartlett`.

    The scatter's diagonal is first raised by `spread`, and by `floor` times its own mean.
    """
    count, width = rows.shape
    scatter, inverses, square = aligned(width * width), aligned(width), aligned(width * width)
    flat_rows, flat_bartlett = rows.reshape(-1), bartlett.reshape(-1)
    for start in range(0, count, 8 * BLOCK):
        add_gram(scatter, flat_rows[start * width :], min(8 * BLOCK, count - start), size, width)
    trace = 0.0
    for line in range(size):
        trace += scatter[line * (width + 1)]
    for line in range(size):
        scatter[line * (width + 1)] += spread + floor * trace / size + 1e-12
    factorise(scatter, size, width, inverses)
    for line in range(size):
        for column in range(line):
            bartlett[line, column] = 0
        solve(scatter, inverses, size, width, flat_bartlett[line * width :])
    add_gram(square, flat_bartlett, size, size, width)
    for line in range(size):
        for column in range(line, size):
            drawn[line, column] = drawn[column, line] = square[line * width + column]


@kernel
def add_pair_products(
    vectors: Singles, picks: Integers, ends: Integers, basis: Singles, products: Singles
) -> None:
    """products += G @ basis, where G sums the outer products of distinct cells that share a group.

    A cell's column is its vector, placed in the rows of the slice that it picks. `basis` is LANES wide.
    """
    rank, first = vectors.shape[1], 0
    own = np.empty(LANES * len(picks), np.float32)
    for end in ends:
        group = splat(np.float32(0))
        for cell in range(first, end):
            sums = splat(np.float32(0))
            for line in range(rank):
                sums = sums + splat(item(vectors, cell * rank + line)) * load(
                    basis, (picks[cell] * rank + line) * LANES
                )
            store(own, (cell - first) * LANES, sums)
            group = group + sums
        for cell in range(first, end):
            others = group - load(own, (cell - first) * LANES)
            for line in range(rank):
                at = (picks[cell] * rank + line) * LANES
                store(products, at, load(products, at) + splat(item(vectors, cell * rank + line)) * others)
        first = end
