"""Geodesic cues: how much of the picture must be crossed to reach each side's marks."""

from typing import NamedTuple

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, Bools, Floats, Ints
from segcli.cues.contrast import steps
from segcli.cues.scene import Scene, frame
from segcli.imaging.colour import blurred_lab
from segcli.imaging.paths import FAR, cheapest_paths, swept_paths
from segcli.imaging.view import cached


class _Paths(NamedTuple):
    distance: Floats
    """From each node to the closest source."""
    towards: Ints
    """For each pixel, the next one on the way there; at the end of the way, itself."""


@cached
def _costs(scene: Scene) -> Floats:
    """More than linear in the colour step: one real edge outweighs a stretch of texture."""
    step = np.sqrt(steps(scene))
    step /= step.sum() / max(len(step), 1) + 1e-3
    return np.asarray(step * np.sqrt(step) + 0.05 * scene.grid.lengths, float)


def _paths(scene: Scene, sources: Bools) -> _Paths:
    if not sources.any():
        return _Paths(np.full(len(scene.grid.nodes), FAR, np.float32), np.arange(sources.size))
    given, sweeps = (scene.grid, _costs(scene), sources), scene.detail.sweeps
    distance, towards = swept_paths(*given, sweeps) if sweeps else cheapest_paths(*given)
    return _Paths(scene.at_nodes(distance).clip(0, FAR), towards)


def _barrier(scene: Scene, paths: _Paths) -> Floats:
    """The range of colours met on each node's path. Unlike its length, texture does not add up."""
    high = low = blurred_lab(scene.view)
    ahead = paths.towards
    for _ in range(7):  # each pass doubles the stretch seen
        high = np.maximum(high, high.take(ahead, axis=1))
        low = np.minimum(low, low.take(ahead, axis=1))
        ahead = ahead[ahead]
    return scene.at_nodes(np.linalg.norm(high - low, axis=0))


@cached
def _to_foreground(scene: Scene) -> _Paths:
    return _paths(scene, scene.marks == FOREGROUND)


@cached
def _to_background(scene: Scene) -> _Paths:
    marked = scene.marks == BACKGROUND
    return _paths(scene, marked if marked.any() else frame(scene))


@cached
def _to_outside(scene: Scene) -> _Paths:
    """To the background marks or the frame, whichever is closer."""
    marked = scene.marks == BACKGROUND
    return (
        _paths(scene, marked | frame(scene))
        if (frame(scene) & ~marked).any()
        else _to_background(scene)
    )


def _balance(to_front: _Paths, to_back: _Paths) -> Floats:
    front, back = to_front.distance, to_back.distance
    return 3 * (back - front) / (back + front + 0.3)


def _log_share(values: Floats, floor: float) -> Floats:
    """The logarithm of each value over the mean."""
    shares: Floats = np.log((values + floor) / (values.sum() / max(len(values), 1) + floor))
    return shares


def geodesic(scene: Scene) -> Floats:
    return _balance(_to_foreground(scene), _to_background(scene))


def geodesic_with_frame(scene: Scene) -> Floats:
    return _balance(_to_foreground(scene), _to_outside(scene))


def near_foreground(scene: Scene) -> Floats:
    """Lets a mark claim the smooth patch that it lies in, whatever the colours say."""
    return 4 / (1 + _to_foreground(scene).distance ** 2 / 4)


def near_background(scene: Scene) -> Floats:
    return -4 / (1 + _to_background(scene).distance ** 2 / 4)


@cached
def barrier_ratio(scene: Scene) -> Floats:
    front, back = (_barrier(scene, paths(scene)) for paths in (_to_foreground, _to_outside))
    return np.log((back + 2) / (front + 2))


def enclosure(scene: Scene) -> Floats:
    """How far a pixel lies from the outside. It needs no foreground mark."""
    return _log_share(_to_outside(scene).distance, 0.3)


@cached
def barrier(scene: Scene) -> Floats:
    """How high a wall of colour parts a pixel from the background. It needs no foreground mark."""
    return 2 * _log_share(_barrier(scene, _to_background(scene)), 1)
