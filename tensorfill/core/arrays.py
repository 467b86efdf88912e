"""Names for the array types that pass between modules."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Indices = NDArray[np.int32]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
