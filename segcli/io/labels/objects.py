"""Telling a mask's objects apart: by what is known of them, by their numbers, or as islands."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from segcli.arrays import VOID, Bools, ClassMap
from segcli.errors import InputError, naming
from segcli.imaging.classes import histogram
from segcli.imaging.instances import UNNAMED, Instance, divided_among, instances_in, islands_of
from segcli.io.labels import levels
from segcli.io.labels.instances import distinct
from segcli.io.labels.masks import pack


def objects_in(
    labels: ClassMap, classes: Sequence[str], claims: Sequence[Instance] = ()
) -> list[Instance]:
    """Class by class. Each claim is one object, and so is each island that none of them touches.

    A claim that names a class takes pixels of that class alone. Without `classes`, an object
    is called as its claim is, or the nearest.
    """
    objects = []
    for number in (np.flatnonzero(histogram(labels)[1:VOID]) + 1).tolist():
        name, rest = classes[number] if classes else UNNAMED, labels == number
        own = [each for each in claims if each.label == name or each.label not in classes[1:]]
        own = [each for each in own if (each.pixels & rest[each.window]).any()]
        found, rest = divided_among(rest, own) if own else ([], rest)
        found = [each for each in found if each.area] + strays_in(rest, claims)
        objects += [replace(each, label=name) if classes else each for each in found]
    return objects


def strays_in(rest: Bools, objects: Sequence[Instance]) -> list[Instance]:
    """Islands that belong to none of the objects, each called as the nearest is."""
    return [replace(each, label=_nearest(each, objects)) for each in islands_of(rest)]


def _nearest(island: Instance, claims: Sequence[Instance]) -> str:
    nearest = min(claims, key=lambda each: math.dist(each.corners, island.corners), default=island)
    return nearest.label


def numbered_objects(path: Path, labels: ClassMap, may_be_classes: bool = False) -> list[Instance]:
    """One for each value or colour that a picture has on these labels; none for a soft mask.

    Where 8-bit values `may_be_classes`, each island of a value is an object.
    """
    with naming(path):
        raster = levels.read_labels(path)
        if raster.values.shape[:2] != labels.shape:
            raise InputError("it differs in size from its picture of classes")
        values = levels.whole(raster.values)
    if raster.lossy or raster.alpha is not None:
        return []
    keys = pack(levels.eight_bits(values)) if values.ndim == 3 else values
    inside, present = (labels > 0) & (labels != VOID), distinct(keys)
    outside = keys[labels == 0]
    if len(present) < 3 or (outside.size and outside.min() < outside.max()):
        return []
    ranks = np.where(inside, np.searchsorted(present, keys) + 1, 0)
    objects = [each for _, each in instances_in(ranks)]
    if not (may_be_classes and raster.values.dtype == np.uint8):
        return objects
    return [part for each in objects for part in islands_of(each.pixels, each.top, each.left)]
