"""Resizing pictures, maps and masks with Pillow. OpenCV's filters give other values."""

import math
from functools import lru_cache
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.Image import Resampling

from segcli.arrays import Bools, Bytes, Floats, Ints, Picture, Shape, Window
from segcli.imaging.lazy import is_lazy
from segcli.imaging.resampling import interpolated, nearest

_STRIP_PIXELS = 500_000


def shape_within(shape: Shape, pixels: int) -> Shape:
    """Return the height and width, shrunk if need be to about this many pixels."""
    factor = min(1.0, math.sqrt(pixels / (shape[0] * shape[1])))
    return tuple(max(1, round(side * factor)) for side in shape[:2])


def pixels_of(image: Image.Image) -> NDArray[Any]:
    """Copy an image by strips, since `np.array` would make two more copies on the way."""
    rows = 1 + _STRIP_PIXELS // image.width
    if rows >= image.height:
        return np.array(image)
    first = np.asarray(image.crop((0, 0, image.width, 1)))
    pixels = np.empty((image.height, *first.shape[1:]), first.dtype)
    for top in range(0, image.height, rows):
        pixels[top : top + rows] = image.crop((0, top, image.width, min(top + rows, image.height)))
    return pixels


def _resized(values: NDArray[Any], shape: Shape, how: Resampling) -> NDArray[Any]:
    return pixels_of(Image.fromarray(values).resize((shape[1], shape[0]), how))


def is_flat(values: NDArray[Any], shape: Shape) -> bool:
    """Whether Pillow can resize it, which is quicker than `resampling` and gives the same."""
    return len(shape) == 2 and not is_lazy(values)


def stretched(values: NDArray[Any], shape: Shape) -> NDArray[Any]:
    return _resized(values, shape, Resampling.BILINEAR)


def resize_picture(picture: Picture, shape: Shape) -> Picture:
    """Give each new pixel the mean of the old ones that it covers."""
    if picture.shape[:2] == shape:
        return picture
    # Pillow narrows the rows first. Doing that by strips spares it a copy of a whole large photo.
    narrow, rows = Image.new("RGB", (shape[1], len(picture))), 1 + _STRIP_PIXELS // picture.shape[1]
    for top in range(0, len(picture), rows):
        strip = Image.fromarray(picture[top : top + rows])
        narrow.paste(strip.resize((shape[1], strip.height), Resampling.BOX), (0, top))
    return pixels_of(narrow.resize((shape[1], shape[0]), Resampling.BOX))


def resize(values: Floats | Bools, shape: Shape) -> Floats:
    """Resize a map bilinearly, averaging where it shrinks."""
    if not is_flat(values, shape):
        return cast(
            Floats, values if values.shape == shape else interpolated(values, shape, np.float32)
        )
    floats = values.astype(np.float32, copy=False)
    return floats if values.shape == shape else stretched(floats, shape)


def doubled(maps: Floats) -> Floats:
    """Enlarge (count, height, width) maps bilinearly to twice the size, which OpenCV does fast."""
    count, height, width = maps.shape
    larger = np.empty((count, 2 * height, 2 * width), np.float32)
    for plane, out in zip(maps, larger, strict=True):
        cv2.resize(plane, (2 * width, 2 * height), out)
    return larger


def resize_window(values: Floats, shape: Shape, window: Window) -> Floats:
    """Return one window of `resize(values, shape)`, without the memory for the rest."""
    (top, bottom, _), (left, right, _) = map(slice.indices, window, shape)
    box = np.multiply((left, top, right, bottom), values.shape[::-1] * 2) / (shape[::-1] * 2)
    size = right - left, bottom - top
    return np.asarray(Image.fromarray(values).resize(size, Resampling.BILINEAR, tuple(box)))


def resize_values(values: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """Resize (..., channels) values linearly. Only flat 8-bit grey or colour keeps its type."""
    if values.shape[:-1] == shape:
        return values
    is_bytes = values.dtype == np.uint8 and values.shape[2:] in ((1,), (3,))
    if not is_flat(values, shape) or (is_bytes and values.shape[2] == 1):
        return interpolated(values, shape, np.uint8 if is_bytes else np.float32)
    if is_bytes:
        return stretched(values, shape)
    return np.dstack([resize(channel, shape) for channel in np.moveaxis(values, 2, 0)])


def resample(values: NDArray[Any], shape: Shape, limits: tuple[float, float]) -> Floats:
    """Resize (height, width, channels) by Lanczos's filter, which keeps all the texture that fits.

    Values are first clipped to `limits`, since the filter would ring round a hot pixel.
    """
    planes = (each.astype(np.float32).clip(*limits) for each in np.moveaxis(values, 2, 0))
    return np.dstack([_resized(plane, shape, Resampling.LANCZOS) for plane in planes])


def coverage(mask: Bools, shape: Shape) -> Bytes:
    """Return how much of each new pixel the mask covers, from 0 to 255."""
    return stretched(mask * np.uint8(255), shape)


def resize_mask(mask: Bools, shape: Shape) -> Bools:
    return mask if mask.shape == shape else coverage(mask, shape) > 127


def resize_labels(labels: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """Give each new pixel the nearest old one's label, which may have up to 32 bits."""
    if not is_flat(labels, shape):
        return labels if labels.shape == shape else nearest(labels, shape)
    return _resized(labels, shape, Resampling.NEAREST)


def extremes(labels: Bytes, shape: Shape, extreme: np.ufunc) -> Bytes:
    """Return the least or the greatest label in each cell that `resize_picture` would average.

    Pillow's box filter and NumPy's `reduceat` both take over ten times as long.
    """
    labels = np.ascontiguousarray(labels)  # Otherwise each `take` would copy it.
    for axis, cells in enumerate(shape):
        first, *others = _members(labels.shape[axis], cells)
        found = labels.take(first, axis)
        for members in others:
            extreme(found, labels.take(members, axis), out=found)
        labels = found
    return labels


@lru_cache
def _members(pixels: int, cells: int) -> Ints:
    """List each cell's pixels along one axis in a column, padded by repeating the last.

    The borders of the cells are rounded exactly as Pillow rounds them.
    """
    scale = pixels / cells
    width, centres = max(scale, 1), (np.arange(cells) + 0.5) * scale
    first, stop = ((centres + side * width + 0.5).astype(int) for side in (-0.5, 0.5))
    first += (first - centres + 0.5) * (1 / width) <= -0.5
    stop -= (stop - 1 - centres + 0.5) * (1 / width) > 0.5
    members: Ints = np.minimum(first + np.arange(math.ceil(width) + 1)[:, None], stop - 1)
    return members.clip(0, pixels - 1)
