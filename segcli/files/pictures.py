"""Reading pictures and probability maps, whose values are amounts and not labels."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Floats, Picture
from segcli.errors import InputError, naming
from segcli.files.levels import grey_of
from segcli.files.raster import Raster, full_scale, read_raster, rescale
from segcli.vision.prompt import check_probabilities


def read_picture(path: Path) -> Picture:
    with naming(path):
        return picture_of(read_raster(path))


def picture_of(raster: Raster) -> Picture:
    values = raster.values if raster.palette is None else raster.palette[raster.values]
    if values.dtype != np.uint8:
        values = _eight_bits(values)
    if values.ndim == 2:
        values = np.repeat(values[..., None], 3, axis=2)
    if raster.alpha is not None:
        # What is stored under a transparent pixel is arbitrary, and no evidence.
        values = np.where(raster.alpha[..., None] == 0, np.uint8(128), values)
    return np.ascontiguousarray(values)


def read_prior(path: Path) -> Floats:
    """P(foreground), from a grey image, a cutout's alpha, a float TIFF or a `.npy` array."""
    with naming(path):
        values = _read_array(path) if path.suffix.lower() == ".npy" else _amounts(read_raster(path))
        if values.dtype.kind != "f" and values.min() >= 0:
            top = int(values.max())
            values = values / np.float32(1 if top <= 1 else 255 if top <= 255 else 65535)
        check_probabilities(values)
        return np.asarray(np.clip(values, 0, 1), np.float32)


def _eight_bits(values: NDArray[Any]) -> NDArray[np.uint8]:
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
        return rescale(values, low, top)
    return rescale(values, 0, white)


def _amounts(raster: Raster) -> NDArray[Any]:
    values = grey_of(raster) if raster.alpha is None else raster.alpha
    if values is None:
        raise InputError("a probability map must be grey, but this one is coloured")
    return values


def _read_array(path: Path) -> NDArray[Any]:
    try:
        values = np.asarray(np.lib.format.open_memmap(path, "r"))
    except (ValueError, EOFError) as error:
        raise InputError("not a NumPy array of numbers") from error
    while values.ndim > 2 and 1 in values.shape:  # a network's batch and channel axes
        values = values.squeeze(values.shape.index(1))
    if values.ndim != 2 or not values.size or values.dtype.kind not in "biuf":
        raise InputError(f"expected numbers of shape (height, width), found {values.shape}")
    return values
