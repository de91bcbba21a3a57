"""Resizing pictures, maps and masks."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segcli.arrays import Bools, Bytes, Floats, Ints, Picture, Shape

_STRIP = 500_000
"""In pixels."""


def shape_within(shape: Shape, pixels: int) -> Shape:
    """The height and width, shrunk if need be to about this many pixels."""
    factor = min(1.0, math.sqrt(pixels / (shape[0] * shape[1])))
    return tuple(max(1, round(side * factor)) for side in shape[:2])


def pixels_of(image: Image.Image) -> NDArray[Any]:
    """By strips, as `np.array` would make two more copies of a large image on the way."""
    rows = 1 + _STRIP // image.width
    if rows >= image.height:
        return np.array(image)
    first = np.asarray(image.crop((0, 0, image.width, 1)))
    pixels = np.empty((image.height, *first.shape[1:]), first.dtype)
    for top in range(0, image.height, rows):
        pixels[top : top + rows] = image.crop((0, top, image.width, min(top + rows, image.height)))
    return pixels


def resize_picture(picture: Picture, shape: Shape) -> Picture:
    if picture.shape[:2] == shape:
        return picture
    # Pillow narrows the rows first. Doing that by strips spares it a copy of a whole large photo.
    narrow, rows = Image.new("RGB", (shape[1], len(picture))), 1 + _STRIP // picture.shape[1]
    for top in range(0, len(picture), rows):
        strip = Image.fromarray(picture[top : top + rows])
        narrow.paste(strip.resize((shape[1], strip.height), Image.Resampling.BOX), (0, top))
    return pixels_of(narrow.resize((shape[1], shape[0]), Image.Resampling.BOX))


def resize(values: Floats | Bools, shape: Shape) -> Floats:
    """Bilinear, and averaging where it shrinks."""
    floats = values.astype(np.float32, copy=False)
    if values.shape == shape:
        return floats
    image = Image.fromarray(floats)
    return pixels_of(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def resize_values(values: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """Like `resize`, for (height, width, channels) of any type. 8-bit colour stays in 8 bits."""
    if values.shape[:2] == shape:
        return values
    if values.dtype == np.uint8 and values.shape[2] == 3:
        image = Image.fromarray(values)
        return pixels_of(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))
    return np.dstack([resize(channel, shape) for channel in np.moveaxis(values, 2, 0)])


def resample(values: NDArray[Any], shape: Shape, limits: tuple[float, float]) -> Floats:
    """Like `resize_values`, but keeping all the fine texture that fits, by Lanczos's filter.

    Values are first clipped to `limits`, since it would ring round a hot pixel.
    """
    planes = (each.astype(np.float32).clip(*limits) for each in np.moveaxis(values, 2, 0))
    size = shape[1], shape[0]
    return np.dstack(
        [pixels_of(Image.fromarray(p).resize(size, Image.Resampling.LANCZOS)) for p in planes]
    )


def resize_mask(mask: Bools, shape: Shape) -> Bools:
    if mask.shape == shape:
        return mask
    image = Image.fromarray(mask * np.uint8(255))
    return pixels_of(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR)) > 127


def resize_labels(labels: Bytes, shape: Shape) -> Bytes:
    image = Image.fromarray(labels)
    return pixels_of(image.resize((shape[1], shape[0]), Image.Resampling.NEAREST))


def extremes(labels: Bytes, shape: Shape, extreme: np.ufunc) -> Bytes:
    """The least or the greatest in each of the cells that `resize_picture` would average."""
    labels = np.ascontiguousarray(labels)  # or each `take` would copy it
    for axis, cells in enumerate(shape):
        first, *others = _members(labels.shape[axis], cells)
        found = labels.take(first, axis)
        for members in others:
            extreme(found, labels.take(members, axis), out=found)
        labels = found
    return labels


@lru_cache
def _members(pixels: int, cells: int) -> Ints:
    """(most, cells): each cell's pixels along one axis, its last repeated. Rounded as by Pillow."""
    scale = pixels / cells
    width, centres = max(scale, 1), (np.arange(cells) + 0.5) * scale
    first, stop = ((centres + side * width + 0.5).astype(int) for side in (-0.5, 0.5))
    first += (first - centres + 0.5) * (1 / width) <= -0.5
    stop -= (stop - 1 - centres + 0.5) * (1 / width) > 0.5
    members: Ints = np.minimum(first + np.arange(math.ceil(width) + 1)[:, None], stop - 1)
    return members.clip(0, pixels - 1)
