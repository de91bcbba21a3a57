"""Boxes, and the checks that four numbers must pass to be one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segcli.arrays import Window
from segcli.errors import InputError

FRACTIONS = "is in fractions of the picture; give it in pixels"


class Box(NamedTuple):
    """The corners are in pixels, and `x1` and `y1` are exclusive."""

    x0: int
    y0: int
    x1: int
    y1: int


def box_of(corners: Sequence[float]) -> Box:
    """Check the corners (x0, y0, x1, y1), and round them to whole pixels."""
    shown = ",".join(f"{value:g}" for value in corners)
    if not all(map(math.isfinite, corners)):
        raise InputError(f"the box {shown} is not made of finite numbers")
    if is_in_fractions(corners):
        raise InputError(f"the box {shown} {FRACTIONS}")
    if not has_area(corners):
        raise InputError(f"the box {shown} is empty: it is X0,Y0,X1,Y1, not a width and height")
    x0, y0, x1, y1 = (math.floor(value + 0.5) for value in corners)
    return Box(x0, y0, max(x1, x0 + 1), max(y1, y0 + 1))


def has_area(corners: Sequence[float]) -> bool:
    return corners[0] < corners[2] and corners[1] < corners[3]


def is_in_fractions(corners: Sequence[float]) -> bool:
    """Fractions can reach 2, if a centre was taken for a corner and a width was added to it."""
    return max(corners) <= 2 and any(value % 1 for value in corners)


def scaled_box(box: Box, factor: float | tuple[float, float]) -> Box:
    """Scale by one factor, or by one each for x and y. Round outwards, so it is never empty."""
    low, high = np.reshape(box, (2, 2)) * np.array(factor)
    return Box(*map(int, np.floor(low)), *map(int, np.ceil(high)))


def window_of(box: Box) -> Window:
    x0, y0, x1, y1 = (max(side, 0) for side in box)
    return np.s_[y0:y1, x0:x1]


def overlaps(box: Box, width: int, height: int) -> bool:
    """Whether it holds a pixel of a picture of this size."""
    return max(box.x0, 0) < min(box.x1, width) and max(box.y0, 0) < min(box.y1, height)
