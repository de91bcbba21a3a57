"""Reading pictures as the 8-bit RGB that the cues work on."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Picture
from segcli.cautions import caution
from segcli.errors import InputError, naming
from segcli.io.images.decoding import read_raster
from segcli.io.images.raster import Raster, full_scale, rescale


def read_picture(path: Path) -> Picture:
    return read_with_raster(path)[0]


def read_with_raster(path: Path) -> tuple[Picture, Raster]:
    """The picture, and the file's own numbers."""
    with naming(path):
        raster = read_raster(path)
        picture = _picture_of(raster)
    if raster.other_channels:
        used = "three channels are" if raster.values.ndim == 3 else "channel is"
        caution(path, f"only the first {used} used; the file does not call the others alpha")
    return picture, raster


def toned(values: NDArray[Any], dtype: Any = np.uint8) -> NDArray[Any]:
    """Scale by the bit depth; stretch data that would be clipped, or left with few levels."""
    is_float = values.dtype.kind == "f"
    if is_float and not (finite := np.isfinite(values)).all():
        if not finite.any():
            raise InputError("no pixel holds a finite number")
        low, top = values[finite].min(), values[finite].max()
        values = np.nan_to_num(values, nan=low, neginf=low, posinf=top)
    low, top = float(values.min()), float(values.max())
    white = 1 if is_float and top <= 1 else full_scale(top)
    if low < top and (low < 0 or top - low < white / 8):
        return rescale(values, low, top, dtype)
    return rescale(values, 0, white, dtype)


def _picture_of(raster: Raster) -> Picture:
    values = raster.colours
    if values.dtype != np.uint8:
        values = toned(values)
    if values.ndim == 2:
        values = np.repeat(values[..., None], 3, axis=2)
    # What is stored under a transparent pixel is arbitrary, and no evidence. But an alpha of 0
    # throughout is a slip of the program that wrote it.
    if raster.alpha is not None and raster.alpha.any():
        values = np.where(raster.alpha[..., None] == 0, np.uint8(128), values)
    return np.ascontiguousarray(values)
