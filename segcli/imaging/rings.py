"""Exact outlines along the edges of pixels, as maps and ImageJ have them.

A ring is an array (points, 2) of x and y, in which the first pixel spans 0 to 1. No ring touches
itself, so they make valid polygons by the rules of the Open Geospatial Consortium.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, product
from typing import Any, NamedTuple

import cv2
import numpy as np

from segcli.arrays import Bools, Floats, Ints, Window
from segcli.imaging.lazy import blocks, padded
from segcli.imaging.tiles import nested, shape_of

Polygon = list[Ints]
"""The outer ring, and then the holes."""
_HALVES = np.s_[:-1], np.s_[1:]


def polygons_of(numbers: Ints | Bools, number: int, window: Window) -> list[Polygon]:
    """Trace the pixels of a flat map that hold this number, all of which lie in the window."""
    return _polygons(_squares_in(numbers, number, window))


def sparse_polygons(places: Ints) -> list[Polygon]:
    """The same for a list of (2, pixels) places, whose bounds may be far larger than their area."""
    width = int(places[1].max()) + 2
    flat = places[0].astype(int) * width + places[1]
    # The pixels round a corner lie above and below it, and to its left and right.
    corners, own = np.unique(np.add.outer([width + 1, width, 1, 0], flat), return_inverse=True)
    inside = np.zeros((4, len(corners)), bool)
    np.put_along_axis(inside, own.reshape(4, -1), True, axis=1)
    y, x = np.divmod(corners, width)
    return _polygons([_Squares(x, y, inside.reshape(2, 2, -1))])


class _Squares(NamedTuple):
    """The corners of some pixels, and whether each of the four pixels round them is inside."""

    x: Ints
    y: Ints
    inside: Any
    """It is indexed by the pixel's row and column among those four, and then like `x` and `y`."""


def _polygons(squares: Iterable[_Squares]) -> list[Polygon]:
    rings = [*_rings(np.concatenate([*chain.from_iterable(map(_turns, squares))], axis=1))]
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


def _squares_in(numbers: Ints | Bools, number: int, window: Window) -> Iterator[_Squares]:
    for block in blocks(tuple(side + 1 for side in shape_of(window))):
        own = nested(window, block)
        inside = padded(numbers, own, 1)[:-1, :-1] == number
        y, x = np.broadcast_arrays(*np.ogrid[own])
        yield _Squares(x, y, [[inside[rows, columns] for columns in _HALVES] for rows in _HALVES])


def _turns(squares: _Squares) -> Iterator[list[Any]]:
    """Each turn's x and y; whether its sides run right, and down; and if it is left along a row."""
    for down, right in product((0, 1), repeat=2):
        own, other = squares.inside[down], squares.inside[1 - down]
        pixel, beside, over, opposite = own[right], own[1 - right], other[right], other[1 - right]
        # A pixel sticks out into this corner, or is the only one that is missing round it.
        at = np.nonzero((beside == over) & (pixel != beside) & (pixel | opposite))
        sides = (np.full(len(at[0]), each) for each in (right, down))
        yield [squares.x[at], squares.y[at], *sides, pixel[at] == (right == down)]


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
