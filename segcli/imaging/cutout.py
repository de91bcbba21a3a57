"""The object alone, on transparency, with none of the old background in its rim."""

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Bools, Floats, Ints, Picture
from segcli.imaging.filters import square_sums
from segcli.imaging.morphology import dilate
from segcli.imaging.tiles import tiles

_TILE = 256
_NOISE = 3 * 12.0**2
"""Where the squared distance between the two sides' colours is less, the mask sets the alpha."""


def cutout(picture: Picture, mask: Bools) -> NDArray[np.uint8]:
    """Return (height, width, 4) with straight alpha, at least 128 on the mask and 0 off it.

    Opaque pixels are the picture's own. Translucent ones are blends with the old background, so
    they are unmixed. Transparent ones take the object's colour, since resizing blends them in.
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
    """Return RGBA and where it applies. A rim pixel is a blend of the two sides' local colours."""
    near = dilate(mask, 2 * rim - 1) & dilate(~mask, rim)
    pixels, planes = np.flatnonzero(near), np.moveaxis(picture, 2, 0).astype(np.float32, order="C")
    front, back = (_local_colour(planes, side, rim, pixels) for side in (mask, ~mask))
    colours, inside = planes.reshape(3, -1).take(pixels, axis=1), mask.take(pixels)
    gap = front - back
    along = ((colours - back) * gap).sum(axis=0) + _NOISE * inside
    cover = np.clip(along / ((gap * gap).sum(axis=0) + _NOISE), 0, 1)
    unmixed = front + cover * inside * (colours - back - cover * gap)
    # Only pixels on the outline may be translucent, and no more than antialiasing would make them.
    smooth = square_sums(mask.astype(np.float32), 3).take(pixels) / 9
    alpha = inside * np.maximum(cover, smooth).clip(0.502, 1)
    rgba = np.zeros((*mask.shape, 4), np.uint8)
    rgba[near] = np.vstack([unmixed.clip(0, 255), 255 * alpha]).round().T
    return rgba, near


def _local_colour(planes: Floats, side: Bools, rim: int, pixels: Ints) -> Floats:
    """Average one side's colour near these pixels. Its rim counts only where it has no core."""
    weight = ~dilate(~side, rim) + np.float32(0.01) * side
    sums = square_sums(np.array([*(planes * weight), weight]), 6 * rim + 1)
    *totals, count = sums.reshape(4, -1).take(pixels, axis=1)
    mean: Floats = np.array(totals) / count.clip(1e-9)
    return mean
