"""An image at the working size and in the training set's levels: all that a classifier sees."""

from collections.abc import Hashable
from dataclasses import dataclass, field, fields
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Floats, Ints, Picture, Shape, Window
from segcli.imaging.bands import as_rgb, depth_reach, depth_weights
from segcli.imaging.excerpts import as_sheet
from segcli.imaging.tiles import clipped

CHANNELS = 3
"""Unless a plan has bands, classifiers take red, green and blue. Grey gives each the same value."""
PLACE_INPUTS = 3


@dataclass(frozen=True, eq=False)
class PreparedImage:
    """Its values stay in their compact type, and are normalised one window at a time."""

    values: NDArray[Any]
    """(height, width, channels) at the working size, after any slices. They may be lazy."""
    black: Floats | float = 0.0
    white: Floats | float = 1.0
    """Each channel may have its own."""
    gain: float = 1.0
    offset: float = 0.0
    """`gain * values + offset` is in the units of `black` and `white`."""
    is_photo: bool = False
    """Whether it frames its subject, so that a pixel's place says something about its class."""
    has_bands: bool = False
    thickness: float | None = None
    """If a slice is seen with those around it, they lie so many pixels apart."""
    cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def shape(self) -> Shape:
        return self.values.shape[:-1]

    def colours(self, window: Window) -> Floats:
        """(channels, ...) values of a window, from 0 at black to 1 at white."""
        values = np.moveaxis(self.values[window], -1, 0)
        colours = np.empty((len(values) if self.has_bands else CHANNELS, *values.shape[1:]), "f4")
        levels = np.broadcast_to(np.transpose([self.black, self.white]), (len(values), 2))
        for number, (plane, (black, white)) in enumerate(zip(values, levels, strict=True)):
            # For bytes, a table is quicker.
            is_bytes = plane.dtype == np.uint8
            own = np.arange(256.0) if is_bytes else plane.astype(float)
            shares = (own * self.gain + self.offset - black) / (white - black)
            shares = shares.clip(-1, 2).astype(np.float32)  # A hot pixel would swamp the filters.
            colours[number :: len(values)] = _looked_up(shares, plane) if is_bytes else shares
        return colours

    def own_colours(self, window: Window) -> Floats:
        """The same, but for a slice without what lies before and behind it."""
        return self.colours(window)

    def picture(self, window: Window) -> Picture:
        return as_bytes(self.colours(window))

    def slices(self, span: range) -> list["PreparedSlice"]:
        """These slices of a stack, which share the work of reading it."""
        reach = depth_reach(self.thickness) if self.thickness else 0
        around = range(max(span.start - reach, 0), min(span.stop + reach, self.shape[0]))
        own = {each.name: getattr(self, each.name) for each in fields(self) if each.init}
        slabs: dict[Hashable, Floats] = {}
        return [PreparedSlice(**own, z=z, around=around, slabs=slabs) for z in span]

    @property
    def height_share(self) -> float | None:
        """How far through its stack it lies, if it is a slice."""
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class PreparedSlice(PreparedImage):
    """One slice as a flat picture. What lies before and behind it may be further channels."""

    z: int
    around: range
    slabs: dict[Hashable, Floats]

    @property
    def shape(self) -> Shape:
        return self.values.shape[1:-1]

    @property
    def height_share(self) -> float:
        return (self.z + 0.5) / int(self.values.shape[0])

    def own_colours(self, window: Window) -> Floats:
        return super().colours((slice(self.z, self.z + 1), *clipped(window, self.shape)))[:, 0]

    def colours(self, window: Window) -> Floats:
        window = clipped(window, self.shape)
        if (key := str(window)) not in self.slabs:
            self.slabs[key] = super().colours((slice(self.around.start, self.around.stop), *window))
        slab = self.slabs[key]
        if not self.thickness:
            return slab[:, self.z - self.around.start]
        planes = depth_weights(self.z, self.around, self.thickness) @ slab.reshape(
            *slab.shape[:2], -1
        )
        return planes.reshape(-1, *slab.shape[2:])


def _looked_up(table: Floats, plane: NDArray[Any]) -> Floats:
    """Unlike NumPy, OpenCV need not first widen the bytes to indices."""
    return np.asarray(cv2.LUT(as_sheet(plane), table), np.float32).reshape(plane.shape)


def as_bytes(colours: Floats) -> Picture:
    """Turn (channels, ...) values into 8-bit colours, with the channels last."""
    levels = 255 * as_rgb(colours).clip(0, 1) + 0.5
    return np.stack(levels.astype(np.uint8), axis=-1)


def places(rows: Ints, columns: Ints, shape: Shape, height: float | None = None) -> Floats:
    """(PLACE_INPUTS, ...) shares of the frame: how far down and across pixels lie, and how far off
    centre or, in a stack, how far through it."""
    down, across = (rows + 0.5) / shape[0], (columns + 0.5) / shape[1]
    third = np.abs(across - 0.5) if height is None else np.full(rows.shape, height)
    return np.array([down, across, third], np.float32)
