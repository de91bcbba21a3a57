"""What a worker does with one picture: measure its objects, and those of its checked masks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from segcli.arrays import Floats, Window
from segcli.batch.measuring.checks import Check
from segcli.batch.measuring.draw import Unit
from segcli.batch.measuring.masks import MaskObjects, frame_of, image_of, objects_of
from segcli.batch.reviewed import was_saved_in_part
from segcli.batch.thumbnails import outlined
from segcli.errors import InputError, naming
from segcli.estimation.objects import Objects
from segcli.imaging.geometry import METRES
from segcli.imaging.image import Image
from segcli.imaging.measures import Row, Table, of_frame, pixel_sizes, table_of, unit_of
from segcli.imaging.numbered import Numbered, numbered
from segcli.imaging.tiles import corner_of, shape_of, whole
from segcli.io.datasets.example import FileExample
from segcli.io.origin import Review
from segcli.warnings import some

_MOST_VOID = 0.05
"""Void counts as background, so more than a rim of it would lower the totals."""


class Sized(NamedTuple):
    """Objects in pixels and, if it is known, the size of each one's pixels in metres."""

    objects: Objects
    pixel_sizes: Floats | None

    @classmethod
    def of(cls, found: Numbered, image: Image, unit: Unit | None = None) -> Self:
        """`found` covers the unit's window. An object counts by its share in the unit's core."""
        axes, own, shares = len(image.shape), found.areas > 0, np.ones(len(found))
        window = (unit and unit.window) or whole(image.shape)
        if unit and unit.core:
            inside = np.bincount(found.numbers[unit.core].ravel(), minlength=len(found) + 1)
            shares = inside[1:] / np.maximum(found.areas, 1)
            own = shares > 0
        objects = Objects(found.areas[own].astype(float), found.labels[own], shares[own])
        if not (name := unit_of(image.geometry, axes)):
            return cls(objects, None)
        sizes = pixel_sizes(found, image.geometry, corner_of(window))
        return cls(objects, sizes[own] * METRES[name] ** axes)

    def in_unit(self, unit: str, axes: int) -> Objects:
        if unit not in METRES or self.pixel_sizes is None:
            return self.objects
        return self.objects.scaled(self.pixel_sizes / METRES[unit] ** axes)


@dataclass
class Compared:
    """A checked picture or tile. Its objects are listed by frame."""

    name: str
    is_sample: bool
    predicted: list[Sized] = field(default_factory=list)
    true: list[Sized] = field(default_factory=list)
    hides_contacts: bool = False
    """Whether objects touch in the prediction, while the true mask cannot tell any apart."""
    is_told_apart: bool = False
    outlines: tuple[bytes, bytes] | None = None


@dataclass
class Measured:
    """One picture. Each list has an item for each frame."""

    name: str
    review: Review = field(default_factory=Review)
    axes: int = 2
    unit: str | None = None
    tables: list[Table] = field(default_factory=list)
    totals: list[Row] = field(default_factory=list)
    objects: list[Sized] = field(default_factory=list)
    checks: dict[str, Compared] = field(default_factory=dict)
    outlines: bytes | None = None

    def add(self, found: MaskObjects, image: Image, frame: int | None = None) -> None:
        table = table_of(found.objects, image)
        table |= {} if found.ids is None else {"object": found.ids[found.objects.areas > 0]}
        table, totals = of_frame(table, frame)
        self.axes, self.unit = len(image.shape), unit_of(image.geometry, len(image.shape))
        self.tables.append(table)
        self.totals.append(totals)
        self.objects.append(Sized.of(found.objects, image))

    def compare(
        self, unit: Unit, is_sample: bool, found: MaskObjects, true: MaskObjects, image: Image
    ) -> Compared:
        """Both sets of objects cover the unit's window."""
        check = self.checks.setdefault(unit.name, Compared(unit.name, is_sample))
        check.predicted.append(Sized.of(found.objects, image, unit))
        check.true.append(Sized.of(true.objects, image, unit))
        check.is_told_apart |= true.are_told_apart
        check.hides_contacts |= not true.are_told_apart and found.some_touch
        return check


@dataclass(frozen=True)
class Task:
    example: FileExample
    checks: Sequence[Check]
    shown: Collection[str]
    """The names of the pictures and tiles that the page shows."""

    def __str__(self) -> str:
        return str(self.example)


def measure_picture(classes: tuple[str, ...], task: Task) -> Measured:
    source, origin = task.example.source(), task.example.origin
    measured = Measured(task.example.name, origin.review if origin else Review())
    for frame in source.each_frame if source else [None]:
        example = frame_of(task.example, frame)
        image = image_of(example)
        found = objects_of(example, image)
        if found.void and was_saved_in_part(example):
            raise InputError(f"{example}: only some of its slices, frames or tiles are labelled")
        measured.add(found, image, frame)
        if example.name in task.shown and not (frame or task.checks):
            measured.outlines = outlined(image, whole(image.shape), found.objects.numbers)
        for unit, truth, is_sample in task.checks:
            own = _part(found, unit.window, classes) if unit.window else found
            true = _true_objects(frame_of(truth, frame), image, unit, classes)
            check = measured.compare(unit, is_sample, own, true, image)
            if unit.name in task.shown and not frame:
                window = unit.window or whole(image.shape)
                before, after = (outlined(image, window, e.objects.numbers) for e in (own, true))
                check.outlines = before, after
    return measured


def _part(found: MaskObjects, window: Window, classes: tuple[str, ...]) -> MaskObjects:
    objects = numbered(found.within(window, classes).all_objects, shape_of(window))
    return replace(found, objects=objects, ids=None)


def _true_objects(
    truth: FileExample, image: Image, unit: Unit, classes: tuple[str, ...]
) -> MaskObjects:
    found = objects_of(truth, image_of(truth) if unit.window else image)
    with naming(truth.mask or truth.files[-1]):
        check_truth(found, classes)
    return found


def check_truth(true: MaskObjects, classes: tuple[str, ...]) -> None:
    if true.void > _MOST_VOID:
        raise InputError(f"{true.void:.0%} of it is not labelled, but a checked mask must be whole")
    if len(classes) > 2 and (unknown := {*true.objects.labels} - {*classes}):
        raise InputError(
            f"it holds {some(sorted(unknown))}, but the masks have the classes "
            f"{some(classes[1:])}; name its own alike, in a classes.txt beside it"
        )
