"""Cues for the last few pixels of a boundary, where each side has about one colour.

They look only at the open pixels and their rim, so they cost far less than a palette.
"""

import numpy as np

from segcli.arrays import Floats
from segcli.cues.contrast import grid_colours
from segcli.cues.scene import Scene
from segcli.imaging.filters import square_sums
from segcli.imaging.grid import cells_of

_CELL, _CELLS = 4, 5
"""A pixel's surroundings are a square of `_CELLS` cells, each `_CELL` pixels wide."""
_VARIANCE_FLOOR = 2
_EMPHASIS = np.array([[2.5], [1], [1]], np.float32)
"""Lightness counts in full: shading is slight over a few pixels, and cameras blur the hues."""


def blend(scene: Scene) -> Floats:
    """Score where a colour lies between the sides' local means, and how well each explains it.

    The first term puts the boundary half way across an edge. The second tells rough from smooth.
    """
    colours, nodes = grid_colours(scene) * _EMPHASIS, len(scene.grid.nodes)
    sides = _local_moments(scene, colours)
    means, colours = sides[:, :3], colours[:, :nodes]
    variances = np.abs(sides[:, 3] - (means**2).sum(axis=1)) + _VARIANCE_FLOOR
    distances, gap = ((colours - means) ** 2).sum(axis=1), ((means[0] - means[1]) ** 2).sum(axis=0)
    between = (distances[1] - distances[0]) / (gap + variances.mean(axis=0))
    # These are the negative log-likelihoods under Student's t.
    surprises = 2 * np.log1p(distances / variances) + 1.5 * np.log(variances)
    score: Floats = 2 * between.clip(-1, 1) + (surprises[1] - surprises[0]).clip(-4, 4) / 4
    return score


def _local_moments(scene: Scene, colours: Floats) -> Floats:
    """Return (2, 4, nodes): the mean colour and mean square of each side of the last cut nearby."""
    pixels, nodes = scene.grid.pixels, len(scene.grid.nodes)
    cells, shape = cells_of(pixels, scene.shape, _CELL)
    terms = np.vstack([colours, (colours**2).sum(axis=0), np.ones_like(colours[0])])
    front = scene.previous.take(pixels)
    sums = np.zeros((2, len(terms), shape[0] * shape[1]), np.float32)
    for side, weights in zip(sums, (front, 1 - front), strict=True):
        for row, term in zip(side, terms, strict=True):
            np.add.at(row, cells, term * weights)
    near = square_sums(sums.reshape(2, -1, *shape), _CELLS).reshape(sums.shape)
    # Where a side is absent, the pixel itself stands in for it.
    moments: Floats = near.take(cells[:nodes], axis=2) + 1e-3 * terms[:, :nodes]
    return moments[:, :4] / moments[:, 4:]
