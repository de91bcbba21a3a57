"""The colours that one side of the edge shows near each unknown pixel."""

from typing import NamedTuple

import numpy as np

from segcli.arrays import Bools, Floats
from segcli.imaging.matting.spreading import spread
from segcli.imaging.mixture import k_means, nearest
from segcli.imaging.morphology import dilate
from segcli.imaging.pyramid import halve

ROWS, COLUMNS = np.triu_indices(3)
"""A covariance is held as its upper triangle."""
_COMPONENTS = 3


class Gaussians(NamedTuple):
    """The last axis is the pixels'."""

    share: Floats
    mean: Floats
    covariance: Floats


def local_moments(colours: Floats, side: Bools, at: Bools) -> Floats:
    """(10, components, pixels in `at`): sums of 1, colour and its products, nearest weighed most.

    `colours` is (3, height, width). Components come from clustering the side's colours once.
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


def gaussians(moments: Floats) -> Gaussians:
    """One for each component and pixel."""
    weight = moments[0] + np.float32(1e-30)  # a component may be empty
    mean, products = moments[1:4] / weight, moments[4:] / weight
    return Gaussians(weight / weight.sum(axis=0), mean, products - mean[ROWS] * mean[COLUMNS])
