"""The shapes of masks: outlines, islands, depths and bounds."""

import math

import numpy as np

from segcli.arrays import Bools, Floats, Ints, Window


def outline(mask: Bools) -> Bools:
    """The pixels that have a 4-neighbour of the other label."""
    edge = np.zeros_like(mask)
    for view, source in ((edge, mask), (edge.T, mask.T)):
        differs = source[1:] != source[:-1]
        view[1:] |= differs
        view[:-1] |= differs
    return edge


def dilate(mask: Bools, radius: int) -> Bools:
    """By a square. Shifts that double take log(radius) passes over the picture."""
    grown = mask.copy()
    for view in (grown, grown.T):
        reached = 0
        while reached < radius:
            shift = min(reached + 1, radius - reached)
            view[shift:] |= view[:-shift].copy(order="K")
            view[:-shift] |= view[shift:].copy(order="K")
            reached += shift
    return grown


def islands(mask: Bools) -> tuple[Ints, int]:
    """The 8-connected parts of a mask, numbered from 1, and how many there are."""
    from scipy.ndimage import label

    numbered, count = label(mask, np.ones((3, 3)))
    return numbered, count


def islands_holding(mask: Bools, seeds: Bools) -> Bools:
    numbered, count = islands(mask)
    held = np.zeros(count + 1, bool)
    held[numbered[seeds & mask]] = True
    return held[numbered]


def bounds(mask: Bools, margin: float = 0.0) -> Window:
    """The smallest window that holds a mask, widened by a share of its longer side."""
    spans = [np.flatnonzero(mask.any(axis))[[0, -1]] for axis in (1, 0)]
    pad = math.ceil(margin * max(last - first + 1 for first, last in spans))
    rows, columns = (
        slice(max(int(first) - pad, 0), min(int(last) + 1 + pad, side))
        for (first, last), side in zip(spans, mask.shape, strict=True)
    )
    return rows, columns


def depth(region: Bools) -> Floats:
    """Each pixel's distance to the outside of the region or of the picture."""
    from scipy.ndimage import distance_transform_edt

    distance: Floats = distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    return distance
