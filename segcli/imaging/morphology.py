"""The shapes of masks: outlines, depths and bounds."""

import math

import numpy as np

from segcli.arrays import Bools, Floats, Shape, Window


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


def bounds(mask: Bools, margin: float = 0.0) -> Window:
    """The smallest window that holds a mask, widened by a share of its longer side."""
    spans = [np.flatnonzero(mask.any(axis))[[0, -1]] for axis in (1, 0)]
    pad = math.ceil(margin * max(last - first + 1 for first, last in spans))
    rows, columns = (
        slice(max(int(first) - pad, 0), min(int(last) + 1 + pad, side))
        for (first, last), side in zip(spans, mask.shape, strict=True)
    )
    return rows, columns


def whole(shape: Shape) -> Window:
    return slice(0, shape[0]), slice(0, shape[1])


def nested(outer: Window, inner: Window) -> Window:
    """Where a window of a window lies in the picture."""
    rows, columns = (
        slice(a.start + b.start, a.start + b.stop) for a, b in zip(outer, inner, strict=True)
    )
    return rows, columns


def depth(region: Bools) -> Floats:
    """Each pixel's distance to the outside of the region or of the picture."""
    from scipy.ndimage import distance_transform_edt

    distance: Floats = distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    return distance
