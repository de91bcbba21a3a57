"""The colour spaces that the cues work in. Each function returns (channels, pixels)."""

import numpy as np

from segcli.arrays import Floats, Ints, Picture
from segcli.imaging.filters import blur
from segcli.imaging.view import View, cached

_SMALL = 40_000
"""A picture of up to this many pixels is converted whole."""
_LEVELS = np.arange(256, dtype=np.float32) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92)
_TO_XYZ = np.array([[0.434, 0.376, 0.19], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]], np.float32)
_TO_LAB = np.array([[0, 0.4 * 116, 0], [500, -500, 0], [0, 200, -200]], np.float32)


def rgb_at(view: View, pixels: Ints) -> Floats:
    return np.ascontiguousarray(view.picture.reshape(-1, 3).take(pixels, axis=0).T, np.float32)


@cached
def lab(view: View) -> Floats:
    """Convert to nearly CIELAB. Lightness counts less, because shading changes it most."""
    return _lab(view.picture.reshape(-1, 3))


def lab_at(view: View, pixels: Ints) -> Floats:
    """Cube roots are slow, so a large picture is converted only where it is asked about."""
    if view.picture.size <= 3 * _SMALL:
        return lab(view).take(pixels, axis=1)
    return _lab(view.picture.reshape(-1, 3).take(pixels, axis=0))


def _lab(rgb: Picture) -> Floats:
    colours: Floats = _TO_LAB @ np.cbrt(_TO_XYZ @ _LINEAR.take(rgb).T + np.float32(0.004))
    return colours


@cached
def blurred_lab(view: View) -> Floats:
    return blur(lab(view).reshape(3, *view.shape), 3).reshape(3, -1)


@cached
def lab_and_roughness(view: View) -> Floats:
    """Add roughness to the blurred colours. Doubling it counts as a clear change of colour."""
    detail = ((lab(view) - blurred_lab(view)) ** 2).sum(axis=0).reshape(view.shape)
    roughness = 12 * np.log(np.sqrt(np.abs(blur(detail, 5))) + 0.5)
    return np.vstack([blurred_lab(view), roughness.ravel()])
