"""Cues from where a pixel lies, whatever it looks like."""

import numpy as np

from segcli.arrays import FOREGROUND, Bools, Floats
from segcli.cues.scene import Scene, seeds
from segcli.imaging.components import components
from segcli.imaging.filters import blur
from segcli.imaging.morphology import distance_to
from segcli.imaging.view import cached


def grow(scene: Scene) -> Floats:
    """Favour foreground everywhere. Weights are positive, so a bias takes this and `shrink`."""
    return np.full(len(scene.grid.nodes), 0.5, np.float32)


def shrink(scene: Scene) -> Floats:
    return -grow(scene)


@cached
def remoteness(scene: Scene) -> Floats:
    """Penalise distance from the foreground marks, relative to that of the background marks."""
    front, back = seeds(scene)
    distance = distance_to(front)
    unit = np.median(distance[back]) + 1 if back.any() else max(scene.shape)
    score: Floats = 1.5 - 3 * np.log1p(scene.at_nodes(distance / unit))
    return score


def previous(scene: Scene) -> Floats:
    return 2 * scene.at_nodes(scene.previous) - 1


def previous_shape(scene: Scene) -> Floats:
    """Blur the last cut widely, which lets the mask spread nearby but not far away."""
    size = 1 + 2 * round(scene.marks.size**0.5 / 25)
    return 2 * scene.at_nodes(blur(scene.previous, size)) - 1


def stray(scene: Scene) -> Floats:
    """Penalise the last cut's components that hold no mark. In a box, large ones are spared."""
    numbers, _ = components(scene.previous > 0.5, at_corners=False)
    sizes = np.bincount(numbers.ravel())
    marked = numbers[scene.marks == FOREGROUND]
    held: Bools = np.isin(np.arange(len(sizes)), marked)
    if scene.is_box or not len(marked):
        held |= sizes >= sizes[1:].max(initial=0) / 2
    held[0] = True
    return -3 * scene.at_nodes(~held[numbers])
