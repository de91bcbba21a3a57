"""Encoding a cutout with the picture's own values, bit depth and colour profile."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.cautions import caution
from segcli.imaging.pictures import rescale, toned
from segcli.io.images import encoding, png, tiff
from segcli.io.images.formats import TIFF_ENDINGS
from segcli.io.images.raster import Raster, opaque


def cutout_file(path: Path, rgba: NDArray[np.uint8], raster: Raster) -> bytes:
    """`rgba` is the cutout of the 8-bit picture that was made from `raster`."""
    as_tiff = path.suffix.lower() in TIFF_ENDINGS
    colours = rgba[..., :3] if raster.values.dtype == np.uint8 else _deep(path, raster, as_tiff)
    if colours.dtype != np.uint8:
        colours = _without_background(colours, rgba[..., 3] > 0)
    profile = raster.rgb_profile
    if raster.profile and not profile and raster.values.ndim == 2 and raster.palette is None:
        colours, profile = colours[..., :1], raster.profile  # valid only in a grey file
    elif colours.shape[2] == 1:
        colours = colours.repeat(3, axis=2)
    pixels = np.dstack([colours, _alpha(rgba[..., 3], raster.alpha, colours.dtype)])
    if as_tiff:
        return tiff.tiff_with_alpha(pixels, profile)
    data = encoding.png(pixels) if pixels.dtype == np.uint8 else png.deep_png(pixels)
    return png.with_chunks(
        data, raster.colour_space + (png.profile_chunk(profile) if profile else b"")
    )


def _deep(path: Path, raster: Raster, as_tiff: bool) -> NDArray[Any]:
    """Values of more than 8 bits are often measurements, so not even the rim's are unmixed."""
    values = np.atleast_3d(raster.values)
    if as_tiff:
        return values
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.uint16)
    if np.array_equal(whole, values):
        return whole
    caution(
        path,
        "scaled to 16 bits, since PNG cannot hold the picture's values; "
        "a single picture's --cutout keeps them if its name ends in .tif",
    )
    return toned(values, np.uint16)


def _without_background(values: NDArray[Any], mask: NDArray[np.bool_]) -> NDArray[Any]:
    """Hidden pixels take the object's colour, which is what a resized copy blends in."""
    hidden = np.nan_to_num(values[mask][::17]).mean(axis=0) if mask.any() else np.zeros(1)
    return np.where(mask[..., None], values, hidden.astype(values.dtype))


def _alpha(ours: NDArray[np.uint8], own: NDArray[Any] | None, dtype: Any) -> NDArray[Any]:
    """What was transparent in the picture stays so."""
    levels: NDArray[Any] = ours if dtype == np.uint8 else ours * np.uint16(257)
    if own is not None and own.any():
        levels = np.minimum(levels, rescale(own, 0, opaque(own), levels.dtype))
    if dtype == levels.dtype:
        return levels
    top = 1 if np.dtype(dtype).kind == "f" else min(np.iinfo(dtype).max, 2**32 - 1)
    return np.asarray(levels / 65535 * top, dtype)
