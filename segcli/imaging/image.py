"""A picture's values as they were stored, which of them are data, and how they are shown."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Bools, Picture, Shape
from segcli.imaging.outliers import inlier_range

_HUGE = 1e30
"""Floats beyond this are fill values, such as GDAL's -3.4e38 and netCDF's 9.97e36."""
_USUAL_FILLS = (-9999, -32768, -32767, -99999)
"""These stand for no data even in a file that has lost its tag, if no other value is near."""


@dataclass(frozen=True, eq=False)
class Image:
    values: NDArray[Any]
    """These are (height, width, channels), of any type. An invalid pixel may hold anything."""
    valid: Bools | None = None
    """This is False on no-data, NaN and transparent pixels, and None if there are none."""

    @classmethod
    def of(cls, values: NDArray[Any], *known: Bools | None) -> Self:
        """A pixel is valid if every mask in `known` says so, and its numbers could be data."""
        values = np.atleast_3d(values)
        masks = [each for each in (*known, _plausible(values)) if each is not None]
        valid = np.logical_and.reduce(masks) if masks else None
        return cls(values, None if valid is None or valid.all() else valid)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle nothing that can be computed again."""
        return Image, (self.values, self.valid)

    @property
    def shape(self) -> Shape:
        return self.values.shape[:-1]

    @property
    def channels(self) -> int:
        return int(self.values.shape[-1])

    @property
    def is_void(self) -> bool:
        return self.valid is not None and not self.valid.any()

    @cached_property
    def range(self) -> tuple[float, float]:
        """The least and greatest valid values, apart from hot and dead pixels."""
        return (0.0, 0.0) if self.is_void else inlier_range(self.values, self.valid)

    @cached_property
    def filled(self) -> NDArray[Any]:
        """The values, with the data mirrored into invalid pixels, so filters find no edge there."""
        if self.valid is None:
            return self.values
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
        """Show the first three channels in 8 bits or, if there are fewer, the first as grey."""
        values = self.values if self.values.dtype == np.uint8 else self.scaled_to(np.uint8)
        if self.channels < 3:
            return values[..., :1].repeat(3, axis=-1)
        return np.ascontiguousarray(values[..., :3]) if self.channels > 3 else values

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
