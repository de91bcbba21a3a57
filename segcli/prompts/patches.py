"""The pixels that a gesture covers. The centre of the top left pixel is (0.5, 0.5)."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image

from segcli.arrays import Bools, Shape, Window

Points = Sequence[tuple[float, float]]


class Patch(NamedTuple):
    """Only a window is held, so that a stroke on a large photo costs little."""

    window: Window
    pixels: Bools

    def within(self, window: Window) -> Bools:
        """Return its pixels in another window of the same picture."""
        seen = np.zeros([side.stop - side.start for side in window], bool)
        ours, theirs = [], []
        for own, other in zip(self.window, window, strict=True):
            first = max(own.start, other.start)
            last = max(min(own.stop, other.stop), first)
            ours.append(slice(first - own.start, last - own.start))
            theirs.append(slice(first - other.start, last - other.start))
        seen[tuple(theirs)] = self.pixels[tuple(ours)]
        return seen


def stroke_patch(points: Points, radius: float, shape: Shape) -> Patch:
    """Draw a stroke through whole pixels, so that even the thinnest is unbroken."""
    from PIL import ImageDraw

    (rows, columns), pixels = _blank(points, radius + 2, shape)
    image, whole = Image.fromarray(pixels), int(radius)
    pen = ImageDraw.Draw(image)
    places = [(int(x // 1) - columns.start, int(y // 1) - rows.start) for x, y in points]
    pen.point(places, 1)
    pen.line(places, 1, width=2 * whole + 1)
    for place in places if whole else ():
        pen.circle(place, whole, 1)
    return Patch((rows, columns), np.asarray(image) > 0)


def exact_patch(points: Points, radius: float, shape: Shape) -> Patch:
    """Return the pixels whose centres lie within `radius` of the path."""
    patch = _blank(points, radius, shape)
    top, left = (side.start for side in patch.window)
    for (x0, y0), (x1, y1) in pairwise([points[0], *points]):
        near = _blank([(x0 - left, y0 - top), (x1 - left, y1 - top)], radius, patch.pixels.shape)
        rows, columns = np.ogrid[near.window]
        x, y, dx, dy = columns + left + 0.5 - x0, rows + top + 0.5 - y0, x1 - x0, y1 - y0
        along = np.clip((x * dx + y * dy) / (dx**2 + dy**2 or 1), 0, 1)
        patch.pixels[near.window] |= np.hypot(x - along * dx, y - along * dy) <= radius
    return patch


def polygon_patch(points: Points, shape: Shape) -> Patch:
    """Return the pixels whose centres have an odd number of sides to their left.

    OpenCV and Pillow also fill the pixels that a side touches, which would change saved edits.
    """
    (rows, columns), pixels = _blank(points, 0, shape)
    centres = np.arange(rows.start, rows.stop) + 0.5
    crossings = np.zeros(np.add(pixels.shape, (0, 1)), bool)
    for (x0, y0), (x1, y1) in pairwise([*points, points[0]]):
        crossed = np.flatnonzero((y0 <= centres) != (y1 <= centres))
        x = x0 + (centres[crossed] - y0) / (y1 - y0) * (x1 - x0) - columns.start
        crossings[crossed, np.ceil(x - 0.5).clip(0, pixels.shape[1]).astype(int)] ^= True
    return Patch((rows, columns), np.logical_xor.accumulate(crossings, axis=1)[:, :-1])


def _blank(points: Points, margin: float, shape: Shape) -> Patch:
    """Return an empty patch round the points, cut off at the picture's frame."""
    xs, ys = zip(*points, strict=True)
    rows, columns = (
        slice(*np.clip([math.floor(min(v) - margin), math.ceil(max(v) + margin)], 0, side).tolist())
        for v, side in zip((ys, xs), shape, strict=False)
    )
    size = rows.stop - rows.start, columns.stop - columns.start
    return Patch((rows, columns), np.zeros(size, bool))
