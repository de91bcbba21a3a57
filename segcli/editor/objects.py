"""What edits do to objects.

In the editor, the `known_objects` of some `Labels` are only those that something tells apart: a
file, a model or a gesture. Every other connected component is an object too, and may fuse with
another or fall in two. So a mask of regions, such as membranes, never gains objects that touch.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from segcli.arrays import VOID, Bools, ClassMap, Shape
from segcli.imaging.components import components, numbered_components
from segcli.imaging.instances import (
    UNNAMED,
    Instance,
    divided_among,
    instances_in,
    merged,
    number_map,
    overlap,
    separated,
)
from segcli.imaging.labels import Labels
from segcli.imaging.morphology import dilate
from segcli.imaging.resize import resize_labels
from segcli.prompts.boxes import Box, window_of

FIXED = "fixed"
"""A known object's `source` says under this key whether a person made it."""
_LEAST_PIECE = 0.03
"""A split leaves no piece with less than this share of the object."""


def known(objects: Iterable[Instance], shape: Shape, *, are_fixed: bool) -> list[Instance]:
    """Take over objects from a file or a model. None of them then overlap."""
    return [
        replace(each, label=UNNAMED, source={FIXED: are_fixed})
        for each in separated([*objects], shape)
        if each.cover.size
    ]


@lru_cache(2)  # The page and a save each ask several times.
def every(labels: Labels) -> Sequence[Instance]:
    """The known objects, and then the connected components of the rest."""
    return Labels.of(labels.class_map, (), labels.known_objects or ()).all_objects


def resized(objects: Sequence[Instance], old: Shape, new: Shape) -> list[Instance]:
    numbers = resize_labels(number_map(objects, old), new)
    return [objects[number - 1].with_pixels_of(each) for number, each in instances_in(numbers)]


def followed(before: Labels, class_map: ClassMap, boxes: Collection[Box] = ()) -> Labels:
    """Objects lose the pixels that changed class, and gain the new ones that they are nearest to.

    A new piece that touches no object joins that of the box which it lies in.
    """
    changed = class_map != before.class_map
    if not changed.any():
        return before
    after = Labels(class_map, _cut_away(before.known_objects or (), changed))
    if not (after.known_objects and class_map[changed].any()):
        return after
    found = every(after)
    objects = [each for each in found if each.source]
    for piece in (each for each in found if not each.source and share(each, changed) == 1):
        around = [box for box in boxes if share_in(piece, box) > 0.5]
        alike = (e for e in objects if class_of(e, class_map) == class_of(piece, class_map))
        hosts = [each for each in alike if any(share_in(each, box) > 0.5 for box in around)]
        if host := max(hosts, key=lambda each: each.area, default=None):
            objects[objects.index(host)] = host.with_pixels_of(merged([host, piece]))
    return Labels(class_map, objects)


def by_boxes(class_map: ClassMap, boxes: Mapping[Box, int]) -> Labels:
    """Divide a mask among boxes, each of which has a class."""
    parts = [
        Instance.of(class_map[window_of(box)] == label, box.y0, box.x0, source={FIXED: True})
        for box, label in boxes.items()
    ]
    found = every(Labels(class_map, parts)) if parts else ()
    return Labels(class_map, [each for each in found if each.source])


def touched(labels: Labels, region: Bools) -> tuple[list[Instance], list[Instance]]:
    """The objects in a region, which become known, and the other known ones."""
    class_map, objects = labels.class_map, labels.known_objects or ()
    loose = numbered_components(class_map * ~mask_of(objects, class_map.shape))
    found = instances_in(loose * np.isin(loose, loose[region]))
    inside = [each for each in objects if region[each.window][each.where].any()]
    others = [each for each in objects if each not in inside]
    return inside + [replace(each, source={FIXED: False}) for _, each in found], others


def with_object(labels: Labels, pixels: Bools, label: int) -> Labels:
    """Add an object on top of all others."""
    near, others = touched(labels, dilate(pixels, 1))
    class_map = np.where(pixels, np.uint8(label), labels.class_map)
    new = Instance.of(pixels, source={FIXED: True})
    return Labels(class_map, [*others, *_cut_away(near, pixels), new])


def yielding(labels: Labels, cut: Bools, label: int, boxes: Collection[Box]) -> Bools:
    """What a box's cut gets beside the objects that a person made.

    It meets those of other boxes half way. It leaves any other alone, unless it lies mostly on it.
    """
    near = touched(labels, cut & (labels.class_map == label))[0]
    fixed = [each for each in near if each.source[FIXED]]
    rivals = [each for each in fixed if any(share_in(each, box) > 0.9 for box in boxes)]
    half = np.count_nonzero(cut) / 2
    spared = [e for e in fixed if e not in rivals and share(e, cut) * e.area < half]
    own = separated([*rivals, Instance.of(cut)], cut.shape)[-1]
    return mask_of([own], cut.shape) & ~mask_of(spared, cut.shape)


def mask_of(objects: Sequence[Instance], shape: Shape) -> Bools:
    return number_map(objects, shape) > 0


def without(labels: Labels, objects: Sequence[Instance], kept: Bools | None = None) -> Labels:
    """Make background of these objects, but for any pixels that are to be `kept`."""
    if not objects:
        return labels
    gone = mask_of(objects, labels.class_map.shape)
    cleared = np.where(gone if kept is None else gone & ~kept, np.uint8(0), labels.class_map)
    return Labels(cleared, _cut_away(labels.known_objects or (), gone))


def joined(labels: Labels, line: Bools) -> Labels:
    """Make one of the objects under a line, of those that have the class of the largest."""
    under, others = touched(labels, line)
    first = max(under, key=lambda each: each.area, default=None)
    class_map = labels.class_map
    alike = [e for e in under if first and class_of(e, class_map) == class_of(first, class_map)]
    if not first or len(alike) < 2:
        return labels
    whole = merged(alike, source={FIXED: True})
    return Labels(class_map, [*others, *(each for each in under if each not in alike), whole])


def split(labels: Labels, line: Bools, extended: Bools) -> Labels:
    """Divide the object that has most of a line. Where that ends inside, it goes straight on."""
    under, others = touched(labels, line)
    under.sort(key=lambda each: -np.count_nonzero(line[each.window] & each.pixels))
    for each in under:
        crossing, _ = components(extended[each.window] & each.pixels)
        gap = np.isin(crossing, crossing[line[each.window] & each.pixels])
        numbers, _ = components(each.pixels & ~gap, at_corners=False)
        pieces = [piece for _, piece in instances_in(numbers, each.top, each.left)]
        beside = Instance.of(dilate(gap, 1), each.top, each.left)
        sides = [e for e in pieces if e.area > _LEAST_PIECE * each.area and overlap(e, beside)]
        if len(sides) > 1:
            rest = (other for other in under if other is not each)
            return Labels(labels.class_map, [*others, *rest, *_divided(each, sides)])
    return labels


def _divided(whole: Instance, seeds: Sequence[Instance]) -> list[Instance]:
    """Give each pixel to the nearest seed."""
    shares, _ = divided_among(np.ones_like(whole.pixels), [e.within(whole.window) for e in seeds])
    pieces = (whole.cut_to(mask_of([each], whole.cover.shape)) for each in shares)
    return [replace(each, source={FIXED: True}) for each in pieces]


def is_empty(box: Box, objects: Iterable[Instance]) -> bool:
    """A box is not empty if it has half of an object, or is filled by a larger one."""
    area = (box.x1 - box.x0) * (box.y1 - box.y0)
    shares = ((share_in(each, box), each) for each in objects)
    return not any(own > 0.5 or own * each.area > 0.4 * area for own, each in shares if own)


def class_of(each: Instance, class_map: ClassMap) -> int:
    return int(class_map[each.window][each.where].min(initial=VOID))


def share(each: Instance, region: Bools) -> float:
    return float(region[each.window][each.where].mean())


def share_in(each: Instance, box: Box) -> float:
    x0, y0, x1, y1 = each.corners
    if x0 >= box.x1 or box.x0 >= x1 or y0 >= box.y1 or box.y0 >= y1:
        return 0.0
    return each.within(window_of(box)).area / each.area


def _cut_away(objects: Iterable[Instance], gone: Bools) -> list[Instance]:
    left = (e.cut_to(~gone[e.window]) if gone[e.window].any() else e for e in objects)
    return [each for each in left if each.cover.size]
