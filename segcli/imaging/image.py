"""A picture's values as they were stored, and which of its pixels hold data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Bools, Shape
from segcli.imaging.outliers import inlier_range

_HUGE = 1e30
"""Floats beyond this are fill values, such as GDAL's -3.4e38 and netCDF's 9.97e36."""
_USUAL_FILLS = (-9999, -32768, -32767, -99999)
"""These stand for no data even in a file that has lost its tag, if no other value is near."""


@dataclass(frozen=True, eq=False)
class Image:
    values: NDArray[Any]
    """(height, width, 1 or 3), of any number type. What an invalid pixel holds is arbitrary."""
    valid: Bools | None = None
    """(height, width): False on no-data, NaN and transparent pixels. None if all are data."""

    @classmethod
    def of(cls, values: NDArray[Any], *known: Bools | None) -> Self:
        """A pixel is valid if every mask in `known` says so, and its numbers could be data."""
        values = np.atleast_3d(values)
        masks = [each for each in (*known, _plausible(values)) if each is not None]
        valid = np.logical_and.reduce(masks) if masks else None
        return cls(values, None if valid is None or valid.all() else valid)

    @property
    def shape(self) -> Shape:
        return self.values.shape[:2]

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
        """(pixels, channels): the valid ones in every `step`th row and column."""
        values = self.values[::step, ::step]
        if self.valid is not None:
            values = values[self.valid[::step, ::step]]
            values = values if values.size else self.values[self.valid]
        return values.reshape(-1, self.values.shape[2]).astype(float)


def nearest_pixels(sources: Bools, wanted: Bools) -> NDArray[np.int32]:
    """(2, wanted pixels): the row and column of the source that is nearest to each."""
    from scipy.ndimage import distance_transform_edt

    indices = distance_transform_edt(~sources, return_distances=False, return_indices=True)
    return np.asarray(indices[:, wanted])


def _plausible(values: NDArray[Any]) -> Bools | None:
    """False on NaN, infinities and fill values. None where there are none."""
    if values.dtype.kind not in "if":
        return None
    low, top = float(values.min()), float(values.max())
    if -_HUGE < low <= top < _HUGE and low not in _USUAL_FILLS:
        return None
    is_data = np.abs(values, dtype=np.float64) < _HUGE
    low = float(values.min(where=is_data, initial=0))
    if low in _USUAL_FILLS and not (is_data & (values > low) & (values < low / 2)).any():
        is_data &= values != low
    return np.asarray(is_data.all(axis=2))
