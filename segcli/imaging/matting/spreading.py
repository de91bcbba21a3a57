"""Carrying values from the pixels that have them to those that do not."""

import numpy as np
from PIL import Image

from segcli.arrays import Floats, Shape, Window
from segcli.imaging.pyramid import halve, smooth

_DECAY = 0.1
"""What a pixel counts for, against one half as far away, once their areas are allowed for."""


def spread(maps: Floats) -> Floats:
    """Blur (channels, height, width) with a kernel that is sharp but reaches every pixel."""
    height, width = maps.shape[1:]
    if height == width == 1:
        return maps
    coarse = spread(smooth(halve(maps))) * np.float32(_DECAY)
    return smooth(maps + coarse.repeat(2, axis=1).repeat(2, axis=2)[:, :height, :width])


def enlarged(values: Floats, shape: Shape, window: Window) -> Floats:
    """A window of what `resize` would give, without the memory for the rest."""
    (top, bottom, _), (left, right, _) = map(slice.indices, window, shape)
    height, width = values.shape
    box = (
        left * width / shape[1],
        top * height / shape[0],
        right * width / shape[1],
        bottom * height / shape[0],
    )
    image = Image.fromarray(values)
    return np.asarray(image.resize((right - left, bottom - top), Image.Resampling.BILINEAR, box))
