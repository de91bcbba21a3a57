"""Geodesic cues: how much of the picture must be crossed to reach each side's marks."""

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, Bools, Floats
from segcli.cues.contrast import steps
from segcli.cues.scene import Scene, frame
from segcli.imaging.colour import blurred_lab
from segcli.imaging.paths import FAR, PathGraph
from segcli.imaging.view import cached

_CLAIMED = 12
"""A stroke has no influence beyond this distance."""


@cached
def _graph(scene: Scene) -> PathGraph:
    """Costs grow faster than the colour step, so a real edge outweighs a stretch of texture."""
    step = np.sqrt(steps(scene))
    step /= step.sum() / max(len(step), 1) + 1e-3
    return PathGraph.of(scene.grid, step * np.sqrt(step) + 0.05 * scene.grid.lengths)


def _distances(scene: Scene, sources: Bools, limit: float = FAR) -> Floats:
    """Measure from each of the grid's pixels. Results are cached by the sources on the grid."""
    return _distances_to(scene, sources.take(scene.grid.pixels).tobytes(), limit)


@cached
def _distances_to(scene: Scene, sources: bytes, limit: float) -> Floats:
    return _graph(scene).distances(np.frombuffer(sources, bool), limit)


def _barrier(scene: Scene, distances: Floats) -> Floats:
    """Measure the range of colours on each node's path, to which texture adds only once."""
    colours = blurred_lab(scene.view).take(scene.grid.pixels, axis=1)
    peaks, ahead = np.vstack([colours, -colours]), _graph(scene).next_steps(distances)
    for _ in range(7):  # Each pass doubles the length of path that has been seen.
        np.maximum(peaks, peaks.take(ahead, axis=1), out=peaks)
        ahead = ahead.take(ahead)
    return _at_nodes(scene, np.linalg.norm(peaks[:3] + peaks[3:], axis=0))


def _at_nodes(scene: Scene, values: Floats) -> Floats:
    return values[: len(scene.grid.nodes)].astype(np.float32)


def _to_foreground(scene: Scene) -> Floats:
    return _distances(scene, scene.marks == FOREGROUND)


def _to_background(scene: Scene) -> Floats:
    marked = scene.marks == BACKGROUND
    return _distances(scene, marked if marked.any() else frame(scene))


def _to_outside(scene: Scene) -> Floats:
    """Measure to the background marks or to the frame, whichever is closer."""
    return _distances(scene, (scene.marks == BACKGROUND) | frame(scene))


def _balance(scene: Scene, to_back: Floats) -> Floats:
    front, back = _at_nodes(scene, _to_foreground(scene)), _at_nodes(scene, to_back)
    return 3 * (back - front) / (back + front + 0.3)


def _log_share(values: Floats, floor: float) -> Floats:
    """Return the logarithm of each value's ratio to the mean."""
    shares: Floats = np.log((values + floor) / (values.sum() / max(len(values), 1) + floor))
    return shares


def geodesic(scene: Scene) -> Floats:
    return _balance(scene, _to_background(scene))


def geodesic_with_frame(scene: Scene) -> Floats:
    return _balance(scene, _to_outside(scene))


def near_foreground(scene: Scene) -> Floats:
    return _claim(_at_nodes(scene, _to_foreground(scene)))


def near_background(scene: Scene) -> Floats:
    return -_claim(_at_nodes(scene, _to_background(scene)))


def claim_of(scene: Scene, stroke: Bools) -> Floats:
    """Compute `near_foreground` for a stroke that is not among the scene's marks."""
    distance = _at_nodes(scene, _distances(scene, stroke, _CLAIMED))
    return _claim(distance) * (distance < _CLAIMED)


def _claim(distance: Floats) -> Floats:
    """Let a mark claim the smooth patch that it lies in, whatever the colours say."""
    return 4 / (1 + distance**2 / 4)


@cached
def barrier_ratio(scene: Scene) -> Floats:
    front, back = (_barrier(scene, paths(scene)) for paths in (_to_foreground, _to_outside))
    return np.log((back + 2) / (front + 2))


def enclosure(scene: Scene) -> Floats:
    """Favour the pixels that lie far from the outside. This needs no foreground mark."""
    return _log_share(_at_nodes(scene, _to_outside(scene)), 0.3)


@cached
def barrier(scene: Scene) -> Floats:
    """Favour the pixels that a large change of colour parts from the background."""
    return 2 * _log_share(_barrier(scene, _to_background(scene)), 1)
