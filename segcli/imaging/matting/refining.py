"""Bringing a matte that was solved on a smaller copy up to the picture's size."""

import math

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Bytes, Floats, Picture
from segcli.imaging.matting.band import thin_spines
from segcli.imaging.matting.laplacian import Laplacian, planes
from segcli.imaging.morphology import dilate
from segcli.imaging.resize import resize_window
from segcli.imaging.tiles import tiles

_TILE, _OVERLAP = 256, 16
_COARSE = 0.03
"""The small matte has this weight against the full-size Laplacian."""


def refine(picture: Picture, coarse: Floats, marks: Bytes, mask: Bools | None) -> Bytes:
    """Return 255 × alpha at full size. Parts of `mask` too thin for the small copy are kept."""
    factor = math.sqrt(marks.size / coarse.size)
    result = marks.copy()
    for tile, padded, core in tiles(marks.shape, _TILE, _OVERLAP):
        if not (marks[tile] == UNKNOWN).any():
            continue
        free = marks[padded] == UNKNOWN
        enlarged = resize_window(coarse, marks.shape, padded)
        alpha = np.where(free, enlarged, marks[padded] == FOREGROUND)
        if mask is not None:
            for value, side in enumerate((~mask[padded], mask[padded])):
                spines = thin_spines(side, 2 * factor) & free
                alpha[spines], free[spines] = value, False
        radius = math.ceil(factor)
        free &= dilate(alpha > 0.01, radius) & dilate(alpha < 0.99, radius)
        if free[core].any():
            weight = np.full(np.count_nonzero(free), _COARSE / factor**2, np.float32)
            alpha[free] = Laplacian(planes(picture[padded]), free, alpha).solve(alpha[free], weight)
        result[tile] = np.rint(255 * alpha[core])
    return result
