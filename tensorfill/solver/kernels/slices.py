"""Between cells and the slices that they lie in. NumPy would first copy the indices, at 8 bytes a cell."""

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Singles
from tensorfill.solver.kernels.jit import kernel


@kernel
def scale_by_slice(values: Singles, indices: Indices, axis: int, factors: Singles) -> None:
    """Multiply each cell's value by its slice's factor."""
    for cell in range(len(values)):
        values[cell] *= factors[np.uint32(indices[cell, axis])]


@kernel
def products_by_slice(one: Singles, other: Singles, indices: Indices, axis: int, size: int) -> Floats:
    """Each slice's sum of one * other."""
    sums = np.zeros(size)
    for cell in range(len(one)):
        sums[np.uint32(indices[cell, axis])] += one[cell] * other[cell]
    return sums
