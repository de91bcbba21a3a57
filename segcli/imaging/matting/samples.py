"""The colours that one side of the edge shows near each unknown pixel."""

from typing import NamedTuple

import numpy as np

from segcli.arrays import Bools, Floats
from segcli.imaging.mixture import k_means, nearest
from segcli.imaging.morphology import dilate
from segcli.imaging.pyramid import halve, smooth

ROWS, COLUMNS = np.triu_indices(3)
"""A covariance is held as its upper triangle."""
_COMPONENTS = 3
_DECAY = 0.1
"""In `spread`, a pixel counts this much against one half as far away, allowing for their areas."""


class Gaussians(NamedTuple):
    """There is one for each component and pixel, which are the last two axes of each array."""

    share: Floats
    mean: Floats
    covariance: Floats


def local_moments(colours: Floats, side: Bools, at: Bools) -> Floats:
    """Sum 1, the colours and their products round each pixel in `at`, the nearest counting most.

    `colours` is (3, height, width), and the result is (10, components, pixels). The components
    come from clustering the side's colours once.
    """
    if not side.any():
        side = ~side
    close = side & dilate(at, 20)
    points = colours[:, close if close.any() else side]
    centres = k_means(points[:, :: 1 + points.shape[1] // 10_000], _COMPONENTS, rounds=10)
    member = nearest(centres, colours.reshape(3, -1)).reshape(side.shape)
    powers = np.concatenate([np.ones_like(colours[:1]), colours, colours[ROWS] * colours[COLUMNS]])
    rows, columns = np.nonzero(at)
    sums = (spread(halve(powers * (side & (member == n)))) for n in range(_COMPONENTS))
    return np.stack([each[:, rows // 2, columns // 2] for each in sums], axis=1)


def spread(maps: Floats) -> Floats:
    """Blur (channels, height, width) with a kernel that is sharp but reaches every pixel."""
    height, width = maps.shape[1:]
    if height == width == 1:
        return maps
    coarse = spread(smooth(halve(maps))) * np.float32(_DECAY)
    return smooth(maps + coarse.repeat(2, axis=1).repeat(2, axis=2)[:, :height, :width])


def gaussians(moments: Floats) -> Gaussians:
    weight = moments[0] + np.float32(1e-30)  # A component may be empty.
    mean, products = moments[1:4] / weight, moments[4:] / weight
    return Gaussians(weight / weight.sum(axis=0), mean, products - mean[ROWS] * mean[COLUMNS])
