"""Cues from a map of logits, which come from the user's prior or from a classifier."""

import numpy as np

from segcli.arrays import Floats
from segcli.cues.colour import AROUND, TRUST, colours
from segcli.cues.contrast import slow_fall
from segcli.cues.scene import Scene
from segcli.imaging.filters import blur, sigmoid
from segcli.imaging.view import cached


def prior(scene: Scene) -> Floats:
    return scene.at_nodes(scene.logits)


def look(scene: Scene) -> Floats:
    """Clip a classifier's logits, as it knows where the object is but is vague on its outline."""
    return scene.at_nodes(scene.logits.clip(-4, 4) / 2)


@cached
def prior_shape(scene: Scene) -> Floats:
    """Blur the map's labels, so that the cue is strong inside each side and 0 on the boundary."""
    size = 1 + 2 * max(1, round(scene.marks.size**0.5 / 80))
    return 4 * scene.at_nodes(blur(np.tanh(scene.logits), size))


@cached
def prior_colour(scene: Scene) -> Floats:
    chance = sigmoid(scene.logits)
    return TRUST * colours(scene).log_odds(chance, 1 - chance, AROUND)


@cached
def prior_contrast(scene: Scene) -> Floats:
    """Charge little where the map's probability changes quickly."""
    first, second = sigmoid(scene.logits).take(scene.grid.pairs)
    return slow_fall(scene, 100 * (first - second) ** 2) / 2
