"""An image at the working size and in the training set's levels: all that a classifier sees."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Floats, Ints, Picture, Shape, Window

CHANNELS = 3
"""Classifiers take red, green and blue. A grey image gives the same value for each."""
PLACE_INPUTS = 3


@dataclass(frozen=True, eq=False)
class PreparedImage:
    """Its values stay in their compact type, and are normalised one window at a time."""

    values: NDArray[Any]
    """(height, width, channels) at the working size."""
    black: float = 0.0
    white: float = 1.0
    gain: float = 1.0
    offset: float = 0.0
    """`gain * values + offset` is in the units of `black` and `white`."""
    is_photo: bool = False
    """Whether it frames its subject, so that a pixel's place says something about its class."""
    cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def shape(self) -> Shape:
        return self.values.shape[:2]

    def colours(self, window: Window) -> Floats:
        """(channels, height, width) values of a window, from 0 at black to 1 at white."""
        values = np.moveaxis(self.values[window], -1, 0)
        colours = np.empty((CHANNELS, *values.shape[1:]), np.float32)
        if values.dtype == np.uint8:  # A table is quicker.
            colours[:] = self._normalised(np.arange(256.0)).take(values)
        else:
            colours[:] = self._normalised(values.astype(float))
        return colours

    def picture(self, window: Window) -> Picture:
        """The same colours in 8 bits, with the channels last."""
        levels = 255 * np.moveaxis(self.colours(window), 0, -1).clip(0, 1) + 0.5
        return np.ascontiguousarray(levels, np.uint8)

    def _normalised(self, values: Floats) -> Floats:
        shares = (values * self.gain + self.offset - self.black) / (self.white - self.black)
        return shares.clip(-1, 2).astype(np.float32)  # A hot pixel would swamp the coarse filters.


def places(rows: Ints, columns: Ints, shape: Shape) -> Floats:
    """(PLACE_INPUTS, ...) shares of the frame: how far down, across and off centre pixels lie."""
    down, across = (rows + 0.5) / shape[0], (columns + 0.5) / shape[1]
    return np.array([down, across, np.abs(across - 0.5)], np.float32)
