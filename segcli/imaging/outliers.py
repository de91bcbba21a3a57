"""The range of a picture's values, which a few hot or dead pixels must not set."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Bools, Floats

_FEW, _SHARE = 16, 1e-4
"""At most this many pixels, and this share of all, can be outliers at each end of the range."""
_GAP = 0.1
"""How far outliers lie from all other values, as a share of the range of those."""


def inlier_range(values: NDArray[Any], valid: Bools | None) -> tuple[float, float]:
    """The least and greatest of (height, width, channels) values, leaving out the outliers.

    An outlier is rare, is far from the other values, and fills no square of 3 × 3 pixels. So a
    small bright object still counts, and a picture with no outlier gets its exact extremes.
    """
    data = values.ravel() if valid is None else values[valid].ravel()
    pixels = data.size // values.shape[2]
    count = values.shape[2] * min(_FEW + int(_SHARE * pixels), pixels // 8)
    ends = np.partition(data, [count, data.size - 1 - count])
    lowest, highest = (np.sort(e).astype(float) for e in (ends[: count + 1], ends[-1 - count :]))
    gap = _GAP * (highest[0] - lowest[-1])
    if not gap:  # the few are all that there is to see
        return float(lowest[0]), float(highest[-1])
    low = -_last_inlier(-lowest[::-1], gap, values, valid, sign=-1)
    return low, _last_inlier(highest, gap, values, valid, sign=1)


def _last_inlier(
    rising: Floats, gap: float, values: NDArray[Any], valid: Bools | None, sign: int
) -> float:
    """`rising` holds the greatest of `sign` × `values`, in order."""
    before_gaps = rising[:-1][np.diff(rising) > gap]
    for level in before_gaps:
        beyond = (values > level if sign > 0 else values < -level).any(axis=2)
        if not _fills_a_square(beyond if valid is None else beyond & valid):
            return float(level)
    return float(rising[-1])


def _fills_a_square(mask: Bools) -> bool:
    rows = mask[:-2] & mask[1:-1] & mask[2:]
    return bool((rows[:, :-2] & rows[:, 1:-1] & rows[:, 2:]).any())
