"""Filters of a classifier's own maps, which show its next pass the shapes that it has found.

Saved classifiers rely on what these compute, so better filters must make a new classifier.
"""

import numpy as np

from segcli.arrays import Floats
from segcli.imaging.pyramid import halve, padded, smooth
from segcli.imaging.zones import ObjectMaps

CONTEXT_FILTERS = 44
_CURVED_LEVELS = 3


def context_pyramid(maps: ObjectMaps) -> list[Floats]:
    """(filters, height, width) responses for five levels, of which the first has the maps' size.

    None depends on direction: a neck between two objects is a neck whichever way it runs.
    """
    values, levels = np.array([maps.depth, maps.foreground, maps.contact]), []
    for level in range(_CURVED_LEVELS + 1):
        smoothed = smooth(values)
        curves = _curves(smoothed) if level < _CURVED_LEVELS else []
        levels.append(np.concatenate([*([maps] if level == 0 else []), smoothed, *curves]))
        values = halve(smoothed)
    return [*levels, smooth(values[:1])]


def _curves(maps: Floats) -> list[Floats]:
    """The steepness of each map, and the two eigenvalues of its Hessian."""
    framed, twice = padded(maps, 1, maps.shape[1] + 2, maps.shape[2] + 2), 2 * maps
    left, right = framed[:, 1:-1, :-2], framed[:, 1:-1, 2:]
    above, below = framed[:, :-2, 1:-1], framed[:, 2:, 1:-1]
    xx, yy = left + right - twice, above + below - twice
    xy = framed[:, 2:, 2:] + framed[:, :-2, :-2] - framed[:, 2:, :-2] - framed[:, :-2, 2:]
    mean, spread = (xx + yy) / 2, np.sqrt((xx - yy) ** 2 / 4 + xy**2 / 16)
    return [np.sqrt((right - left) ** 2 + (below - above) ** 2), mean + spread, mean - spread]
