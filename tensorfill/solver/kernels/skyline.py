"""A symmetric matrix whose entries lie near its diagonal, each column with a length of its own.

Column i is `band[starts[i]:starts[i + 1]]`, from the diagonal down. No column ends above the one before it, so
the Cholesky factor L fits in the same place.
"""

import numpy as np

from tensorfill.core.arrays import Floats, Integers
from tensorfill.solver.kernels.jit import kernel

_PANEL = 4  # columns that are eliminated together


@kernel
def add_windows(
    band: Floats,
    starts: Integers,
    slopes: Floats,
    places: Integers,
    windows: Integers,
    weights: Floats,
    hessian: Floats,
    whiten: Floats,
    shocks: Floats,
) -> None:
    """Add each window's Hessian and slope, cut down to its gaps.

    `places` are the gaps' places in the flat table. A row of `windows` is its own first place, its first gap,
    and the gap after its last.
    """
    for number in range(len(windows)):
        origin, first, last = windows[number]
        weight, shock = weights[number], shocks[number]
        for gap in range(first, last):
            row, column, own = (
                hessian[places[gap] - origin],
                band[starts[gap] :],
                whiten[places[gap] - origin],
            )
            later = places[gap:last]
            for step in range(len(later)):
                column[step] += weight * row[np.uint64(later[step] - origin)]
            total = 0.0
            for each in range(len(shock)):
                total += own[each] * shock[each]
            slopes[gap] += weight * total


@kernel
def factorise(band: Floats, starts: Integers) -> None:
    """Replace the matrix by L. A pivot that rounding has eaten is held at a small share of what it was."""
    floors = 1e-12 * band[starts[:-1]]
    count, panel = len(starts) - 1, np.zeros((_PANEL, np.diff(starts).max() + _PANEL if len(band) else 0))
    for first in range(0, count, _PANEL):
        last = min(first + _PANEL, count)
        for number in range(first, last):
            column = band[starts[number] : starts[number + 1]]
            column[0] = np.sqrt(max(column[0], 0) + floors[number])
            scale = 1 / column[0]
            for step in range(1, len(column)):
                column[step] *= scale
            for step in range(1, min(last - number, len(column))):
                other, rest, factor = band[starts[number + step] :], column[step:], column[step]
                for each in range(len(rest)):
                    other[each] -= factor * rest[each]
        # The later columns take the whole panel in one pass, which spares three loads and stores in four.
        reach = starts[last] - starts[last - 1] - 1
        for number in range(first, last):
            beyond = band[starts[number] + last - number : starts[number + 1]]
            for step in range(reach):
                panel[number - first, step] = beyond[step] if step < len(beyond) else 0.0
        for step in range(reach):
            other = band[starts[last + step] :]
            a, b, c, d = panel[0, step:reach], panel[1, step:], panel[2, step:], panel[3, step:]
            of_a, of_b, of_c, of_d = a[0], b[0], c[0], d[0]
            for each in range(len(a)):
                other[each] -= of_a * a[each] + of_b * b[each] + of_c * c[each] + of_d * d[each]


@kernel
def solve_forward(band: Floats, starts: Integers, vector: Floats) -> None:
    """Replace the vector by L⁻¹ times it."""
    for number in range(len(vector)):
        column, rest = band[starts[number] : starts[number + 1]], vector[number:]
        rest[0] = solved = rest[0] / column[0]
        for step in range(1, len(column)):
            rest[step] -= solved * column[step]


@kernel
def solve_backward(band: Floats, starts: Integers, vector: Floats) -> None:
    """Replace the vector by L⁻ᵀ times it."""
    for number in range(len(vector) - 1, -1, -1):
        column, rest = band[starts[number] : starts[number + 1]], vector[number:]
        total = rest[0]
        for step in range(1, len(column)):
            total -= column[step] * rest[step]
        rest[0] = total / column[0]


@kernel
def invert(band: Floats, starts: Integers, work: Floats) -> None:
    """Replace L by the same entries of the matrix's inverse (Takahashi's recursion). `work` holds any column."""
    for number in range(len(starts) - 2, -1, -1):
        column = band[starts[number] : starts[number + 1]]
        for step in range(len(column)):
            work[step] = 0
        for step in range(1, len(column)):
            other, rest, sums, factor = (
                band[starts[number + step] :],
                column[step:],
                work[step:],
                column[step],
            )
            total = other[0] * factor
            for each in range(1, len(rest)):
                total += other[each] * rest[each]
                sums[each] += factor * other[each]
            sums[0] += total
        pivot, total = column[0], 1.0
        for step in range(1, len(column)):
            total += work[step] * column[step]
            column[step] = -work[step] / pivot
        column[0] = total / pivot**2
