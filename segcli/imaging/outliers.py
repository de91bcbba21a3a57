"""The range of a picture's values, which a few hot or dead pixels must not set."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Bools, Floats

_FEW, _SHARE = 16, 1e-4
"""At most this many pixels, and this share of all, can be outliers at each end of the range."""
_GAP = 0.1
"""Outliers lie at least this far from all other values, as a share of the range of those."""
_STUCK_SHARE, _STUCK_GAP = 0.02, 20
"""These are the same limits for stuck pixels, such as a hot column, which all hold one value."""
_NOISE_RANGE = 12
"""The range of noise alone is under this many times the mean step between neighbours."""
_SOME = 97


def inlier_range(values: NDArray[Any], valid: Bools | None) -> tuple[float, float]:
    """Return the least and greatest of (height, width, channels) values, without the outliers.

    An outlier is rare, is far from the other values, and fills no square of 3 × 3 pixels. So a
    small bright object still counts, and a picture with no outlier gets its exact extremes.
    """
    valid = _without_stuck(values, valid)
    data = _data(values, valid)
    pixels = data.size // values.shape[2]
    count = values.shape[2] * min(_FEW + int(_SHARE * pixels), pixels // 8)
    # NumPy has vector code for one rank at a time, which is several times as quick as for two.
    lowest = np.sort(np.partition(data, count)[: count + 1]).astype(float)
    highest = np.sort(np.partition(data, -1 - count)[-1 - count :]).astype(float)
    gap = _GAP * (highest[0] - lowest[-1])
    if not gap:  # The picture is flat but for these few pixels, so they count.
        return float(lowest[0]), float(highest[-1])
    low = -_last_inlier(-lowest[::-1], gap, values, valid, sign=-1)
    return low, _last_inlier(highest, gap, values, valid, sign=1)


def _data(values: NDArray[Any], valid: Bools | None) -> NDArray[Any]:
    return values.ravel() if valid is None else values[valid].ravel()


def _without_stuck(values: NDArray[Any], valid: Bools | None) -> Bools | None:
    """Mark as invalid the thin lines and small clumps of one value far beyond all the others."""
    data = _data(values, valid)
    least, greatest = data.min(), data.max()
    some = data[::_SOME][(data[::_SOME] > least) & (data[::_SOME] < greatest)].astype(float)
    if some.size and _STUCK_GAP * np.ptp(some) >= float(greatest) - float(least):
        return valid  # The other values spread too far for any gap, as they do in most pictures.
    is_between = (data > least) & (data < greatest)
    low = float(data.min(where=is_between, initial=greatest))
    high = float(data.max(where=is_between, initial=least))
    for extreme, gap in (least, low - float(least)), (greatest, float(greatest) - high):
        if not 0 < _STUCK_GAP * (high - low) < gap:
            continue
        stuck = (values == extreme).any(axis=2) & (True if valid is None else valid)
        is_small = stuck.mean() <= _STUCK_SHARE and not _fills_a_square(stuck, 4)
        # If the rest is only noise, these may be saturated objects, and all that there is to see.
        step = np.abs(np.diff(data[is_between].astype(np.float32))).mean()
        if is_small and high - low > _NOISE_RANGE * step:
            valid = ~stuck if valid is None else valid & ~stuck
    return valid


def _last_inlier(
    rising: Floats, gap: float, values: NDArray[Any], valid: Bools | None, sign: int
) -> float:
    """Find the last level that is no outlier in `rising`, the greatest of `sign` × `values`."""
    for level in rising[:-1][np.diff(rising) > gap]:
        beyond = (values > level if sign > 0 else values < -level).any(axis=2)
        if not _fills_a_square(beyond if valid is None else beyond & valid, 3):
            return float(level)
    return float(rising[-1])


def _fills_a_square(mask: Bools, side: int) -> bool:
    for _ in range(side - 1):
        mask = mask[:-1, :-1] & mask[:-1, 1:] & mask[1:, :-1] & mask[1:, 1:]
    return bool(mask.any())
