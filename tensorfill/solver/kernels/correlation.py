"""Each slice's sum of design rows, weighted by one number per cell: a sparse matrix times a low-rank one."""

import numpy as np

from tensorfill.core.arrays import Integers, Singles
from tensorfill.solver.kernels.jit import kernel
from tensorfill.solver.kernels.layout import SortedCells, unpack
from tensorfill.solver.kernels.rows import BLOCK, Design, build_rows, new_scratch
from tensorfill.solver.kernels.simd import LANES, item, load, splat, store
from tensorfill.solver.kernels.threads import for_ranges


def correlate(
    design: Design, cells: SortedCells, weights: Singles, beside: Singles, field: Integers
) -> Singles:
    """Sum weight * outer(the line of `beside` that `field` picks, row): slices x beside's columns x size."""
    sums = np.zeros((len(cells.starts) - 1, beside.shape[1], design.width), np.float32)
    for_ranges(
        lambda first, last: _sum_rows(
            design, cells.keys, cells.starts, weights, beside, field, first, last, sums
        ),
        len(sums),
        len(weights) * (300 * len(design.steps) + 4 * sums[0].size),
    )
    return sums[:, :, : design.size]


@kernel
def _sum_rows(
    design: Design,
    keys: Integers,
    starts: Integers,
    weights: Singles,
    beside: Singles,
    field: Integers,
    first: int,
    last: int,
    sums: Singles,
) -> None:
    width, lines, scratch = design.width, beside.shape[1], new_scratch(design.width, design.span)
    for index in range(first, last):
        for start in range(starts[index], starts[index + 1], BLOCK):
            count = min(BLOCK, starts[index + 1] - start)
            for cell in range(count):
                scratch.roots[cell] = item(weights, start + cell)
            build_rows(design, keys, start, count, scratch)
            unpack(keys, start, count, field, scratch.picks)
            for line in range(lines):
                for column in range(0, width, LANES):
                    part = splat(np.float32(0))
                    for cell in range(count):
                        factor = splat(item(beside, item(scratch.picks, cell) * lines + line))
                        part = part + factor * load(scratch.rows, cell * width + column)
                    at = (index * lines + line) * width + column
                    store(sums, at, load(sums, at) + part)
