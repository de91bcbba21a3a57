"""Working on a large array one tile at a time, in any number of dimensions."""

from collections.abc import Iterator
from itertools import product

from segcli.arrays import Shape, Window


def tiles(shape: Shape, side: int | Shape, overlap: int) -> Iterator[tuple[Window, Window, Window]]:
    """Cover `shape` in reading order, and yield three windows for each tile.

    They are the tile, the tile with `overlap` pixels round it, and the tile's place within that.
    """
    sides = (side,) * len(shape) if isinstance(side, int) else side
    for corner in product(*map(range, [0] * len(shape), shape, sides)):
        tile = clipped(tuple(slice(a, a + n) for a, n in zip(corner, sides, strict=True)), shape)
        around = widened(tile, overlap, shape)
        yield tile, around, within(tile, around)


def even_sides(shape: Shape, most: Shape) -> Shape:
    """Sides that cut a shape into tiles of about equal size, so that none is a sliver."""
    return tuple(-(-length // -(-length // side)) for length, side in zip(shape, most, strict=True))


def tile_side(classes: int, most: int = 640) -> int:
    """With many classes, a tile is smaller, so that its logits take no more memory."""
    return min(most, int((10**7 / classes) ** 0.5))


def clipped(window: Window, shape: Shape) -> Window:
    """The same window with a start and a stop on every axis, all within the shape."""
    spans = (*window, *[slice(None)] * len(shape))
    return tuple(slice(*span.indices(side)[:2]) for span, side in zip(spans, shape, strict=False))


def ranges(window: Window, shape: Shape) -> list[range]:
    return [range(span.start, span.stop) for span in clipped(window, shape)]


def widened(window: Window, margin: int, shape: Shape) -> Window:
    pairs = zip(window, shape, strict=True)
    return tuple(slice(max(e.start - margin, 0), min(e.stop + margin, side)) for e, side in pairs)


def within(inner: Window, outer: Window) -> Window:
    """Where a window lies if places are counted from the corner of another."""
    pairs = zip(inner, outer, strict=True)
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in pairs)


def nested(outer: Window, inner: Window) -> Window:
    """Where a window within another window lies in the whole picture."""
    pairs = zip(outer, inner, strict=True)
    return tuple(slice(a.start + b.start, a.start + b.stop) for a, b in pairs)


def halved(shape: Shape) -> Shape:
    """The shape of a map with one cell for each square of two pixels a side."""
    return tuple(-(-side // 2) for side in shape)


def over(window: Window) -> Window:
    """The cells of a `halved` map that cover a window."""
    return tuple(slice(span.start // 2, -(-span.stop // 2)) for span in window)


def under(cells: Window, shape: Shape) -> Window:
    """The pixels of a picture of this shape that lie under a window of its `halved` map."""
    spans = clipped(cells, halved(shape))
    return clipped(tuple(slice(2 * span.start, 2 * span.stop) for span in spans), shape)


def whole(shape: Shape) -> Window:
    return tuple(slice(0, side) for side in shape)


def shape_of(window: Window) -> Shape:
    return tuple(span.stop - span.start for span in window)


def corner_of(window: Window) -> Shape:
    return tuple(span.start for span in window)
