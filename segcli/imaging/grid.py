"""The 8-connected graph on the pixels that a prompt leaves open."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Bytes, Floats, Ints, Shape
from segcli.imaging.morphology import dilate

OFFSETS = {0: (0, 1), 90: (1, 0), 45: (1, -1), -45: (1, 1)}
"""This maps an edge's angle in degrees to its step in rows and columns."""
_THROUGH = 127
"""An edge between two slices has no angle, and bears this number."""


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
    def of(cls, marks: Bytes, thickness: float = math.inf) -> Self:
        """A stack's slices lie `thickness` pixels apart. If that is infinite, none are joined."""
        steps = {angle: (0, *step)[-marks.ndim :] for angle, step in OFFSETS.items()}
        sizes = [math.hypot(*step) for step in OFFSETS.values()]
        if marks.ndim == 3 and thickness < math.inf:
            steps, sizes = steps | {_THROUGH: (1, 0, 0)}, [*sizes, thickness]
        is_open = marks == UNKNOWN
        nodes = np.flatnonzero(is_open)
        pixels = np.concatenate([nodes, np.flatnonzero(dilate(is_open, 1) ^ is_open)])
        pairs, counts = _pairs(is_open, [*steps.values()])
        position = np.empty(marks.size, np.int32)
        position[pixels] = np.arange(len(pixels), dtype=np.int32)
        ends = position.take(pairs).astype(np.intp)
        is_inner = np.maximum(*ends) < len(nodes)
        inner, rim = np.flatnonzero(is_inner), np.flatnonzero(~is_inner)
        rim_ends = ends.take(rim, axis=1)
        to_foreground = marks.take(pixels.take(np.maximum(*rim_ends))) == FOREGROUND
        signs = np.where(to_foreground, np.float32(1), np.float32(-1))
        angles = np.array([*steps], np.int8).repeat(counts)
        lengths = np.array(sizes, np.float32).repeat(counts)
        links, rim_nodes = ends.take(inner, axis=1).astype(np.int32), np.minimum(*rim_ends)
        return cls(nodes, pairs, pixels, ends, angles, lengths, inner, links, rim, rim_nodes, signs)


def cells_of(pixels: Ints, shape: Shape, side: int) -> tuple[Ints, tuple[int, int]]:
    """Divide a picture into squares. Return each pixel's square, and the squares' layout."""
    rows, columns = (-(-length // side) for length in shape)
    row = pixels // shape[1]
    return row // side * columns + (pixels - row * shape[1]) // side, (rows, columns)


def _pairs(is_open: Bools, steps: list[Shape]) -> tuple[Ints, list[int]]:
    """Return the (2, edges) pixels of the edges with an open end, and their count for each step."""
    shape, firsts, seconds = is_open.shape, [], []
    for step in steps:
        here, there = (
            tuple(
                slice(max(sign * n, 0), side + min(sign * n, 0))
                for n, side in zip(step, shape, strict=True)
            )
            for sign in (-1, 1)
        )
        starts = np.zeros(shape, bool)
        np.logical_or(is_open[here], is_open[there], out=starts[here])
        firsts.append(np.flatnonzero(starts))
        seconds.append(firsts[-1] + flat_step(step, shape))
    return np.concatenate(firsts + seconds).reshape(2, -1), [*map(len, firsts)]


def flat_step(step: Shape, shape: Shape) -> int:
    """How far a step along each axis moves a flat index."""
    return sum(each * math.prod(shape[axis + 1 :]) for axis, each in enumerate(step))
