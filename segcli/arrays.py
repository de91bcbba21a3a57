"""Names for the array types that the packages hand to each other."""

import reprlib
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from segcli.errors import InputError

if TYPE_CHECKING:
    from numpy.random import Generator as Generator
else:  # A plain prediction draws nothing, and need not wait for `numpy.random`.
    Generator = object

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

Picture: TypeAlias = NDArray[np.uint8]
"""(height, width, 3) sRGB, upright."""

Bytes: TypeAlias = NDArray[np.uint8]
"""As marks or as one object's true mask: 0 background, 255 foreground, 128 unknown or mixed."""
BACKGROUND, UNKNOWN, FOREGROUND = 0, 128, 255

ClassMap: TypeAlias = NDArray[np.uint8]
"""(height, width): each pixel's class, from 0. In a truth, 255 is void: nobody labelled it."""
VOID = 255

Shape: TypeAlias = tuple[int, ...]
Window: TypeAlias = tuple[slice, ...]
"""A picture has rows and columns, and a stack has its slices before those."""


def size_text(shape: Shape) -> str:
    """Width × height, and then any depth."""
    return "×".join(map(str, shape[::-1]))


def numbers(given: Any, expected: str) -> NDArray[Any]:
    """A caller's value as an array. `expected` says what it must be, for the error."""
    with suppress(ValueError, TypeError):
        if (array := np.asarray(given)).dtype.kind in "biuf":
            return array
    raise InputError(f"{expected}, not {reprlib.repr(given)}")
