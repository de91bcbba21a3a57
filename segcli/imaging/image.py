"""A picture's values as they were stored, which of them are data, and how they are shown."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Bools, Picture, Shape, Window
from segcli.imaging.excerpts import excerpt
from segcli.imaging.geometry import NOWHERE, Geometry
from segcli.imaging.lazy import is_large, is_lazy, lazy
from segcli.imaging.outliers import inlier_range
from segcli.imaging.tiles import widened, within

_HUGE = 1e30
"""Floats beyond this are fill values, such as GDAL's -3.4e38 and netCDF's 9.97e36."""
_USUAL_FILLS = (-9999, -32768, -32767, -99999)
"""These stand for no data even in a file that has lost its tag, if no other value is near."""
_MIRRORED = 320
"""A window is filled from the data within so many pixels, which is twice as far as filters see."""


@dataclass(frozen=True, eq=False)
class Image:
    values: NDArray[Any]
    """These are (height, width, channels), or (slices, height, width, channels), of any type. They
    may be lazy. An invalid pixel may hold anything."""
    valid: Bools | None = None
    """This is False on no-data, NaN and transparent pixels, and None if there are none."""
    geometry: Geometry = NOWHERE
    is_grey: bool = False
    """Whether its three channels repeat the one that its file has."""
    context: "Image | None" = field(default=None, repr=False)
    """If it is a part of a larger picture, this is that picture's `excerpt`."""

    @classmethod
    def of(cls, values: NDArray[Any], *known: Bools | None) -> Self:
        """A pixel is valid if every mask in `known` says so, and its numbers could be data."""
        values = np.atleast_3d(values)
        masks = [each for each in (*known, _plausible(values)) if each is not None]
        valid = np.logical_and.reduce(masks) if masks else None
        return cls(values, None if valid is None or valid.all() else valid)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle nothing that can be computed again."""
        return Image, (self.values, self.valid, self.geometry, self.is_grey, self.context)

    @property
    def shape(self) -> Shape:
        return self.values.shape[:-1]

    @property
    def channels(self) -> int:
        return int(self.values.shape[-1])

    @property
    def stored_channels(self) -> int:
        return 1 if self.is_grey else self.channels

    @property
    def is_stack(self) -> bool:
        return len(self.shape) == 3

    @property
    def is_lazy(self) -> bool:
        return is_lazy(self.values)

    @property
    def is_void(self) -> bool:
        valid = self.excerpt.valid if self.is_lazy else self.valid
        return valid is not None and not valid.any()

    @property
    def excerpt(self) -> "Image":
        """A small flat picture with the same statistics, which most pictures are themselves."""
        is_small = not (self.is_stack or self.is_lazy or is_large(self.shape))
        return self.context or (self if is_small else self._patches)

    @cached_property
    def _patches(self) -> "Image":
        valid = None if self.valid is None else excerpt(self.valid, self.shape)
        return Image.of(excerpt(self.values, self.shape), valid)

    def with_channels(self, indices: list[int]) -> Self:
        """Only these channels, which count from 0."""
        source = self.values

        def read(window: Window) -> NDArray[Any]:
            return source[window][..., indices]

        values = lazy(self.shape, source.dtype, read, (len(indices),)) if self.is_lazy else read(())
        context = self.context and self.context.with_channels(indices)
        return replace(self, values=values, is_grey=False, context=context)

    @cached_property
    def range(self) -> tuple[float, float]:
        """The least and greatest valid values, apart from hot and dead pixels."""
        if self.context or self.is_stack or self.is_lazy:
            return self.excerpt.range
        return (0.0, 0.0) if self.is_void else inlier_range(self.values, self.valid)

    @cached_property
    def filled(self) -> NDArray[Any]:
        """The values, with the data mirrored into invalid pixels, so filters find no edge there."""
        if self.valid is None:
            return self.values
        if self.is_lazy:
            read = partial(_filled_window, self.values, self.valid)
            return lazy(self.shape, self.values.dtype, read, (self.channels,))
        if self.is_void:
            return np.zeros_like(self.values)
        holes = np.nonzero(~self.valid)
        nearest = nearest_pixels(self.valid, ~self.valid)
        mirrored = (2 * nearest - holes).clip(0, np.subtract(self.shape, 1)[:, None])
        filled = self.values.copy()
        filled[holes] = self.values[*np.where(self.valid[*mirrored], mirrored, nearest)]
        return filled

    def sample(self, step: int) -> NDArray[np.float64]:
        """Return the valid pixels of every `step`th row and column, as (pixels, channels)."""
        values = self.values[::step, ::step]
        if self.valid is not None:
            values = values[self.valid[::step, ::step]]
            values = values if values.size else self.values[self.valid]
        return values.reshape(-1, self.channels).astype(float)

    def rgb(self) -> Picture:
        """Show the first three channels in 8 bits, two as magenta and green, or one as grey."""
        if self.is_lazy:
            return lazy(self.shape, np.uint8, lambda window: self.part(window).rgb(), (3,))
        if self.channels > 3:
            return self.with_channels([0, 1, 2]).rgb()
        if self.channels == 2:  # Two stains seldom have the same range.
            first, second = (self.with_channels([n]).rgb()[..., 0] for n in (0, 1))
            return np.stack([first, second, first], axis=-1)
        values = self.values if self.values.dtype == np.uint8 else self.scaled_to(np.uint8)
        return values.repeat(3, axis=-1) if self.channels == 1 else values

    def part(self, window: Window) -> "Image":
        """A window in memory, which is shown in the levels of the whole."""
        valid = None if self.valid is None else self.valid[window]
        return Image(self.values[window], valid, context=self.excerpt)

    def scaled_to(self, dtype: Any) -> NDArray[Any]:
        """Scale from the values' bit depth to an unsigned type. Invalid pixels become the darkest.

        Data that this would clip, or leave with few levels, is stretched over the type instead.
        """
        values, (low, top) = self.values, self.range
        if self.valid is not None:
            values = np.where(self.valid[..., None], values, values.dtype.type(low))
        white = 1 if values.dtype.kind == "f" and top <= 1 else full_scale(top)
        if low < top and (low < 0 or top - low < white / 8):
            return rescale(values, low, top, dtype)
        return rescale(values, 0, white, dtype)


def full_scale(top: float) -> int:
    """Return white in the least usual bit depth that holds `top`, as 12 bits are stored in 16."""
    return next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if top < 2**bits), int(top))


def rescale(
    values: NDArray[Any], black: float, white: float, dtype: Any = np.uint8
) -> NDArray[Any]:
    """Map the values from `black` to `white` onto the whole range of an unsigned `dtype`."""
    top = np.iinfo(dtype).max
    scaled = np.subtract(values, black, dtype=np.result_type(values, np.float32))
    scaled *= top / (white - black)
    scaled += 0.5
    return np.asarray(np.clip(scaled, 0, top, out=scaled), dtype)


def nearest_pixels(sources: Bools, wanted: Bools) -> NDArray[np.int32]:
    """Return the coordinates of the source nearest to each wanted pixel, as (axes, pixels)."""
    from scipy.ndimage import distance_transform_edt

    indices = distance_transform_edt(~sources, return_distances=False, return_indices=True)
    return np.asarray(indices[:, wanted])


def _filled_window(values: NDArray[Any], valid: Bools, window: Window) -> NDArray[Any]:
    if valid[window].all():
        return values[window]
    around = (*window[:-2], *widened(window[-2:], _MIRRORED, valid.shape[-2:]))
    return Image(values[around], valid[around]).filled[within(window, around)]


def _plausible(values: NDArray[Any]) -> Bools | None:
    """Return a mask that is False on NaN, infinities and fill values, or None if there are none."""
    if values.dtype.kind not in "if":
        return None
    low, top = float(values.min()), float(values.max())
    if -_HUGE < low <= top < _HUGE and low not in _USUAL_FILLS:
        return None
    is_data = np.abs(values, dtype=np.float64) < _HUGE
    low = float(values.min(where=is_data, initial=0))
    if low in _USUAL_FILLS and not (is_data & (values > low) & (values < low / 2)).any():
        is_data &= values != low
    return np.asarray(is_data.all(axis=-1))
