"""The fast guided filter (He and Sun, 2015), which moves a coarse map's borders to colour edges.

Around each place, the map is fitted as a linear function of the colours. That function varies
slowly, so it is worked out for cells of a few pixels, and only applied to every pixel.
"""

import cv2
import numpy as np

from segcli.arrays import Floats

_FIT, _BLEND = 2, 1
"""In cells, the standard deviations of the window of one fit, and of the blur between fits."""
REACH = 3 * (_FIT + _BLEND) + 1
"""A pixel depends on the cells that lie this far around its own."""
_RIDGE = 3e-4
"""A variance of colours below this counts as noise, and not as an edge."""
_KEPT = 0.1
"""A fit can overshoot to below zero, so a map keeps this share of what it was."""


def guided(maps: Floats, colours: Floats) -> Floats:
    """Enlarge (maps, rows, columns) probabilities by a whole factor, to fit (3, height, width)."""
    cells, pixels = maps.shape[:0:-1], colours.shape[:0:-1]
    coarse = np.array([cv2.resize(each, cells, interpolation=cv2.INTER_AREA) for each in colours])
    mean = _blurred(coarse, _FIT)
    spread = np.array([_blurred(coarse * each, _FIT) for each in coarse]) - mean * mean[:, None]
    inverse = _inverse(spread + _RIDGE * np.eye(3)[..., None, None])
    found = np.empty((len(maps), *colours.shape[1:]), np.float32)
    for own, usual, out in zip(maps, _blurred(maps, _FIT), found, strict=True):
        slopes = np.einsum("ijyx,jyx->iyx", inverse, _blurred(coarse * own, _FIT) - mean * usual)
        level = usual - np.einsum("iyx,iyx->yx", slopes, mean)
        level, *slopes = _blurred(np.array([level, *slopes]), _BLEND)
        out[:] = cv2.resize(level, pixels)
        for slope, colour in zip(slopes, colours, strict=True):
            out += cv2.resize(slope, pixels) * colour
        np.maximum(out, cv2.resize(_KEPT * own, pixels), out=out)
    return found


def _blurred(planes: Floats, deviation: int) -> Floats:
    return np.array([cv2.GaussianBlur(e, (6 * deviation + 1,) * 2, deviation) for e in planes])


def _inverse(matrices: Floats) -> Floats:
    """Invert symmetric (3, 3, ...) matrices. `np.linalg.inv` is slow on so many small ones."""
    a, b, c = matrices
    adjugate = np.array([np.cross(*pair, axis=0) for pair in ((b, c), (c, a), (a, b))])
    return np.asarray(adjugate / (a * adjugate[0]).sum(axis=0), np.float32)
