"""A trimap for a mask that came without one."""

import numpy as np
from scipy.ndimage import distance_transform_edt, maximum_filter

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Labels


def reach(side: int) -> int:
    """How far hair may stand out from a mask whose longer side is this long."""
    return max(4, side // 30)


def trimap_round(mask: Bools, radius: int) -> Labels:
    """Unknown for `radius` outside the outline and half that inside it, but for the spines."""
    trimap = mask * np.uint8(FOREGROUND)
    for side, limit in ((mask, radius / 2), (~mask, radius)):
        if not side.all():
            depth = distance_transform_edt(side)
            trimap[(depth <= limit) & side & (depth < maximum_filter(depth, 5))] = UNKNOWN
    return trimap


def thin_spines(side: Bools, width: float) -> Bools:
    """The middle pixels of the parts that are at most this wide."""
    if side.all() or not side.any():
        return np.zeros_like(side)
    depth = distance_transform_edt(side)
    spines: Bools = side & (2 * depth <= width + 1) & (depth == maximum_filter(depth, 5))
    return spines
