"""Carrying values from the pixels that have them to those that do not."""

import numpy as np

from segcli.arrays import Floats
from segcli.imaging.pyramid import smooth

_DECAY = 0.1
"""What a pixel counts for, against one half as far away, once their areas are allowed for."""


def spread(maps: Floats) -> Floats:
    """Blur (channels, height, width) with a kernel that is sharp but reaches every pixel."""
    height, width = maps.shape[1:]
    if height == width == 1:
        return maps
    coarse = spread(smooth(halve(maps))) * np.float32(_DECAY)
    return smooth(maps + coarse.repeat(2, axis=1).repeat(2, axis=2)[:, :height, :width])


def halve(maps: Floats) -> Floats:
    even = np.pad(maps, [(0, 0), *((0, side % 2) for side in maps.shape[1:])], "edge")
    rows = even[:, ::2] + even[:, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]) / 4
