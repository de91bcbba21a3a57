"""Encoding a cutout with the picture's own values, bit depth and colour profile, or on a colour."""

import io
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow

from segcli.arrays import Bools, Bytes, Picture
from segcli.imaging.image import Image, rescale
from segcli.imaging.morphology import bounds
from segcli.io.images import encoding, png
from segcli.io.images.formats import JPEG_ENDINGS, TIFF_ENDINGS
from segcli.io.images.raster import Raster, opaque
from segcli.warnings import warn


@dataclass(frozen=True)
class Finish:
    """The options of a cutout. A soft one has a matte for its alpha."""

    soft: bool = False
    background: tuple[int, int, int] | None = None
    crop: bool = False

    def __bool__(self) -> bool:
        return bool(self.soft or self.background or self.crop)


def cutout_file(
    path: Path, picture: Picture, cover: Bools | Bytes, raster: Raster, finish: Finish
) -> bytes:
    """Encode a cutout. `picture` was made from `raster`, and `cover` is its mask or its matte."""
    if raster.has_bands:  # It shows them as the screen does.
        raster = Raster(picture, raster.alpha, valid=raster.valid)
    rgba = _rgba(picture, cover)
    alpha = _alpha(rgba[..., 3], raster.alpha, np.uint8)
    window = bounds(alpha > 0) if finish.crop and alpha.any() else np.s_[:, :]
    if finish.background:
        return _on_colour(path, rgba[window], alpha[window], finish.background, raster.rgb_profile)
    as_tiff = path.suffix.lower() in TIFF_ENDINGS
    colours = rgba[..., :3]
    if raster.values.dtype != np.uint8:
        colours = np.atleast_3d(raster.values) if as_tiff else _in_sixteen_bits(path, raster)
        if finish.soft:  # Deep values are often measurements, so a hard cutout changes none.
            colours = _unmixed(Image.of(colours, raster.valid), picture, rgba)
        colours = _without_background(colours, rgba[..., 3] > 0)
    profile = raster.rgb_profile
    if raster.profile and not profile and raster.values.ndim == 2 and raster.palette is None:
        colours, profile = colours[..., :1], raster.profile  # A grey profile needs a grey file.
    elif colours.shape[2] == 1:
        colours = colours.repeat(3, axis=2)
    pixels = np.dstack([colours, _alpha(rgba[..., 3], raster.alpha, colours.dtype)])[window]
    return _tiff(pixels, profile) if as_tiff else _png(pixels, profile, raster.colour_space)


def _rgba(picture: Picture, cover: Bools | Bytes) -> NDArray[np.uint8]:
    if cover.dtype == bool:
        from segcli.imaging.cutout import cutout

        return cutout(picture, cover > 0)
    from segcli.imaging.matting.foreground import soft_cutout

    return soft_cutout(picture, cover.view(np.uint8))


def _on_colour(
    path: Path,
    rgba: NDArray[np.uint8],
    alpha: Bytes,
    colour: tuple[int, ...],
    profile: bytes | None,
) -> bytes:
    """Encode the object on a plain colour, as an opaque picture of 8 bits."""
    canvas = Pillow.new("RGB", (alpha.shape[1], alpha.shape[0]), colour)
    canvas.paste(Pillow.fromarray(rgba[..., :3]), mask=Pillow.fromarray(alpha))
    if path.suffix.lower() in JPEG_ENDINGS:
        return encoding.jpeg(np.asarray(canvas), profile, quality=95)
    encode = encoding.tiff if path.suffix.lower() in TIFF_ENDINGS else encoding.png
    return encode(np.asarray(canvas), profile)


def _unmixed(image: Image, picture: Picture, rgba: NDArray[np.uint8]) -> NDArray[Any]:
    """Move deep values as far as the 8-bit colours moved when they lost the old background."""
    values, (low, high) = image.values, image.range
    level = (high - low) / max(int(np.ptp(picture)), 1)
    rim = (rgba[..., 3] > 0) & (rgba[..., 3] < 255)
    change = np.subtract(rgba[rim][:, :3], picture[rim], dtype=float)[:, : values.shape[2]]
    values = values.copy()
    values[rim] = (values[rim] + level * change).clip(low, high)
    return values


def _in_sixteen_bits(path: Path, raster: Raster) -> NDArray[Any]:
    values = np.atleast_3d(raster.values)
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.uint16)
    if np.array_equal(whole, values):
        return whole
    warn(
        path,
        "scaled to 16 bits, since PNG cannot hold the picture's values; "
        "a single picture's --cutout keeps them if its name ends in .tif",
    )
    return Image.of(values, raster.valid).scaled_to(np.uint16)


def _without_background(values: NDArray[Any], mask: NDArray[np.bool_]) -> NDArray[Any]:
    """Give hidden pixels the object's mean colour, since resizing blends them in."""
    hidden = np.nan_to_num(values[mask][::17]).mean(axis=0) if mask.any() else np.zeros(1)
    return np.where(mask[..., None], values, hidden.astype(values.dtype))


def _alpha(ours: NDArray[np.uint8], own: NDArray[Any] | None, dtype: Any) -> NDArray[Any]:
    """Convert our alpha to `dtype`. Whatever was transparent in the picture stays so."""
    levels: NDArray[Any] = ours if dtype == np.uint8 else ours * np.uint16(257)
    if own is not None and own.any():
        levels = np.minimum(levels, rescale(own, 0, opaque(own), levels.dtype))
    if dtype == levels.dtype:
        return levels
    top = 1 if np.dtype(dtype).kind == "f" else min(np.iinfo(dtype).max, 2**32 - 1)
    return np.asarray(levels / 65535 * top, dtype)


def _png(pixels: NDArray[Any], profile: bytes | None, chunks: bytes) -> bytes:
    if profile:
        chunks += png.chunk(b"iCCP", b"ICC Profile\0\0" + zlib.compress(profile))
    if pixels.dtype == np.uint8:
        return png.with_chunks(encoding.png(pixels), chunks)
    from imagecodecs import png_encode  # Pillow cannot write 16-bit colour.

    return png.with_chunks(bytes(png_encode(np.ascontiguousarray(pixels), level=1)), chunks)


def _tiff(pixels: NDArray[Any], profile: bytes | None) -> bytes:
    import tifffile

    tifffile.imwrite(
        file := io.BytesIO(),
        pixels,
        photometric="rgb" if pixels.shape[2] == 4 else "minisblack",
        planarconfig="contig",
        extrasamples=["unassalpha"],
        iccprofile=profile,
        compression="zlib",
    )
    return file.getvalue()
