"""How much a picture varies at each scale. Resizing it shifts this curve and keeps its form."""

import math
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Floats
from segcli.imaging.image import Image
from segcli.imaging.tiles import tiles

BANDS_PER_OCTAVE = 2
_MOST_SIDE, _WINDOW, _WINDOWS = 1024, 256, 4
"""In a larger picture, the fine bands are measured in a grid of windows, to bound the time."""


def spectrum(image: Image) -> Floats:
    """Return the log₂ of the standard deviation in each band of frequencies, finest first.

    The last band still has a few waves across the picture, so a tiny picture has no band.
    """
    values, limits = image.filled, image.range
    octaves = math.ceil(math.log2(math.sqrt(math.prod(image.shape)) / _MOST_SIDE))
    if octaves <= 0 or min(image.shape) < _WINDOW:
        variances = _variances(_grey(values[:, :], limits))
    else:
        starts = (np.linspace(0, side - _WINDOW, _WINDOWS).astype(int) for side in image.shape)
        windows = (values[y : y + _WINDOW, x : x + _WINDOW] for y, x in product(*starts))
        fine = np.mean([_variances(_grey(each, limits)) for each in windows], axis=0)
        # Shrinking dims the finest octave that is left, so the windows give that one too.
        coarse = _variances(_shrunk(values, 2**octaves, limits))[BANDS_PER_OCTAVE:]
        variances = np.concatenate([fine[: BANDS_PER_OCTAVE * (octaves + 1)], coarse])
    floor = ((limits[1] - limits[0] or 1) / 2000) ** 2
    return np.asarray(np.log2(variances + floor) / 2)


def _grey(values: NDArray[Any], limits: tuple[float, float]) -> Floats:
    return np.asarray(values.mean(axis=2, dtype=float).clip(*limits))


def _shrunk(values: NDArray[Any], factor: int, limits: tuple[float, float]) -> Floats:
    """Average square blocks of pixels into grey."""
    height, width = (side // factor for side in values.shape[:2])
    grey = np.empty((height, width))
    for tile, _, _ in tiles(grey.shape, max(_MOST_SIDE // factor, 1), 0):
        block = values[*(slice(factor * each.start, factor * each.stop) for each in tile)]
        rows = block.reshape(len(block) // factor, factor, -1).mean(axis=1, dtype=np.float32)
        grey[tile] = _grey(rows.reshape(*grey[tile].shape, -1), limits)
    return grey


def _variances(grey: Floats) -> Floats:
    """Find each band's variance by the cosine transform, which sees no step at the borders."""
    from scipy.fft import dctn

    height, width = grey.shape
    count = max(0, int(BANDS_PER_OCTAVE * math.log2(min(height, width) / 4)))
    frequencies = np.hypot(np.arange(height)[:, None] / height, np.arange(width) / width)
    is_used = (frequencies > 0) & (frequencies <= 1)
    bands = (-BANDS_PER_OCTAVE * np.log2(frequencies[is_used])).astype(int)
    power = dctn(grey, norm="ortho")[is_used] ** 2 / grey.size
    return np.asarray(np.bincount(bands, power, count)[:count], float)
