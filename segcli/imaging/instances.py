"""Separate objects. Each holds only the window round its pixels, so a thousand take little room."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from segcli.arrays import Bools, Ints, Shape, Window
from segcli.imaging.morphology import bounds, islands

UNNAMED = "object"


@dataclass(frozen=True, eq=False)
class Instance:
    pixels: Bools
    """Within its bounds. An object of which nothing was found has the shape (0, 0)."""
    top: int = 0
    left: int = 0
    label: str = UNNAMED
    score: float | None = None
    """The IoU with the true object that the confidence map expects."""

    @classmethod
    def of(cls, mask: Bools, top: int = 0, left: int = 0, **details: Any) -> Self:
        """From a mask whose first pixel lies at `top`, `left`."""
        rows, columns = bounds(mask) if mask.any() else np.s_[0:0, 0:0]
        return cls(mask[rows, columns].copy(), top + rows.start, left + columns.start, **details)

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    @property
    def corners(self) -> tuple[int, int, int, int]:
        """x0, y0, x1, y1, of which the last two are exclusive."""
        height, width = self.pixels.shape
        return self.left, self.top, self.left + width, self.top + height

    @property
    def window(self) -> Window:
        x0, y0, x1, y1 = self.corners
        return np.s_[y0:y1, x0:x1]

    @property
    def centroid(self) -> tuple[float, float]:
        """The mean column and row of its pixels."""
        x, y = (self.pixels.sum(axis) for axis in (0, 1))
        across, down = (float(each @ np.arange(len(each))) / self.area for each in (x, y))
        return self.left + across, self.top + down

    def cut_to(self, kept: Bools) -> Self:
        """Only its pixels in `kept`, which covers its window."""
        return self.of(self.pixels & kept, self.top, self.left, label=self.label, score=self.score)


def merged(parts: Sequence[Instance], **details: Any) -> Instance:
    parts = [each for each in parts if each.pixels.size]
    corners = np.array([each.corners for each in parts] or [(0, 0, 0, 0)])
    (left, top), (right, bottom) = corners[:, :2].min(0).tolist(), corners[:, 2:].max(0).tolist()
    moved = [replace(each, top=each.top - top, left=each.left - left) for each in parts]
    return Instance(numbered(moved, (bottom - top, right - left)) > 0, top, left, **details)


def numbered(objects: Sequence[Instance], shape: Shape) -> Ints:
    """A map of their numbers, from 1. Where they overlap, the smaller is on top."""
    numbers = np.zeros(shape, np.min_scalar_type(len(objects)))
    for number, each in sorted(enumerate(objects, 1), key=lambda pair: -pair[1].area):
        numbers[each.window][each.pixels] = number
    return numbers


def instances_in(numbers: Ints, top: int = 0, left: int = 0) -> Iterator[tuple[int, Instance]]:
    """Each number above 0 that a map holds, with its pixels."""
    from scipy.ndimage import find_objects

    for number, window in enumerate(find_objects(numbers), 1):
        if window:
            pixels = numbers[window] == number
            yield number, Instance(pixels, top + window[0].start, left + window[1].start)


def islands_of(mask: Bools, top: int = 0, left: int = 0) -> list[Instance]:
    return [each for _, each in instances_in(islands(mask)[0], top, left)]


def separated(objects: Sequence[Instance], shape: Shape) -> list[Instance]:
    """The same objects, with each pixel that several of them claim given to one.

    An object that lies within another's bounds stands in front of it. Between neighbours, a pixel
    goes to the nearer centre, measured in units of each one's own size.
    """
    corners = np.array([(0, 0, 1, 1), *(each.corners for each in objects)])
    owners = np.zeros(shape, np.min_scalar_type(len(objects)))
    for number, each in sorted(enumerate(objects, 1), key=lambda pair: -pair[1].pixels.size):
        held = owners[each.window]
        rows, columns = np.nonzero(each.pixels & (held > 0))
        rivals, own = held[rows, columns], corners[number]
        points = np.column_stack([columns + each.left, rows + each.top]) + 0.5
        is_nearer = _remoteness(points, own) < _remoteness(points, corners[rivals])
        wins = is_nearer | _lies_within(own, corners)[rivals]
        held[each.pixels] = number
        held[rows[~wins], columns[~wins]] = rivals[~wins]
    return [each.cut_to(owners[each.window] == n) for n, each in enumerate(objects, 1)]


def dealt(mask: Bools, claims: Sequence[Instance]) -> tuple[list[Instance], Bools]:
    """A mask's pixels, shared out among objects that say roughly where they are; and the rest.

    Pixels that nobody claims go to the nearest object on their own island.
    """
    from scipy.ndimage import distance_transform_edt

    shares = [each.cut_to(mask[each.window]) for each in separated(claims, mask.shape)]
    owners = numbered(shares, mask.shape)
    for island in islands_of(mask):
        held = owners[island.window] * island.pixels
        if held.any() and np.count_nonzero(held) < island.area:
            nearest = distance_transform_edt(held == 0, return_distances=False, return_indices=True)
            np.copyto(owners[island.window], held[tuple(nearest)], where=island.pixels)
    found = [replace(each, label=claims[n - 1].label) for n, each in instances_in(owners)]
    return found, mask & (owners == 0)


def _remoteness(points: Any, corners: Ints) -> Any:
    low, high = corners[..., :2], corners[..., 2:]
    return (((2 * points - low - high) / (high - low).clip(1)) ** 2).sum(axis=-1)


def _lies_within(inner: Ints, outers: Ints) -> Bools:
    """Nine tenths are enough, since boxes are drawn loosely."""
    sides = np.minimum(inner[2:], outers[:, 2:]) - np.maximum(inner[:2], outers[:, :2])
    return np.asarray(sides.clip(0).prod(axis=1) >= 0.9 * (inner[2:] - inner[:2]).prod())
