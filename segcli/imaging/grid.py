"""The 8-connected graph on the pixels that a prompt leaves open."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Bytes, Floats, Ints, Shape
from segcli.imaging.morphology import dilate

OFFSETS = {0: (0, 1), 90: (1, 0), 45: (1, -1), -45: (1, 1)}
"""This maps an edge's angle in degrees to its step in rows and columns."""
_ANGLES = np.array([*OFFSETS], np.int8)
_LENGTHS = np.hypot(*np.transpose([*OFFSETS.values()])).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Grid:
    """Every edge with an open end is listed once, angle by angle. Pixels are flat indices.

    `nodes` are the open pixels, and `pixels` are those followed by the marked ones that touch them.
    `pairs` holds the (2, edges) pixels that the edges join, and `ends` their places in `pixels`.
    The `inner` edges join two nodes, whose places in `nodes` are the (2, inner edges) `links`.
    The `rim` edges join a marked pixel to a node, whose place is in `rim_nodes`. Their `rim_signs`
    are +1 where the mark is foreground and −1 where it is background.
    """

    nodes: Ints
    pairs: Ints
    pixels: Ints
    ends: Ints
    angles: Ints
    lengths: Floats
    inner: Ints
    links: Ints
    rim: Ints
    rim_nodes: Ints
    rim_signs: Floats

    @classmethod
    def of(cls, marks: Bytes) -> Self:
        is_open = marks == UNKNOWN
        nodes = np.flatnonzero(is_open)
        pixels = np.concatenate([nodes, np.flatnonzero(dilate(is_open, 1) ^ is_open)])
        pairs, counts = _pairs(is_open)
        position = np.empty(marks.size, np.int32)
        position[pixels] = np.arange(len(pixels), dtype=np.int32)
        ends = position.take(pairs).astype(np.intp)
        is_inner = np.maximum(*ends) < len(nodes)
        inner, rim = np.flatnonzero(is_inner), np.flatnonzero(~is_inner)
        rim_ends = ends.take(rim, axis=1)
        to_foreground = marks.take(pixels.take(np.maximum(*rim_ends))) == FOREGROUND
        signs = np.where(to_foreground, np.float32(1), np.float32(-1))
        angles, lengths = _ANGLES.repeat(counts), _LENGTHS.repeat(counts)
        links, rim_nodes = ends.take(inner, axis=1).astype(np.int32), np.minimum(*rim_ends)
        return cls(nodes, pairs, pixels, ends, angles, lengths, inner, links, rim, rim_nodes, signs)


def cells_of(pixels: Ints, shape: Shape, side: int) -> tuple[Ints, tuple[int, int]]:
    """Divide a picture into squares. Return each pixel's square, and the squares' layout."""
    rows, columns = (-(-length // side) for length in shape)
    row = pixels // shape[1]
    return row // side * columns + (pixels - row * shape[1]) // side, (rows, columns)


def _pairs(is_open: Bools) -> tuple[Ints, list[int]]:
    """Return the (2, edges) pixels of the edges with an open end, and their count at each angle."""
    height, width = is_open.shape
    firsts, seconds = [], []
    for down, right in OFFSETS.values():
        left, end = max(-right, 0), width - max(right, 0)
        starts = np.zeros(is_open.shape, bool)
        here, there = np.s_[: height - down, left:end], np.s_[down:, left + right : end + right]
        np.logical_or(is_open[here], is_open[there], out=starts[here])
        firsts.append(np.flatnonzero(starts))
        seconds.append(firsts[-1] + (down * width + right))
    return np.concatenate(firsts + seconds).reshape(2, -1), [*map(len, firsts)]
