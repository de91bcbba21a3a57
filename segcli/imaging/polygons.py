"""Tracing an object's outline as polygons, and filling polygons to get an object.

A polygon is an array (points, 2) of x and y. The first pixel spans 0 to 1 along each axis.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from segcli.arrays import Bools, Floats, Shape
from segcli.imaging.components import components
from segcli.imaging.instances import Instance, merged, of_runs

# Outlines are traced at three times the size. These are the places that the thirds stand for.
_THIRDS = np.array([0.04, 0.5, 0.96])


def outlines(instance: Instance) -> list[Floats]:
    """Trace a polygon for each connected component. A slit of no width joins each hole to it.

    The outline runs just inside the middles of the pixels' edges. It therefore gives the same
    pixels to readers that fill the centres inside it (COCO) and to those that also draw the line.
    """
    rings = _rings(instance.pixels) if instance.area else []
    if len(rings) > 1:
        # OpenCV can pair holes with their outlines too, but that takes quadratic time.
        numbers, count = components(instance.pixels)
        groups: list[list[Floats]] = [[] for _ in range(count)]
        for ring in rings:
            groups[numbers[int(ring[0, 1]), int(ring[0, 0])] - 1].append(ring)
        rings = [*map(_with_holes, groups)]
    return [_corners_only(each) + np.array([instance.left, instance.top]) for each in rings]


def as_one(polygons: Sequence[Floats]) -> Floats:
    """Join each polygon to the longest by a line of no width, where the two come closest."""
    if len(polygons) == 1:
        return polygons[0]
    from scipy.spatial import KDTree

    main, *others = sorted(polygons, key=len, reverse=True)
    tree, start, bridges = KDTree(main), len(main), []
    for other in others:
        distances, nearest = tree.query(other)
        bridges.append((int(nearest[distances.argmin()]), start + int(distances.argmin())))
        start += len(other)
    return _joined([main, *others], bridges)


def filled(polygons: Iterable[Floats], shape: Shape) -> Instance:
    """Find the pixels whose centres lie in any of the polygons, by the even-odd rule."""
    # OpenCV and Pillow also draw the outline. On small objects they differ from pycocotools in
    # 4 to 6% of the area, where this differs in 0.7%.
    return merged([_filled(each, shape) for each in polygons])


def _filled(polygon: Floats, shape: Shape) -> Instance:
    """The edges that cross the middle of a row pair up, and each pair holds a run of pixels."""
    ends = np.stack([polygon, np.roll(polygon, -1, axis=0)]) - 0.5
    # Every edge is taken downwards, so that the two sides of a slit round alike, and cancel.
    (x0, y0), (x1, y1) = np.where((ends[0, :, 1] < ends[1, :, 1])[:, None], ends, ends[::-1]).mT
    first, last = (np.ceil(y).clip(0, shape[0]).astype(int) for y in (y0, y1))
    counts = last - first
    edges = np.repeat(np.arange(len(polygon)), counts)
    if not len(edges):
        return merged([])
    rows = np.arange(len(edges)) + (first + counts - counts.cumsum())[edges]
    crossings = x0[edges] + (rows - y0[edges]) / (y1 - y0)[edges] * (x1 - x0)[edges]
    columns = np.ceil(crossings).clip(0, shape[1]).astype(int)
    order = np.lexsort([columns, rows])
    rows, (starts, stops) = rows[order[::2]], columns[order].reshape(-1, 2).T
    return of_runs(np.array([rows, starts]), stops - starts)


def _rings(mask: Bools) -> list[Floats]:
    """Trace every outline and hole. In reading order, an outline comes before its holes."""
    enlarged = mask.repeat(3, axis=1).repeat(3, axis=0).view(np.uint8)
    found, _ = cv2.findContours(enlarged, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    contours = sorted(found, key=lambda each: (each.item(1), each.item(0)))
    pixels, thirds = np.divmod(np.concatenate(contours)[:, 0], 3)
    is_middle = (thirds[:, 0] == 1) | (thirds[:, 1] == 1)
    ends = is_middle.cumsum()[np.cumsum([*map(len, contours)]) - 1]
    return np.split(pixels[is_middle] + _THIRDS[thirds[is_middle]], ends[:-1])


def _with_holes(rings: Sequence[Floats]) -> Floats:
    """Join the holes to the outer ring, which is the first.

    A slit runs from each hole's leftmost point to the next point on its left, so it crosses only
    the object's own pixels.
    """
    if len(rings) == 1:
        return rings[0]
    points = np.concatenate(rings)
    order = np.lexsort(points.T)
    before = np.empty_like(order)
    before[order] = np.roll(order, 1)
    starts = np.cumsum([len(ring) for ring in rings[:-1]])
    leftmost = starts + [ring[:, 0].argmin() for ring in rings[1:]]
    return _joined(rings, zip(before[leftmost].tolist(), leftmost.tolist(), strict=True))


def _joined(rings: Sequence[Floats], bridges: Iterable[tuple[int, int]]) -> Floats:
    """Make one ring that crosses each bridge there and back.

    A bridge is a pair of points, which are numbered through all the rings.
    """
    points, ends = np.concatenate(rings), np.cumsum([len(ring) for ring in rings])
    steps = np.arange(1, len(points) + 1)
    steps[ends - 1] = [0, *ends[:-1]]
    following, places = steps.tolist(), list(range(len(points)))
    for here, there in bridges:  # Both ends are visited twice, so each gets a copy.
        following += [following[here], following[there]]
        following[here], following[there] = len(places) + 1, len(places)
        places += [here, there]
    path = [0]
    while step := following[path[-1]]:
        path.append(step)
    return np.asarray(points[np.take(places, path)])


def _corners_only(polygon: Floats) -> Floats:
    """Drop the points at which the outline goes straight on."""
    arriving = polygon - np.roll(polygon, 1, axis=0)
    (x, y), (next_x, next_y) = arriving.T, np.roll(arriving, -1, axis=0).T
    goes_on = (abs(x * next_y - y * next_x) < 1e-6) & (x * next_x + y * next_y > 0)
    corners: Floats = polygon[~goes_on]
    return corners
