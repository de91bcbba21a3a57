"""A picture from an array whose axes the caller names, as a file's metadata would."""

from typing import Any

import numpy as np

from segcli.arrays import numbers
from segcli.errors import InputError
from segcli.imaging.geometry import PixelSize
from segcli.imaging.view import View
from segcli.io.images.source import Reading, Source, checked_axes


def as_picture(values: Any, axes: str, pixel_size: str | None = None) -> View:
    """Say what an array's axes are, such as "ZYX" or "CYX", and how large its pixels.

    The result serves wherever a picture does. No channel of it is taken for alpha.
    """
    array, axes = np.array(numbers(values, "a picture must be an array")), checked_axes(axes)
    if "T" in axes:
        raise InputError("a picture is one frame; give each frame of a time series in turn")
    if array.ndim != len(axes) or not array.size or array.dtype == bool:
        raise InputError(f"the axes {axes} do not fit {array.dtype} values of shape {array.shape}")
    size = None if pixel_size is None else PixelSize.parse(pixel_size)
    raster = Source(array, axes).as_told(Reading(size=size)).raster()
    return View.of(*raster.layers(), raster.geometry)
