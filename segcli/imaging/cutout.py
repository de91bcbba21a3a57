"""The object alone, on transparency, with none of the old background in its rim."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from segcli.arrays import Bools, Floats, Picture
from segcli.imaging.tiles import tiles

_TILE = 256
_NOISE = 3 * 12.0**2
"""Where the two sides' colours are closer than this, squared, the mask is believed instead."""


def cutout(picture: Picture, mask: Bools) -> NDArray[np.uint8]:
    """(height, width, 4) with straight alpha, at least 128 on the mask and 0 off it.

    Opaque pixels are the picture's own. A fringe has two other causes. Translucent pixels are
    blends with the old background, so they are unmixed. And resizing an image blends in
    transparent pixels, so those take the object's colour.
    """
    rgba = np.empty((*mask.shape, 4), np.uint8)
    rgba[..., :3] = picture[mask][::17].mean(axis=0) if mask.any() else 255
    np.copyto(rgba[..., :3], picture, where=mask[..., None])
    rgba[..., 3] = mask * np.uint8(255)
    rim = 2 + max(mask.shape) // 2000
    for tile, padded, core in tiles(mask.shape, _TILE, 5 * rim):
        if mask[padded].any() and not mask[padded].all():
            edge, near = _edge(picture[padded], mask[padded], rim)
            np.copyto(rgba[tile], edge[core], where=near[core][..., None])
    np.copyto(rgba[..., :3], picture, where=rgba[..., 3:] == 255)
    return rgba


def _edge(picture: Picture, mask: Bools, rim: int) -> tuple[NDArray[np.uint8], Bools]:
    """RGBA, and where it applies. A rim pixel is taken as a blend of the two local colours."""
    colours = picture.astype(np.float32)
    front, back = _local_colour(colours, mask, rim), _local_colour(colours, ~mask, rim)
    gap = front - back
    along = ((colours - back) * gap).sum(axis=2) + _NOISE * mask
    cover = np.clip(along / ((gap * gap).sum(axis=2) + _NOISE), 0, 1)
    unmixed = front + (cover * mask)[..., None] * (colours - back - cover[..., None] * gap)
    # Only pixels on the outline may be translucent, and no more than antialiasing would make them.
    smooth = ndimage.uniform_filter(mask.astype(np.float32), 3)
    alpha = mask * np.maximum(cover, smooth).clip(0.502, 1)
    rgba = np.dstack([unmixed.clip(0, 255), 255 * alpha])
    near = ndimage.maximum_filter(mask, 4 * rim - 1) & ~ndimage.minimum_filter(mask, 2 * rim + 1)
    return rgba.round().astype(np.uint8), near


def _local_colour(colours: Floats, side: Bools, rim: int) -> Floats:
    """The mean colour of one side nearby: of its core, or of its rim where it is too thin."""
    weight = (ndimage.minimum_filter(side, 2 * rim + 1) + 0.01 * side)[..., None]
    size = (6 * rim + 1, 6 * rim + 1, 1)
    total = ndimage.uniform_filter(colours * weight, size)
    mean: Floats = total / ndimage.uniform_filter(weight, size).clip(1e-9)
    return mean
