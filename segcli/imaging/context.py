"""Filters of a classifier's own maps, which show its next pass the shapes that it has found.

Saved classifiers rely on what these compute, so better filters must make a new classifier.
"""

import numpy as np

from segcli.arrays import Floats
from segcli.imaging.pyramid import curves, halve, smooth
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
        shapes = curves(smoothed) if level < _CURVED_LEVELS else []
        levels.append(np.concatenate([*([maps] if level == 0 else []), smoothed, *shapes]))
        values = halve(smoothed)
    return [*levels, smooth(values[:1])]
