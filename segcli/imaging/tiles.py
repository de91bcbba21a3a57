"""Working on a large picture a square at a time."""

import itertools
from collections.abc import Iterator

import numpy as np

from segcli.arrays import Shape, Window


def tiles(shape: Shape, side: int, overlap: int) -> Iterator[tuple[Window, Window, Window]]:
    """Each tile, the tile with `overlap` pixels round it, and where the first lies in that."""
    for top, left in itertools.product(range(0, shape[0], side), range(0, shape[1], side)):
        y, x = min(top, overlap), min(left, overlap)
        padded = np.s_[top - y : top + side + overlap, left - x : left + side + overlap]
        yield np.s_[top : top + side, left : left + side], padded, np.s_[y : y + side, x : x + side]


def tile_side(classes: int) -> int:
    """With many classes, a tile is smaller, so that its logits take no more memory."""
    return min(640, int((10**7 / classes) ** 0.5))
