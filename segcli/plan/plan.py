"""The plan: at what size, and between which levels, a classifier sees the images of its set."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType
from numpy.typing import NDArray

from segcli.arrays import Floats, Shape
from segcli.errors import InputError
from segcli.imaging.bands import PLANES, band_pyramid
from segcli.imaging.geometry import NOWHERE, Geometry
from segcli.imaging.image import Image
from segcli.imaging.lazy import BLOCK_SIDES, is_lazy, remembered
from segcli.imaging.pyramid import FILTERS, FINEST_FILTERS, filter_pyramid
from segcli.imaging.resize import resize_values
from segcli.imaging.tones import tones_of
from segcli.imaging.view import View, cached
from segcli.imaging.zones import zone_count
from segcli.plan.channels import check_channels, own_levels, with_channels
from segcli.plan.levels import Levels, gain_by_type
from segcli.plan.prepared import CHANNELS, PreparedImage
from segcli.plan.scale import Reference

_SAME_SIZE, _MOST_RESAMPLING, _SAME_FRAME = 1.05, 10, 1.5
_Count = Annotated[int, Meta(ge=1, le=10**4)]
_Size = Annotated[float, Meta(gt=0, lt=1e9)]
_Number = Annotated[float, Meta(gt=-1e31, lt=1e31)]


class Plan(Struct, frozen=True, forbid_unknown_fields=True):
    """Model files store these fields. Those of earlier releases lack all from `levels` on."""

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
    channels: Annotated[tuple[_Count, ...], Meta(min_length=1)] | UnsetType = UNSET
    """A picture must have one of these numbers of channels. If it is unset, grey or RGB."""
    chosen: Annotated[tuple[_Count, ...], Meta(min_length=1)] | UnsetType = UNSET
    """Only these channels are seen. They count from 1."""
    bands: tuple[tuple[_Number, _Number], ...] | UnsetType = UNSET
    """If the channels are no colours, each has a black and a white, and filters of its own."""
    least_clarity: Annotated[float, Meta(gt=0, lt=1e6)] | UnsetType = UNSET
    """If it is set, each image is scaled by its own mean and standard deviation. The latter is
    taken to be at least so many times its noise."""
    pixel_size: Annotated[tuple[_Size, ...], Meta(min_length=2, max_length=3)] | UnsetType = UNSET
    """In metres, along Z, Y and X or the last two. Other images are first resampled to this."""
    thickness: Annotated[float, Meta(ge=1, le=1e4)] | UnsetType = UNSET
    """If it is set, the filters are 3-D, for slices that lie so many working pixels apart."""
    depth_zoom: Annotated[float, Meta(gt=0, le=1)] | UnsetType = UNSET
    """The number of a stack's slices is then multiplied by this."""
    frame: tuple[_Size, _Size, _Size] | UnsetType = UNSET
    """In a stack of about this working size, a voxel's place counts."""

    def __post_init__(self) -> None:
        levels = [(self.black, self.white), *(self.bands or ())]
        if not all(black < white for black, white in levels):
            raise InputError("its black must be below its white")
        counts = (len(self.chosen),) if self.chosen else self.channels
        if (self.bands or self.thickness) and counts != (len(self.bands or ()),):
            raise InputError("its bands do not fit its channels")

    def shape(self, original: Shape, geometry: Geometry = NOWHERE) -> Shape:
        """The working size of an image."""
        zoom = math.sqrt(self.pixels / math.prod(original[-2:])) if self.pixels else self.zoom
        zooms = np.array([self.depth_zoom or 1, zoom, zoom]) * self.resampling(geometry)
        pairs = zip(zooms[-len(original) :].tolist(), original, strict=True)
        return tuple(max(1, round(each * side)) for each, side in pairs)

    def resampling(self, geometry: Geometry) -> Floats:
        """The factors along Z, Y and X that give an image the training images' pixel size."""
        factors = np.ones(3)
        if self.pixel_size and geometry.size and not self.pixels:
            axes = min(len(self.pixel_size), len(geometry.size.spacing), 3 if self.thickness else 2)
            factors[-axes:] = np.divide(geometry.size.metres[-axes:], self.pixel_size[-axes:])
        if np.abs(np.log(factors)).max() > math.log(_MOST_RESAMPLING):
            raise InputError(
                f"its pixels of {geometry.size} are over {_MOST_RESAMPLING} times as large or "
                "small as the training pictures'; if that is wrong, give --pixel-size"
            )
        return np.where(np.abs(np.log(factors)) > math.log(_SAME_SIZE), factors, 1)

    def thickness_of(self, image: Image) -> float | None:
        """How many working pixels apart a stack's slices lie. None if they seem unrelated."""
        if self.thickness or not (image.is_stack and (own := image.geometry.thickness)):
            return self.thickness or None
        return own * self.shape(image.shape, image.geometry)[-1] / image.shape[-1]

    @property
    def has_places(self) -> bool:
        """Whether a pixel's place is among the classifier's inputs."""
        return bool(self.pixels or self.frame)

    def filters(self, colours: Floats, first: int = 0) -> list[Floats]:
        """The responses at each level of the pyramid, from the `first` on."""
        if not self.bands:
            return filter_pyramid(colours, first)
        return band_pyramid(colours, PLANES if self.thickness else 1)[first:]

    @property
    def filter_counts(self) -> tuple[int, int]:
        """How many responses `filters` gives in all, and at the finest level."""
        if not self.bands:
            return FILTERS, FINEST_FILTERS
        planes = len(self.bands) * (PLANES if self.thickness else 1)
        counts = [*map(len, self.filters(np.zeros((planes, 1, 1), np.float32)))]
        return sum(counts), counts[0]

    def outputs(self, classes: int) -> int:
        """A classifier tells so many classes apart or, among objects, their zones."""
        return zone_count(classes) if self.objects else classes

    def seen(self, view: View) -> View:
        """The channels that it is for. An image that it was not made for is refused."""
        if self.thickness and not view.image.is_stack:
            raise InputError("it is a flat picture, but the model learned from stacks in 3-D")
        if self.channels is UNSET and view.image.channels > CHANNELS:
            return with_channels(view, (1, 2, 3))  # An earlier release saw no others.
        check_channels(view, self.channels or (1, CHANNELS))
        if self.chosen:
            return with_channels(view, self.chosen)
        is_repeated = self.bands and len(self.bands) < view.image.channels
        return with_channels(view, (1,)) if is_repeated else view

    def prepare(self, view: View) -> PreparedImage:
        """Prepare an image that is like the training images. `adapting` deals with others."""
        return _prepared(view, self)

    def gain(self, view: View) -> float:
        """The factor that brings the `seen` values to the units of `black` and `white`."""
        if self.levels is UNSET:
            return gain_by_type(view, self.black, self.white)
        tones = tones_of(view)
        if self.least_clarity:
            contrasts = self.levels.contrast, tones.contrast
            return contrasts[0] / contrasts[1] if all(contrasts) else 1
        if self.bands and len(self.bands) > 1:  # A bright scene is no other exposure.
            return self.levels.conversion(tones)
        return self.levels.gain(tones, self.black, self.white, bool(self.pixels))

    def normalised(self, values: NDArray[Any], view: View, is_photo: bool = False) -> PreparedImage:
        """Give the `seen` view's resized values their levels. A blank is never stretched far."""
        black: Floats | float = self.black
        white: Floats | float = self.white
        gain = 1 if self.least_clarity else self.gain(view)
        if self.least_clarity:
            black, white = own_levels(view, self.least_clarity)
        elif self.bands:
            black, white = np.transpose(self.bands)
        elif self.least_contrast:
            tones = tones_of(view).times(gain)
            black, white = tones.dip, tones.dip + max(tones.contrast, self.least_contrast)
        if self.frame and values.ndim == 4:
            misfit = np.abs(np.log(np.divide(values.shape[:3], self.frame))).max()
            is_photo = bool(misfit < math.log(_SAME_FRAME))
        return PreparedImage(
            values, black, white, gain, 0, is_photo, bool(self.bands), self.thickness or None
        )

    def resized(self, values: NDArray[Any], geometry: Geometry = NOWHERE) -> NDArray[Any]:
        """Bring (..., channels) values to the working size."""
        original = values.shape[:-1]
        if (shape := self.shape(original, geometry)) == original:
            return values
        if is_lazy(values):  # Each chunk is made of about one block of the picture.
            side = BLOCK_SIDES[len(shape)]
            chunk = tuple(
                max(side * min(a, b) // b, 1) for a, b in zip(shape, original, strict=True)
            )
            return remembered(resize_values(values, shape), chunk)
        # Resizing rounds bytes, so the same numbers in another type must be rounded alike.
        if self.levels and values.dtype != np.uint8 and values.shape[2:] in ((1,), (CHANNELS,)):
            narrow = values.clip(0, 255).astype(np.uint8)
            values = narrow if np.array_equal(narrow, values) else values
        return resize_values(values, shape)


@cached
def _prepared(view: View, plan: Plan) -> PreparedImage:
    view = plan.seen(view)
    values = plan.resized(view.image.filled, view.image.geometry)
    return plan.normalised(values, view, is_photo=bool(plan.pixels))
