"""A trimap for a mask that came without one."""

import numpy as np
from scipy.ndimage import distance_transform_edt, maximum_filter

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Bytes, Floats


def trimap_round(mask: Bools) -> Bytes:
    """Open a band round the outline. Spines stay marked, to keep small parts and narrow gaps."""
    radius = max(4, max(mask.shape) // 30)
    trimap = mask * np.uint8(FOREGROUND)
    for side in (mask, ~mask):
        depth, spines = _depth_and_spines(side)
        trimap[side & (depth <= radius) & ~spines] = UNKNOWN
    return trimap


def thin_spines(side: Bools, width: float) -> Bools:
    """Return the middle pixels of the parts that are at most this wide."""
    depth, spines = _depth_and_spines(side)
    return spines & (2 * depth <= width + 1)


def _depth_and_spines(side: Bools) -> tuple[Floats, Bools]:
    """Return the distance to the other side, and the pixels that have none deeper close by."""
    if side.all() or not side.any():
        return np.full(side.shape, np.inf), side
    depth = distance_transform_edt(side)
    return depth, side & (depth == maximum_filter(depth, 5))
