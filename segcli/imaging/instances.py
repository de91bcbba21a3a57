"""Separate objects. Each holds only the window round its pixels, so a thousand take little room."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from segcli.arrays import Bools, Floats, Ints, Shape, Window
from segcli.imaging.components import components
from segcli.imaging.morphology import bounds
from segcli.imaging.tiles import corner_of, nested, shape_of, within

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
    front: int = 0
    """In a stack, its pixels have a third axis, and begin in this slice."""

    @classmethod
    def at(cls, pixels: Bools, corner: Shape, **details: Any) -> Self:
        *_, front, top, left = 0, *corner
        return cls(pixels, top, left, front=front, **details)

    @classmethod
    def of(cls, mask: Bools, top: int = 0, left: int = 0, **details: Any) -> Self:
        """Crop a mask whose first pixel lies at `top`, `left`."""
        return cls(mask, top, left, **details).cut_to(mask)

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    @property
    def corners(self) -> tuple[int, int, int, int]:
        """These are x0, y0, x1 and y1, of which the last two are exclusive."""
        height, width = self.pixels.shape[-2:]
        return self.left, self.top, self.left + width, self.top + height

    @property
    def window(self) -> Window:
        corner = (self.front, self.top, self.left)[-self.pixels.ndim :]
        return tuple(slice(a, a + side) for a, side in zip(corner, self.pixels.shape, strict=True))

    def cut_to(self, kept: Bools) -> Self:
        """Keep only its pixels in `kept`, which covers its window."""
        pixels = self.pixels if kept is self.pixels else self.pixels & kept
        own = bounds(pixels) if pixels.any() else (slice(0, 0),) * pixels.ndim
        return self.with_pixels_of(self.at(pixels[own].copy(), corner_of(nested(self.window, own))))

    def within(self, window: Window) -> Self:
        """Its pixels in a part of the picture, with places counted from that part's corner."""
        own = tuple(slice(max(e.start, 0), max(e.stop, 0)) for e in within(window, self.window))
        corner = tuple(max(each.start, 0) for each in within(self.window, window))
        moved = self.with_pixels_of(self.at(self.pixels[own], corner))
        return moved.cut_to(moved.pixels)

    def with_pixels_of(self, other: "Instance") -> Self:
        return replace(self, pixels=other.pixels, top=other.top, left=other.left, front=other.front)


def merged(parts: Sequence[Instance], **details: Any) -> Instance:
    parts = [each for each in parts if each.pixels.size]
    spans = [[(span.start, span.stop) for span in each.window] for each in parts]
    ends = np.array(spans or [[(0, 0)] * 2])
    window = tuple(map(slice, ends[..., 0].min(0).tolist(), ends[..., 1].max(0).tolist()))
    pixels = np.zeros(shape_of(window), bool)
    for each in parts:
        pixels[within(each.window, window)] |= each.pixels
    return Instance.at(pixels, corner_of(window), **details)


def overlap(first: Instance, second: Instance) -> bool:
    return merged([first, second]).area < first.area + second.area


def number_map(objects: Sequence[Instance], shape: Shape) -> Ints:
    """Paint the objects' numbers, counting from 1. Where they overlap, the smaller is on top."""
    numbers = np.zeros(shape, np.min_scalar_type(len(objects)))
    for number, each in sorted(enumerate(objects, 1), key=lambda pair: -pair[1].area):
        numbers[each.window][each.pixels] = number
    return numbers


def instances_in(numbers: Ints, top: int = 0, left: int = 0) -> Iterator[tuple[int, Instance]]:
    """Yield each number above 0 that a map holds, with its pixels."""
    if numbers.ndim == 3:
        from scipy.ndimage import find_objects

        boxes = enumerate(find_objects(numbers), 1)
        yield from ((n, Instance.at(numbers[e] == n, corner_of(e))) for n, e in boxes if e)
        return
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
    if len(shape) == 3:  # No prompt gives these, so the smaller is simply on top.
        return _owned(number_map(objects, shape), objects)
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
    found, nothing = dict(instances_in(owners)), Instance(np.zeros([0] * owners.ndim, bool))
    return [each.with_pixels_of(found.get(n, nothing)) for n, each in enumerate(objects, 1)]


def _remoteness(points: Floats, corners: Floats) -> Floats:
    low, high = corners[..., :2], corners[..., 2:]
    return np.asarray(np.square((2 * points - low - high) / (high - low)).sum(axis=-1))


def _lies_within(inner: Floats, outers: Floats) -> Bools:
    """Nearly is enough, since boxes are drawn loosely."""
    sides = np.minimum(inner[2:], outers[:, 2:]) - np.maximum(inner[:2], outers[:, :2])
    return np.asarray(sides.clip(0).prod(axis=1) >= _NEARLY_ALL * (inner[2:] - inner[:2]).prod())
