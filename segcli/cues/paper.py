"""The paper's model, Blake et al.'s GMMRF: a weight for each label and for each edge angle."""

import numpy as np

from segcli.arrays import UNKNOWN, Bools, Floats
from segcli.cues.scene import Scene, seeds
from segcli.imaging.colour import rgb_at
from segcli.imaging.mixture import Mixture, monomials
from segcli.imaging.morphology import dilate
from segcli.imaging.view import cached

_COMPONENTS, _VARIANCE_FLOOR = 8, 4.0
_STRIP = 0.02
"""Colours are learned from a strip along the open pixels, this share of the scene's side wide."""
_MAX_LOG_ODDS = 20


def mixture_log_odds(scene: Scene, front: Bools, back: Bools) -> Floats:
    """Return log p(colour | foreground) − log p(colour | background) at the nodes."""
    if not (front.any() and back.any()):
        return np.zeros(len(scene.grid.nodes), np.float32)
    terms = monomials(rgb_at(scene.view, scene.grid.nodes))
    for_front, for_back = (_fit(scene, side).log_density(terms) for side in (front, back))
    return np.clip(for_front - for_back, -_MAX_LOG_ODDS, _MAX_LOG_ODDS)


def _fit(scene: Scene, side: Bools) -> Mixture:
    pixels = np.flatnonzero(side)
    count = min(len(pixels), scene.detail.samples // 8)
    sample = pixels[np.linspace(0, len(pixels) - 1, count).astype(int)]
    return Mixture.fit(rgb_at(scene.view, sample), _COMPONENTS, _VARIANCE_FLOOR)


@cached
def marks_log_odds(scene: Scene) -> Floats:
    strip = dilate(scene.marks == UNKNOWN, 1 + round(_STRIP * scene.marks.size**0.5))
    front, back = seeds(scene)
    return mixture_log_odds(scene, front & strip, back & strip)


def foreground(scene: Scene) -> Floats:
    """Return log P(foreground | colour), which a pixel scores if it is foreground."""
    return -np.log1p(np.exp(-marks_log_odds(scene)))


def background(scene: Scene) -> Floats:
    """Return −log P(background | colour), which a pixel saves if it is foreground."""
    return np.log1p(np.exp(marks_log_odds(scene)))


def squared_steps(scene: Scene, channels: Floats) -> Floats:
    """Return ‖xᵢ − xⱼ‖² along each edge, given (channels, pixels) values at the grid's pixels."""
    first, second = scene.grid.ends
    steps = np.zeros(len(first), np.float32)
    for channel in channels:
        steps += (channel.take(first) - channel.take(second)) ** 2
    return steps


def relative(steps: Floats) -> Floats:
    """Divide the steps by twice their mean, so that contrast does not depend on the exposure."""
    return steps / np.float32(2 * steps.sum() / max(len(steps), 1) + 1e-6)


@cached
def _contrast(scene: Scene) -> Floats:
    """With labels ±1, cutting an edge J·yᵢyⱼ costs 2J."""
    steps = squared_steps(scene, rgb_at(scene.view, scene.grid.pixels))
    return 2 * np.exp(-np.minimum(relative(steps), 50))


def _along(scene: Scene, angle: int) -> Floats:
    prices: Floats = _contrast(scene) * (scene.grid.angles == angle)
    return prices


def edge_0(scene: Scene) -> Floats:
    return _along(scene, 0)


def edge_90(scene: Scene) -> Floats:
    return _along(scene, 90)


def edge_45(scene: Scene) -> Floats:
    return _along(scene, 45)


def edge_135(scene: Scene) -> Floats:
    return _along(scene, -45)
