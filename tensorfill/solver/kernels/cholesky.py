"""Small symmetric systems in single precision. Matrices are flat and padded; the upper triangle counts."""

import numpy as np

from tensorfill.core.arrays import Singles
from tensorfill.solver.kernels.jit import subkernel
from tensorfill.solver.kernels.simd import (
    LANES,
    TILE,
    add_square_tile,
    add_wide_tile,
    item,
    load,
    splat,
    store,
    total,
)

# Raising the diagonal by this share covers the rounding in a sum of single-precision products.
JITTER = np.float32(4e-6)
_TINY = np.float32(1e-30)


@subkernel
def _add_band(sums: Singles, rows: Singles, count: int, size: int, width: int, top: int, sign: float) -> None:
    """TILE rows of rows[:count].T @ rows[:count], from the diagonal on."""
    left = top
    while size - left > TILE:
        for line in (top, top + TILE // 2):
            add_wide_tile(sums, rows, width, count, line, left, sign)
        left += 2 * TILE
    if left < size:
        add_square_tile(sums, rows, width, count, top, left, sign)


@subkernel
def add_gram(gram: Singles, rows: Singles, count: int, size: int, width: int) -> None:
    """gram += rows[:count].T @ rows[:count]."""
    for top in range(0, size, TILE):
        _add_band(gram, rows, count, size, width, top, 1.0)


@subkernel
def add_scaled(target: Singles, to: int, factor: np.float32, source: Singles, at: int, length: int) -> None:
    for column in range(0, length, LANES):
        store(target, to + column, load(target, to + column) + splat(factor) * load(source, at + column))


@subkernel
def factorise(matrix: Singles, size: int, width: int, inverses: Singles) -> None:
    """Overwrite `matrix` with R, where R.T @ R = matrix, and `inverses` with 1 / R's diagonal.

    A pivot that rounding has used up gets an inverse of 0, which holds its unknown still.
    Everything outside R's strict upper triangle, padding included, is zero in the vectors that hold it.
    """
    for line in range(size):
        inverses[line] = JITTER * item(matrix, line * width + line) + _TINY
    for top in range(0, size, TILE):
        if top:
            _add_band(matrix, matrix, top, size, width, top, -1.0)
        start = top - top % LANES
        for line in range(top, min(top + TILE, size)):
            row = line * width
            for column in range(start, width, LANES):
                sums = load(matrix, row + column)
                for above in range(top * width, row, width):
                    sums = sums - splat(item(matrix, above + line)) * load(matrix, above + column)
                store(matrix, row + column, sums)
            pivot = item(matrix, row + line) + inverses[line]
            inverse = (
                np.float32(1) / np.sqrt(pivot) if pivot > np.float32(0.25) * inverses[line] else np.float32(0)
            )
            inverses[line] = inverse
            for column in range(start, width, LANES):
                keep = load(_STEP, LANES - max(line + 1 - column, 0)) * load(
                    _STEP, 2 * LANES - min(size - column, LANES)
                )
                store(matrix, row + column, load(matrix, row + column) * (keep * splat(inverse)))


# A window on this masks a vector's first or last lanes.
_STEP = np.repeat(np.array([0, 1, 0], np.float32), LANES)


@subkernel
def solve_transposed(root: Singles, inverses: Singles, size: int, width: int, vector: Singles) -> None:
    """vector = inverse(R.T) @ vector."""
    for line in range(size):
        start = line - line % LANES
        add_scaled(
            vector, start, -item(vector, line) * inverses[line], root, line * width + start, width - start
        )
    for line in range(size):
        vector[line] *= inverses[line]


@subkernel
def solve(root: Singles, inverses: Singles, size: int, width: int, vector: Singles) -> None:
    """vector = inverse(R) @ vector."""
    for line in range(size - 1, -1, -1):
        sums, start = splat(np.float32(0)), line - line % LANES
        for column in range(width - LANES, start - 1, -LANES):
            sums = sums + load(root, line * width + column) * load(vector, column)
        vector[line] = (item(vector, line) - total(sums)) * inverses[line]
