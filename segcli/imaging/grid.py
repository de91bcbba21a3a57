"""The 8-connected graph on the pixels that a prompt leaves open."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Bytes, Floats, Ints, Shape
from segcli.imaging.morphology import dilate

OFFSETS = {0: (0, 1), 90: (1, 0), 45: (1, -1), -45: (1, 1)}
"""From an edge's angle in degrees to its step in rows and columns."""
_ANGLES = np.array([*OFFSETS], np.int8)
_LENGTHS = np.hypot(*np.transpose([*OFFSETS.values()])).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Grid:
    """Pixels are flat indices. Every edge with an open end is listed once, angle by angle."""

    nodes: Ints
    """The open pixels."""
    pairs: Ints
    """(2, edges): the pixels at the ends of each edge."""
    pixels: Ints
    """The nodes, and then the marked pixels that touch one: all that an edge can end at."""
    ends: Ints
    """(2, edges): the pairs, as positions in `pixels`."""
    angles: Ints
    lengths: Floats
    inner: Ints
    """Which edges have two open ends."""
    links: Ints
    """(2, inner edges): their ends, as positions in `nodes`."""
    rim: Ints
    """Which edges have one marked end."""
    rim_nodes: Ints
    """Their open end, as a position in `nodes`."""
    rim_signs: Floats
    """+1 where their marked end is foreground, else −1."""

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
    """Which square of this side each pixel lies in, and how many rows and columns those make."""
    rows, columns = (-(-length // side) for length in shape)
    row = pixels // shape[1]
    return row // side * columns + (pixels - row * shape[1]) // side, (rows, columns)


def _pairs(is_open: Bools) -> tuple[Ints, list[int]]:
    """And how many there are at each angle."""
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
