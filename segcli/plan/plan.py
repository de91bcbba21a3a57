"""How a look sees every picture of its set: at what size, and between which levels."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType
from numpy.typing import NDArray

from segcli.arrays import Floats, Ints, Shape, Window
from segcli.errors import InputError
from segcli.imaging.resize import resample, resize_values
from segcli.imaging.tones import tones_of
from segcli.imaging.view import View, cached
from segcli.plan.levels import Levels, share_factor
from segcli.plan.scale import Reference


class Plan(Struct, frozen=True, forbid_unknown_fields=True):
    black: float
    white: float
    """The set's darkest and brightest. Without `levels`, they are shares of a type's white."""
    zoom: Annotated[float, Meta(gt=0, le=1)] = 1.0
    """For fields of view, in which a pixel has one size: each picture is shrunk by this."""
    pixels: Annotated[int, Meta(ge=1, le=10**7)] | None = None
    """For photos, which frame their subject: each is resized to this many, and place counts."""
    levels: Levels | UnsetType = UNSET
    references: tuple[Reference, ...] | UnsetType = UNSET
    """These two describe the training pictures. Looks from earlier releases lack them."""
    coarsest: Annotated[float, Meta(ge=0, le=1)] | UnsetType = UNSET
    """For fields of view: a copy below this share of the working size has lost needed detail."""

    def __post_init__(self) -> None:
        if not self.black < self.white:
            raise InputError("its black must be below its white")

    def shape(self, original: Shape) -> Shape:
        height, width = original[:2]
        zoom = math.sqrt(self.pixels / (height * width)) if self.pixels else self.zoom
        return max(1, round(zoom * height)), max(1, round(zoom * width))

    def values(self, view: View) -> NDArray[Any]:
        """(height, width, 1 or 3) at the working size, and still in few bytes."""
        return _resized(view, self.shape(view.image.shape), bool(self.levels), None)

    def factor(self, view: View) -> float:
        """What a picture's values are multiplied by, to be in the units of `black` and `white`."""
        if self.levels is not UNSET:
            tones = tones_of(view)
            return self.levels.factor(tones, self.black, self.white, is_photo=bool(self.pixels))
        factor = 1 if view.image.is_void else share_factor(view, self.black, self.white)
        if factor is None:
            raise InputError(
                f"its values, mostly {tones_of(view)}, lie far outside the training pictures'; "
                "save it as those were saved, or train on pictures like it"
            )
        return factor

    def colours(self, view: View, window: Window) -> Floats:
        """(3, height, width) of a window at the working size, from 0 at black to 1 at white."""
        values = np.moveaxis(self.values(view)[window], 2, 0)
        colours = np.empty((3, *values.shape[1:]), np.float32)
        if values.dtype == np.uint8:  # a table is quicker
            colours[:] = self._stretched(view, np.arange(256.0)).take(values)
        else:
            colours[:] = self._stretched(view, values.astype(float))
        return colours

    def _stretched(self, view: View, values: Floats) -> Floats:
        """Clipped, since a hot pixel must not swamp the coarse filters."""
        shares = (self._converted(view, values) - self.black) / (self.white - self.black)
        return shares.clip(-1, 2).astype(np.float32)

    def _converted(self, view: View, values: Floats) -> Floats:
        return values * self.factor(view)

    def places(self, rows: Ints, columns: Ints, shape: Shape) -> Floats:
        """(0 or 3, ...): where these pixels lie in the frame."""
        if not self.pixels:
            return np.zeros((0, *rows.shape), np.float32)
        down, across = (rows + 0.5) / shape[0], (columns + 0.5) / shape[1]
        return np.array([down, across, np.abs(across - 0.5)], np.float32)


class Adapted(Plan, frozen=True):
    """The framing for one picture that is unlike the set's. It is never saved."""

    gain: float = 1.0
    offset: float = 0.0
    """These map the picture's values to the set's."""
    size: Shape | None = None
    """The height and width that it would have at the training pictures' scale."""

    def shape(self, original: Shape) -> Shape:
        return super().shape(self.size or original)

    def values(self, view: View) -> NDArray[Any]:
        return _resized(view, self.shape(view.image.shape), True, self.size)

    def _converted(self, view: View, values: Floats) -> Floats:
        return values * self.gain + self.offset


@cached
def _resized(view: View, shape: Shape, in_bytes: bool, first: Shape | None) -> NDArray[Any]:
    """Resizing rounds bytes. `in_bytes` rounds the same numbers alike in any other type."""
    values = view.image.filled
    if first:
        values = resample(values, first, view.image.range)
    elif in_bytes and shape != values.shape[:2] and values.dtype != np.uint8:
        narrow = values.clip(0, 255).astype(np.uint8)
        if np.array_equal(narrow, values):
            values = narrow.repeat(3 // narrow.shape[2], axis=2)
    return resize_values(values, shape)
