"""Zones: the finer classes that a classifier learns, so that it can tell touching objects apart.

An object is divided like an onion, from its border to its core. Where it meets another object,
its rim is a contact. The zones' probabilities give the maps that a decoder of objects needs.
"""

from typing import NamedTuple, Self

import cv2
import numpy as np

from segcli.arrays import VOID, Bools, ClassMap, Floats, Ints
from segcli.imaging.components import consecutive
from segcli.imaging.instances import instances_in

FAR, NEAR, CONTACT, BORDER, OUTER, INNER, CORE = range(7)
"""The first two are background. Each further class has its own pair of the last two."""
MOST_CLASSES = (VOID - INNER) // 2
_DEPTHS = {CONTACT: 0.1, BORDER: 0.15, OUTER: 0.3, INNER: 0.55, CORE: 0.85}
"""The usual depth of each zone, as a share of its object's greatest."""
_INNER_DEPTH, _CORE_DEPTH, _BORDER_PIXELS = 0.4, 0.7, 1.5
_NEAR_PIXELS, _CONTACT_PIXELS = 3, 2.3


def zone_count(classes: int) -> int:
    return INNER + 2 * (classes - 1)


def zones_of(class_map: ClassMap, numbers: Ints, thickness: float = 1.0) -> ClassMap:
    """Each pixel's zone. Void stays void, and so does a crowd, which has a class but no number.

    A stack's slices lie `thickness` pixels apart.
    """
    numbers = consecutive(np.where(class_map == VOID, 0, numbers))
    depth, inside = _depths(numbers, class_map == VOID, thickness), numbers > 0
    zones = np.where(_greatest(numbers, _NEAR_PIXELS) > 0, np.uint8(NEAR), np.uint8(FAR))
    zones[inside] = OUTER
    zones[depth.share > _INNER_DEPTH] = INNER
    zones[inside & (depth.pixels < _BORDER_PIXELS)] = BORDER
    zones[contacts(numbers)] = CONTACT
    zones[depth.share > _CORE_DEPTH] = CORE
    is_deep = zones >= INNER
    zones[is_deep] += 2 * (class_map[is_deep].clip(1) - 1)
    zones[(class_map > 0) & ~inside] = VOID
    return zones


def contacts(numbers: Ints) -> Bools:
    """The pixels of objects that have another object within two pixels, or in the next slice."""
    inside = numbers > 0
    reversed_numbers = np.where(inside, int(numbers.max()) + 1 - numbers, 0)
    higher, lower = (_greatest(e, _CONTACT_PIXELS) > e for e in (numbers, reversed_numbers))
    return np.asarray(inside & (higher | lower))


def grown_into(numbers: Ints, region: Bools, radius: int) -> Ints:
    """Let the objects spread this far into a region that holds none."""
    if not region.any():
        return numbers
    return np.where(region, _greatest(numbers, radius).astype(numbers.dtype), numbers)


def deep_probabilities(zones: Floats) -> Floats:
    """For each class of object, the probability of its two deep zones. Only these name a class."""
    return np.asarray(zones[INNER::2] + zones[CORE::2])


def class_probabilities(zones: Floats) -> Floats:
    """Turn (zones, ...) probabilities into the classes'. The rims go as the deep zones do."""
    deep = deep_probabilities(zones) + np.float32(1e-12)
    objects = deep * (zones[CONTACT:].sum(axis=0) / deep.sum(axis=0))
    return np.concatenate([zones[:CONTACT].sum(axis=0, keepdims=True), objects])


class ObjectMaps(NamedTuple):
    """What tells objects apart. Each map runs from 0 to 1."""

    foreground: Floats
    depth: Floats
    """It is 0 outside objects, and rises from each one's border to its middle."""
    contact: Floats
    border: Floats

    @classmethod
    def of(cls, zones: Floats) -> Self:
        """Sum up the zones' (zones, height, width) probabilities."""
        deep = [_DEPTHS[INNER], _DEPTHS[CORE]] * ((len(zones) - INNER) // 2)
        depths = np.array([_DEPTHS[CONTACT], _DEPTHS[BORDER], _DEPTHS[OUTER], *deep], np.float32)
        inside = zones[CONTACT:]
        return cls(inside.sum(axis=0), np.tensordot(depths, inside, 1), *inside[:2])


class _Depths(NamedTuple):
    pixels: Floats
    share: Floats


def _depths(numbers: Ints, void: Bools, thickness: float) -> _Depths:
    """Each pixel's distance to the outside of its object. The picture's edge is no border."""
    found = _Depths(*np.zeros((2, *numbers.shape), np.float32))
    for number, each in instances_in(numbers):
        around = tuple(slice(max(span.start - 1, 0), span.stop + 1) for span in each.window)
        own = numbers[around] == number
        distances = _distances(own, void[around], thickness)
        found.pixels[around][own] = distances[own]
        found.share[around][own] = distances[own] / distances[own].max()
    return found


def _distances(own: Bools, void: Bools, thickness: float) -> Floats:
    """In a stack, an object may go on in the slices that nobody labelled."""
    if own.ndim == 2:
        return np.asarray(
            cv2.distanceTransform(own.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        )
    from scipy.ndimage import distance_transform_edt

    return np.asarray(distance_transform_edt(own | void, (thickness, 1, 1)))


def _greatest(numbers: Ints, radius: float) -> Floats:
    """The highest number within a disc. OpenCV takes floats, which are exact to 16 million."""
    steps = np.arange(-int(radius), int(radius) + 1)
    disc = np.hypot(steps[:, None], steps) <= radius
    values = numbers.astype(np.float32)
    if numbers.ndim == 2:
        return np.asarray(cv2.dilate(values, disc.view(np.uint8)))
    greatest = np.array([cv2.dilate(each, disc.view(np.uint8)) for each in values])
    np.maximum(greatest[1:], values[:-1], out=greatest[1:])
    np.maximum(greatest[:-1], values[1:], out=greatest[:-1])
    return np.asarray(greatest, np.float32)
