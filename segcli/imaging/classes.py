"""Maps of class numbers: their colours, counts and resizing."""

import colorsys

import numpy as np
from PIL import Image

from segcli.arrays import FOREGROUND, UNKNOWN, VOID, Bytes, ClassMap, Ints, Shape
from segcli.imaging.excerpts import as_sheet
from segcli.imaging.resampling import Stretch, interpolated
from segcli.imaging.resize import is_flat, stretched


def _palette() -> Bytes:
    """Start with black, and then space the hues a golden angle apart, so that neighbours differ."""
    shades = [(0.9, 0.95), (0.5, 1.0), (1.0, 0.6)]
    colours = [colorsys.hsv_to_rgb(0.08 + 0.382 * n, *shades[n // 4 % 3]) for n in range(VOID)]
    return np.asarray(255 * np.array([(0, 0, 0), *colours]), np.uint8)


PALETTE = _palette()


def as_sides(classes: ClassMap) -> Bytes:
    """Turn class 0 into background, void into unknown, and every other class into foreground."""
    sides = np.full(256, FOREGROUND, np.uint8)
    sides[[0, VOID]] = 0, UNKNOWN
    return sides[classes]


def as_classes(sides: Bytes, mixed: str = "ignore") -> ClassMap:
    """Turn foreground into class 1. Mixed pixels become void, unless `mixed` names a side."""
    classes = np.full(256, {"background": 0, "foreground": 1}.get(mixed, VOID), np.uint8)
    classes[[0, FOREGROUND]] = 0, 1
    return classes[sides]


def histogram(values: Bytes) -> Ints:
    """Count each of the 256 values. Pillow counts bytes in place, where NumPy would widen them."""
    return np.array(Image.fromarray(as_sheet(values)).histogram())


def resize_classes(classes: ClassMap, shape: Shape) -> ClassMap:
    """Each pixel takes the class that covers most of it, so enlarged borders are smooth."""
    if classes.shape == shape:
        return classes
    if is_flat(classes, shape):
        return _widest(classes, lambda cover: stretched(cover, shape))
    return interpolated(classes, shape, np.uint8, _widest)


def _widest(classes: ClassMap, stretch: Stretch) -> ClassMap:
    first, *others = np.flatnonzero(histogram(classes))
    most = stretch((classes == first) * np.uint8(255))
    best = np.full(most.shape, first, np.uint8)
    for number in others:
        cover = stretch((classes == number) * np.uint8(255))
        best[cover > most] = number
        np.maximum(most, cover, out=most)
    return best
