"""True masks that come as polygons or run lengths, and drawing them."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from segcli.arrays import VOID, ClassMap, Floats, Shape
from segcli.errors import InputError, naming
from segcli.imaging.class_list import Classes, is_background
from segcli.imaging.instances import Instance, number_map
from segcli.io.formats.budget import Budget
from segcli.io.formats.entry import Entry
from segcli.io.labels.class_lists import IGNORED
from segcli.io.origin import Origin, shared_origin
from segcli.warnings import some

ONLY_A_BOX = "is a box with no outline; make masks of such boxes with segcli predict --box"


class Figure(NamedTuple):
    """One object, or several that hide each other."""

    place: str
    labels: tuple[str, ...]
    draw: Callable[[Budget], Sequence[Instance]]
    """On a picture of the budget's shape."""


@dataclass
class Shapes(Entry):
    objects: list[Figure] = field(default_factory=list, repr=False)
    may_be_empty: bool = True
    are_rectangles: bool = False

    @property
    def labels(self) -> list[str]:
        return [label for figure in self.objects for label in figure.labels]

    @property
    def predicted_by(self) -> Origin | None:
        """By the record in its own entry, or by one for the whole file."""
        return self.origin or (shared_origin(self.source) if self.source else None)

    def draw(self, shape: Shape) -> list[Instance]:
        drawn: list[Instance] = []
        budget = Budget(shape)
        for place, _, draw in self.objects:
            with naming(f"{self.source}, {place}") if place else nullcontext():
                drawn += draw(budget)
        return drawn


def class_map(objects: Sequence[Instance], shape: Shape, classes: Classes) -> ClassMap:
    """What no object covers is class 0. Without classes, every object is class 1."""
    numbers = {IGNORED: VOID} | {name: number for number, name in enumerate(classes.names)}
    labels = [each.label for each in objects]
    unnamed = {label for label in labels if label not in numbers and not is_background(label)}
    if unnamed and classes.names:
        raise InputError(f"it holds {some(sorted(unnamed))}, which {classes.source} does not name")
    table = [0, *(numbers.get(label, label in unnamed) for label in labels)]
    return np.array(table, np.uint8)[number_map(objects, shape)]


def points_of(numbers: Any) -> Floats:
    """(points, 2), from pairs or from a flat list."""
    try:
        points = np.array(numbers, float).reshape(-1, 2)
    except (TypeError, ValueError, OverflowError):
        raise InputError("its points are not pairs of numbers") from None
    if not (abs(points) < 2**24).all():
        raise InputError("it has a point that is no number, or nowhere near the picture")
    return points
