"""Colour and texture cues: log-odds of foreground, fitted on the marks or on the last cut."""

from functools import partial

import numpy as np

from segcli.arrays import UNKNOWN, Floats
from segcli.cues.palette import Palette
from segcli.cues.paper import marks_log_odds, mixture_log_odds
from segcli.cues.scene import Scene, frame, seeds
from segcli.imaging.colour import lab_and_roughness, lab_at
from segcli.imaging.view import cached

NEAR, AROUND, WIDE = 0.7, 3.0, 6.0
"""A local colour model reaches this far, in units of 1/32 of the scene's longer side."""
TRUST = 0.4
"""Colour log-odds are overconfident. This scales them so that equal weights are a fair start."""


@cached
def colours(scene: Scene) -> Palette:
    return Palette.of(scene, partial(lab_at, scene.view))


@cached
def textures(scene: Scene) -> Palette:
    return Palette.of(scene, lambda pixels: lab_and_roughness(scene.view).take(pixels, axis=1))


@cached
def colour(scene: Scene) -> Floats:
    return TRUST * colours(scene).log_odds(*seeds(scene))


@cached
def local_colour(scene: Scene) -> Floats:
    return TRUST * colours(scene).log_odds(*seeds(scene), NEAR)


@cached
def regional_colour(scene: Scene) -> Floats:
    return TRUST * colours(scene).log_odds(*seeds(scene), AROUND)


@cached
def novel_colour(scene: Scene) -> Floats:
    """Marks show more of the background than of the object, so an unseen colour is the object's."""
    return TRUST * colours(scene).log_odds(scene.marks == UNKNOWN, seeds(scene)[1], AROUND)


@cached
def off_frame_colour(scene: Scene) -> Floats:
    """Penalise the colours that are more common on the picture's frame than within it."""
    return TRUST * colours(scene).log_odds(np.ones(scene.shape, bool), frame(scene))


@cached
def texture(scene: Scene) -> Floats:
    return TRUST * textures(scene).log_odds(*seeds(scene), WIDE)


def mixture(scene: Scene) -> Floats:
    """Use the paper's Gaussian mixtures, which follow a surface beyond its marked shades."""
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
    """Clip the log-odds, since a Gaussian's tails are far too confident."""
    return TRUST * np.clip(odds, -6, 6)
