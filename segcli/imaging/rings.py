"""Exact outlines along the edges of pixels, as maps and ImageJ have them.

A ring is an array (points, 2) of x and y, in which the first pixel spans 0 to 1. No ring touches
itself, so they make valid polygons by the rules of the Open Geospatial Consortium.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from segcli.arrays import Bools, Floats, Ints, Window
from segcli.imaging.lazy import blocks, padded
from segcli.imaging.tiles import corner_of, nested, shape_of

Polygon = list[Ints]
"""The outer ring, and then the holes."""
_HALVES = (np.s_[:-1], np.s_[1:]), (np.s_[1:], np.s_[:-1])


def polygons_of(numbers: Ints | Bools, number: int, window: Window) -> list[Polygon]:
    """Trace the pixels of a flat map that hold this number, all of which lie in the window."""
    rings = [*_rings(_corners(numbers, number, window))]
    areas = [*map(signed_area, rings)]
    by_size = sorted(zip(areas, rings, strict=True), key=lambda pair: pair[0])
    polygons = [[ring] for area, ring in by_size if area > 0]
    bounds = np.array([[shell.min(axis=0), shell.max(axis=0)] for (shell,) in polygons])
    for hole in (ring for area, ring in by_size if area < 0):
        # Rings may share corners, but never the middle of a pixel's edge.
        point = hole[0] + np.sign(hole[1] - hole[0]) / 2
        near = np.flatnonzero(((bounds[:, 0] < point) & (point < bounds[:, 1])).all(axis=1))
        holders = (n for n in near if n == near[-1] or _holds(polygons[n][0], point))
        polygons[next(holders)].append(hole)
    return polygons[::-1]


def signed_area(ring: Floats | Ints) -> float:
    """It is positive if the ring turns from the x axis towards the y axis."""
    x, y = (ring - ring[0]).T.astype(float)
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def _holds(ring: Ints, point: Floats) -> bool:
    return cv2.pointPolygonTest(ring.astype(np.float32), point.tolist(), False) > 0


def _corners(numbers: Ints | Bools, number: int, window: Window) -> Ints:
    """Each turn's x and y; whether its sides run right, and down; and if it is left along a row."""
    found = []
    for block in blocks(tuple(side + 1 for side in shape_of(window))):
        own = nested(window, block)
        inside = padded(numbers, own, 1)[:-1, :-1] == number
        for down, right in ((0, 0), (0, 1), (1, 0), (1, 1)):
            (row, other_row), (column, other_column) = _HALVES[down], _HALVES[right]
            pixel, beside = inside[row, column], inside[row, other_column]
            over, opposite = inside[other_row, column], inside[other_row, other_column]
            # A pixel sticks out into this corner, or is the only one that is missing round it.
            y, x = np.nonzero((beside == over) & (pixel != beside) & (pixel | opposite))
            top, left = corner_of(own)
            found.append([x + left, y + top, np.full(len(x), right), np.full(len(x), down)])
            found[-1].append(pixel[y, x] == (right == down))
    return np.concatenate(found, axis=1)


def _rings(corners: Ints) -> Iterator[Ints]:
    """Along any row or column, the corners pair up into sides."""
    x, y, right, down, leaves_across = corners
    partners = np.empty((2, len(x)), int)
    for own, keys in zip(partners, ((down, y, x), (right, x, y)), strict=True):
        order = np.lexsort(keys)
        own[order] = order.reshape(-1, 2)[:, ::-1].ravel()
    following = np.where(leaves_across, partners[1], partners[0]).tolist()
    points, is_done = [*zip(x.tolist(), y.tolist(), strict=True)], [False] * len(x)
    for corner in range(len(x)):
        path: dict[tuple[int, int], int] = {}
        while not is_done[corner]:
            is_done[corner] = True
            if (start := path.setdefault(points[corner], len(path))) < len(path) - 1:
                # The outline has come back to a point, so the loop between is a ring of its own.
                loop = [path.popitem()[0] for _ in range(len(path) - start - 1)]
                yield np.array([points[corner], *loop[::-1]])
            corner = following[corner]
        if path:
            yield np.array([*path])
