"""The plan: at what size, and between which levels, a classifier sees the images of its set."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType
from numpy.typing import NDArray

from segcli.arrays import Shape
from segcli.errors import InputError
from segcli.imaging.resize import resize_values
from segcli.imaging.tones import tones_of
from segcli.imaging.view import View, cached
from segcli.imaging.zones import zone_count
from segcli.plan.levels import Levels, gain_by_type
from segcli.plan.prepared import CHANNELS, PreparedImage
from segcli.plan.scale import Reference


class Plan(Struct, frozen=True, forbid_unknown_fields=True):
    """Model files store these fields. Those of earlier releases lack the last five."""

    black: float
    white: float
    """The set's darkest and brightest values. Without `levels`, 1 is the number type's white."""
    zoom: Annotated[float, Meta(gt=0, le=2)] = 1.0
    """Fields of view, whose pixels all have one size, are resized by this factor."""
    pixels: Annotated[int, Meta(ge=1, le=10**7)] | None = None
    """Photos, which frame their subject, are instead resized to this many pixels."""
    levels: Levels | UnsetType = UNSET
    references: tuple[Reference, ...] | UnsetType = UNSET
    coarsest: Annotated[float, Meta(ge=0, le=1)] | UnsetType = UNSET
    """A field of view below this share of the working size lacks the detail that is needed."""
    objects: Annotated[float, Meta(ge=1, le=1e12)] | UnsetType = UNSET
    """If objects are to be told apart, this is their median area at the working size."""
    least_contrast: Annotated[float, Meta(gt=0)] | UnsetType = UNSET
    """If it is set, each image has its own black and white, which are at least this far apart."""

    def __post_init__(self) -> None:
        if not self.black < self.white:
            raise InputError("its black must be below its white")

    def shape(self, original: Shape) -> Shape:
        """The working size of an image."""
        height, width = original[:2]
        zoom = math.sqrt(self.pixels / (height * width)) if self.pixels else self.zoom
        return max(1, round(zoom * height)), max(1, round(zoom * width))

    def outputs(self, classes: int) -> int:
        """A classifier tells so many classes apart or, among objects, their zones."""
        return zone_count(classes) if self.objects else classes

    def prepare(self, view: View) -> PreparedImage:
        """Prepare an image that is like the training images. `adapting` deals with others."""
        return _prepared(view, self)

    def gain(self, view: View) -> float:
        """The factor that brings an image's values to the units of `black` and `white`."""
        if self.levels is UNSET:
            return gain_by_type(view, self.black, self.white)
        return self.levels.gain(tones_of(view), self.black, self.white, bool(self.pixels))

    def normalised(self, values: NDArray[Any], view: View, is_photo: bool = False) -> PreparedImage:
        """Give a view's resized values their levels. A blank is never stretched past its like."""
        gain, black, white = self.gain(view), self.black, self.white
        if self.least_contrast:
            tones = tones_of(view).times(gain)
            black, white = tones.dip, tones.dip + max(tones.contrast, self.least_contrast)
        return PreparedImage(values, black, white, gain, is_photo=is_photo)

    def resized(self, values: NDArray[Any]) -> NDArray[Any]:
        """Bring (height, width, channels) values to the working size."""
        shape = self.shape(values.shape)
        # Resizing rounds bytes, so the same numbers in another type must be rounded alike.
        if self.levels and shape != values.shape[:2] and values.dtype != np.uint8:
            narrow = values.clip(0, 255).astype(np.uint8)
            if np.array_equal(narrow, values):
                values = narrow.repeat(CHANNELS // narrow.shape[-1], axis=-1)
        return resize_values(values, shape)


@cached
def _prepared(view: View, plan: Plan) -> PreparedImage:
    return plan.normalised(plan.resized(view.image.filled), view, is_photo=bool(plan.pixels))
