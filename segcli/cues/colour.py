"""Colour and texture cues: log-odds of foreground, fitted on the marks or on the last cut."""

import numpy as np

from segcli.arrays import UNKNOWN, Floats
from segcli.cues.palette import Palette
from segcli.cues.paper import marks_log_odds, mixture_log_odds
from segcli.cues.scene import Scene, frame, once, seeds
from segcli.imaging.filters import blur

NEAR, AROUND, WIDE = 0.7, 3.0, 6.0
"""Reaches, in thirty-seconds of the scene's longer side."""
TRUST = 0.4
"""Colour log-odds are overconfident. Scaled by this, equal weights are a fair start."""

_LEVELS = np.arange(256, dtype=np.float32) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92)
_TO_XYZ = np.array([[0.434, 0.376, 0.19], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]], np.float32)
_TO_LAB = np.array([[0, 0.4 * 116, 0], [500, -500, 0], [0, 200, -200]], np.float32)


@once
def lab(scene: Scene) -> Floats:
    """(3, pixels), close to CIELAB. Lightness counts less, because shading changes it most."""
    linear = _LINEAR.take(scene.picture.reshape(-1, 3))
    colours: Floats = _TO_LAB @ np.cbrt(_TO_XYZ @ linear.T + np.float32(0.004))
    return colours


@once
def blurred_lab(scene: Scene) -> Floats:
    return blur(lab(scene).reshape(3, *scene.shape), 3).reshape(3, -1)


@once
def colours(scene: Scene) -> Palette:
    return Palette.of(scene, lab(scene))


@once
def textures(scene: Scene) -> Palette:
    """Mean colour with roughness, on a scale where doubling it is a clear change of colour."""
    detail = ((lab(scene) - blurred_lab(scene)) ** 2).sum(axis=0).reshape(scene.shape)
    roughness = 12 * np.log(np.sqrt(np.abs(blur(detail, 5))) + 0.5)
    return Palette.of(scene, np.vstack([blurred_lab(scene), roughness.ravel()]))


@once
def colour(scene: Scene) -> Floats:
    return TRUST * colours(scene).log_odds(*seeds(scene))


@once
def local_colour(scene: Scene) -> Floats:
    return TRUST * colours(scene).log_odds(*seeds(scene), NEAR)


@once
def regional_colour(scene: Scene) -> Floats:
    return TRUST * colours(scene).log_odds(*seeds(scene), AROUND)


@once
def novel_colour(scene: Scene) -> Floats:
    """Marks show more of the background than of the object, so an unseen colour is the object's."""
    return TRUST * colours(scene).log_odds(scene.marks == UNKNOWN, seeds(scene)[1], AROUND)


@once
def off_frame_colour(scene: Scene) -> Floats:
    """Against colours that are more common on the picture's frame than within it."""
    return TRUST * colours(scene).log_odds(np.ones(scene.shape, bool), frame(scene))


@once
def texture(scene: Scene) -> Floats:
    return TRUST * textures(scene).log_odds(*seeds(scene), WIDE)


def mixture(scene: Scene) -> Floats:
    """The paper's Gaussian mixtures, which follow a shaded surface beyond the marked shades."""
    return _tempered(marks_log_odds(scene))


def refit_local_colour(scene: Scene) -> Floats:
    return TRUST * colours(scene).log_odds(scene.previous, 1 - scene.previous, NEAR)


def refit_colour(scene: Scene) -> Floats:
    return TRUST * colours(scene).log_odds(scene.previous, 1 - scene.previous, AROUND)


def refit_texture(scene: Scene) -> Floats:
    return TRUST * textures(scene).log_odds(scene.previous, 1 - scene.previous, WIDE)


def refit_mixture(scene: Scene) -> Floats:
    return _tempered(mixture_log_odds(scene, scene.previous > 0.5, scene.previous < 0.5))


def _tempered(odds: Floats) -> Floats:
    """A Gaussian's tails are far too sure."""
    return TRUST * np.clip(odds, -6, 6)
