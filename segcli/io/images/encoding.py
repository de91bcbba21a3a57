"""Encoding masks, maps and pictures."""

import io
import zlib

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segcli.arrays import Bytes, ClassMap, Ints, Picture
from segcli.errors import InputError
from segcli.imaging import classes

MOST_IN_PNG = 2**16 - 1


def png(pixels: NDArray[np.uint8], profile: bytes | None = None) -> bytes:
    """Run-length matching alone is several times faster, and on filtered rows as small."""
    return _encode(Image.fromarray(pixels), "PNG", compress_type=zlib.Z_RLE, icc_profile=profile)


def jpeg(picture: Picture, profile: bytes | None = None, quality: int = 85) -> bytes:
    image = Image.fromarray(picture)
    return _encode(image, "JPEG", quality=quality, subsampling=0, icc_profile=profile)


def tiff(picture: Picture, profile: bytes | None = None) -> bytes:
    return _encode(Image.fromarray(picture), "TIFF", compression="tiff_lzw", icc_profile=profile)


def classes_png(class_map: ClassMap) -> bytes:
    return indexed_png(class_map, classes.PALETTE)


def numbers_png(numbers: Ints) -> bytes:
    if numbers.max() > MOST_IN_PNG:
        raise InputError(f"its {numbers.max()} objects are too many for a PNG of 16 bits")
    return _encode(Image.fromarray(numbers.astype(np.uint16)), "PNG", compress_type=zlib.Z_RLE)


def indexed_png(indices: Bytes, palette: Bytes) -> bytes:
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes())
    return _encode(image, "PNG")


def _encode(image: Image.Image, format: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()
