"""From pixels to polygons and back. A polygon is (points, 2) of x, y; pixel 0 spans 0 to 1."""

from collections.abc import Iterable, Sequence

import numpy as np

from segcli.arrays import Floats, Shape
from segcli.imaging.instances import Instance, merged

_INSET = 0.04


def outlines(instance: Instance) -> list[Floats]:
    """A polygon for each island, with each hole joined to it by a slit of no width.

    The outline runs just inside the pixels' edges. So it gives the same pixels to a reader that
    takes those whose centres it encloses (COCO), and to one that takes those it passes through too.
    """
    from contourpy import contour_generator

    if not instance.pixels.size:
        return []
    tracer = contour_generator(z=np.pad(instance.pixels, 1), fill_type="OuterOffset")
    polygons = []
    # Below ½, pixels that touch at a corner stay together. That outline is then mirrored inwards.
    for points, starts in zip(*tracer.filled(0.5 - _INSET, 2), strict=True):
        rings = [ring[:-1] for ring in np.split(np.round(2 * points) - points, starts[1:-1])]
        polygon = _corners_only(_joined(rings, _slits(rings)))
        polygons.append(polygon + np.array([instance.left - 0.5, instance.top - 0.5]))
    return polygons


def as_one(polygons: Sequence[Floats]) -> Floats:
    """Each is joined to the longest by a line of no width, where the two come closest."""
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


def filled(polygons: Iterable[Floats], shape: Shape, label: str) -> Instance:
    """The pixels whose centres lie in any of them, by the even-odd rule."""
    return merged([_filled(each, shape) for each in polygons], label=label)


def _filled(polygon: Floats, shape: Shape) -> Instance:
    """Each edge flips the pixels to its right, in every row whose middle it crosses."""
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
    top, left = int(rows.min()), int(columns.min())
    flips = np.zeros((np.ptp(rows) + 1, np.ptp(columns) + 1), bool)
    np.logical_xor.at(flips, (rows - top, columns - left), True)
    return Instance.of(np.logical_xor.accumulate(flips, axis=1), top, left)


def _slits(rings: Sequence[Floats]) -> list[tuple[int, int]]:
    """From each hole's leftmost point to the next point on its left: through the object alone."""
    points = np.concatenate(rings)
    order = np.lexsort((points[:, 0], points[:, 1].round(3)))
    before = np.empty_like(order)
    before[order] = np.roll(order, 1)
    starts = np.cumsum([len(ring) for ring in rings])
    holes = zip(starts.tolist(), rings[1:], strict=False)
    leftmost = [start + int(ring[:, 0].argmin()) for start, ring in holes]
    return [(int(before[point]), point) for point in leftmost]


def _joined(rings: Sequence[Floats], bridges: Iterable[tuple[int, int]]) -> Floats:
    """One ring, which crosses each bridge there and back. Points are numbered through all rings."""
    points, ends = np.concatenate(rings), np.cumsum([len(ring) for ring in rings])
    steps = np.arange(1, len(points) + 1)
    steps[ends - 1] = [0, *ends[:-1]]
    following, places = steps.tolist(), list(range(len(points)))
    for here, there in bridges:  # each end is visited twice, so it gets a twin
        following += [following[here], following[there]]
        following[here], following[there] = len(places) + 1, len(places)
        places += [here, there]
    path = [0]
    while step := following[path[-1]]:
        path.append(step)
    return np.asarray(points[np.take(places, path)])


def _corners_only(polygon: Floats) -> Floats:
    arriving = polygon - np.roll(polygon, 1, axis=0)
    (x, y), (next_x, next_y) = arriving.T, np.roll(arriving, -1, axis=0).T
    goes_on = (abs(x * next_y - y * next_x) < 1e-6) & (x * next_x + y * next_y > 0)
    corners: Floats = polygon[~goes_on]
    return corners
