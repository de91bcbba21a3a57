"""What is known of one picture: each pixel's class, and the objects that the pixels form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from segcli.arrays import VOID, Bools, ClassMap, Ints
from segcli.imaging.classes import histogram
from segcli.imaging.instances import (
    UNNAMED,
    Instance,
    components_of,
    divided_among,
    merged,
    number_map,
    separated,
)
from segcli.imaging.lazy import is_lazy
from segcli.imaging.numbered import Numbered, connected

_PLACE = "place"


@dataclass(frozen=True, eq=False)
class Labels:
    class_map: ClassMap
    """Each pixel's class from 0, or `VOID` where nobody has labelled it. It may be lazy."""
    known_objects: Sequence[Instance] | None = None
    """Objects may touch or overlap, which a map of classes cannot say. None if that is unknown."""
    classes: tuple[str, ...] = ()
    """The classes' names. With none, there are two classes: the background and the object."""

    @cached_property
    def all_objects(self) -> Sequence[Instance]:
        """Its known objects or, without those, its connected components."""
        if self.known_objects is not None:
            return self.known_objects
        if is_lazy(self.class_map):
            return connected(self.class_map, self.classes)
        return Labels.of(self.class_map, self.classes).all_objects

    @cached_property
    def instances(self) -> Ints:
        """(height, width): each pixel's object, by its place in `all_objects` from 1, or else 0."""
        if isinstance(self.all_objects, Numbered):
            return self.all_objects.numbers
        shape = self.class_map.shape
        return number_map(separated(self.all_objects, shape), shape).astype(np.int32)

    @cached_property
    def mask(self) -> Bools:
        """(height, width): True on every class but the first."""
        return np.asarray((self.class_map > 0) & (self.class_map != VOID))

    @classmethod
    def of(
        cls, class_map: ClassMap, classes: Sequence[str], seeds: Sequence[Instance] = ()
    ) -> Self:
        """Divide a class map into objects, given `seeds` that say roughly where those are.

        Each seed gives one object, as does each connected component that no seed touches. A seed
        that names a class takes pixels of that class alone. Without `classes`, an object gets the
        name of its seed, or of the nearest one.
        """
        objects = []
        for number in (np.flatnonzero(histogram(class_map)[1:VOID]) + 1).tolist():
            name, rest = classes[number] if classes else UNNAMED, class_map == number
            own = [each for each in seeds if each.label == name or each.label not in classes[1:]]
            own = [each for each in own if rest[each.window][each.where].any()]
            found, rest = divided_among(rest, own) if own else ([], rest)
            found = [each for each in found if each.area] + unclaimed_components(rest, seeds)
            objects += [replace(each, label=name) if classes else each for each in found]
        return cls(class_map, objects, tuple(classes))

    def changed_to(
        self, class_map: ClassMap, classes: Sequence[str], boxes: Sequence[Instance] = ()
    ) -> Self:
        """The labels after an edit. Each object keeps the pixels whose class has not changed.

        What was added joins the object that it touches, unless it makes up much of one of `boxes`.
        """
        changed, same = class_map != self.class_map, class_map == self.class_map
        objects = [each.cut_to(same[each.window]) for each in self.all_objects]
        seeds = [replace(each, source={_PLACE: place}) for place, each in enumerate(objects)]
        for box in boxes:
            added = box.cut_to(changed[box.window])
            seeds += [added] if 3 * added.area > box.area else []
        for each in self.of(class_map, classes, seeds).all_objects:
            if (place := each.source.get(_PLACE)) is None:
                objects.append(each)
            else:
                grown = merged([objects[place], each.cut_to(changed[each.window])])
                objects[place] = objects[place].with_pixels_of(grown)
        return type(self)(class_map, [each for each in objects if each.area])

    @property
    def void(self) -> Instance:
        """The pixels that nobody labelled."""
        return Instance.of(self.class_map == VOID)


def unclaimed_components(rest: Bools, objects: Sequence[Instance]) -> list[Instance]:
    """The connected components that belong to none of the objects."""
    return called_as_nearest(components_of(rest), objects)


def called_as_nearest(objects: Sequence[Instance], others: Sequence[Instance]) -> list[Instance]:
    """Give each object the label of the other whose bounds are most like its own, if any."""
    if not (objects and others):
        return [*objects]
    from scipy.spatial import KDTree

    _, nearest = KDTree([each.corners for each in others]).query([each.corners for each in objects])
    return [replace(each, label=others[n].label) for each, n in zip(objects, nearest, strict=True)]
