"""Separate objects. Each holds only the window round its pixels, so a thousand take little room."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from segcli.arrays import Bools, Floats, Ints, Shape, Window
from segcli.imaging.components import components
from segcli.imaging.morphology import bounds

UNNAMED = "object"
_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Instance:
    pixels: Bools
    """This covers only the object's bounds. An empty object has the shape (0, 0)."""
    top: int = 0
    left: int = 0
    label: str = UNNAMED
    score: float | None = None
    """How sure the model is of it, from 0 to 1. See `Segmentation.scored_objects`."""
    source: Mapping[str, Any] = field(default_factory=dict)
    """Its file said this beside its outline. The keys are COCO's, such as `id` and `iscrowd`."""

    @classmethod
    def of(cls, mask: Bools, top: int = 0, left: int = 0, **details: Any) -> Self:
        """Crop a mask whose first pixel lies at `top`, `left`."""
        rows, columns = bounds(mask) if mask.any() else np.s_[0:0, 0:0]
        return cls(mask[rows, columns].copy(), top + rows.start, left + columns.start, **details)

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    @property
    def corners(self) -> tuple[int, int, int, int]:
        """These are x0, y0, x1 and y1, of which the last two are exclusive."""
        height, width = self.pixels.shape
        return self.left, self.top, self.left + width, self.top + height

    @property
    def window(self) -> Window:
        x0, y0, x1, y1 = self.corners
        return np.s_[y0:y1, x0:x1]

    @property
    def centroid(self) -> tuple[float, float]:
        """This is the mean column and row of its pixels."""
        x, y = (self.pixels.sum(axis) for axis in (0, 1))
        across, down = (float(each @ np.arange(len(each))) / self.area for each in (x, y))
        return self.left + across, self.top + down

    def cut_to(self, kept: Bools) -> Self:
        """Keep only its pixels in `kept`, which covers its window."""
        return self.with_pixels_of(self.of(self.pixels & kept, self.top, self.left))

    def with_pixels_of(self, other: "Instance") -> Self:
        return replace(self, pixels=other.pixels, top=other.top, left=other.left)


def merged(parts: Sequence[Instance], **details: Any) -> Instance:
    parts = [each for each in parts if each.pixels.size]
    corners = np.array([each.corners for each in parts] or [(0, 0, 0, 0)])
    (left, top), (right, bottom) = corners[:, :2].min(0).tolist(), corners[:, 2:].max(0).tolist()
    moved = [replace(each, top=each.top - top, left=each.left - left) for each in parts]
    return Instance(number_map(moved, (bottom - top, right - left)) > 0, top, left, **details)


def number_map(objects: Sequence[Instance], shape: Shape) -> Ints:
    """Paint the objects' numbers, counting from 1. Where they overlap, the smaller is on top."""
    numbers = np.zeros(shape, np.min_scalar_type(len(objects)))
    for number, each in sorted(enumerate(objects, 1), key=lambda pair: -pair[1].area):
        numbers[each.window][each.pixels] = number
    return numbers


def instances_in(numbers: Ints, top: int = 0, left: int = 0) -> Iterator[tuple[int, Instance]]:
    """Yield each number above 0 that a map holds, with its pixels."""
    for number, y0, x0, y1, x1 in _bounds_by_number(numbers):
        yield number, Instance(numbers[y0:y1, x0:x1] == number, top + y0, left + x0)


def _bounds_by_number(numbers: Ints) -> list[list[int]]:
    """SciPy's `find_objects` does this too, but takes longer to import than a picture to label."""
    padded = np.pad(numbers, ((0, 0), (1, 1)))
    rows, columns = np.nonzero(padded[:, 1:] != padded[:, :-1])
    (starts,) = np.nonzero(padded[rows, columns + 1] > 0)
    # A run of one number ends at the next change, which is always in the same row.
    own, run = np.unique(numbers[rows[starts], columns[starts]], return_inverse=True)
    first, last = np.full((len(own), 2), max(numbers.shape)), np.zeros((len(own), 2), int)
    np.minimum.at(first, run, np.column_stack([rows[starts], columns[starts]]))
    np.maximum.at(last, run, np.column_stack([rows[starts] + 1, columns[starts + 1]]))
    found: list[list[int]] = np.column_stack([own.astype(int), first, last]).tolist()
    return found


def components_of(mask: Bools, top: int = 0, left: int = 0) -> list[Instance]:
    return [each for _, each in instances_in(components(mask)[0], top, left)]


def separated(objects: Sequence[Instance], shape: Shape) -> list[Instance]:
    """Give each pixel that several objects claim to one of them.

    An object that lies within another's bounds stands in front of it. Between neighbours, a pixel
    goes to the nearer centre, measured in units of each one's own size. A duplicate is left empty.
    """
    if np.count_nonzero(number_map(objects, shape)) == sum(each.area for each in objects):
        return [*objects]
    corners = np.array([(0, 0, 1, 1), *(each.corners for each in objects)], np.float32)
    owners = np.zeros(shape, np.min_scalar_type(len(objects)))
    for number, each in sorted(enumerate(objects, 1), key=lambda pair: -pair[1].pixels.size):
        held = owners[each.window]
        rows, columns = np.nonzero(each.pixels & (held > 0))
        rivals = held[rows, columns]
        held[each.pixels] = number
        if len(rivals):
            points = np.column_stack([columns + each.left, rows + each.top]) + 0.5
            own, theirs = corners[number], corners[rivals]
            is_further = _remoteness(points, own) >= _remoteness(points, theirs)
            loses = is_further & ~_lies_within(own, theirs)
            held[rows[loses], columns[loses]] = rivals[loses]
    for number in range(1, len(objects) + 1):
        _absorb_duplicate(owners, number, objects)
    return _owned(owners, objects)


def divided_among(mask: Bools, claims: Sequence[Instance]) -> tuple[list[Instance], Bools]:
    """Share a mask out among objects that say roughly where they are. Also give what is left.

    Pixels that nobody claims go to the nearest object in their own connected component.
    """
    from scipy.ndimage import distance_transform_edt

    shares = [each.cut_to(mask[each.window]) for each in separated(claims, mask.shape)]
    owners = number_map(shares, mask.shape)
    for component in components_of(mask):
        held = owners[component.window] * component.pixels
        if held.any() and np.count_nonzero(held) < component.area:
            nearest = distance_transform_edt(held == 0, return_distances=False, return_indices=True)
            np.copyto(owners[component.window], held[tuple(nearest)], where=component.pixels)
    return _owned(owners, claims), mask & (owners == 0)


def _absorb_duplicate(owners: Ints, number: int, objects: Sequence[Instance]) -> None:
    """An object that has taken nearly all of another of its class takes the last sliver too."""
    each = objects[number - 1]
    held = owners[each.window]
    others = held[each.pixels & (held != number)]
    if len(others) > _NEARLY_ALL * each.area:
        rivals, shares = np.unique(others, return_counts=True)
        rival = int(rivals[shares.argmax()])
        if objects[rival - 1].label == each.label:
            held[held == number] = rival


def _owned(owners: Ints, objects: Sequence[Instance]) -> list[Instance]:
    """Give each object the pixels that bear its number, which may be none."""
    found, nothing = dict(instances_in(owners)), merged([])
    return [each.with_pixels_of(found.get(n, nothing)) for n, each in enumerate(objects, 1)]


def _remoteness(points: Floats, corners: Floats) -> Floats:
    low, high = corners[..., :2], corners[..., 2:]
    return np.asarray(np.square((2 * points - low - high) / (high - low)).sum(axis=-1))


def _lies_within(inner: Floats, outers: Floats) -> Bools:
    """Nearly is enough, since boxes are drawn loosely."""
    sides = np.minimum(inner[2:], outers[:, 2:]) - np.maximum(inner[:2], outers[:, :2])
    return np.asarray(sides.clip(0).prod(axis=1) >= _NEARLY_ALL * (inner[2:] - inner[:2]).prod())
