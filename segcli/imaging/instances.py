"""Separate objects. Each holds no more than its bounds, so a thousand take little room."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import add
from typing import Any, Self

import numpy as np

from segcli.arrays import Bools, Floats, Ints, Shape, Window
from segcli.imaging.components import components
from segcli.imaging.covers import Cover, Sparse, cover_of, is_sparse
from segcli.imaging.morphology import bounds
from segcli.imaging.runs import Extents, sparse_covers
from segcli.imaging.tiles import corner_of, nested, shape_of, within

UNNAMED = "object"
_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Instance:
    cover: Cover
    """Its pixels within its bounds. An empty object has the shape (0, 0)."""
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
    def at(cls, cover: Cover, corner: Shape, **details: Any) -> Self:
        *_, front, top, left = 0, *corner
        return cls(cover, top, left, front=front, **details)

    @classmethod
    def of(cls, mask: Bools, top: int = 0, left: int = 0, **details: Any) -> Self:
        """Crop a mask whose first pixel lies at `top`, `left`."""
        return cls(mask, top, left, **details).cut_to(mask)

    @property
    def pixels(self) -> Bools:
        """A mask of its bounds. For a long slanted object that costs far more than `where`."""
        return self.cover.as_mask() if isinstance(self.cover, Sparse) else self.cover

    @property
    def where(self) -> Any:
        """The index that picks its pixels out of an array's `window`, in reading order."""
        return tuple(self.cover.places) if isinstance(self.cover, Sparse) else self.cover

    @property
    def places(self) -> Ints:
        """(axes, pixels): its coordinates in the picture, in reading order."""
        own = self.cover.places if isinstance(self.cover, Sparse) else np.nonzero(self.cover)
        return np.asarray(own + np.array(corner_of(self.window))[:, None])

    @property
    def area(self) -> int:
        if isinstance(self.cover, Sparse):
            return int(self.cover.places.shape[1])
        return int(np.count_nonzero(self.cover))

    @property
    def corners(self) -> tuple[int, int, int, int]:
        """These are x0, y0, x1 and y1, of which the last two are exclusive."""
        height, width = self.cover.shape[-2:]
        return self.left, self.top, self.left + width, self.top + height

    @property
    def window(self) -> Window:
        corner = (self.front, self.top, self.left)[-self.cover.ndim :]
        return tuple(slice(a, a + side) for a, side in zip(corner, self.cover.shape, strict=True))

    def cut_to(self, kept: Bools) -> Self:
        """Keep only its pixels in `kept`, which covers its window."""
        if isinstance(self.cover, Sparse):
            return self._with_places(self.places[:, kept[self.where]])
        pixels = self.cover if kept is self.cover else self.cover & kept
        own = bounds(pixels) if pixels.any() else (slice(0, 0),) * pixels.ndim
        return self.with_pixels_of(self.at(pixels[own].copy(), corner_of(nested(self.window, own))))

    def within(self, window: Window) -> Self:
        """Its pixels in a part of the picture, with places counted from that part's corner."""
        if isinstance(self.cover, Sparse):
            places = self.places - np.array(corner_of(window))[:, None]
            is_within = (places >= 0) & (places < np.array(shape_of(window))[:, None])
            return self._with_places(places[:, is_within.all(axis=0)])
        own = tuple(slice(max(e.start, 0), max(e.stop, 0)) for e in within(window, self.window))
        corner = tuple(max(each.start, 0) for each in within(self.window, window))
        moved = self.with_pixels_of(self.at(self.cover[own], corner))
        return moved.cut_to(moved.pixels)

    def with_pixels_of(self, other: "Instance") -> Self:
        return replace(self, cover=other.cover, top=other.top, left=other.left, front=other.front)

    def _with_places(self, places: Ints) -> Self:
        return self.with_pixels_of(self.at(*cover_of(places)))


def of_runs(starts: Ints, lengths: Ints) -> Instance:
    """The object whose rows hold these runs, which begin at (2, runs) places in reading order."""
    starts, lengths = starts[:, lengths > 0], lengths[lengths > 0]
    if not len(lengths):
        return merged([])
    corner = starts.min(axis=1)
    rows, columns = own = starts - corner[:, None]
    height, width = int(rows.max()) + 1, int((columns + lengths).max())
    if is_sparse(lengths.sum(), height * width):
        return Instance.at(Sparse.of_runs((height, width), own, lengths), corner.tolist())
    firsts = rows * width + columns
    spans = np.diff(
        np.column_stack([firsts, firsts + lengths]).ravel(), prepend=0, append=height * width
    )
    flat = np.repeat(np.arange(len(spans)) % 2 == 1, spans)
    return Instance.at(flat.reshape(height, width), corner.tolist())


def merged(parts: Sequence[Instance], **details: Any) -> Instance:
    parts = [each for each in parts if each.cover.size]
    if len(parts) == 1:
        return Instance.at(parts[0].cover, corner_of(parts[0].window), **details)
    spans = [[(span.start, span.stop) for span in each.window] for each in parts]
    ends = np.array(spans or [[(0, 0)] * 2])
    window = tuple(map(slice, ends[..., 0].min(0).tolist(), ends[..., 1].max(0).tolist()))
    if is_sparse(sum(each.area for each in parts), math.prod(shape_of(window))):
        return Instance.at(*cover_of(np.hstack([each.places for each in parts])), **details)
    pixels = np.zeros(shape_of(window), bool)
    for each in parts:
        pixels[within(each.window, window)][each.where] = True
    return Instance.at(pixels, corner_of(window), **details)


def overlap(first: Instance, second: Instance) -> bool:
    return merged([first, second]).area < first.area + second.area


def number_map(objects: Sequence[Instance], shape: Shape) -> Ints:
    """Paint the objects' numbers, counting from 1. Where they overlap, the smaller is on top."""
    numbers = np.zeros(shape, np.min_scalar_type(len(objects)))
    for number, each in sorted(enumerate(objects, 1), key=lambda pair: -pair[1].area):
        numbers[each.window][each.where] = number
    return numbers


def instances_in(numbers: Ints, top: int = 0, left: int = 0) -> Iterator[tuple[int, Instance]]:
    """Yield each number above 0 that a map holds, with its pixels."""
    areas, _, spans = Extents.of(numbers, int(numbers.max(initial=0)))
    sparse, (indices,) = sparse_covers(numbers, areas, spans), np.nonzero(areas)
    shift = (0, top, left)[-numbers.ndim :]
    for number, (low, high) in zip(
        (indices + 1).tolist(), np.moveaxis(spans[..., indices], 2, 0).tolist(), strict=True
    ):
        cover = sparse.get(number) or numbers[*map(slice, low, high)] == number
        yield number, Instance.at(cover, tuple(map(add, low, shift)))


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
    for number, each in sorted(enumerate(objects, 1), key=lambda pair: -pair[1].cover.size):
        before = owners[each.window][each.where]
        owners[each.window][each.where] = number
        if len(rivals := before[before > 0]):
            rows, columns = each.places[:, before > 0]
            points = np.column_stack([columns, rows]) + 0.5
            own, theirs = corners[number], corners[rivals]
            is_further = _remoteness(points, own) >= _remoteness(points, theirs)
            loses = is_further & ~_lies_within(own, theirs)
            owners[rows[loses], columns[loses]] = rivals[loses]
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
        if 0 < np.count_nonzero(owners[component.window][component.where]) < component.area:
            held = owners[component.window] * component.pixels
            nearest = distance_transform_edt(held == 0, return_distances=False, return_indices=True)
            np.copyto(owners[component.window], held[tuple(nearest)], where=component.pixels)
    return _owned(owners, claims), mask & (owners == 0)


def _absorb_duplicate(owners: Ints, number: int, objects: Sequence[Instance]) -> None:
    """An object that has taken nearly all of another of its class takes the last sliver too."""
    each = objects[number - 1]
    held = owners[each.window]
    others = held[each.where][held[each.where] != number]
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
