"""The boxes that a file gives for one picture, and what makes a box usable."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from segcli.errors import InputError
from segcli.imaging.class_list import Category
from segcli.io.formats.entry import Entry, Size
from segcli.prompts.boxes import FRACTIONS, Box, box_of, has_area, is_in_fractions

UNROTATED = "fits only the unrotated photo, whose EXIF orientation turns it; mark it upright"
SLACK = 2  # Labelling tools let a box cross the frame by this many pixels.


class Object(NamedTuple):
    """A box with its class, and the ids that a COCO file gave it."""

    box: Box | None
    category: Category = Category()
    id: Any = None
    image_id: Any = None


@dataclass
class Boxes(Entry):
    objects: list[Object] = field(default_factory=list)
    fractions: list[tuple[str, Sequence[float], Object]] = field(default_factory=list)
    """These have corners in fractions of the picture, and are added once its size is known."""

    @property
    def labels(self) -> list[str]:
        waiting = (details for *_, details in self.fractions)
        return [each.category.name for each in (*self.objects, *waiting)]

    def add(self, place: str, corners: Sequence[float], details: Object) -> None:
        """Add the box x0, y0, x1, y1, or leave it out with a warning."""
        if not (all(map(math.isfinite, corners)) and has_area(corners)):
            self.leave_out(place, "it has no area")
        elif is_in_fractions(corners) or max(corners) <= 1:
            self.leave_out(place, f"it {FRACTIONS}")
        else:
            self.objects.append(details._replace(box=box_of(corners)))

    def in_pixels(self, size: Size) -> "Boxes":
        boxes = replace(self, objects=[*self.objects], warnings=[*self.warnings], fractions=[])
        for place, corners, details in self.fractions:
            pixels = [share * side for share, side in zip(corners, 2 * size, strict=True)]
            boxes.add(place, pixels, details)
        return boxes

    def fitted(self, size: Size, is_turned: Callable[[], bool]) -> "Boxes":
        """Leave out the boxes that miss a picture of this size, which EXIF may have turned."""
        boxes = [each.box for each in self.objects if each.box]
        outside = [box for box in boxes if not _fits(box, size)]
        fit_if_turned = not self.size and all(_fits(box, size[::-1]) for box in boxes)
        if outside and fit_if_turned and is_turned():
            raise InputError(f"{self.source}, {_named(outside[0])}: it {UNROTATED}")
        fitted = replace(self, objects=[], warnings=[*self.warnings])
        for each, box in zip(self.objects, boxes, strict=True):
            place, share = _named(box), _share_inside(box, size)
            if not share:
                fitted.leave_out(place, "it holds no pixel of the picture")
                continue
            if share < 0.5 or (share < 1 and (box.x1 - box.x0, box.y1 - box.y0) == size):
                cause = "lies well outside the picture; check the columns, and the picture's size"
                fitted.warn(place, cause)
            fitted.objects.append(each)
        return fitted


def corners_round(points: Iterable[Sequence[Any]]) -> list[float]:
    """Give x0, y0, x1, y1 round some points. Without any, or with a NaN, there is no area."""
    pairs = [(float(x), float(y)) for x, y in points]
    if not pairs or any(math.isnan(x + y) for x, y in pairs):
        return [0, 0, 0, 0]
    xs, ys = zip(*pairs, strict=True)
    return [min(xs), min(ys), max(xs), max(ys)]


def _named(box: Box) -> str:
    return "box " + ",".join(map(str, box))


def _fits(box: Box, size: Sequence[int]) -> bool:
    return box.x1 <= size[0] + SLACK and box.y1 <= size[1] + SLACK


def _share_inside(box: Box, size: Size) -> float:
    width = max(min(box.x1, size[0]) - max(box.x0, 0), 0)
    height = max(min(box.y1, size[1]) - max(box.y0, 0), 0)
    return width * height / ((box.x1 - box.x0) * (box.y1 - box.y0))
