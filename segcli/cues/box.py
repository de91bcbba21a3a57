"""Cues for a box, which marks no foreground: the object fills much of it and stands out."""

import numpy as np

from segcli.arrays import BACKGROUND, Floats, Window
from segcli.cues.colour import WIDE, colours, textures
from segcli.cues.geodesic import barrier, enclosure
from segcli.cues.scene import Scene
from segcli.imaging.filters import sigmoid
from segcli.imaging.morphology import bounds
from segcli.imaging.view import cached


def _box(scene: Scene) -> Window:
    return bounds(scene.marks != BACKGROUND)


@cached
def _offsets(scene: Scene) -> Floats:
    """Return (2, nodes) offsets down and across, from 0 at the box's centre to 1 at its sides."""
    places = np.divmod(scene.grid.nodes, scene.shape[1])
    offsets = [
        (2 * place + 1 - span.start - span.stop) / (span.stop - span.start)
        for place, span in zip(places, _box(scene), strict=True)
    ]
    return np.abs(np.array(offsets, np.float32))


def box_centre(scene: Scene) -> Floats:
    centre: Floats = 2 * (0.65 - (_offsets(scene) ** 2).sum(axis=0))
    return centre


@cached
def central_colour(scene: Scene) -> Floats:
    """Favour the colours that are more common at the centre of the box than along its sides."""
    centre = np.exp(-3 * (_offsets(scene) ** 2).sum(axis=0))
    sides = 1 - _offsets(scene).max(axis=0) ** 8
    return colours(scene).log_odds(scene.as_map(centre), 1 - scene.as_map(sides)) / 2


@cached
def _guess(scene: Scene) -> Floats:
    """Guess P(foreground) without a colour model, so that one can be fitted to it."""
    return scene.as_map(sigmoid(barrier(scene) + enclosure(scene) + box_centre(scene)))


@cached
def guessed_colour(scene: Scene) -> Floats:
    return colours(scene).log_odds(_guess(scene), 1 - _guess(scene), WIDE) / 2


@cached
def guessed_texture(scene: Scene) -> Floats:
    return textures(scene).log_odds(_guess(scene), 1 - _guess(scene), WIDE) / 2


def unfilled(scene: Scene) -> Floats:
    """Favour the box's rows and columns that the last cut left empty, as people draw tightly."""
    mask = scene.previous > 0.5
    empty = 2 - mask.max(axis=1, keepdims=True).astype(np.float32) - mask.max(axis=0)
    pull: Floats = 3 * scene.at_nodes(empty) * np.maximum(0.8 - _offsets(scene).max(axis=0) ** 2, 0)
    return pull
