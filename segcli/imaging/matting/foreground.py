"""The object's own colour in the pixels that it shares with the background."""

import math

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Bytes, Floats, Picture
from segcli.imaging.matting.laplacian import planes
from segcli.imaging.matting.samples import spread
from segcli.imaging.morphology import dilate
from segcli.imaging.pyramid import halve
from segcli.imaging.resize import resize_window
from segcli.imaging.tiles import tiles

_TILE, _REACH = 256, 8
_PIXELS = 1_000_000
_PURITY = np.maximum(np.linspace(0, 1, 256) ** 32, 1e-20).astype(np.float32)
"""For each alpha, this says how much a pixel counts as a sample of the object."""


def soft_cutout(picture: Picture, alpha: Bytes) -> NDArray[np.uint8]:
    """Return (height, width, 4) with straight alpha. Opaque pixels are the picture's own.

    Translucent pixels are unmixed. Resizing an image blends in transparent pixels, so those take
    the colour of the object nearby, or further out its mean colour, which compresses better.
    """
    rgba = np.empty((*alpha.shape, 4), np.uint8)
    rgba[..., 3] = alpha
    front, mean = _side_colours(picture, alpha)
    back, _ = _side_colours(picture, ~alpha)
    rgba[..., :3] = np.rint(255 * mean) if alpha.any() else 255
    for tile, padded, core in tiles(alpha.shape, _TILE, _REACH):
        if alpha[padded].any() and alpha[tile].min() < 255:
            sides = (
                np.array([resize_window(plane, alpha.shape, tile) for plane in side])
                for side in (front, back)
            )
            colours = _unmixed(planes(picture[tile]), alpha[tile] / np.float32(255), *sides)
            near = dilate(alpha[padded] > 0, _REACH)[core]
            rgba[tile][near, :3] = np.rint(255 * colours[:, near].T)
    np.copyto(rgba[..., :3], picture, where=alpha[..., None] == 255)
    return rgba


def _unmixed(colours: Floats, alpha: Floats, front: Floats, back: Floats) -> Floats:
    """Change both sides the least that makes them blend to `colours`, and return the front."""
    rest = colours - alpha * front - (1 - alpha) * back
    unmixed: Floats = front + rest * (alpha / (alpha**2 + (1 - alpha) ** 2))
    return unmixed.clip(0, 1)


def _side_colours(picture: Picture, alpha: Bytes) -> tuple[Floats, Floats]:
    """Return a small map of the nearest nearly opaque colour, and the mean of all such colours."""
    halvings = min(max(0, math.ceil(math.log(alpha.size / _PIXELS, 4))), 8)
    strips = []
    # Pixels are weighted before they are averaged, or the two sides would blend.
    for top in range(0, len(alpha), _TILE):
        weight = _PURITY[alpha[None, top : top + _TILE]]
        strip = np.concatenate([planes(picture[top : top + _TILE]) * weight, weight])
        for _ in range(halvings):
            strip = halve(strip)
        strips.append(strip)
    samples = np.concatenate(strips, axis=1)
    nearby, total = spread(samples), samples.sum(axis=(1, 2), dtype=float)
    return nearby[:3] / nearby[3], total[:3] / total[3]
