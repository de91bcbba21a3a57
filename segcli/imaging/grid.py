"""The 8-connected graph on the pixels that a prompt leaves open."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Floats, Ints, Labels

OFFSETS = {0: (0, 1), 90: (1, 0), 45: (1, -1), -45: (1, 1)}
"""From an edge's angle in degrees to its step in rows and columns."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Pixels are flat indices. Every edge with an open end is listed once, angle by angle."""

    nodes: Ints
    """The open pixels."""
    pairs: Ints
    """(2, edges): the pixels at the ends of each edge."""
    angles: Ints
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
    def of(cls, marks: Labels) -> Self:
        is_open = marks == UNKNOWN
        nodes = np.flatnonzero(is_open)
        by_angle = [_pairs(is_open, *offset) for offset in OFFSETS.values()]
        pairs = np.concatenate(by_angle, axis=1)
        angles = np.repeat(np.array([*OFFSETS], np.int8), [p.shape[1] for p in by_angle])
        position = np.full(marks.size, -1, np.int32)
        position[nodes] = np.arange(len(nodes))
        ends = position.take(pairs)
        is_inner = np.minimum(*ends) >= 0
        inner, rim = np.flatnonzero(is_inner), np.flatnonzero(~is_inner)
        to_foreground = marks.take(pairs[:, rim]).max(axis=0) == FOREGROUND
        signs = np.where(to_foreground, np.float32(1), np.float32(-1))
        links = ends.take(inner, axis=1)
        return cls(nodes, pairs, angles, inner, links, rim, ends[:, rim].max(axis=0), signs)

    @property
    def lengths(self) -> Floats:
        return np.where(np.abs(self.angles) == 45, np.float32(2**0.5), np.float32(1))


def _pairs(is_open: np.ndarray, down: int, right: int) -> Ints:
    height, width = is_open.shape
    left, end = max(-right, 0), width - max(right, 0)
    starts = np.zeros_like(is_open)
    here, there = np.s_[: height - down, left:end], np.s_[down:, left + right : end + right]
    starts[here] = is_open[here] | is_open[there]
    first = np.flatnonzero(starts)
    return np.stack([first, first + down * width + right])
