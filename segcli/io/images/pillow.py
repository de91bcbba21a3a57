"""Reading the formats that Pillow knows, without losing what it would drop or convert."""

import io
import warnings
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from segcli.imaging.lazy import check_fits_memory
from segcli.imaging.resize import pixels_of
from segcli.io.images import png
from segcli.io.images.formats import FORMATS
from segcli.io.images.raster import Raster, StackError, full_palette

_ANIMATED = ("PNG", "GIF", "WEBP", "AVIF")
"""In other formats, further frames are previews, depth maps or layers of the one picture."""

# Pillow's own limit is lower than ours, which `read` applies instead.
Image.MAX_IMAGE_PIXELS = None
# Pillow warns of damaged metadata that we never use. Damaged pixels raise an error.
warnings.filterwarnings("ignore", module=r"PIL\.")


def read(file: BinaryIO) -> Raster | None:
    names = [name for name, format in FORMATS.items() if format.reader == "pillow"]
    try:
        image = Image.open(file, formats=names)
    except UnidentifiedImageError:
        return None
    check_fits_memory(image.size[::-1])
    if image.format in _ANIMATED and getattr(image, "is_animated", False):
        raise StackError
    image.load()
    raster = replace(
        _indexed(image) if image.mode == "P" else _direct(image, file),
        lossy=_is_lossy(image, file),
        profile=None if image.mode in ("CMYK", "LAB") else image.info.get("icc_profile"),
        colour_space=png.colour_space_chunks(file) if image.format == "PNG" else b"",
    )
    return raster.as_shown(_orientation(image))


def is_upright_jpeg(file: BinaryIO) -> bool:
    is_jpeg = file.read(2) == b"\xff\xd8"
    return is_jpeg and _orientation(Image.open(file, formats=["JPEG"])) in (None, 0, 1)


def converted(image: Image.Image, profile: bytes | None) -> NDArray[Any]:
    """Return the pixels as grey or RGB, followed by their alpha if they have one."""
    if image.mode == "CMYK" and profile:
        from PIL import ImageCms

        source, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, source, srgb, outputMode="RGB") or image
    elif image.mode not in ("L", "LA", "RGB", "RGBA", "F") and not image.mode.startswith("I"):
        image = image.convert({"1": "L", "PA": "RGBA"}.get(image.mode, "RGB"))
    return pixels_of(image)


def _indexed(image: Image.Image) -> Raster:
    alpha = np.asarray(image.convert("RGBA"))[..., 3] if image.has_transparency_data else None
    return Raster(pixels_of(image), alpha, full_palette(image.getpalette() or []))


def _direct(image: Image.Image, file: BinaryIO) -> Raster:
    """Read grey or RGB values, with their alpha channel or their one transparent colour."""
    bits = png.bit_depth(file) if image.format == "PNG" else None
    if bits == 16 and image.mode in ("RGB", "RGBA"):
        from imagecodecs import png_decode  # Pillow would drop the low bytes.

        file.seek(0)
        values = png_decode(file.read())[..., : len(image.mode)]
    else:
        values = converted(image, image.info.get("icc_profile"))
    if values.ndim == 3 and values.shape[2] != 3:
        return Raster(values[..., 0] if values.shape[2] == 2 else values[..., :3], values[..., -1])
    if (key := image.info.get("transparency")) is None:
        return Raster(values)
    if bits in (2, 4) and key < 2**bits:
        key *= 255 // (2**bits - 1)  # Pillow scales these pixels to 8 bits, but not their key.
    visible = np.atleast_3d(values != key).any(axis=2)
    return Raster(values, np.where(visible, np.uint8(255), np.uint8(0)), keyed=True)


def _is_lossy(image: Image.Image, file: BinaryIO) -> bool:
    if image.format == "WEBP":
        file.seek(0)
        return b"VP8L" not in file.read()  # This names the chunk of lossless pixels.
    return image.format in ("JPEG", "MPO", "AVIF")


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError):  # Viewers show a photo with damaged EXIF as it is stored.
        return None
