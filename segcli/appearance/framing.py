"""How a look sees every picture of its set: at what size, and between which levels."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from segcli.arrays import Floats, Ints, Shape, Window
from segcli.errors import InputError
from segcli.imaging.pictures import unit_of
from segcli.imaging.resize import resize_values
from segcli.imaging.view import View, cached


class Framing(Struct, frozen=True, forbid_unknown_fields=True):
    black: float
    white: float
    """The set's darkest and brightest, as shares of what the values' type calls white."""
    zoom: Annotated[float, Meta(gt=0, le=1)] = 1.0
    """For fields of view, in which a pixel has one size: each picture is shrunk by this."""
    pixels: Annotated[int, Meta(ge=1, le=10**7)] | None = None
    """For photos, which frame their subject: each is resized to this many, and place counts."""

    def __post_init__(self) -> None:
        if not self.black < self.white:
            raise InputError("its black must be below its white")

    def shape(self, original: Shape) -> Shape:
        height, width = original[:2]
        zoom = math.sqrt(self.pixels / (height * width)) if self.pixels else self.zoom
        return max(1, round(zoom * height)), max(1, round(zoom * width))

    def values(self, view: View) -> NDArray[Any]:
        """(height, width, 1 or 3) at the working size, and still in few bytes."""
        return _resized(view, self.shape(view.values.shape))

    def colours(self, view: View, window: Window) -> Floats:
        """(3, height, width) of a window at the working size, from 0 at black to 1 at white."""
        values, unit = np.moveaxis(self.values(view)[window], 2, 0), unit_of(view.values)
        colours = np.empty((3, *values.shape[1:]), np.float32)
        if values.dtype == np.uint8:  # a table is quicker
            colours[:] = self._stretched(np.arange(256) / unit).take(values)
        else:
            colours[:] = self._stretched(values / unit)
        return colours

    def _stretched(self, shares: Floats) -> Floats:
        """Clipped, since a hot pixel must not swamp the coarse filters."""
        return ((shares - self.black) / (self.white - self.black)).clip(-1, 2).astype(np.float32)

    def places(self, rows: Ints, columns: Ints, shape: Shape) -> Floats:
        """(0 or 3, ...): where these pixels lie in the frame."""
        if not self.pixels:
            return np.zeros((0, *rows.shape), np.float32)
        down, across = (rows + 0.5) / shape[0], (columns + 0.5) / shape[1]
        return np.array([down, across, np.abs(across - 0.5)], np.float32)


@cached
def _resized(view: View, shape: Shape) -> NDArray[Any]:
    return resize_values(view.values, shape)
