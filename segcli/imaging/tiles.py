"""Working on a large array one tile at a time, in any number of dimensions."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from segcli.arrays import Shape


def tiles(shape: Shape, side: int, overlap: int) -> Iterator[tuple[Any, Any, Any]]:
    """Cover `shape` in reading order, and yield three tuples of slices for each tile.

    They are the tile, the tile with `overlap` pixels round it, and the tile's place within that.
    """
    for corner in product(*(range(0, length, side) for length in shape)):
        margins = [min(start, overlap) for start in corner]
        yield (
            tuple(slice(start, start + side) for start in corner),
            tuple(slice(max(start - overlap, 0), start + side + overlap) for start in corner),
            tuple(slice(margin, margin + side) for margin in margins),
        )


def tile_side(classes: int, most: int = 640) -> int:
    """With many classes, a tile is smaller, so that its logits take no more memory."""
    return min(most, int((10**7 / classes) ** 0.5))
