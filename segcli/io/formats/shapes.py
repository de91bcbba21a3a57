"""True masks as a format holds them.

Reading a file gives its classes at once, but its objects are drawn only on demand. A whole set's
classes must be settled before any picture is opened, and most shapes need the picture's size.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segcli.arrays import VOID, ClassMap, Floats, Shape, Window
from segcli.errors import InputError, naming
from segcli.imaging.class_list import Classes, is_background
from segcli.imaging.covers import SPARSENESS
from segcli.imaging.geometry import NOWHERE, Geometry
from segcli.imaging.instances import Instance, merged, number_map
from segcli.imaging.labels import Labels
from segcli.imaging.polygons import filled
from segcli.io.formats.entry import Entry
from segcli.io.labels.class_lists import IGNORED
from segcli.io.origin import Origin, shared_origin
from segcli.warnings import some

ONLY_A_BOX = "is a box with no outline; make masks of such boxes with segcli predict --box"

_MOST_POINTS, _MOST_CROSSINGS = 2_000_000, 20_000_000
_MOST_COVERED, _MOST_LAYERS = 1_000_000_000, 50


@dataclass
class Canvas:
    """A picture's shape, with a limit on the drawing, so that a small file cannot take minutes."""

    shape: Shape
    picture: Path | None = None
    geometry: Geometry = NOWHERE
    frame: int | None = None
    window: Window | None = None
    """Only what lies in this part need be drawn."""
    points: float = 0
    crossings: float = 0
    covered: float = 0

    def fill(self, polygons: Sequence[Floats]) -> Instance:
        self.count_outline(polygons)
        parts = []
        for polygon in polygons:
            parts.append(part := filled([polygon], self.shape[-2:]))
            self.count_area(min(part.cover.size, SPARSENESS * part.area))
        return merged(parts)

    def count_outline(self, polygons: Iterable[Floats]) -> None:
        height, width = self.shape[-2:]
        points = crossings = 0.0
        for each in (each.clip(0, (width, height)) for each in polygons if len(each)):
            points += len(each)
            crossings += abs(each[:, 1] - np.roll(each[:, 1], 1)).sum()
        self.points, self.crossings = self.points + points, self.crossings + crossings
        # Even a chequerboard's outline has only four points for each pixel.
        is_too_long = max(points, crossings) > 8 * height * width + 10_000
        if is_too_long or self.points > _MOST_POINTS or self.crossings > _MOST_CROSSINGS:
            raise InputError(f"the outlines are far too long for a {width}×{height} picture")

    def count_area(self, pixels: float) -> None:
        self.covered += pixels
        if self.covered > max(_MOST_COVERED, _MOST_LAYERS * self.shape[0] * self.shape[1]):
            raise InputError("the objects cover over a billion pixels in all")


class Figure(NamedTuple):
    """One object, or several that are drawn together. Void is an object of the class `IGNORED`."""

    place: str
    labels: tuple[str, ...]
    draw: Callable[[Canvas], Sequence[Instance]]


@dataclass
class Shapes(Entry):
    objects: list[Figure] = field(default_factory=list, repr=False)
    may_be_empty: bool = True
    are_rectangles: bool = False
    has_objects: bool = True
    """Whether its file tells objects apart. If not, they are the classes' connected components."""
    is_flat: bool = True
    """Whether its format knows no slices or frames."""

    @classmethod
    def of_file(cls, path: Path, read: Callable[[Path], Labels]) -> "Shapes":
        """Describe a file of `Labels`. It is read again to be drawn, so no pixels are held."""
        labels = read(path)
        used = tuple(each.label for each in labels.all_objects)
        figure = Figure("", used, partial(draw_labels, path, read))
        is_blank = not (used or labels.void.area)
        return cls([] if is_blank else [figure], source=path, listed=tuple(labels.classes[1:]))

    @property
    def labels(self) -> list[str]:
        return [label for figure in self.objects for label in figure.labels]

    @property
    def predicted_by(self) -> Origin | None:
        """A prediction's record may be one for this picture, or one for the whole file."""
        return self.origin or (shared_origin(self.source) if self.source else None)

    def draw(self, canvas: Canvas) -> list[Instance]:
        drawn: list[Instance] = []
        if self.objects and self.is_flat and (len(canvas.shape) == 3 or canvas.frame is not None):
            raise InputError(f"{self.source}: its format cannot label a stack or a time series")
        for place, _, draw in self.objects:
            with naming(f"{self.source}, {place}") if place else nullcontext():
                drawn += draw(canvas)
        return drawn


def draw_labels(path: Path, read: Callable[[Path], Labels], canvas: Canvas) -> list[Instance]:
    labels = read(path)
    if labels.class_map.shape != canvas.shape:
        sizes = *labels.class_map.shape[::-1], *canvas.shape[::-1]
        raise InputError("{} is {}×{}, but its picture is {}×{}".format(path, *sizes))
    return with_void(labels)


def with_void(labels: Labels) -> list[Instance]:
    """List the objects, and then the unlabelled pixels as one more."""
    return [*labels.all_objects, replace(labels.void, label=IGNORED)]


def drawn_labels(drawn: Sequence[Instance], shape: Shape, classes: Classes, rest: int) -> Labels:
    return Labels(class_map(drawn, shape, classes, rest), objects_among(drawn, classes))


def objects_among(drawn: Sequence[Instance], classes: Classes) -> list[Instance]:
    """Shapes of void or of the background give their pixels a class, but make no object."""
    others = (IGNORED, *classes.names[:1])
    return [e for e in drawn if e.area and not (e.label in others or is_background(e.label))]


def class_map(
    objects: Sequence[Instance], shape: Shape, classes: Classes, rest: int = 0
) -> ClassMap:
    """What no object covers is class `rest`. Without classes, every object is class 1."""
    numbers = {IGNORED: VOID} | {name: number for number, name in enumerate(classes.names)}
    labels = [each.label for each in objects]
    unnamed = {label for label in labels if label not in numbers and not is_background(label)}
    if unnamed and classes.names:
        raise InputError(f"it holds {some(sorted(unnamed))}, which {classes.source} does not name")
    table = [rest, *(numbers.get(label, label in unnamed) for label in labels)]
    return np.array(table, np.uint8)[number_map(objects, shape)]


def points_of(numbers: Any) -> Floats:
    """Make an array (points, 2) from pairs or from a flat list."""
    try:
        points = np.array(numbers, float).reshape(-1, 2)
    except (TypeError, ValueError, OverflowError):
        raise InputError("its points are not pairs of numbers") from None
    if not (abs(points) < 2**24).all():
        raise InputError("it has a point that is no number, or nowhere near the picture")
    return points
