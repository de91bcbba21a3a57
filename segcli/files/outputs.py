"""Encoding results, and making sure that writing them destroys nothing."""

import io
import os
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segcli.arrays import Bools, Floats, Labels, Picture
from segcli.errors import InputError
from segcli.files.scribbles import PALETTE
from segcli.vision.prompt import BACKGROUND, FOREGROUND


def png(pixels: NDArray[np.uint8], profile: bytes | None = None) -> bytes:
    """Run-length matching alone is several times faster, and on filtered rows as small."""
    return _encode(Image.fromarray(pixels), "PNG", compress_type=zlib.Z_RLE, icc_profile=profile)


def jpeg(picture: Picture, profile: bytes | None = None) -> bytes:
    image = Image.fromarray(picture)
    return _encode(image, "JPEG", quality=85, subsampling=0, icc_profile=profile)


def mask_png(mask: Bools) -> bytes:
    return png(mask * np.uint8(255))


def confidence_levels(probability: Floats, mask: Bools) -> Labels:
    """255 × P(foreground), rounded so that it is at least 128 exactly on the mask."""
    levels = (probability * 255 + 0.5).astype(np.uint8)
    return np.where(mask, np.maximum(levels, 128), np.minimum(levels, 127))


def scribbles_png(scribbles: Labels) -> bytes:
    """As palette indices 0/1/2, which read back unchanged however much is painted."""
    indices = (scribbles == FOREGROUND) + np.uint8(2) * (scribbles == BACKGROUND)
    image = Image.fromarray(indices)
    image.putpalette(np.ravel(PALETTE).tolist())
    return _encode(image, "PNG")


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input, by any path or link, or that is named twice."""
    taken = {_identity(path) for path in inputs} - {None}
    seen = set()
    for path in outputs:
        if _identity(path) in taken:
            raise InputError(f"{path}: is an input, and will not be overwritten")
        if (place := os.path.realpath(path)) in seen:
            raise InputError(f"{path}: two outputs would be written to this one file")
        seen.add(place)


def check_output_folders(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Results among the inputs would be taken for pictures or prompts by the next run."""
    taken = {_identity(path) for path in inputs} - {None}
    for folder in outputs:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder}: is a file, where a folder is needed")
        if _identity(folder) in taken:
            raise InputError(f"{folder}: holds inputs, which will not be overwritten or added to")


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _encode(image: Image.Image, format: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()
