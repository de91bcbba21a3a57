"""Names for the array types that the packages hand to each other."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

Picture: TypeAlias = NDArray[np.uint8]
"""(height, width, 3) sRGB, upright."""

Labels: TypeAlias = NDArray[np.uint8]
"""(height, width): 0 background, 255 foreground, 128 unknown (in a truth: mixed)."""
BACKGROUND, UNKNOWN, FOREGROUND = 0, 128, 255

Shape: TypeAlias = tuple[int, ...]
Window: TypeAlias = tuple[slice, slice]
