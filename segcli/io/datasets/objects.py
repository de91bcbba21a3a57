"""Telling a picture's objects apart, by its shapes, numbers, recorded cuts or boxes."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from segcli.arrays import ClassMap, Ints, Shape
from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.imaging.components import consecutive
from segcli.imaging.instances import UNNAMED, Instance, instances_in, number_map, overlap
from segcli.imaging.labels import Labels, called_as_nearest
from segcli.io.formats.boxes import Boxes
from segcli.io.formats.entry import is_crowd
from segcli.io.images.source import Reading
from segcli.io.labels.legend import Legend
from segcli.io.labels.objects import numbered_objects
from segcli.io.object_record import ObjectRecord, read_record, separated_objects
from segcli.prompts.boxes import window_of
from segcli.warnings import warn


class Annotated(Protocol):
    """What is needed of a `FileExample`, which itself asks this module for its objects."""

    @property
    def mask(self) -> Path | None: ...

    @property
    def shapes(self) -> object: ...

    @property
    def legend(self) -> Legend: ...

    @property
    def classes(self) -> Classes: ...

    def reading_of(self, mask: Path) -> Reading: ...

    def class_map(self, shape: Shape) -> ClassMap: ...

    def outlined(self, shape: Shape) -> Labels: ...

    def boxes(self, shape: Shape) -> Boxes: ...

    def box_classes(self) -> tuple[Sequence[str], Sequence[str]]: ...


def numbers_of(labels: Labels) -> Ints:
    """Number the objects from 1. A crowd keeps its class but gets no number, as void gets none."""
    is_single = [False, *(not is_crowd(each.source) for each in labels.all_objects)]
    numbers = number_map(labels.all_objects, labels.class_map.shape)
    return consecutive(numbers * (np.array(is_single)[numbers] & labels.mask))


def labels_of(example: Annotated, shape: Shape) -> Labels:
    return _named(_told_apart(example, shape), example.classes)


def _named(labels: Labels, classes: Classes) -> Labels:
    name = UNNAMED if classes.names else classes.titles[1]  # A list may name the one class.
    objects = [replace(e, label=name) if e.label == UNNAMED else e for e in labels.all_objects]
    return replace(labels, known_objects=objects)


def _told_apart(example: Annotated, shape: Shape) -> Labels:
    if not example.mask:
        return example.outlined(shape)
    class_map = example.class_map(shape)
    if example.shapes:  # The editor's mask has the last word, but does not tell objects apart.
        outlined = _named(example.outlined(shape), example.classes)
        names, boxes = example.classes.names, boxed_parts(example, class_map)
        edited, found = (
            outlined.changed_to(class_map, names, boxes),
            recorded_objects(example, class_map),
        )
        return _regrouped(edited, Labels.of(class_map, names, found)) if found else edited
    seeds = _seeds(example, class_map)
    labels = Labels.of(class_map, example.classes.names, seeds)
    if len(labels.all_objects) < len(seeds):
        warn(example, "has a box that is empty or repeats another, and so makes no object")
    return labels


def _regrouped(outlined: Labels, drawn: Labels) -> Labels:
    """Give each outline's fields to the drawn object that has most of it.

    An outline that nobody changed also keeps the parts that lie hidden behind others.
    """
    objects, heirs = [*drawn.all_objects], set()
    for number, seen in sorted(instances_in(outlined.instances), key=lambda pair: -pair[1].area):
        place = int(np.bincount(drawn.instances[seen.window][seen.where]).argmax()) - 1
        if place >= 0 and place not in heirs:
            heirs.add(place)
            old, new = outlined.all_objects[number - 1], objects[place]
            is_same = new.window == seen.window and np.array_equal(new.pixels, seen.pixels)
            objects[place] = old if is_same else old.with_pixels_of(new)
    return replace(drawn, known_objects=objects)


def box_classes(example: Annotated) -> tuple[Sequence[str], Sequence[str]]:
    """Give the classes that the boxes' data set lists, and those that the objects will have."""
    with suppress(InputError):  # Reading the picture's labels will report it.
        listed, used = example.box_classes()
        if _are_unnamed(used) and (cuts := _recorded(example)):
            return listed or cuts.listed, [each.label for each in cuts.objects]
        return listed, used if used or listed else [UNNAMED]
    return (), ()


def _seeds(example: Annotated, class_map: ClassMap) -> list[Instance]:
    """Say roughly where a mask's objects are: by its numbers, the cuts that made it, or boxes."""
    assert example.mask is not None
    legend, boxes, cuts = example.legend, boxed_parts(example, class_map), _recorded(example)
    reading = example.reading_of(example.mask)
    numbers = partial(numbered_objects, example.mask, class_map, reading=reading)
    if legend.form == "numbers" and (numbered := numbers()):
        return called_as_nearest(numbered, boxes)
    if found := recorded_objects(example, class_map):
        return found if example.classes.names else called_as_nearest(found, boxes)
    if cuts and _are_unnamed(each.label for each in boxes):
        return [*cuts.objects]
    if cuts and len(cuts.objects) == len(boxes) and all(map(_fits, cuts.objects, boxes)):
        return [replace(cut, label=box.label) for cut, box in zip(cuts.objects, boxes, strict=True)]
    if boxes or not legend.foreground:
        return boxes
    return numbers(may_be_classes=True)


def recorded_objects(example: Annotated, class_map: ClassMap) -> list[Instance]:
    """The objects that its mask records, in the frame and the window that are read."""
    assert example.mask is not None
    reading = example.reading_of(example.mask)
    recorded = (
        each.within(reading.window) if reading.window else each
        for each in separated_objects(example.mask, reading.frame)
    )
    label = "" if example.classes.names else UNNAMED  # A class may be called `UNNAMED` too.
    return [replace(each, label=label) for each in recorded if _is_on(class_map, each)]


def boxed_parts(example: Annotated, class_map: ClassMap) -> list[Instance]:
    """Cut out what a mask holds in each of the picture's boxes."""
    boxes = []
    for each in example.boxes(class_map.shape).objects:
        if each.box:
            rows, columns = window = window_of(each.box)
            label = example.classes.current(each.category.name)
            boxes.append(Instance.of(class_map[window] > 0, rows.start, columns.start, label=label))
    return boxes


def _recorded(example: Annotated) -> ObjectRecord | None:
    record = example.mask and read_record(example.mask)
    return record if record and record.are_boxed else None


def _is_on(class_map: ClassMap, each: Instance) -> bool:
    """`--foreground` may have made background of a recorded object's class."""
    return bool(class_map[each.window][each.where].any())


def _are_unnamed(labels: Iterable[str]) -> bool:
    return {*labels} <= {UNNAMED}


def _fits(cut: Instance, boxed: Instance) -> bool:
    """Tell whether a recorded cut could have come from that box."""
    return not cut.area or overlap(cut, boxed)
