"""Decoding image files with Pillow, without losing what it drops or converts."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from segcli.errors import InputError
from segcli.imaging.resize import pixels_of
from segcli.io.images import png, tiff
from segcli.io.images.formats import FORMATS, UNREAD_ENDINGS
from segcli.io.images.raster import Raster, StackError, check_size, is_turned, telling

_TAG = ExifTags.Base
_ANIMATED = ("PNG", "GIF", "WEBP", "AVIF")
"""In other formats, further frames are previews, depth maps or layers of the one picture."""
UNREAD = "this format is not read; save it as PNG, JPEG or TIFF"

# Pillow's own limit is lower than ours, which `check_size` applies instead.
Image.MAX_IMAGE_PIXELS = None
# It also warns of damaged metadata that we never use; damaged pixels raise.
warnings.filterwarnings("ignore", module=r"PIL\.")


def read_raster(path: Path) -> Raster:
    """A file's one picture. Errors give the cause alone: call it inside `naming`."""
    with opened(path) as file:
        try:
            return _decode(file)
        except UnidentifiedImageError:
            if path.suffix.lower() in UNREAD_ENDINGS:
                raise InputError(UNREAD) from None
            cause = "not a readable image" if path.stat().st_size else "the file is empty"
            raise InputError(cause) from None


def is_upright_jpeg(path: Path) -> bool:
    with opened(path) as file:
        is_jpeg = file.read(2) == b"\xff\xd8"
        return is_jpeg and _orientation(Image.open(file, formats=["JPEG"])) in (None, 0, 1)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """Whatever a decoder raises inside is bad input."""
    if path.is_symlink() and not path.exists():
        raise InputError(f"a broken link, to {path.readlink()}")
    with path.open("rb") as file:
        try:
            yield file
        except (InputError, MemoryError):
            raise
        except Exception as error:  # decoders raise a dozen types on damaged data
            raise InputError(
                f"the image is damaged, cut short or of a rare kind ({error})"
            ) from error


def _decode(file: BinaryIO) -> Raster:
    if not tiff.is_tiff(file):
        return _pixels(file, is_tiff=False)
    no_data = tiff.inspect(file)
    raster = _pixels(file, is_tiff=True)
    return replace(raster, valid=no_data.valid_in(raster.values))


def _pixels(file: BinaryIO, is_tiff: bool) -> Raster:
    try:
        image = Image.open(file, formats=tuple(FORMATS))
    except UnidentifiedImageError:
        if is_tiff:
            return tiff.read_tiff(file)
        raise
    check_size(*image.size)
    if image.format in _ANIMATED and getattr(image, "is_animated", False):
        raise StackError
    if is_tiff and _is_beyond_pillow(image):
        return tiff.read_tiff(file)
    lossy = _is_lossy(image, file)
    tags = dict(image.getexif()) if is_tiff else {}
    image.load()  # turns a TIFF upright, and drops its orientation tag
    raster = _indexed(image) if image.mode == "P" else _direct(image, file)
    raster = replace(
        raster.upright(_orientation(image)),
        lossy=lossy,
        profile=None if image.mode in ("CMYK", "LAB") else image.info.get("icc_profile"),
        colour_space=png.colour_space_chunks(file) if image.format == "PNG" else b"",
    )
    return _as_tagged(raster, tags) if is_tiff else raster


def _is_beyond_pillow(image: Image.Image) -> bool:
    """The TIFFs that it opens, but reads wrongly, in part or not at all."""
    tags = image.getexif()
    extras = np.atleast_1d(tags.get(_TAG.ExtraSamples, ())).tolist()
    in_planes = tags.get(_TAG.PlanarConfiguration) == 2 and tags.get(_TAG.SamplesPerPixel, 1) > 1
    if image.mode in ("L", "LA") and tags.get(_TAG.SamplesPerPixel, 1) > len(image.mode):
        return True
    if np.max(tags.get(_TAG.BitsPerSample, 1)) > 8:
        return in_planes or not image.mode.startswith(("I;16", "CMYK"))
    return (in_planes and bool(extras)) or (tiff.PREMULTIPLIED in extras and image.mode != "RGBA")


def _as_tagged(raster: Raster, tags: dict[int, Any]) -> Raster:
    """Pillow inverts some samples, retypes signed ones, and takes an untagged fourth for alpha."""
    extras = np.atleast_1d(tags.get(_TAG.ExtraSamples, ())).tolist()
    raster = replace(raster, turned=is_turned(tags.get(_TAG.Orientation)))
    if tags.get(_TAG.PhotometricInterpretation) == tiff.WHITE_IS_ZERO:
        raster = replace(raster, inverted=raster.values.dtype == np.uint8)
    if tiff.SIGNED in np.atleast_1d(tags.get(_TAG.SampleFormat, ())):
        signed = f"int{np.max(tags[_TAG.BitsPerSample])}"
        raster = replace(raster, values=raster.values.astype(signed, copy=False))
    if raster.alpha is not None and not extras:
        return replace(raster, alpha=None, other_channels=True)
    return replace(raster, other_channels=tiff.UNSPECIFIED in extras)


def _is_lossy(image: Image.Image, file: BinaryIO) -> bool:
    if image.format == "WEBP":
        file.seek(0)
        return b"VP8L" not in file.read()  # the name of the lossless chunk
    return image.format in ("JPEG", "MPO", "AVIF") or "jpeg" in str(image.info.get("compression"))


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(_TAG.Orientation)
    except (SyntaxError, ValueError):  # viewers show a photo with damaged EXIF as it is stored
        return None


def _indexed(image: Image.Image) -> Raster:
    palette = np.zeros((256, 3), np.uint8)
    colours = np.reshape(image.getpalette() or [], (-1, 3))
    palette[: len(colours)] = colours
    alpha = None
    if image.has_transparency_data:
        alpha = telling(np.asarray(image.convert("RGBA"))[..., 3])
    return Raster(pixels_of(image), alpha, palette)


def _direct(image: Image.Image, file: BinaryIO) -> Raster:
    """Grey or RGB values, with their alpha channel or their one transparent colour."""
    if image.format == "PNG" and image.mode in ("RGB", "RGBA") and png.bit_depth(file) == 16:
        values = png.read_deep(file)[..., : len(image.mode)]
    else:
        values = pixels_of(_grey_or_rgb(image))
    if values.ndim == 3 and values.shape[2] != 3:
        is_grey = values.shape[2] == 2
        return Raster(values[..., 0] if is_grey else values[..., :3], telling(values[..., -1]))
    if (key := image.info.get("transparency")) is None:
        return Raster(values)
    if image.format == "PNG" and (bits := png.bit_depth(file)) in (2, 4) and key < 2**bits:
        key *= 255 // (2**bits - 1)  # Pillow scales these pixels to 8 bits, but not their key
    visible = np.atleast_3d(values != key).any(axis=2)
    return Raster(values, telling(np.where(visible, np.uint8(255), np.uint8(0))), keyed=True)


def _grey_or_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        from PIL import ImageCms

        srgb = ImageCms.createProfile("sRGB")
        return (
            ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
        )
    if image.mode in ("L", "LA", "RGB", "RGBA", "F") or image.mode.startswith("I"):
        return image
    return image.convert({"1": "L", "PA": "RGBA"}.get(image.mode, "RGB"))
