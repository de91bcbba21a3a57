"""Edge cues: what it costs to put the boundary between two neighbouring pixels."""

import numpy as np

from segcli.arrays import Floats
from segcli.cues.paper import relative, squared_steps
from segcli.cues.scene import Scene
from segcli.imaging.colour import blurred_lab, lab_at
from segcli.imaging.filters import square_sums
from segcli.imaging.view import cached


@cached
def grid_colours(scene: Scene) -> Floats:
    return lab_at(scene.view, scene.grid.pixels)


@cached
def steps(scene: Scene) -> Floats:
    return squared_steps(scene, grid_colours(scene))


@cached
def length(scene: Scene) -> Floats:
    """Charge for the boundary's length. Diagonal edges count less, so that the sum measures it."""
    return 1 / scene.grid.lengths


@cached
def _slopes(scene: Scene) -> Floats:
    return relative(steps(scene) * length(scene) ** 2)


def slow_fall(scene: Scene, change: Floats) -> Floats:
    return 4 * length(scene) / (1 + change)


def _fast_fall(scene: Scene, change: Floats) -> Floats:
    return 4 * length(scene) * np.exp(-np.minimum(change, 30))


@cached
def faint_contrast(scene: Scene) -> Floats:
    """Charge much only where the picture is flat."""
    return 2 * slow_fall(scene, 30 * _slopes(scene))


@cached
def contrast(scene: Scene) -> Floats:
    return _fast_fall(scene, 3 * _slopes(scene))


@cached
def strong_contrast(scene: Scene) -> Floats:
    return slow_fall(scene, _slopes(scene))


@cached
def soft_contrast(scene: Scene) -> Floats:
    """Measure contrast on the blurred picture, where fine texture offers no cheap path."""
    colours = blurred_lab(scene.view).take(scene.grid.pixels, axis=1)
    slopes = relative(squared_steps(scene, colours) * length(scene) ** 2)
    return slow_fall(scene, 6 * slopes)


@cached
def salient_contrast(scene: Scene) -> Floats:
    """Charge little where an edge stands out from those around it, be they faint or busy."""
    (first, second), pixels = scene.grid.ends, scene.grid.pixels

    def around(values: Floats | None) -> Floats:
        """Sum the values of the edges that start near each pixel, or with None count them."""
        sums = np.zeros(scene.marks.size, np.float32)
        sums[pixels] = np.bincount(first, values, len(pixels))
        return square_sums(sums.reshape(scene.shape), 7).take(pixels)

    usual = around(_slopes(scene)) / around(None)
    salience = _slopes(scene) / (usual.take(first) + usual.take(second) + 0.02)
    return _fast_fall(scene, 1.5 * salience)


def faint_step(scene: Scene) -> Floats:
    """Measure contrast on a fixed scale, so that it is the same in every tile and picture."""
    return slow_fall(scene, steps(scene) * length(scene) ** 2 / 4) / 4


def strong_step(scene: Scene) -> Floats:
    return slow_fall(scene, steps(scene) * length(scene) ** 2 / 64) / 4
