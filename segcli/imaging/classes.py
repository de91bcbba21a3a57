"""Maps of class numbers: their colours, counts and resizing."""

import colorsys

import numpy as np
from PIL import Image

from segcli.arrays import FOREGROUND, UNKNOWN, VOID, Bytes, ClassMap, Ints, Shape


def _palette() -> Bytes:
    """Hues a golden angle apart, so that neighbouring numbers differ most. The first is black."""
    shades = [(0.9, 0.95), (0.5, 1.0), (1.0, 0.6)]
    colours = [colorsys.hsv_to_rgb(0.08 + 0.382 * n, *shades[n // 4 % 3]) for n in range(VOID)]
    return np.uint8(255 * np.array([(0, 0, 0), *colours]))  # type: ignore[return-value]


PALETTE = _palette()


def as_sides(classes: ClassMap) -> Bytes:
    """Every class but the first is the object, and void is mixed."""
    sides = np.full(256, FOREGROUND, np.uint8)
    sides[[0, VOID]] = 0, UNKNOWN
    return sides[classes]


def as_classes(sides: Bytes, mixed: str = "ignore") -> ClassMap:
    """The object is class 1. What is mixed is void, unless it is to count as one side."""
    classes = np.full(256, {"background": 0, "foreground": 1}.get(mixed, VOID), np.uint8)
    classes[[0, FOREGROUND]] = 0, 1
    return classes[sides]


def histogram(values: Bytes) -> Ints:
    """Pixels for each of the 256 values. Pillow counts bytes in place; NumPy would widen them."""
    return np.array(Image.fromarray(np.atleast_2d(values)).histogram())


def resize_classes(classes: ClassMap, shape: Shape) -> ClassMap:
    """Each pixel takes the class that covers most of it, so enlarged borders are smooth."""
    if classes.shape == shape:
        return classes
    best, most = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    for number in np.flatnonzero(histogram(classes)):
        own = Image.fromarray((classes == number) * np.uint8(255))
        cover = np.asarray(own.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))
        best[cover > most] = number
        np.maximum(most, cover, out=most)
    return best
