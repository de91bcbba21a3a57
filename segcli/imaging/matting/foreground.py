"""The object's own colour in the pixels that it shares with the background."""

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Floats, Labels, Picture
from segcli.imaging.matting.spreading import spread


def soft_cutout(picture: Picture, alpha: Labels) -> NDArray[np.uint8]:
    """(height, width, 4) with straight alpha. Opaque pixels are the picture's own."""
    colours, cover = np.moveaxis(picture, 2, 0).astype(np.float32), alpha / np.float32(255)
    front, back = _nearby(colours, cover**8), _nearby(colours, (1 - cover) ** 8)
    rest = colours - cover * front - (1 - cover) * back
    front += rest * cover / (cover**2 + (1 - cover) ** 2)
    return np.dstack([*front.clip(0, 255).round().astype(np.uint8), alpha])


def _nearby(colours: Floats, weight: Floats) -> Floats:
    weight = weight + np.float32(1e-20)
    sums = spread(np.concatenate([colours * weight, weight[None]]))
    mean: Floats = sums[:3] / sums[3]
    return mean
