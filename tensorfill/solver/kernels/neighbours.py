"""What the observed cells on a cell's fibre say about it."""

import numpy as np

from tensorfill.core.arrays import Floats, Integers, Singles
from tensorfill.solver.kernels.jit import kernel

# The rows that `look_along` writes: four corrections, then two sums that say how much there was to go on.
NEAR, MIDDLE, WHOLE, DIRECT, WEIGHT, MISFIT = range(6)
CORRECTIONS, ROWS = 4, 6

_EACH_SIDE, _FARTHEST = 5, 64
_DAMPING = 0.15
_DISTANCES = np.arange(_FARTHEST + 1.0)
_WEIGHTS = np.stack(
    [np.exp(-_DISTANCES / 0.7), np.exp(-_DISTANCES / 2.5), np.maximum(_DISTANCES, 1) ** -2], 1
)


@kernel
def look_along(
    places: Integers,
    pairs: Singles,
    fibres: Integers,
    starts: Integers,
    sums: Floats,
    bits: int,
    wanted: Integers,
    found: Integers,
    estimates: Floats,
    rows: Floats,
    first: int,
    last: int,
) -> None:
    """`places` are sorted, and `pairs` holds each one's value and residual. A cell never counts for itself.

    Each of `fibres` has its start and its sum of residuals; `found` is where a wanted cell's fibre would be.
    """
    for cell in range(first, last):
        place, fibre = wanted[cell], found[cell]
        if fibre == len(fibres) or fibres[fibre] != place >> bits:
            continue
        begin, end = starts[fibre], starts[fibre + 1]
        after, span = begin, end - begin
        while span > 0:
            half = span // 2
            below = places[after + half] < place
            after, span = (after + half + 1, span - half - 1) if below else (after, half)
        total, count = sums[fibre], end - begin
        near = near_weight = middle = middle_weight = direct = direct_weight = misfit = 0.0
        for other in range(max(begin, after - _EACH_SIDE), min(end, after + _EACH_SIDE)):
            distance, residual = abs(places[other] - place), pairs[other, 1]
            if distance == 0:
                total, count = total - residual, count - 1
            elif distance <= _FARTHEST:
                near += _WEIGHTS[distance, 0] * residual
                near_weight += _WEIGHTS[distance, 0]
                middle += _WEIGHTS[distance, 1] * residual
                middle_weight += _WEIGHTS[distance, 1]
                misfit += _WEIGHTS[distance, 1] * abs(residual)
                direct += _WEIGHTS[distance, 2] * (pairs[other, 0] - estimates[cell])
                direct_weight += _WEIGHTS[distance, 2]
        rows[NEAR, cell] = near / (near_weight + _DAMPING)
        rows[MIDDLE, cell] = middle / (middle_weight + _DAMPING)
        rows[WHOLE, cell] = total / (count + 1)
        rows[DIRECT, cell] = direct / (direct_weight + _DAMPING)
        rows[WEIGHT, cell], rows[MISFIT, cell] = middle_weight, misfit
